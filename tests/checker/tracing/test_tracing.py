"""What a wrong kernel computed, and its line, through the whole of `kl.check`."""

import re
from dataclasses import replace

import numpy as np
import pytest

import kernellab as kl
from kernellab import runner
from kernellab.checker.tracing import mending
from kernellab.exercises import Case, Exercise
from kernellab.runner import exams
from kernellab_grader.notebooks.markup import sanitize
from tests.checker.bank import HEADER, RIGHT, WRONG, Sample


def edited(name, *changes):
    source = RIGHT[name].source
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return replace(RIGHT[name], source=source)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    return lambda sample, exercise=None: kl.check(sample.load(folder), exercise or sample.exercise)


def smooth(x):
    return (x[:-1] + 3 * x[1:]) / 4


def smoothing(*cases):
    return Exercise(smooth, lambda draw: [Case("all", make(draw)) for make in cases], dtypes=[np.float64])


def smoother(value):
    body = f"def smooth(x):\n    out = np.zeros(len(x) - 1)\n    for i in range(len(out)):\n        out[i] = {value}\n"
    return Sample("smooth", "smooth", f"{HEADER}@njit\n{body}    return out\n")


SMOOTH = smoothing(lambda draw: draw.signed(4), lambda draw: draw.signed(7))
SHIFTED = edited("conv2d__guards", "row = i * stride + a - padding", "row = i * stride + a - padding + 1")


def test_an_undeclared_bug_gets_its_formula_its_sentence_and_its_line(check):
    report = check(SHIFTED)
    assert report.account.yours.startswith("x[0,0,1,0]·weight[0,0,0,0] + x[0,0,1,1]·weight[0,0,0,1]")
    assert report.account.expected.startswith("x[0,0,0,0]·weight[0,0,0,0] + x[0,0,0,1]·weight[0,0,0,1]")
    assert report.account.says == "Every read of x is one row too low."
    assert report.lines[0] == "row = i * stride + a - padding + 1"
    assert f"Look at line {report.places[0].number} of conv2d__guards, when i = 0, a = 0:" in report.to_text()


def test_the_edit_is_never_shown(check):
    report = check(SHIFTED)
    assert not re.search(r"a - padding(?! \+ 1)", report.to_text() + report._repr_html_())


def test_the_steps_end_at_the_kernels_value_and_only_a_notebook_gets_them(check):
    report = check(SHIFTED)
    assert report.account.steps[-1].value == report.failure.got[report.failure.index]
    assert report._repr_html_().count('type="radio"') == len(report.account.steps) == 6
    page = sanitize(report.to_html())
    assert "Step 1" not in page
    assert "used, but shouldn" in page


def test_a_slip_made_twice_gets_both_lines(check):
    assert check(WRONG["conv2d__guards__no_offset"]).lines == ["row = i * stride + a", "col = j * stride + b"]


def test_two_bugs_get_a_line_each(check):
    report = check(edited("linear__loops", "total + bias[o]", "total - bias[o]", "range(inputs)", "range(inputs - 1)"))
    assert sorted(report.lines) == ["for i in range(inputs - 1):", "out[n, o] = total - bias[o]"]


def test_a_backward_kernel(check):
    report = check(WRONG["linear_backward__loops__dx_assigned"])
    assert "works it out, and then loses it" in report.account.says
    assert report.lines == ["dx[n, i] = grad[n, o] * weight[o, i]"]


def test_a_maximum_names_every_cell_that_it_compared(check):
    report = check(WRONG["max_pool2d__loops__from_zero"])
    assert report.account.yours == report.account.expected.replace("max(", "max(0, ")
    assert report.lines[0] == "best = 0.0"


def test_an_instructors_exercise_with_no_declared_bug(check):
    report = check(smoother("(x[i] + x[i + 1]) / 4"), SMOOTH)
    assert (report.account.yours, report.account.expected) == ("(x[0] + x[1]) / 4", "0.25·x[0] + 0.75·x[1]")
    assert report.lines == ["out[i] = (x[i] + x[i + 1]) / 4"]


def test_no_account_where_python_and_numba_disagree(check):
    """Compiled, the shift overflows to 0."""
    report = check(smoother("x[i] + ((len(x) << 62) << 2 > 0)"), SMOOTH)
    assert not report.passed
    assert report.account is None


def test_a_formula_that_doubles_each_round_stays_short(check):
    rounds = "x[i]\n        for _ in range(60):\n            out[i] = max(out[i] + 1, out[i] * 0.5) + 1"
    assert len(check(smoother(rounds), SMOOTH).account.yours) < 300


ATTENTION = """
@njit
def attend(q, k, v):
    heads, tokens, size = q.shape
    out = np.zeros_like(v)
    for h in range(heads):
        for i in range(tokens):
            powers, total = np.zeros(tokens), 0.0
            for j in range(tokens):
                score = 0.0
                for d in range(size):
                    score += q[h, i, d] * k[h, j, d] / np.sqrt(size)
                powers[j] = np.exp(score)
                total += powers[j]
            for j in range(tokens):
                for d in range(size):
                    out[h, i, d] += powers[j] / total * v[h, j, d]
    return out
"""


