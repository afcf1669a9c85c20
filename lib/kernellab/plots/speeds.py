"""How fast a student's kernels are. Only one that passes its check is timed."""

import hashlib
import timeit
from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

from kernellab import golden, runner
from kernellab.checker import VISIBLE_SEED, check
from kernellab.display.picture import Note, Picture, captioned
from kernellab.display.style import BLUE, GREY
from kernellab.exercises import Exercise
from kernellab.questions import stopwatch
from kernellab.questions.speed import REFERENCES, multiple
from kernellab.questions.steps import STEPS, exercise_for
from kernellab.system.threads import available_threads

# Each call is compared with golden, which takes longer than the call. A picture needs fewer than a grade does.
MOST_CALLS = 10

_readings: dict[tuple[bytes, str, str, int], stopwatch.Reading] = {}


def speeds(
    *, against: str = "plain", threads: int | None = 1, exercise: str | None = None, **kernels: Callable[..., Any]
) -> Picture | Note:
    """A picture with a bar for each kernel, named by its exercise or practice step, as in `speeds(conv2d=conv2d)`.

    exercise: the one that all the kernels answer. Their names are then only labels, and NumPy's golden gets a bar.
    The last kernel is always timed. The others keep their readings from earlier pictures, until they are edited.
    against: the reference, "plain" or "vector". threads: None for as many as this machine allows.
    """
    threads = threads or available_threads()
    readings, failing, excuses = {}, [], []
    for name, kernel in kernels.items():
        try:
            if reading := _reading(kernel, exercise or name, against, threads, afresh=name == list(kernels)[-1]):
                readings[name] = reading
            else:
                failing.append(name)
        except stopwatch.WrongWhenTimed as wrong:
            excuses.append(f"{name} failed while it was timed. {wrong}")
    excuses += [f"{', '.join(failing)} must pass the check before being timed."] if failing else []
    left_out = " ".join(excuses)
    if not readings:
        return Note(f"No picture yet: {left_out}")
    reference = max(reading.reference_rate for reading in readings.values())
    rates = {REFERENCES[against]: reference} | {name: reading.rate for name, reading in readings.items()}
    if exercise:
        rates["NumPy"] = _golden_rate(exercise_for(exercise), threads)
    labels = [f"{rate / 1e9:.1f} GFLOP/s, {multiple(rate / reference)}" for rate in rates.values()]

    caption = f"GFLOP/s on {threads} thread{'s' * (threads > 1)}; longer is faster. {left_out}"
    figure = captioned(8, 0.7 + 0.4 * len(rates), caption)
    axes = figure.subplots()
    colours = [BLUE if name in readings else GREY for name in rates]
    bars = axes.barh(list(rates), [rate / 1e9 for rate in rates.values()], color=colours)
    axes.bar_label(bars, labels, padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.35)
    axes.spines[["top", "right"]].set_visible(False)
    bars_in_words = "; ".join(map(": ".join, zip(rates, labels, strict=True)))
    return Picture.of(figure, f"Bars of speed. {bars_in_words}. {left_out}".strip())


def _golden_rate(exercise: Exercise, threads: int) -> float:
    args, operations = exercise.timed(VISIBLE_SEED)
    with threadpool_limits(threads, user_api="blas"):
        return operations / min(timeit.repeat(lambda: exercise.golden(*args), number=1, repeat=MOST_CALLS))


def _reading(
    kernel: Callable[..., Any], name: str, against: str, threads: int, afresh: bool
) -> stopwatch.Reading | None:
    """None for a kernel that fails its check."""
    exercise = exercise_for(name)
    if not check(kernel, exercise, loops=name in STEPS).passed:
        return None
    key = (hashlib.sha256(runner.pack(kernel).payload).digest(), name, against, threads)
    if afresh or key not in _readings:
        _readings[key] = stopwatch.best(kernel, exercise, VISIBLE_SEED, against, threads, MOST_CALLS)
    return _readings[key]


def race(conv2d_relu: Callable[..., Any]) -> Picture | Note:
    """A picture of its speed beside ONNX Runtime's, on one thread. It runs in this process, as its rival does."""
    from kernellab.bench import peers, racing, render, timing, workloads

    packed = runner.pack(conv2d_relu)
    if not check(packed, "conv2d_relu").passed or packed.warnings:
        return Note("No picture yet: conv2d_relu must pass the check, with no warning, before it can race.")

    kernel = packed if isinstance(conv2d_relu, runner.Kernel) else conv2d_relu

    def yours(workload: workloads.Workload, threads: int) -> peers.Function:
        _, weight, bias = (source.value for source in workload.graph.layers[0].inputs)
        return lambda x: [kernel(x, weight, bias)]

    contenders = {"NumPy": racing.on_builder(golden.Builder()), "yours": yours, racing.YARDSTICK: peers.onnx_runtime}
    layers = [((2, 3, 228, 228), 4, 5), ((100, 8, 26, 26), 8, 3), ((1, 128, 30, 30), 128, 3)]
    races = [racing.race(workloads.convolution(*layer, relu=True), contenders, threads=1, rounds=3) for layer in layers]
    with racing.thread_limit(1):
        return render.to_picture(races, timing.sgemm_flops(), threads=1)
