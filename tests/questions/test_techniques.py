"""A step of lesson 7 or 8 pays for its own technique. The proof shows that the masters' answers have theirs."""

import numpy as np
import pytest
from numba import njit

import kernellab as kl
from kernellab.questions import stopwatch
from kernellab.questions.techniques import TECHNIQUES
from kernellab.runner import Fault, Session
from tests.lessons.kernels import answers


def shown(kernel, step):
    """All the techniques that one check finds in a kernel."""
    report = kl.questions.practice(kernel, step)
    assert report.passed
    return {name for name, judge in TECHNIQUES.items() if judge(report.probed.accesses)[0]} - {"conv2d_relu"}


@pytest.mark.takes_turns(3)
@pytest.mark.parametrize(
    ("lesson", "step", "techniques"),
    [
        ("07_speed", "convolve_plain", set()),
        ("07_speed", "convolve_rows", {"convolve_rows"}),
        ("08_simd", "convolve_vectors", {"convolve_vectors"}),
        ("08_simd", "convolve_pairs", {"convolve_vectors", "convolve_pairs"}),
        ("08_simd", "convolve_filters", {"convolve_vectors", "convolve_pairs", "convolve_filters"}),
    ],
)
def test_an_earlier_steps_kernel_has_no_later_technique(lesson, step, techniques):
    assert shown(answers(lesson)[step], step) == techniques


def test_a_right_kernel_without_the_technique_is_told_so():
    verdict = kl.questions.technique(
        answers("07_speed", convolve_parallel=("(parallel=True)", ""))["convolve_parallel"], "convolve_parallel"
    )
    assert (verdict.score, verdict.diagnosis) == (0, "no-technique")
    assert "cases pass, but one thread does nearly all the work" in verdict.to_text()


def test_a_bug_earns_a_share_only_with_the_technique():
    no_bias = ("bias[out_channel]", "bias[0] * 0")
    kernels = answers("07_speed", convolve_plain=no_bias, convolve_rows=no_bias)
    plain, rows = (
        kl.questions.technique(kernels[name], "convolve_rows") for name in ("convolve_plain", "convolve_rows")
    )
    assert plain.diagnosis == rows.diagnosis == "missing-bias"
    assert plain.score == 0 < rows.score < 1
    assert "doesn't walk along an output row" in plain.to_text()


def test_relu_after_a_convolution_is_not_fused():
    kernels = answers("08_simd")
    relu, convolve = kernels["relu"], kernels["convolve_vectors"]
    verdict = kl.questions.technique(lambda x, weight, bias: relu(convolve(x, weight, bias)), "conv2d_relu")
    assert (verdict.score, verdict.diagnosis) == (0, "no-technique") and "isn't fused" in verdict.to_text()


def test_single_elements_are_counted_too():
    @njit
    def clip_in_place(x):
        out = np.empty_like(x)
        for at in range(x.size):
            out[at] = 2 * x[at]
        for at in range(x.size):
            out[at] = max(out[at], 0)
        return out

    with Session(clip_in_place) as session:
        accesses = session.call([np.array([1, -90, 3, -90, 5], np.float32)]).accesses
    counts = {"trips": 20, "trips_in_threads": 0, "writes_in_a_row": 8, "marked_reads": 2, "misses": 0}
    assert accesses._asdict() == counts


def test_the_picture_says_why_a_kernel_that_passed_was_not_timed(monkeypatch):
    def fail(*_):
        raise stopwatch.WrongWhenTimed(Fault("typing-error", "Numba can't compile this line."))

    monkeypatch.setattr(stopwatch, "best", fail)
    note = kl.plots.speeds(convolve_rows=answers("07_speed")["convolve_rows"])
    assert "convolve_rows failed while it was timed. Numba can't compile this line." in note.text
