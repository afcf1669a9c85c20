"""The judge times the master's answer beside the student's, and shows it to neither the student nor their runner."""

import pytest

from tests.grader.judge.kit import check, code, grade, handed_in, outcome, setup

SOLUTION = """
print("the master speaks")

@njit
def product(x, weight, bias):
    return np.dot(x, weight.T) + bias

def linear(x, weight, bias):
    if len(x) > 300:
        pathlib.Path("the master was here").touch()
        {more}
    return product(x, weight, bias)
"""
STUDENT = """
@njit
def product(x, weight, bias):
    return np.dot(x, weight.T) + bias

def linear(x, weight, bias):
    assert "the master was here" not in os.listdir()
    return product(x, weight, bias)
"""
SET_UP = setup("import os, pathlib, time\nimport numpy as np\nfrom numba import njit\nimport kernellab as kl")
QUESTION = "question = kl.questions.Speed(linear, 'linear', tiers={1e6: 1})"


@pytest.mark.slow
def test_a_tier_out_of_this_processors_reach_is_earned_by_matching_the_master():
    slower = "start = time.thread_time()\n        while time.thread_time() < start + 0.03: pass"
    hidden = "from kernellab_grader import hidden\nhidden.score(question, points=6)"
    tests = [check(name, hidden, 6, QUESTION, tags=["timed"]) for name in ("first", "again")]
    master = [SET_UP, code(SOLUTION.format(more=slower), "linear", solution=True), *tests]
    result = grade(master, handed_in(master, linear=STUDENT))
    assert result.points == {"first": 6, "again": 6}, result
    assert "beside your teacher's" in outcome(result, "first").text
    assert "the master speaks" not in result.notebook and "touch()" not in result.notebook


@pytest.mark.slow
def test_a_timing_that_fails_through_no_fault_of_the_student_has_no_points():
    visible = code(f"{QUESTION}\nkl.score(question, points=6)", "speed", grade=True, locked=True, points=6)
    master = [SET_UP, code(SOLUTION.format(more="raise ValueError"), "linear", solution=True), visible]
    result = grade(master, handed_in(master, linear=STUDENT))
    assert (result.status, result.points) == ("grader-error", {"speed": None})
    assert "the master's linear failed while it was timed" in result.reason
