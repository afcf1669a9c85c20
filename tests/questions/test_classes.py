"""Lesson 10's questions, on the master's answers after model-written edits."""

from dataclasses import replace

import numpy as np
import pytest

import kernellab as kl
from kernellab import runner
from kernellab.questions import Autograd, Optimiser
from kernellab.questions.tally import Tally, read
from kernellab_grader import judge
from kernellab_grader.authoring import scaffold
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.grading.jobs import lesson_job
from tests.lessons.masters import is_answer, master, released

LESSON = "10_autograd"
ANSWERS = "\n".join(cell.source for cell in master(LESSON).cells if is_answer(cell)).replace("@njit", "")
SORTED = "return sorted(met, key=lambda tensor: tensor.number)"
RECURSIVE = """order = []
    def visit(tensor):
        if tensor not in order:
            for parent in tensor.parents:
                visit(parent)
            order.append(tensor)
    visit(output)
    return order"""
BREADTH_FIRST = """order = [output]
    for tensor in order:
        order += [parent for parent in dict.fromkeys(tensor.parents) if parent not in order]
    return order[::-1]"""
OVERWRITES = ("parent.grad + part", "part")
NOT_SUMMED = ("return np.sum(grad, axis=tuple(stretched), keepdims=True)", "return grad")
NEVER_CLEARED = ("np.zeros_like(param.data)", "param.grad")
DIAMOND = "h = a * b; left = h * a; right = h + b; out = left * right"


def answers(*edits, source=ANSWERS):
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    exec(source, names := {"np": np, "njit": lambda function: function, "__name__": "student"})
    return names


def ask(names, step, seed=5):
    if step in ("SGD", "Adam"):
        return Optimiser(names[step], f"{step.lower()}_step", names["Tensor"]).ask(seed)
    return Autograd(names["Tensor"], *step.split()).ask(seed)


@pytest.mark.parametrize(
    ("step", "old", "new", "diagnosis", "share"),
    [
        ("record", ", dtype=np.float64", "", "wrong-record", 0),
        ("functions", "(grad * value,)", "(grad * value)", "rule-not-a-tuple", 1 / 2),
        ("functions", "(grad * value,)", "(value,)", "missing-grad", 1 / 2),
        ("functions", "(x.data > 0)", "(grad > 0)", "wrong-gate", 1 / 2),
        ("functions", "np.maximum(x.data, 0)", "np.maximum(x.data, 0, out=x.data)", "modifies-input", 1 / 2),
        ("arithmetic", *NOT_SUMMED, "broadcast-not-summed", 3 / 4),
        ("arithmetic", "np.sum(grad", "np.mean(grad", "broadcast-averaged", 2 / 4),
        ("arithmetic", "grad * b.data", "grad * a.data", "swapped-gradients", 1 / 4),
        ("arithmetic", "b.data, (a, b), rule", "b.data, (a.data, b.data), rule", "wrong-parents", 0),
        ("product", "grad @ b.data.T", "grad @ b.data", "transposed-product", 0),
        ("product", "a.data.T @ grad", "grad.T @ a.data", "transposed-product", 0),
        ("tape", SORTED, RECURSIVE, "too-deep", 3 / 4),
        ("tape", SORTED, BREADTH_FIRST, "wrong-order", 2 / 4),
        ("tape", SORTED, f"{SORTED}[:-1]", "tape-incomplete", 0),
        ("tape", SORTED, f"{SORTED} + [output]", "tape-repeats", 0),
        ("backward", *OVERWRITES, "gradient-overwritten", 1 / 6),
        ("backward", "output.tape()[::-1]", "output.tape()", "rule-too-early", 0),
        ("backward", "output.grad = np.ones_like(output.data)", "", "no-seed", 0),
        ("backward", "a.data.T @ grad", "a.data @ grad", "transposed-product", 5 / 6),
        ("backward", SORTED, RECURSIVE, "too-deep", 5 / 6),
        ("SGD", *NEVER_CLEARED, "gradients-never-cleared", 1 / 3),
        ("SGD", "moved, self.velocities[at] =", "moved, _ =", "state-not-kept", 1 / 3),
        ("SGD", "- rate * new_velocity", "+ rate * new_velocity", "climbs", 0),
        ("Adam", "self.count += 1", "self.count = 1", "count-stuck", 1 / 3),
        (
            "Adam",
            "*rows, self.count,",
            "*rows, (self.count - 1) * len(self.params) + at + 1,",
            "count-per-parameter",
            2 / 3,
        ),
    ],
)
@pytest.mark.takes_turns(3)
def test_a_bug_is_named_and_costs_its_groups(step, old, new, diagnosis, share):
    finding = ask(answers((old, new)), step)
    assert (finding.diagnosis, finding.score) == (diagnosis, pytest.approx(share)), finding


def test_a_right_answer_in_another_style_earns_everything():
    names = answers(
        ("b.data, (a, b), rule", "b.data, [b, a], lambda grad: list(rule(grad))[::-1]"),
        ("parent.grad = parent.grad + part", "parent.grad += part"),
        ("np.zeros_like(param.data)", "param.grad\n            param.grad[...] = 0"),
    )
    for step in ("record functions arithmetic product tape backward", "SGD", "Adam"):
        assert (finding := ask(names, step)).passed and finding.score == 1, finding


def test_a_blank_earns_nothing_and_is_told_what_is_missing():
    names = answers(source="\n".join(cell.source for cell in released(LESSON).cells if is_answer(cell)))
    for step in ("tape", "SGD"):
        finding = ask(names, step)
        assert finding.score == 0 and "Your Tensor.__init__ isn't written yet" in finding.summary


@pytest.mark.takes_turns(4)
def test_a_hang_is_stopped_and_earns_nothing(request):
    request.addfinalizer(runner.configure)
    runner.configure(limits=runner.Limits(cpu_seconds=0.5))
    finding = ask(answers(("waiting.pop()", "waiting[0]")), "tape")
    assert (finding.diagnosis, finding.score) == ("hang", 0)


def test_the_picture_of_a_tape_says_what_is_wrong():
    picture = kl.plots.tape(DIAMOND, answers(OVERWRITES)["Tensor"], a=2, b=3)
    assert "h, a * b, data 6, grad 18" in picture.alt and "h.grad should be 30" in picture.alt


@pytest.mark.slow
@pytest.mark.takes_turns(4)
def test_the_judge_and_the_students_own_tally_agree_on_a_wrong_notebook(tmp_path):
    course = scaffold.init(tmp_path / "course", {LESSON: scaffold.built_in_masters()[LESSON]})
    notebook = sample_notebook(course, LESSON, [OVERWRITES, NOT_SUMMED, NEVER_CLEARED])
    outcomes = judge.grade(replace(lesson_job(course, LESSON), submitted=notebook.encode())).outcomes
    lost = {each.cell: (each.points, each.diagnosis) for each in outcomes if each.points != each.max_points}
    assert lost == {
        "test_rules": (3.5, "broadcast-not-summed"),
        "test_backward": (0.5, "gradient-overwritten"),
        "test_sgd": (1 / 3, "gradients-never-cleared"),
        "test_adam": (1 / 3, "gradients-never-cleared"),
    }
    (path := tmp_path / "lesson.ipynb").write_text(notebook, encoding="utf-8")
    earned = {mark.name: mark.earned for mark in Tally(read(path), tmp_path) if mark.earned is not None}
    assert earned == {each.cell: each.points for each in outcomes if each.max_points}
