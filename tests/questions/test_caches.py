from functools import lru_cache

import numpy as np
import pytest
from numba import njit

import kernellab as kl
from kernellab import runner
from kernellab.questions import caches


@njit
def gather(values, positions):
    total = 0.0
    for position in positions:
        total += values[position]
    return total


def test_the_simulated_cache_misses_as_pythons_own_lru_cache_does():
    rng, values = np.random.default_rng(0), np.ones(1 << 16, np.float32)
    with runner.Session(gather, env=caches._PROCESSOR) as session:
        for lines in (3, 511, 512, 513, 700, 4096):
            for positions in (rng.integers(16 * lines, size=20_000), np.tile(np.arange(lines) * 16, 3)):
                oracle = lru_cache(512)(id)
                for line in (positions // 16).tolist():
                    oracle(line)
                lines_of_positions = -(-positions.nbytes // 64)  # all read as the loop begins
                assert (
                    session.call((values, positions)).accesses.misses == oracle.cache_info().misses + lines_of_positions
                )


def in_blocks(depth, width, restarts=False):
    @njit
    def matmul_blocked(a, b):
        out = np.zeros((len(a), b.shape[1]), a.dtype)
        for left in range(0, b.shape[1], width):
            for top in range(0, len(b), depth):
                for row in range(len(a)):
                    for col in range(left, min(left + width, b.shape[1])):
                        total = 0.0 if restarts else out[row, col]
                        for k in range(top, min(top + depth, len(b))):
                            total += a[row, k] * b[k, col]
                        out[row, col] = total
        return out

    return matmul_blocked


@njit
def by_zip(a, b):
    out = np.zeros((len(a), b.shape[1]), a.dtype)
    for row in range(len(a)):
        for col in range(b.shape[1]):
            for x, y in zip(a[row], b[:, col]):  # noqa: B905 (Numba has no strict)
                out[row, col] += x * y
    return out


def test_a_block_that_fits_earns_the_points_in_any_loop_order():
    verdict = kl.questions.traffic(in_blocks(32, 32), "matrix_product", misses=25)
    assert verdict.passed and verdict.score == 1
    verdict = kl.questions.traffic(in_blocks(32, 32), "matrix_product", misses=25, trips=230)
    assert (verdict.score, verdict.diagnosis) == (0, "no-technique")


@pytest.mark.parametrize("block", [(128, 128), (1, 4096)], ids=["too large", "only another loop order"])
def test_a_block_that_keeps_nothing_in_the_cache_is_counted_so(block):
    assert caches.rates(runner.pack(in_blocks(*block)), kl.exercises.get("matrix_product"), 0).misses > 50


def test_a_wrong_kernel_is_told_its_bug():
    verdict = kl.questions.traffic(in_blocks(32, 32, restarts=True), "matrix_product", misses=25)
    assert (verdict.score, verdict.diagnosis) == (0, "last-block-only")
    assert verdict.to_text().endswith("matmul_blocked(*report.failure.args)")


def test_reads_by_an_iterator_are_counted():
    counted = caches.rates(runner.pack(by_zip), kl.exercises.get("matrix_product"), 0)
    assert counted.misses > 1000 and counted.trips == 4000


@pytest.mark.parametrize("limits", [{}, {"misses": 0}, {"trips": float("nan")}])
def test_a_question_needs_a_limit(limits):
    with pytest.raises(kl.KernellabError, match="a limit above 0"):
        kl.questions.Traffic(by_zip, "matrix_product", **limits)
