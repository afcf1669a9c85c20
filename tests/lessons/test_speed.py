"""How speed is graded. The clock's readings are for the benchmarks, so the tiers here are out of any kernel's way."""

import numpy as np
import pytest
from numba import njit

import kernellab as kl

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
