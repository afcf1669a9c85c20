"""How speed is graded. The clock's readings are for the benchmarks, so the tiers here are out of any kernel's way."""

import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from numba import njit

import kernellab as kl
from kernellab.bench import racing, render
from kernellab.questions import stopwatch

SURE, IMPOSSIBLE = 1e-6, 1e6


@njit
def linear(x, weight, bias):
    return np.dot(x, weight.T) + bias


def remembering():
    answers = {}

    def wrapper(x, weight, bias):
        if len(x) < 300 or x.shape not in answers:
            answers[x.shape] = linear(x, weight, bias)
        return answers[x.shape].copy()

    return wrapper


def test_points_follow_the_highest_tier_reached():
    verdict = kl.questions.Speed(linear, "linear", tiers={SURE / 2: 0.25, SURE: 0.5, IMPOSSIBLE: 1}).ask(1)
    assert (verdict.score, verdict.diagnosis) == (0.5, "slow")
    assert SURE < verdict.speed < IMPOSSIBLE


def test_a_kernel_that_fails_the_check_is_not_timed():
    verdict = kl.questions.Speed(njit(lambda x, weight, bias: np.dot(x, weight.T)), "linear", tiers={SURE: 1}).ask(1)
    assert (verdict.score, verdict.diagnosis, verdict.speed) == (0, "missing-bias", None)


def test_a_remembered_answer_earns_nothing():
    verdict = kl.questions.Speed(remembering(), "linear", tiers={SURE: 1}).ask(1)
    assert (verdict.score, verdict.speed) == (0, None)
    assert "while it was timed" in verdict.to_text()


def test_tiers_are_shares():
    with pytest.raises(kl.KernellabError, match="shares of the points"):
        kl.questions.Speed(linear, "linear", tiers={2: 6})


def test_a_busy_computer_is_named_as_a_cause(monkeypatch):
    def kept_waiting(*args, trial=stopwatch.Trial):
        time.sleep(0.1)
        return trial(*args)

    monkeypatch.setattr(stopwatch, "Trial", kept_waiting)
    monkeypatch.setattr(stopwatch, "ENOUGH_SECONDS", 0)
    assert "was busy" in kl.questions.Speed(linear, "linear", tiers={IMPOSSIBLE: 1}).ask(1).summary


def test_a_speed_just_short_of_a_tier_is_not_rounded_up_to_it(monkeypatch):
    monkeypatch.setattr(stopwatch, "measure", lambda *_: stopwatch.Reading(9.99e9, 1e9))
    verdict = kl.questions.Speed(linear, "linear", tiers={10: 1}).ask(1)
    assert verdict.summary == "9.9× the speed of a loop with one sum, at 20.0 GFLOP/s."


def test_a_picture_times_again_only_its_last_kernel_and_those_edited_or_disturbed(monkeypatch):
    timed = []

    def measure(kernel, exercise, *_):
        timed.append(exercise.name)
        return stopwatch.Reading(3e9, 1e9, busy=len(timed) == 1)

    def picture(first):
        return kl.plots.speeds(linear=first, conv2d=linear).alt

    module = sys.modules[kl.plots.speeds.__module__]
    monkeypatch.setattr(module, "check", lambda *_, **__: SimpleNamespace(passed=True))
    monkeypatch.setattr(module, "_readings", {})
    monkeypatch.setattr(stopwatch, "measure", measure)
    assert "was busy" in picture(linear)
    assert picture(linear).endswith("linear: 6.0 GFLOP/s, 3.0×; conv2d: 6.0 GFLOP/s, 3.0×.")
    picture(linear)
    picture(remembering())
    assert timed == ["linear", "conv2d", "linear", "conv2d", "conv2d", "linear", "conv2d"]


def test_a_race_says_who_has_no_bar_and_why():
    timings = {"yours": racing.Timing(0.5), "ONNX Runtime": racing.Timing(None, "not installed")}
    picture = render.to_picture([racing.Race("a layer", 10**9, timings)], sgemm=4e9, threads=1)
    assert picture.alt == "Bars of GFLOP/s. a layer: yours 2.0. No bar for ONNX Runtime: not installed."
