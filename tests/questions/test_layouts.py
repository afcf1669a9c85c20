import numpy as np
import pytest
from numba import njit

import kernellab as kl
from kernellab import exercises
from kernellab.faults import HINTS
from tests.checker import simulate
from tests.exercises.test_exercises import survivors
from tests.lessons.kernels import answers

# tests/checker covers the exercises that golden has by name.
NAMES = ["to_nhwc", "to_nchw", "conv2d_nhwc", "resize_nearest_nhwc"]


@pytest.mark.parametrize("name", NAMES)
def test_every_mutant_is_caught(name):
    exercise = exercises.get(name)
    assert survivors(exercise, seed=5) == []
    assert {bug.slug for bug in exercise.bugs} <= set(HINTS)
    assert simulate.report(name, exercise.golden).passed


@pytest.mark.parametrize(
    ("name", "kernel", "slug"),
    [
        ("to_nhwc", lambda x: x.reshape(len(x), *x.shape[2:], -1), "wrong-layout"),
        ("to_nchw", lambda x: x.swapaxes(1, 3), "wrong-layout"),
        ("resize_nearest_nhwc", kl.golden.resize_nearest, "wrong-layout"),
        (
            "resize_nearest_nhwc",
            lambda x, h, w: kl.golden.resize_nearest(x, w, h, layout="NHWC"),
            "height-width-swapped",
        ),
        ("conv2d_nhwc", lambda x, w, *rest: kl.golden.conv2d(x, w[::-1, ::-1], *rest, layout="NHWC"), "flipped-kernel"),
    ],
)
def test_a_mistake_is_named(name, kernel, slug):
    report = simulate.report(name, kernel)
    assert report.diagnosis == slug and report.says in report.to_text() and report.to_html()


def test_a_report_on_nhwc_shows_rows_and_columns():
    report = simulate.report(
        "resize_nearest_nhwc", lambda *args: exercises.get("resize_nearest_nhwc").golden(*args) + 1
    )
    assert "In out[0, :, :, 0]:" in report.to_text()


def test_resizing_is_graded_only_where_right_formulas_agree():
    names = ("resize_nearest", "resize_nearest_nhwc", "resize_nearest_backward")
    scales = {scale for name in names for case in exercises.get(name).cases(1) for scale in case.args[-2:]}
    assert scales == {0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4}


@pytest.mark.parametrize(
    ("old", "new", "slug", "group"),
    [
        ("if copy else x", "if True else x", "not-a-view", "views"),
        ("if copy else x", "if False else x", "not-a-copy", "copies"),
        ("x.shape[dim] != 1", "False", "missing-error", "refusals"),
        ("not -x.ndim <= dim < x.ndim", "False", "missing-error", "refusals"),
    ],
)
@pytest.mark.slow
def test_a_squeeze_with_right_values_can_still_lose_a_group(old, new, slug, group):
    squeeze = answers("05_layouts", squeeze=(old, new.replace("False", "x.size < 0")))["squeeze"]
    report = kl.questions.reshaping(squeeze, "squeeze")
    assert (report.diagnosis, report.score) == (slug, 6 / 7), report
    assert [name for name, passed in report.groups.items() if not passed] == [group]
    assert report.hint in report.to_text() and report.to_html()


def test_a_squeeze_with_no_kernel_is_not_told_to_add_njit_to_itself():
    report = kl.questions.reshaping(lambda x, dims, copy: np.squeeze(x, dims), "squeeze")
    assert (report.diagnosis, report.score) == ("not-jitted", 0) and "Leave this function plain" in report.hint


def test_a_squeeze_is_told_of_its_unwritten_helper_and_of_its_own_njit():
    @njit
    def copy_row(values):
        raise NotImplementedError()

    def squeeze(x, dims, copy):
        return copy_row(x).reshape(list(x.shape))

    assert kl.questions.reshaping(squeeze, "squeeze").says == "Your copy_row isn't written yet."
    assert "Take @njit off" in kl.questions.reshaping(njit(squeeze), "squeeze").hint


@pytest.mark.slow
def test_a_convolution_that_fails_only_at_full_size_loses_that_question():
    edit = ("0 <= in_row < height", "0 <= in_row < height and (in_row < 200 or width < 200)")
    verdict = kl.questions.FullSize(answers("05_layouts", conv2d_nhwc=edit)["conv2d_nhwc"]).ask(0)
    assert verdict.score == 0 and verdict.summary == "0 of 2 hold."