def test_a_formula_of_nested_calls_spells_out_only_its_start(check):
    def cases(draw):
        return [Case("all", *draw.signed(3, 1, 4, 4))]

    exercise = Exercise(lambda q, k, v: v, cases, function="attend", dtypes=[np.float64])
    yours = check(Sample("attend", "attend", HEADER + ATTENTION), exercise).account.yours
    assert re.match(r"v\[0,0,\d\]·\(+exp\(+q\[0,\d,0\]·k\[0,0,0\] \+ ", yours)
    assert re.search(r" / \(exp\(…\) \+ exp\(…\).* \+ v\[0,3,\d\]·\(…\)$", yours)
    assert len(yours) < 200


def test_a_masked_score_is_written_as_minus_infinity(check):
    assert check(smoother("x[i] + np.exp(-np.inf - x[i + 1])"), SMOOTH).account.yours == "x[0] + exp(−inf)"


def test_an_unsafe_index_gets_its_cause_and_its_line(check):
    report = check(WRONG["relu__loop__runs_over"])
    assert report.lines == ["for i in range(flat.size + 1):", "if flat[i] > 0:"]


def test_a_typing_error_gets_its_cause(check):
    assert check(smoother("x[i / 1]"), SMOOTH).lines == ["out[i] = x[i / 1]"]


def test_a_crash_gets_its_line(check):
    source = "@njit\ndef smooth(x):\n    if len(x) == 0:\n        return x\n    return smooth(x) + 1.0\n"
    report = check(Sample("smooth", "smooth", HEADER + source), SMOOTH)
    assert (report.diagnosis, report.lines) == ("crash", ["return smooth(x) + 1.0"])


def test_a_right_kernel_has_no_lines(check):
    report = check(smoother("(x[i] + 3 * x[i + 1]) / 4"), SMOOTH)
    assert (report.passed, report.lines, report.account) == (True, [], None)


def test_a_bias_that_is_stored_and_then_overwritten_is_not_called_missing(check):
    report = check(edited("linear__loops", " + bias[o]", "", "total = 0.0", "total = 0.0; out[n, o] = bias[o]"))
    assert report.diagnosis == "overwrites-sum"
    assert report.score == check(WRONG["linear__loops__no_bias"]).score
    assert check(WRONG["linear__loops__no_bias"]).diagnosis == "missing-bias"


def test_a_loop_that_starts_at_its_last_term_is_not_called_overwriting(check):
    report = check(edited("linear__loops", "range(inputs)", "range(inputs - 1, inputs)"))
    assert (report.diagnosis, report.lines[0]) == ("window-short", "for i in range(inputs - 1, inputs):")


def test_a_term_that_lost_a_comparison_overrules_nothing(check):
    sample = WRONG["max_pool2d_backward__loops__best_not_updated"]
    assert sample.judged_fairly(check(sample))


def test_a_declared_bug_that_agrees_only_on_regular_values_is_overruled(check):
    exercise = smoothing(lambda draw: draw.ramp(5))
    exercise.bug("one-too-many", "You add 1.")(lambda right, x: right(x) + 1)
    assert check(smoother("(x[i] + 3 * x[i + 1]) / 4 + 1"), exercise).diagnosis == "one-too-many"
    assert check(smoother("(7 * x[i + 1] - 3 * x[i]) / 4"), exercise).diagnosis == "other"


def test_a_trace_that_fails_changes_nothing_else(check, monkeypatch):
    sample = smoother("x[i] * 2")
    traced = check(sample, SMOOTH)
    monkeypatch.setattr(runner.Session, "trace", lambda *_, **__: {"nodes": "<nonsense>"})
    plain = check(replace(sample, source=sample.source + "\n"), SMOOTH)
    assert traced.account is not None
    assert (plain.account, plain.lines) == (None, [])
    assert (plain.score, plain.diagnosis) == (traced.score, traced.diagnosis)


def test_the_runner_gets_only_arguments_and_the_search_keeps_to_its_budget(check, monkeypatch):
    sent, spent, trace = [], [], runner.Session.trace

    def watched(session, question, **details):
        answer = trace(session, question, **details)
        sent.extend(details)
        spent.append(answer[1] if question == "try_edits" else 0)
        return answer

    monkeypatch.setattr(runner.Session, "trace", watched)
    monkeypatch.setattr(mending, "BUDGET", 2_000)
    check(smoother("math.sin(x[i]) * x[i + 1] - 5"), SMOOTH)
    assert set(sent) <= {"args", "output", "index", "steps", "suspects", "numbers", "number", "budget"}
    assert 0 < sum(spent) < 3_000


def test_an_exam_hides_every_line(check, monkeypatch):
    samples = smoother("x[i] * 3"), smoother("x[i + 2]")
    assert all(check(sample, SMOOTH).lines for sample in samples)
    kl.hide_lines()
    try:
        wrong, unsafe = (check(sample, SMOOTH) for sample in samples)
    finally:
        exams.lines_hidden.clear()
    assert wrong.account.yours == "3·x[0]"
    for report in (wrong, unsafe):
        assert report.lines == []
        assert not re.search(r"out\[i\]|line \d", report.to_text() + report._repr_html_())
