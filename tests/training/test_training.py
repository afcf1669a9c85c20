import os

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from numba import njit

import kernellab as kl
from kernellab import exercises
from kernellab.plots import Note
from kernellab.training.loss_curve import loss_curve
from tests.checker import simulate
from tests.lessons.kernels import answers


@njit
def unwritten(grad, x):
    raise NotImplementedError()


@njit
def never_gated(grad, x):
    return grad.copy()


@pytest.fixture(scope="module")
def mlp():
    return kl.datasets.course_mlp()


def test_training_learns_repeats_with_its_seed_and_leaves_the_network_alone(mlp):
    first, again, other = (kl.train(mlp, 100, seed=seed) for seed in (0, 0, 1))
    assert first.accuracy > 0.8 and np.mean(first.losses[-10:]) < first.losses[0] / 2
    assert first.losses == again.losses != other.losses
    np.testing.assert_array_equal(mlp.params["f2.weight"], kl.datasets.mlp_params()["f2.weight"])
    images, labels = (array[:1000] for array in kl.datasets.mnist_test())
    logits = first.network.compile(kl.golden.Builder())(images=images / 255)
    assert np.mean(logits.argmax(axis=1) == labels) == pytest.approx(first.accuracy, abs=0.002)
    assert "Trained by golden alone" in first.alt


def test_a_run_that_blows_up_says_so(mlp):
    run = kl.train(mlp, 50, rate=1e30)
    assert len(run.losses) < 50 and "Is the rate too large?" in run.alt and run.accuracy < 0.2
    assert "from 2.7 to 2.3, with a peak of 900." in loss_curve([2.7, 900, 2.3], 3, "", "").alt


def test_an_unwritten_kernel_gets_no_picture_from_golden(mlp):
    assert repr(kl.train(mlp, 2, relu_backward=unwritten)).startswith("No picture yet")


def test_a_kernel_that_fails_its_check_never_runs_in_this_process(mlp):
    here = os.getpid()

    def wrong(grad, x):
        assert os.getpid() != here
        return never_gated(grad, x)

    run = kl.train(mlp, 3, relu_backward=wrong, linear_backward=answers("06_training")["linear_backward"])
    assert "These fail their checks: relu_backward." in run.alt and "Golden filled in linear, relu" in run.alt
    assert run.losses[1:] != kl.train(mlp, 3).losses[1:]


def test_a_kernel_that_breaks_ends_the_run_with_a_note(mlp):
    note = kl.train(mlp, 3, relu_backward=lambda grad, x: never_gated(grad, x)[:1])
    assert isinstance(note, Note) and "relu_backward gave shape (1, 64)" in note.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"steps": 0}, "steps is a whole number"),
        ({"steps": 1e3}, "steps is a whole number"),
        ({"batch": 20_000}, "batch is a whole number"),
        ({"rate": float("nan")}, "rate is a number"),
        ({"conv2d": unwritten}, "calls no conv2d"),
        ({"relu": 3}, "takes a function"),
    ],
)
def test_a_bad_call_is_refused(mlp, settings, cause):
    with pytest.raises(kl.KernellabError, match=cause):
        kl.train(mlp, **settings)


@pytest.mark.parametrize(
    ("kernel", "slug"),
    [
        (lambda grad, x: never_gated(grad, x), "other"),
        (unwritten, "not-implemented"),
        (lambda grad, x: kl.golden.relu_backward(grad, x), "borrowed"),
        (lambda grad, x: never_gated(grad, x)[:1], "wrong-shape"),
        (None, "not-implemented"),
    ],
)
def test_graded_steps_give_nothing_for_a_wrong_kernel(mlp, kernel, slug):
    verdict = kl.questions.Steps(mlp, 2, relu_backward=kernel).ask(1)
    assert (verdict.score, verdict.diagnosis) == (0, slug)


@pytest.mark.slow
def test_graded_steps_accept_any_way_of_settling_a_tie():
    last_wins = answers("06_training", max_pool2d_backward=("] > x[", "] >= x["))["max_pool2d_backward"]
    question = kl.questions.Steps(kl.datasets.course_cnn(), 3, max_pool2d_backward=last_wins)
    assert [question.ask(seed).score for seed in (0, 2**70)] == [1, 1]


@pytest.mark.parametrize("name", ["relu_backward", "softmax_cross_entropy", "softmax_cross_entropy_backward"])
def test_every_known_bug_has_a_report_that_renders(name):
    exercise = exercises.get(name)
    for bug in {bug.says: bug for bug in exercise.bugs}.values():
        report = simulate.report(name, bug.mutate(exercise.golden))
        assert not report.passed and report.says in report.to_text() and report.to_html()


@pytest.mark.parametrize(
    ("name", "kernel", "says"),
    [
        ("linear_backward", lambda *args: kl.golden.linear_backward(*args)[::-1], "another of the gradients"),
        (
            "conv2d_backward",
            lambda grad, *rest: kl.golden.conv2d_backward(grad * (grad > 0), *rest),
            "negative elements",
        ),
    ],
)
def test_a_mistake_in_a_backward_kernel_is_named(name, kernel, says):
    assert says in simulate.report(name, kernel).says


@pytest.mark.slow
def test_the_curve_is_drawn_while_training_and_left_once(tmp_path):
    class Watching(NotebookClient):
        frames = 0

        def process_message(self, message, *args):
            self.frames += message["msg_type"] == "update_display_data" and "image/png" in message["content"]["data"]
            return super().process_message(message, *args)

    code = """
import kernellab as kl
from kernellab.training import live
live.REDRAW_SECONDS = 0
kl.train(kl.datasets.course_mlp(), 3)"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    client = Watching(notebook, resources={"metadata": {"path": tmp_path}})
    client.execute()
    assert client.frames == 3
    assert ["image/png" in output.data for output in notebook.cells[0].outputs] == [False, True]
