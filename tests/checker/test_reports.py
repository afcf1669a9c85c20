"""Diagnosis, credit and wording, on NumPy functions that stand in for kernels."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest

from kernellab import exercises, golden
from kernellab.checker import diagnose_call
from kernellab.runner import Fault
from tests.checker import simulate


def flipped(x, weight, *rest):
    return golden.conv2d(x, weight[:, :, ::-1, ::-1], *rest)


def second_channel_doubled(x, size, stride):
    out = golden.max_pool2d(x, size, stride)
    out[:, 1:2] *= 2
    return out


@pytest.fixture(scope="module")
def report():
    return simulate.report("conv2d", flipped)


def test_the_text_works_one_cell_out(report):
    text = report.to_text()
    assert re.match(r"conv2d: \d+ of \d+ cases pass\. Your filter is applied upside down and mirrored\.\n", text)
    assert "x (1, 1, 3, 4), weight (1, 1, 2, 2)" in text
    assert "out[0, 0, 0, 0] is 16, expected 34\n" in text
    assert "0·1 + 1·2 + 4·3 + 5·4 = 34" in text
    assert text.endswith("conv2d(*report.failure.args)")
    assert not report


def test_the_html_says_what_the_text_says(report):
    page = html.unescape(re.sub(r"<[^>]+>", "", report.to_html()))
    sentences = [line.strip() for line in report.to_text().splitlines() if line and not line.startswith("      ")]
    assert [sentence for sentence in sentences if sentence not in page] == []


def test_the_failure_reproduces_even_if_the_kernel_spoils_its_arguments(report):
    report.failure.args[0][...] = 0
    np.testing.assert_array_equal(flipped(*report.failure.args), report.failure.got)
    np.testing.assert_array_equal(golden.conv2d(*report.failure.args), report.failure.expected)


def test_a_students_text_stays_text(report):
    tag = "<script>alert(1)</script>"
    fault = Fault("exception", tag + "!", line=1, source=tag)
    page = replace(report, says=tag, hint=tag, printed=tag, warnings=(tag,), fault=fault, function=tag).to_html()
    assert "<script" not in page
    assert page.count(html.escape(tag)) == 8


def test_code_in_a_hint_is_drawn_as_code(report):
    assert re.search(r"Use <span [^>]+>a &lt; b</span>\.", replace(report, hint="Use `a < b`.").to_html())


def test_a_bias_added_for_each_channel_is_shown_in_whole_numbers():
    report = simulate.report("conv2d", lambda x, w, bias, *rest: golden.conv2d(x, w, bias * x.shape[1], *rest))
    assert report.diagnosis == "repeated-bias"
    assert report.failure.args[0].shape == (1, 2, 2, 3) and not (report.failure.expected % 1).any()


def test_a_flood_of_prints_is_cut(report):
    text = replace(report, printed="spam\n" * 1000).to_text()
    assert text.count("spam") == 20
    assert "cut short" in text


def test_an_unknown_bug_gets_its_pattern_and_no_guess():
    report = simulate.report("max_pool2d", second_channel_doubled)
    assert report.diagnosis == "other"
    assert "6 of 12 elements are wrong: channel 1 (of 0–1); every row; every column." in report.to_text()


@pytest.mark.parametrize("name", ["linear", "avg_pool2d", "resize_nearest"])
def test_noise_matches_no_bug(name):
    rng = np.random.default_rng(0)

    def noisy(*args):
        out = getattr(golden, name)(*args)
        return out * rng.uniform(1.1, 2, out.shape)

    assert simulate.report(name, noisy).diagnosis == "other"


def test_with_two_bugs_one_is_named():
    report = simulate.report("linear", lambda x, weight, bias: x[:, :-1] @ weight[:, :-1].T)
    assert report.diagnosis in ("missing-bias", "window-short")


def test_credit_goes_by_groups():
    report = simulate.report("conv2d", lambda x, weight, bias, *rest: golden.conv2d(x, weight, 0 * bias, *rest))
    assert [group for group, passed in report.groups.items() if not passed] == ["bias", "all together", "large"]
    assert report.score == 5 / 8


def test_float32_arithmetic_on_float64_input_costs_one_group():
    report = simulate.report("linear", lambda *args: golden.linear(*(arg.astype(np.float32) for arg in args)))
    assert (report.diagnosis, report.score) == ("wrong-dtype", 5 / 6)


def test_nan_is_never_close():
    report = simulate.report("relu", lambda x: np.where(x > 0, x, np.nan))
    assert not report.passed
    assert "is nan, expected 0" in report.to_text()
    assert "nan" in report.to_html()


@pytest.mark.parametrize(
    "name", ["linear_backward", "conv2d_backward", "max_pool2d_backward", "resize_nearest_backward", "resize_nearest"]
)
def test_any_cell_of_any_output_can_be_worked_out(name):
    exercise = exercises.get(name)
    for case in exercise.cases(0)[:24:4]:
        for output, array in zip(exercise.outputs, exercise.expected(case.args), strict=True):
            for index in list(np.ndindex(array.shape))[::5]:
                arithmetic = exercise.explain(output, index, *case.args).arithmetic
                if re.fullmatch(r"[-+·()\d.e ]+", arithmetic):
                    assert eval(arithmetic.replace("·", "*")) == pytest.approx(array[index], abs=0.1)
                assert arithmetic


def test_one_call_can_be_diagnosed():
    rng = np.random.default_rng(0)
    args = rng.normal(size=(2, 3, 9, 8)), rng.normal(size=(4, 3, 3, 3)), rng.normal(size=4), 2, 1
    assert diagnose_call("conv2d", args, golden.conv2d(*args)) is None
    assert diagnose_call("conv2d", args, flipped(*args)).slug == "flipped-kernel"
    assert diagnose_call("conv2d", args, golden.conv2d(*args) + rng.normal()).slug == "other"


@pytest.mark.parametrize("got", [None, 3.0, "text", [1.0], (np.ones(2),), np.array(["a", "b"]), np.ones((0, 2)), {}])
def test_whatever_comes_back_is_a_verdict(got):
    assert diagnose_call("relu", [np.ones(2)], got).slug == "wrong-shape"


@pytest.mark.browser
def test_the_html_takes_the_pages_own_text_colour_and_fits_a_narrow_window(report, page):
    page.set_viewport_size({"width": 420, "height": 800})
    page.set_content(f'<body style="background:#111;color:rgb(238, 238, 238)">{report.to_html()}</body>')
    colours = page.evaluate(
        "[...new Set([...document.querySelectorAll('body *')].map(e => getComputedStyle(e).color))]"
    )
    assert colours == ["rgb(238, 238, 238)"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 420


def test_a_bug_in_a_fast_path_is_named():
    def conv2d(x, weight, bias, stride, padding):
        out = golden.conv2d(x, weight, bias, stride, padding)
        if weight.shape[2:] == (3, 3):
            return golden.conv2d(x, weight, bias, 1, padding)[:, :, : out.shape[2], : out.shape[3]]
        return out

    report = simulate.report("conv2d", conv2d)
    assert report.diagnosis == "stride-ignored"
    assert "For some shapes only" in report.to_text()


@pytest.mark.parametrize("name", ["linear", "conv2d", "max_pool2d", "linear_backward", "conv2d_backward"])
def test_small_values_may_not_be_taken_for_zero(name):
    right, position = getattr(golden, name), int(name in ("linear", "conv2d"))

    def skipping(*args):
        return right(*(arg * (abs(arg) > 1e-8) if at == position else arg for at, arg in enumerate(args)))

    assert not simulate.report(name, skipping).passed


def test_an_error_that_could_pass_for_rounding_is_set_beside_it():
    report = simulate.report("linear", lambda *args: golden.linear(*args) * 1.001)
    assert re.search(r"expected [\d.]+ \(off by 0\.0\d+, and rounding explains only [\d.]+e-1\d\)", report.to_text())


def test_a_sum_that_restarts_for_each_channel_is_told_from_one_that_is_overwritten():
    report = simulate.report("conv2d", lambda x, weight, *rest: golden.conv2d(x[:, -1:], weight[:, -1:], *rest))
    assert "starts again inside the loop over the channels" in report.says
    assert "first value" in report.hint


def padded_on_one_side(before):
    def conv2d(x, weight, bias, stride, padding):
        sides = (padding, 0) if before else (0, padding)
        return golden.conv2d(np.pad(x, [(0, 0), (0, 0), sides, sides]), weight, bias, stride, 0)

    return conv2d


@pytest.mark.parametrize(
    ("name", "kernel", "says"),
    [
        ("conv2d", lambda *args: golden.conv2d(*args)[:, :, :-1, :-1], "one window short"),
        ("max_pool2d", lambda *args: -golden.max_pool2d(*args)[:, :, :-1], "one window short"),
        ("conv2d", padded_on_one_side(before=True), "padding on one side only"),
        ("conv2d", padded_on_one_side(before=False), "padding on one side only"),
    ],
)
def test_a_wrong_formula_for_the_size_is_named(name, kernel, says):
    report = simulate.report(name, kernel)
    assert (report.diagnosis, says in report.says) == ("wrong-shape", True)


@pytest.mark.parametrize(
    ("spoilt", "words"),
    [
        (lambda row, col: (row == 0) | (col == 0), "wrong: all of row 0 and all of column 0."),
        (lambda row, col: (row + col) % 2 == 0, "wrong: scattered over the rows and columns."),
    ],
)
def test_wrong_cells_in_every_row_and_column_are_described_by_their_figure(spoilt, words):
    def kernel(*args):
        out = golden.avg_pool2d(*args)
        return out + 100 * spoilt(*np.indices(out.shape[2:]))

    assert words in simulate.report("avg_pool2d", kernel).to_text()


def test_try_it_repeats_the_check_as_it_was_asked_and_never_calls_unsafe_code(report):
    assert 'kl.check(conv2d, "conv2d", loops=True);' in replace(report, options=("loops",)).to_text()
    assert "Try it" not in replace(report, fault=Fault("negative-index", "It wraps.")).to_text()
