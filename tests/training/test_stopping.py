"""Real interrupts, sent while kl.train runs."""

import math
import os
import signal
import sys
import threading
import time

import pytest
from numba import njit

import kernellab as kl
from kernellab.training import live
from kernellab.training.descent import Descent
from tests.lessons.kernels import answers

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="os.kill would end the process")
MLP = kl.datasets.course_mlp()


def interrupt_after(seconds):
    threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT]).start()


@pytest.fixture
def at_step(monkeypatch):
    """`at_step[n] = action` runs it when step n has ended."""
    actions, steps = {}, Descent.steps

    def watched(*args):
        for step, loss in enumerate(steps(*args), 1):
            actions.get(step, tuple)()
            yield loss

    monkeypatch.setattr(Descent, "steps", watched)
    return actions


def test_an_interrupt_amid_compiled_calls_ends_with_the_curve(at_step):
    linear = answers("04_mnist")["linear"]  # It takes most of each step.
    for delay in (0, 0.003, 0.007, 0.012):
        at_step[2] = lambda delay=delay: interrupt_after(delay)
        run = kl.train(MLP, 1_000_000, batch=200, test_digits=10, linear=linear)
        assert f"stopped at step {len(run.losses)}: {run.accuracy:.1%} of 10 test digits" in run.alt
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_kernel_that_hangs_in_the_runner_is_stopped_at_once(at_step, tmp_path):
    hang, wrong = str(tmp_path / "hang"), njit(lambda x: x.copy())

    def relu(x):
        time.sleep(600 * os.path.exists(hang))  # noqa: PTH110 (the runner is sent only this function)
        return wrong(x)

    def hang_and_press():
        (tmp_path / "hang").touch()
        interrupt_after(0.3)
        interrupt_after(1.5)  # The test digits hang too.

    at_step[1] = hang_and_press
    run = kl.train(MLP, 100, relu=relu)
    assert math.isnan(run.accuracy) and "Training stopped at step 1." in run.alt


def test_an_interrupt_before_the_first_step_leaves_a_note(monkeypatch):
    monkeypatch.setattr(live._Screen, "say", lambda *_: signal.raise_signal(signal.SIGINT))
    assert "stopped at step 0" in kl.train(MLP, relu=njit(lambda x: x)).text
