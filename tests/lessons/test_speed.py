"""How speed is graded. The clock's readings are for the benchmarks, so the tiers here are out of any kernel's way."""

import os
import re
import subprocess
import sys
import threading
import time
from itertools import chain, cycle, repeat
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import kernellab as kl
from kernellab.bench import racing, render
from kernellab.questions import stopwatch
from kernellab.questions.speed import FORECAST, LESSON_SPEEDS
from kernellab.questions.steps import exercise_for
from kernellab.questions.tiers import Scale, share
from kernellab.system import processes
from tests.lessons.masters import grading, master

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


def seconds_charged(kernel):
    exercise = exercise_for("linear")
    with stopwatch.readings(kernel, exercise, 1, "plain", {}) as readings:
        return exercise.timed(0)[1] / next(readings).rate


@pytest.mark.skipif(not processes.cpu_time_is_fine(), reason="the wall clock stands in")
def test_work_in_another_thread_is_charged_whatever_the_runners_clocks_say_and_waiting_is_not():
    def hiding(x, weight, bias):
        def work():
            while time.thread_time() < 0.2:
                pass

        time.process_time = time.perf_counter = lambda: 0.0
        (thread := threading.Thread(target=work)).start()
        thread.join()
        time.sleep(0.5)
        return linear(x, weight, bias)

    assert 0.2 <= seconds_charged(hiding) < 0.7


@pytest.mark.skipif(sys.platform != "linux", reason="it takes seccomp")
@pytest.mark.parametrize(
    "start",
    [lambda: os.fork() or os._exit(0), lambda: subprocess.run(["true"]), lambda: os.posix_spawnp("true", ["true"], {})],
)
def test_a_timed_kernel_cannot_start_a_process(start):
    def forking(x, weight, bias):
        start()
        return linear(x, weight, bias)

    with pytest.raises(stopwatch.WrongWhenTimed, match="PermissionError"):
        seconds_charged(forking)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of children that have ended")
def test_cpu_time_includes_children_living_and_ended():
    spin = "import time\nwhile time.process_time() < 0.2: pass"
    stay = f"{spin}\nprint(flush=True)\ninput()"
    parent = f"import subprocess, sys\nfor code in {spin, stay}: subprocess.run([sys.executable, '-c', code])"
    with subprocess.Popen([sys.executable, "-c", parent], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        seconds = processes.cpu_seconds(processes.tree(process.pid), exact=True)
        process.communicate(b"\n")
    assert seconds > 0.38  # an ended child's user and system time are each rounded down to 10 ms


TIERS = {3: 0.5, 10: 1}
LESSON = Scale(TIERS, "conv2d", {"convolve_rows": 7, "conv2d": 14})
rates = st.floats(1e6, 1e12)


def reading(rate, rows=7, conv2d=14, loop=1):
    return stopwatch.Reading(rate, loop, {"convolve_rows": rows, "conv2d": conv2d})


@given(rows=rates, conv2d=rates, loop=rates, top=st.floats(0.1, 100))
def test_the_masters_answer_earns_everything_on_any_processor_and_with_any_tiers(rows, conv2d, loop, top):
    tiers = {top / 3: 0.5, top: 1}
    for stated in (LESSON.master_speeds, {}):
        assert share(tiers, Scale(tiers, "conv2d", stated).speed(reading(0.9 * conv2d, rows, conv2d, loop))) == 1


@given(rows=rates, gap=st.floats(1.5, 100), loop=rates)
def test_a_step_counts_the_same_on_any_processor(rows, gap, loop):
    assert LESSON.speed(reading(rows, rows, gap * rows, loop)) == pytest.approx(7)


@given(rate=rates, rows=rates, conv2d=rates)
def test_a_faster_kernel_always_counts_for_more(rate, rows, conv2d):
    assert LESSON.speed(reading(1.01 * rate, rows, conv2d)) > LESSON.speed(reading(rate, rows, conv2d))


def test_tiers_that_an_instructor_lowered_stay_lower():
    for stated in (LESSON.master_speeds, {}):
        assert Scale({2: 0.5, 5: 1}, "conv2d", stated).speed(reading(6)) == pytest.approx(6)


def test_an_unsteady_timing_is_repeated_until_it_settles():
    speeds = chain([2, 14, 2, 5, 2, 14, 5, 2], repeat(14))
    assert LESSON.steady_speed(map(reading, speeds)) == pytest.approx(14)


def test_a_timing_that_stays_unsteady_gives_no_speed():
    with pytest.raises(stopwatch.TimingError, match="stayed unsteady"):
        LESSON.steady_speed(map(reading, cycle([8, 12])))


def test_a_steady_kernel_on_the_edge_of_a_tier_is_given_it():
    assert share(TIERS, LESSON.steady_speed(map(reading, cycle([9.9, 9.9, 10.1])))) == 1


@pytest.mark.parametrize("lesson", ["07_speed", "08_simd"])
def test_a_lesson_has_the_answers_that_set_its_scale_and_says_what_they_count_as(lesson):
    cells = master(lesson).cells
    names, prose = {grading(cell).get("grade_id") for cell in cells}, " ".join(c.source for c in cells).split()
    (speeds,) = [speeds for speeds in LESSON_SPEEDS.values() if speeds.keys() <= names]
    assert all(re.search(rf" as {speed:g}\b", " ".join(prose)) for speed in speeds.values())


def test_a_speed_just_short_of_a_tier_is_not_rounded_up_to_it(monkeypatch):
    monkeypatch.setattr(stopwatch, "best", lambda *_: stopwatch.Reading(9.99e9, 1e9, {}))
    verdict = kl.questions.Speed(linear, "linear", tiers={10: 1}).ask(1)
    assert verdict.summary == f"9.9× the speed of a loop with one sum, at 10.0 GFLOP/s. {FORECAST}"


def test_a_picture_times_again_only_its_last_kernel_and_those_edited(monkeypatch):
    timed = []

    def measure(kernel, exercise, *_):
        timed.append(exercise.name)
        return stopwatch.Reading(3e9, 1e9, {})

    def picture(first):
        return kl.plots.speeds(linear=first, conv2d=linear).alt

    module = sys.modules[kl.plots.speeds.__module__]
    monkeypatch.setattr(module, "check", lambda *_, **__: SimpleNamespace(passed=True))
    monkeypatch.setattr(module, "_readings", {})
    monkeypatch.setattr(stopwatch, "best", measure)
    assert picture(linear).endswith("linear: 3.0 GFLOP/s, 3.0×; conv2d: 3.0 GFLOP/s, 3.0×.")
    picture(linear)
    picture(remembering())
    assert timed == ["linear", "conv2d", "conv2d", "linear", "conv2d"]


def test_a_race_says_who_has_no_bar_and_why():
    timings = {"yours": racing.Timing(0.5), "ONNX Runtime": racing.Timing(None, "not installed")}
    picture = render.to_picture([racing.Race("a layer", 10**9, timings)], sgemm=4e9, threads=1)
    assert picture.alt == "Bars of GFLOP/s. a layer: yours 2.0. No bar for ONNX Runtime: not installed."
