"""Pictures of matrix products, `kernel(a, b)`: their misses, their speed by size, and the roofline."""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from kernellab import exercises, runner
from kernellab.checker import VISIBLE_SEED, check
from kernellab.display.picture import Picture, captioned
from kernellab.display.style import BLUE, GREEN, GREY, INK, ORANGE, RED
from kernellab.errors import KernellabError
from kernellab.plots.kernel_runs import NothingToShow, note_on_fault
from kernellab.questions.caches import rates
from kernellab.runner.outcome import KernelError
from kernellab.system import processes

Kernels = Mapping[str, Callable[..., Any]]

_BLAS = "BLAS (a @ b)"
# Rows whose length is a multiple of a large power of two would crowd each other out of a real cache.
_SIDES, _ROWS = (80, 176, 368, 752, 1520, 3056), 64
_ROOFLINE_ROWS = (1, 4, 16, 64, 256)
_MOST_CALLS, _ENOUGH_SECONDS = 10, 0.06
_LONGEST_SECONDS = 0.15  # A line ends at a call as long as this, since the next would take four times as long.


@note_on_fault
def misses(exercise: str, **kernels: Callable[..., Any]) -> Picture:
    """A bar for each kernel: the misses that `questions.Traffic` counts on the exercise's workload."""
    passing, left_out = _passing(exercise, kernels)
    counts = {}
    for name, kernel in passing.items():
        try:
            counts[name] = rates(runner.pack(kernel), exercises.get(exercise), VISIBLE_SEED).misses
        except KernelError:
            left_out += f" {name} fails on a larger input."
    if not counts:
        raise NothingToShow(left_out.strip(" ."))
    caption = f"Misses of a simulated cache of 32 KB for 1,000 multiply-adds; shorter is better.{left_out}"
    figure = captioned(8, 0.7 + 0.4 * len(counts), caption)
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(counts), list(counts.values()), color=BLUE), fmt="%.1f", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.spines[["top", "right"]].set_visible(False)
    return Picture.of(figure, f"{caption} {'; '.join(f'{name}: {count:.1f}' for name, count in counts.items())}.")


@note_on_fault
def speed_by_size(exercise: str, **kernels: Callable[..., Any]) -> Picture:
    """A line for each matrix product that passes the exercise's check: its speed as `b` outgrows the caches."""
    passing, left_out = _passing(exercise, kernels)
    lines, _ = _timed(passing, ((_matrix(_ROWS, side), _matrix(side, side)) for side in _SIDES))
    sizes = [4 * side**2 / 2**20 for side in _SIDES]
    caption = f"One core, float32; a has {_ROWS} rows, and b is square. A line ends where a call takes long.{left_out}"
    figure = captioned(8, 3.4, caption)
    axes = figure.subplots()
    axes.set(xscale="log", xlabel="size of b")
    axes.set_xticks(sizes, [f"{size:.2g} MB" if size > 1 else f"{size * 1024:.0f} KB" for size in sizes])
    words = _draw(axes, sizes, lines)
    axes.set_ylim(bottom=0)
    return Picture.of(figure, f"Lines of GFLOP/s, as b grows from 25 KB to 36 MB. {words}{left_out}")


@note_on_fault
def roofline(exercise: str, **kernels: Callable[..., Any]) -> Picture:
    """The matrix products that pass the exercise's check, and BLAS, under this core's measured limits."""
    from kernellab.bench import roofs

    passing, left_out = _passing(exercise, kernels)
    b = _matrix(_SIDES[-1], _SIDES[-1])
    calls = [(_matrix(rows, len(b)), b) for rows in _ROOFLINE_ROWS]
    lines, (peak, bandwidth) = _timed({**passing, _BLAS: np.matmul}, calls, [roofs.arithmetic(), roofs.reading(b)])
    intensities = [2 * len(a) * b.size / (2 * a.nbytes + b.nbytes) for a, _ in calls]  # The output is as large as a.
    name = list(passing)[-1]
    end = min(len(lines[name]), len(lines[_BLAS])) - 1
    speed, most = lines[name][end], min(peak, bandwidth * intensities[end])
    caption = (
        f"One core, float32, and a b of 36 MB. With {_ROOFLINE_ROWS[end]} rows, {name} does {speed:.1f} GFLOP/s: "
        f"{speed / most:.0%} of the roof, and {speed / lines[_BLAS][end]:.0%} of BLAS's speed. "
        f"A line ends where a call takes long.{left_out}"
    )
    figure = captioned(8, 4.2, caption)
    axes = figure.subplots()
    axes.set(xscale="log", yscale="log", xlabel="intensity: operations for each byte of a, b and the output")
    ticks = [f"{each:.3g}\n{len(a)} row{'s' * (len(a) > 1)}" for each, (a, _) in zip(intensities, calls, strict=True)]
    axes.set_xticks(intensities, ticks)
    corners = np.sort([intensities[0] / 1.5, peak / bandwidth, intensities[-1] * 1.5])
    roof = f"the roof:\n{bandwidth:.1f} GB/s,\n{peak:.0f} GFLOP/s"
    axes.plot(corners, np.minimum(peak, bandwidth * corners), color=INK, lw=2.5, label=roof)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    words = _draw(axes, intensities, lines)
    limits = f"Its slope is {bandwidth:.1f} GB/s, and its top {peak:.0f} GFLOP/s."
    return Picture.of(figure, f"A roofline. {limits} GFLOP/s for 1 to 256 rows. {words} {caption}")


