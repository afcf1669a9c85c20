"""Real kernels, through the real runner. `python -m tests.checker.bank` checks all of the bank."""

import json
import runpy

import numpy as np
import pytest
from numba import njit

import kernellab as kl
from kernellab import exercises, runner
from kernellab.exercises import Case, Exercise
from tests.checker import mutation
from tests.checker.bank import RIGHT, WRONG
from tests.checker.unwatchable import UNWATCHABLE_RELU

QUICK = [
    "conv2d__guards",
    "conv2d__guards__racing_channels",
    "max_pool2d__loops__from_minus_999",
    "linear__loops__transposed",
    "linear__unrolled__float32_lanes",
    "linear_backward__loops__dbias_inside",
]
IN_TURN = [pytest.mark.slow, pytest.mark.spread, pytest.mark.takes_turns(12)]
SLOW = [pytest.param(name, marks=IN_TURN) for name in sorted((RIGHT | WRONG).keys() - set(QUICK))]

OWN_EXERCISE = """
from kernellab.exercises import Case, Exercise

def row_sums(x):
    return x.sum(axis=1)

def cases(draw):
    yield Case("one row", draw.whole(1, 9, 1, 3))
    yield Case("many rows", draw.signed(5, 300))

exercise = Exercise(row_sums, cases)

@exercise.bug("accumulator-not-reset", "Each row starts from the one before.")
def not_reset(right, x):
    return right(x).cumsum()
"""


def check(name, folder, **options):
    sample = (RIGHT | WRONG)[name]
    return kl.check(sample.load(folder), sample.exercise, **options)


@pytest.mark.parametrize("name", [*QUICK, *SLOW])
def test_the_bank_is_judged_as_labelled(name, tmp_path):
    report = check(name, tmp_path)
    assert (RIGHT | WRONG)[name].judged_fairly(report), report
    assert (report.score == 1) == (name in RIGHT)


def test_right_numbers_from_unsafe_code_earn_nothing(tmp_path):
    report = check("linear__loops__one_based", tmp_path)
    assert (report.diagnosis, report.score) == ("negative-index", 0)
    assert "x[n, i - 1]" in report.to_text()


def test_loops_can_be_asked_for(tmp_path):
    assert check("linear__dot", tmp_path, loops=True).diagnosis == "borrowed"


def test_nan_is_named_and_no_bug_that_rounding_happens_to_fit():
    @njit
    def relu(x):
        return np.sqrt(x) ** 2

    assert "Some values are NaN" in kl.check(relu, "relu").says


def test_a_stub_gets_one_line_and_a_hint():
    @njit
    def relu(x):
        raise NotImplementedError()

    report = kl.check(relu, "relu")
    assert (report.diagnosis, report.score) == ("not-implemented", 0)
    assert "case" not in report.to_text()
    with pytest.raises(AssertionError, match="relu: "):
        kl.assert_kernel(relu, "relu")


def test_an_instructors_exercise_needs_one_short_file(tmp_path, monkeypatch):
    monkeypatch.setattr(exercises, "_loaded", {})
    (tmp_path / "row_sums.py").write_text(OWN_EXERCISE, encoding="utf-8")

    @njit
    def row_sums(x):
        out, total = np.empty(len(x), x.dtype), 0.0
        for row in range(len(x)):
            for value in x[row]:
                total += value
            out[row] = total
        print("rows:", len(x))
        return out

    report = kl.check(row_sums, tmp_path / "row_sums.py")
    assert (report.diagnosis, report.score, report.printed) == ("accumulator-not-reset", 0.5, "rows: 5\n")
    assert kl.check(runner.pack(row_sums), "row_sums").to_text() == report.to_text()


def test_an_exercise_may_take_integers_and_return_views():
    def cases(draw):
        yield Case("extremes", np.array([[2**31 - 1, -1]], draw.dtype))
        yield Case("values", draw.whole(-9, 9, 3, 4))

    exercise = Exercise(lambda x: x.T, cases, name="turn", function="turned", dtypes=[np.int32], views=True)
    kl.assert_kernel(njit(lambda x: x.T), exercise)
    assert "turned(*report.failure.args)" in kl.check(njit(lambda x: x), exercise).to_text()


@pytest.mark.slow
@pytest.mark.takes_turns(2)
@pytest.mark.parametrize("mutant", mutation.choose(8), ids=lambda mutant: mutant.name)
def test_a_mechanical_mutant_fails_or_is_equivalent(mutant, tmp_path):
    assert mutation.fate(mutant, tmp_path) != "MISSED"


@pytest.mark.slow
def test_the_search_for_a_difference_can_find_one(tmp_path):
    assert not mutation.is_equivalent(WRONG["conv2d__clipped_tiles__whole_tiles"].load(tmp_path), "conv2d")


@pytest.mark.slow
@pytest.mark.takes_turns(3)
@pytest.mark.parametrize("third", range(3))
def test_the_shared_samples_are_judged_as_labelled(shared, third):
    misses = {}
    for entry in json.loads((shared / "kernels/index.json").read_text(encoding="utf-8"))[third::3]:
        kernel = runpy.run_path(str(shared / "kernels" / entry["file"]))[entry["exercise"]]
        diagnosis = kl.check(kernel, entry["exercise"]).diagnosis
        if diagnosis not in (entry["accept"] or [None]):
            misses[entry["file"]] = diagnosis
    assert misses == {}


def test_a_huge_result_ends_the_check_before_it_fills_the_memory():
    report = kl.check(njit(lambda x: np.zeros((2000, 2000), x.dtype)), "relu")
    assert (report.diagnosis, report.score, report.groups) == ("wrong-shape", 0, {})


def test_a_wrapper_may_skip_its_kernel_for_some_cases_but_not_for_all():
    compiled = njit(lambda x: np.ascontiguousarray(x.transpose(0, 2, 3, 1)).copy())

    def wrapper(skips):
        return lambda x: x.transpose(0, 2, 3, 1).copy() if skips(x) else compiled(x)

    assert kl.check(wrapper(lambda x: x.shape[1] == 1), "to_nhwc").passed
    assert kl.check(wrapper(lambda x: x.ndim == 4), "to_nhwc").diagnosis == "not-jitted"


@pytest.mark.parametrize("error", ["AttributeError", "numba.TypingError"])
def test_a_kernel_that_cant_be_watched_gets_no_verdict(error):
    names = {}
    exec(UNWATCHABLE_RELU.format(error=error), names)
    with pytest.raises(runner.CheckerError, match=r"safety checks to compiled .*no probe fits.*not yours"):
        kl.check(names["relu"], "relu")
