"""How fast a student's kernels are. Only one that passes its check is timed."""

from collections.abc import Callable
from typing import Any

from kernellab import runner
from kernellab.checker import VISIBLE_SEED, check
from kernellab.plots.picture import Note, Picture, captioned
from kernellab.questions import stopwatch
from kernellab.questions.speed import REFERENCES
from kernellab.questions.steps import STEPS, exercise_for
from kernellab.style import BLUE, GREY
from kernellab.threads import available_threads


def speeds(*, against: str = "plain", threads: int | None = 1, **kernels: Callable[..., Any]) -> Picture | Note:
    """A bar for each kernel, named by its exercise or practice step, as in `speeds(conv2d=conv2d)`.

    threads: None for as many as this machine allows.
    """
    threads = threads or available_threads()
    readings, failing = {}, []
    for name, kernel in kernels.items():
        try:
            if check(kernel, exercise_for(name), loops=name in STEPS).passed:
                readings[name] = stopwatch.measure(kernel, exercise_for(name), VISIBLE_SEED, against, threads)
                continue
        except stopwatch.WrongWhenTimed:
            pass
        failing.append(name)
    left_out = f"{', '.join(failing)} must pass the check before being timed" if failing else ""
    if not readings:
        return Note(f"No picture yet: {left_out}.")
    reference = max(reading.reference_rate for reading in readings.values())
    rates = {REFERENCES[against]: reference} | {name: reading.rate for name, reading in readings.items()}
    labels = [f"{rate / reference:.1f}×" for rate in rates.values()]

    caption = f"GFLOP/s in float32 on {threads} thread(s); longer is faster. {left_out and left_out + '.'}"
    figure = captioned(7, 0.7 + 0.4 * len(rates), caption)
    axes = figure.subplots()
    bars = axes.barh(list(rates), [2 * rate / 1e9 for rate in rates.values()], color=[GREY] + [BLUE] * len(readings))
    axes.bar_label(bars, labels, padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    return Picture.of(figure, "Bars of speed: " + ", ".join(map(" ".join, zip(rates, labels, strict=True))) + ".")


def race(conv2d_relu: Callable[..., Any]) -> Picture | Note:
    """The kernel beside ONNX Runtime, on one thread. It runs in this process, as its rival does."""
    from kernellab.bench import peers, racing, render, timing, workloads

    packed = runner.pack(conv2d_relu)
    if not check(packed, "conv2d_relu").passed or packed.warnings:
        return Note("No picture yet: conv2d_relu must pass the check, with no warning, before it can race.")

    def yours(workload: workloads.Workload, threads: int) -> peers.Function:
        _, weight, bias = (source.value for source in workload.graph.layers[0].inputs)
        return lambda x: [conv2d_relu(x, weight, bias)]

    contenders = {"NumPy": racing.installed_contenders()["NumPy"], "yours": yours, racing.YARDSTICK: peers.onnx_runtime}
    layers = [((2, 3, 228, 228), 4, 5), ((100, 8, 26, 26), 8, 3), ((1, 128, 30, 30), 128, 3)]
    races = [racing.race(workloads.convolution(*layer, relu=True), contenders, threads=1, rounds=3) for layer in layers]
    with racing.thread_limit(1):
        return render.to_picture(races, timing.sgemm_flops(), threads=1)