def _passing(exercise: str, kernels: Kernels) -> tuple[Kernels, str]:
    """The kernels that pass the check, and a sentence on the others."""
    if not kernels:
        raise KernellabError("name at least one kernel, as in matmul=matmul")
    passing = {name: kernel for name, kernel in kernels.items() if check(kernel, exercise, loops=True).passed}
    excuse = f"{', '.join(name for name in kernels if name not in passing)} must pass the check first"
    if not passing:
        raise NothingToShow(excuse)
    return passing, f" {excuse}." if len(passing) < len(kernels) else ""


def _matrix(rows: int, cols: int) -> np.ndarray:
    return np.random.default_rng(rows).random((rows, cols), np.float32)


def _timed(
    kernels: Kernels,
    calls: Iterable[tuple[np.ndarray, np.ndarray]],
    limits: Iterable[tuple[Callable[[], object], int]] = (),
) -> tuple[dict[str, list[float]], list[float]]:
    """Each kernel's GFLOP/s on each call, and each limit's best rate in between, in billions a second.

    The kernels run in this process: passing so large a `b` to the runner would take longer than the product.
    """
    from kernellab.bench.racing import thread_limit

    if any(isinstance(kernel, runner.Kernel) for kernel in kernels.values()):
        raise KernellabError("this picture times kernels in the notebook itself, so a hidden test can't draw it")
    lines: dict[str, list[float]] = {name: [] for name in kernels}
    going, peaks = dict(kernels), []
    with thread_limit(1):
        for kernel in kernels.values():
            kernel(_matrix(4, 4), _matrix(4, 4))  # it compiles
        for a, b in calls:
            peaks.append([count / _seconds(call) / 1e9 for call, count in limits])
            expected = a @ b
            for name, kernel in list(going.items()):
                seconds = _seconds(partial(kernel, a, b), partial(_require_right, name, expected))
                lines[name].append(2 * len(a) * b.size / seconds / 1e9)
                if seconds > _LONGEST_SECONDS:
                    del going[name]
    return lines, np.max(peaks, axis=0).tolist()


def _require_right(name: str, expected: np.ndarray, got: Any) -> None:
    if np.shape(got) != expected.shape or not np.allclose(got, expected, rtol=1e-3):
        raise NothingToShow(f"{name} passes the check, but is wrong for an output of shape {expected.shape}")


def _seconds(call: Callable[[], object], inspect: Callable[[Any], object] = id) -> float:
    """The best of several calls, in CPU time where that is fine enough. `inspect` gets the last result."""
    clock = time.thread_time if processes.cpu_time_is_fine() else time.perf_counter
    times: list[float] = []
    while len(times) < _MOST_CALLS and sum(times) < _ENOUGH_SECONDS:
        start = clock()
        result = call()
        times.append(clock() - start)
    inspect(result)
    return min(times)


def _draw(axes: Axes, positions: list[float], lines: Mapping[str, list[float]]) -> str:
    """Draw the lines of speed, and return them in words."""
    for number, (name, speeds) in enumerate(lines.items()):
        colour, style = (GREY, "--") if name == _BLAS else ((ORANGE, BLUE, GREEN, RED)[number % 4], "-")
        axes.plot(positions[: len(speeds)], speeds, color=colour, ls=style, marker="os^Dv"[number % 5], label=name)
    axes.set_ylabel("GFLOP/s")
    axes.tick_params(axis="x", which="minor", bottom=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return " ".join(f"{name}: {', '.join(f'{speed:.1f}' for speed in speeds)}." for name, speeds in lines.items())
