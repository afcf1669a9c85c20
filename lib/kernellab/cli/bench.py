"""`kernellab bench`."""

from pathlib import Path

import click

from kernellab.cli import outputs
from kernellab.errors import KernellabError
from kernellab.system.threads import available_threads


@click.command(short_help="Time kernels beside PyTorch, ONNX Runtime and OpenVINO.")
@click.argument("work", nargs=-1)
@click.option("--kernels", metavar="K", help="Add your own: a notebook, a .py file or a module.")
@click.option("--threads", type=click.IntRange(min=1), default=1, show_default=True)
@click.option("--rounds", type=click.IntRange(min=1), default=9, show_default=True, help="Turns for each contender.")
@click.option("--layers", "by_layer", is_flag=True, help="Also show where the engine's time goes.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), default="bench.png", show_default=True)
def bench(work: tuple[str, ...], kernels: str | None, threads: int, rounds: int, by_layer: bool, plot: Path) -> None:
    """Time NumPy, plain Numba, the engine, PyTorch, ONNX Runtime and OpenVINO, whichever are installed, in float32.

    Each WORK is an ONNX or Keras file, an exercise that has a workload, or a name. The default is cnn, cnn-one, narrow,
    wide and stem. The others are resnet18, resnet50, mobilenet, minilm (a download of 90 MB) and training.

    A contender whose output is wrong isn't timed, and the exit status is then 1.
    """
    import numba

    from kernellab import exercises
    from kernellab.bench import layers, racing, render, timing, training, workloads
    from kernellab.checker.builder import Builder
    from kernellab.debugger.kernel_files import builder_for

    if threads > (most := min(available_threads(), numba.config.NUMBA_NUM_THREADS)):
        raise KernellabError(f"--threads {threads}: this process can use only {most}")
    outputs.require_writable("--plot", plot, outputs.PICTURE, [*work, kernels])
    chosen = [None if name == workloads.TRAINING else workloads.find(name) for name in work or workloads.BUILT_IN]
    contenders = racing.installed_contenders()
    builder, findings = builder_for(kernels, set(work).intersection(exercises.names())) if kernels else (None, [])
    if builder:
        for finding in findings:
            click.echo(finding.message, err=True)
        contenders["yours"] = racing.on_builder(racing.in_this_process(builder))
    with racing.thread_limit(threads):
        sgemm = timing.sgemm_flops()
    click.echo(f"{threads} thread(s). sgemm does {sgemm / 1e9:.0f} GFLOP/s here.")
    races = []
    for workload in chosen:
        races.append(racing.race(workload, contenders, threads, rounds) if workload else training.race(threads, rounds))
        unused = builder.dispatch.complaint(workload.graph) if workload and isinstance(builder, Builder) else ""
        click.echo(f"\n{render.to_text(races[-1], sgemm)}\n  {unused}".rstrip())
        if workload and by_layer and (engine := racing.installed_engine()):
            click.echo("\n" + render.layers_to_text(layers.layer_times(workload, engine, rounds), layers.peak_flops()))
    if len(races) > 1:
        click.echo("\n" + render.overall(races))
    render.to_picture(races, sgemm, threads).save(plot)
    click.echo(f"\nThe plot is in {plot}")
    raise SystemExit(1 if any(timing.wrong for race in races for timing in race.timings.values()) else 0)
