"""`kernellab doctor`: is this machine ready?"""

import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points, metadata, version

import click

from kernellab.errors import has_extra

EXTRAS = ("lab", "teach", "onnx", "keras", "pretrained", "dask", "bench", "openvino", "torch")


@dataclass(frozen=True)
class HealthCheck:
    name: str
    ok: bool
    detail: str


def versions() -> str:
    packages = ", ".join(f"{name} {version(name)}" for name in ("kernellab", "numpy", "numba", "ipython"))
    return f"Python {platform.python_version()}, {packages}"


def processor() -> str:
    from kernellab import simd
    from kernellab.system.threads import available_threads

    return f"{available_threads()} thread(s), {simd.VECTOR_BITS}-bit vectors"


def data() -> str:
    from kernellab import datasets, golden

    images, labels = (array[:100] for array in datasets.mnist_test())
    right = (datasets.course_cnn().compile(golden.Builder())(images).argmax(axis=1) == labels).sum()
    if right < 95:
        raise RuntimeError(f"the course CNN gets only {right} of 100 digits right; reinstall kernellab")
    return f"the course CNN gets {right} of 100 digits right"


def runner() -> str:
    import numba

    from kernellab.runner import pack

    answer = pack(numba.njit(lambda a, b: a * b))(6, 7)
    if answer != 42:
        raise RuntimeError(f"a kernel gave {answer} for 6 * 7")
    return "a kernel compiles and runs in a child process"


def extras() -> str:
    offered = metadata("kernellab").get_all("Provides-Extra", [])
    return ", ".join(f"{extra}: {'yes' if has_extra(extra) else 'no'}" for extra in EXTRAS if extra in offered)


def findings() -> Iterator[HealthCheck]:
    probes: list[Callable[[], str]] = [versions, processor, data, runner, extras]
    for probe in probes:
        try:
            yield HealthCheck(probe.__name__, True, probe())
        except Exception as error:
            yield HealthCheck(probe.__name__, False, str(error))
    for entry in entry_points(group="kernellab.doctor") if has_extra("teach") else ():
        yield from entry.load()()


@click.command()
def doctor() -> None:
    """Say whether this machine is ready. Exits 1 if something needs attention."""
    ready = True
    for finding in findings():
        click.echo(f"{'ok' if finding.ok else 'PROBLEM':8}{finding.name}: {finding.detail}")
        ready &= finding.ok
    raise SystemExit(0 if ready else 1)
