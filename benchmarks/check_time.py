"""How long does checking a freshly edited conv2d take, beside Numba compiling it for both dtypes?

python benchmarks/check_time.py [--rounds 5] [--only serial|parallel]

Both sides start as they do in a notebook that is in use: Numba is loaded, and nothing of this kernel is cached.
The first check of a notebook also starts the runner, and is shown apart.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, prange

import kernellab as kl

TARGETS = {"serial": 1.2, "parallel": 1.0}
FAILING_SECONDS = 1.0
EDITS = itertools.count()


def edited_conv2d(parallel: bool, skipped: int = 0) -> Any:
    """A new dispatcher each time, as running the cell again gives. `skipped` columns of the filter are a bug."""

    def conv2d(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, stride: int, padding: int) -> np.ndarray:
        batch, channels, height, width = x.shape
        filters, _, filter_h, filter_w = weight.shape
        out_h = (height + 2 * padding - filter_h) // stride + 1
        out_w = (width + 2 * padding - filter_w) // stride + 1
        out = np.zeros((batch, filters, out_h, out_w), dtype=x.dtype)
        for image in prange(batch):
            for out_channel in range(filters):
                for row in range(out_h):
                    for col in range(out_w):
                        total = bias[out_channel]
                        for channel in range(channels):
                            for i in range(filter_h):
                                for j in range(filter_w - skipped):
                                    y, z = row * stride + i - padding, col * stride + j - padding
                                    if 0 <= y < height and 0 <= z < width:
                                        total += x[image, channel, y, z] * weight[out_channel, channel, i, j]
                        out[image, out_channel, row, col] = total
        return out

    conv2d.__doc__ = f"Edit {next(EDITS)}."  # or kl.check would remember its last report
    return njit(parallel=parallel)(conv2d)


def compile_both(conv2d: Any) -> None:
    for dtype in (np.float32, np.float64):
        conv2d(np.ones((1, 1, 2, 2), dtype), np.ones((1, 1, 1, 1), dtype), np.ones(1, dtype), 1, 0)


def check(conv2d: Any) -> None:
    report = kl.check(conv2d, "conv2d")
    if not report.passed:
        raise SystemExit(report.to_text())


def check_failing() -> float:
    conv2d = edited_conv2d(False, skipped=1)
    started = time.perf_counter()
    if kl.check(conv2d, "conv2d").diagnosis != "window-short":
        raise SystemExit("the wrong kernel wasn't judged as it should be")
    return time.perf_counter() - started


def seconds(work: Callable[[Any], None], parallel: bool) -> float:
    conv2d = edited_conv2d(parallel)
    started = time.perf_counter()
    work(conv2d)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=list(TARGETS))
    options = parser.parse_args()

    print(f"first check, with the runner's start: {seconds(check, False):.2f} s")
    print(f"{'kernel':<10}{'compile, s':>12}{'check, s':>10}{'ratio':>8}{'range':>14}{'target':>8}")
    for kind in [options.only] if options.only else TARGETS:
        parallel = kind == "parallel"
        seconds(compile_both, parallel)  # Numba's own first-use costs would flatter the ratio
        pairs = [(seconds(compile_both, parallel), seconds(check, parallel)) for _ in range(options.rounds)]
        compiling, checking = (statistics.median(times) for times in zip(*pairs, strict=True))
        ratios = [checked / compiled for compiled, checked in pairs]
        ratio, spread = statistics.median(ratios), f"{min(ratios):.2f}-{max(ratios):.2f}"
        verdict = "met" if ratio <= TARGETS[kind] else "MISSED"
        print(f"{kind:<10}{compiling:>12.2f}{checking:>10.2f}{ratio:>8.2f}{spread:>14}{TARGETS[kind]:>8g}  {verdict}")
    failing = statistics.median(check_failing() for _ in range(options.rounds))
    verdict = "met" if failing <= FAILING_SECONDS else "MISSED"
    print(f"a failing check: {failing:.2f} s, target {FAILING_SECONDS:g}  {verdict}")


if __name__ == "__main__":
    main()
