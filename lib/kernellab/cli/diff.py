"""`kernellab diff`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernellab.cli import outputs
from kernellab.errors import KernellabError

if TYPE_CHECKING:
    from kernellab.graph.model import Model
    from kernellab.nn import Expr

COURSE_NETWORKS = {"cnn": "course_cnn", "mlp": "course_mlp"}


class Word(click.ParamType):
    """An argument of a command that lets -1 through as a number, and so has to refuse unknown options itself."""

    name = "text"

    def __init__(self, number: bool = False) -> None:
        self.number = number

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            number = float(value.replace("−", "-"))
        except ValueError:
            if value.startswith("-"):
                raise click.NoSuchOption(value, ctx=ctx) from None
            number = math.nan
        if self.number and not math.isfinite(number):
            self.fail(f"{value!r} is not a finite number.", param, ctx)
        return number if self.number else value


@click.command(context_settings={"ignore_unknown_options": True}, short_help="Find the first layer that goes wrong.")
@click.argument("model", type=Word())
@click.argument("low", metavar="[MIN", type=Word(number=True), required=False)
@click.argument("high", metavar="[MAX]]", type=Word(number=True), required=False)
@click.option("--kernels", metavar="K", help="A notebook, a .py file or a module.  [default: the engine]")
@click.option("--mnist", is_flag=True, help="Feed MNIST's test digits.")
@click.option("--input", "file", type=click.Path(path_type=Path), help="Feed a .npz, a .npy or an image file.")
@click.option(
    "--count", type=click.IntRange(min=1), help="How many samples.  [default: 4, 100 digits, or all in a file]"
)
@click.option(
    "--shape", "shapes", multiple=True, metavar="[NAME=]1,3,H,W", help="An input's shape, if the file has none."
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The seed of uniform inputs.")
@click.option("--dtype", type=click.Choice(["float32", "float64"]), default="float32", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write the explorer as one offline page.")
@click.option("--labels", type=click.Path(path_type=Path), help="Name that page's classes: one on each line.")
def diff(
    model: str,
    low: float | None,
    high: float | None,
    kernels: str | None,
    mnist: bool,
    file: Path | None,
    count: int | None,
    shapes: tuple[str, ...],
    seed: int,
    dtype: str,
    as_json: bool,
    html: Path | None,
    labels: Path | None,
) -> None:
    """Run MODEL on your kernels and on golden NumPy, layer by layer, and name the first layer that differs.

    MODEL is an ONNX or Keras file, or `cnn` or `mlp` for a network of the course. Inputs are uniform in MIN..MAX, by
    default -1..1. Digits and images are scaled from black at MIN to white at MAX, by default 0..1, or 0..255 for the
    course's networks.

    The exit status is 0 if all matches, 1 on a mismatch or if none of your kernels ran, and 2 on any other error.
    """
    from kernellab.debugger import comparison, inputs, kernel_files
    from kernellab.debugger.explorer.labels import class_names
    from kernellab.debugger.explorer.page import write_page
    from kernellab.debugger.explorer.recording import Recorder
    from kernellab.runner import CheckerError

    if mnist and file:
        raise click.UsageError("Give --mnist or --input, not both.")
    if html:
        outputs.require_writable("--html", html, outputs.PAGE, [model, kernels, file, labels])
    elif labels:
        raise click.UsageError("--labels names the classes on the page that --html writes.")
    source = inputs.InputSource(_network(model), low, high, count, dtype, inputs.parse_shapes(shapes))
    arrays = source.digits() if mnist else source.read(file) if file else source.uniform(seed)
    names = class_names(labels, source.model.graph(arrays))
    try:
        builder, findings = kernel_files.builder_for(kernels)
        result = comparison.compare(source.model, builder, arrays, thorough=True)
        result = replace(result, findings=(*findings, *result.findings))
        click.echo(result.to_json() if as_json else result.to_text())
        if html:
            write_page(html, Path(model).name, Recorder(source.model, builder, arrays, result), names)
            click.echo(f"The explorer is in {html}", err=True)
    except CheckerError as error:
        lines = str(error).strip().splitlines()  # A child's traceback ends in its cause.
        raise KernellabError(f"kernellab itself failed, so there is no verdict: {''.join(lines[-1:])}") from error
    raise SystemExit(0 if result.passed else 1)


def _network(name: str) -> "Model | Expr":
    from kernellab import datasets
    from kernellab.importers import load_model

    if not Path(name).is_file() and name in COURSE_NETWORKS:
        return getattr(datasets, COURSE_NETWORKS[name])()
    if not Path(name).exists():
        raise KernellabError(f"{name}: no such file. MODEL is an ONNX or Keras file, {' or '.join(COURSE_NETWORKS)}")
    return load_model(name)
