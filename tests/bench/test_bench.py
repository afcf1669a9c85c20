from click.testing import CliRunner

from kernellab import golden
from kernellab.bench import racing, workloads
from kernellab.cli import main

RELU = """
import numpy as np
from numba import njit

@njit
def relu(x):
    return np.maximum(x, x.dtype.type({floor}))
"""


def bench(tmp_path, *args):
    return CliRunner().invoke(main, ["bench", "--rounds", "1", "--plot", str(tmp_path / "plot.png"), *args])


def row(result, name):
    return next(line.strip().removeprefix(name) for line in result.output.splitlines() if line.strip().startswith(name))


def test_every_contender_is_timed_and_drawn(tmp_path):
    (tmp_path / "mine.py").write_text(RELU.format(floor=0), encoding="utf-8")
    result = bench(tmp_path, "cnn-one", "--kernels", str(tmp_path / "mine.py"))
    assert result.exit_code == 0, result.output
    for name in ("NumPy", "plain Numba", "engine", "PyTorch", "ONNX Runtime", "yours"):
        assert "%" in row(result, name)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_wrong_kernel_is_not_timed(tmp_path):
    (tmp_path / "mine.py").write_text(RELU.format(floor=1), encoding="utf-8")
    result = bench(tmp_path, "cnn-one", "--kernels", str(tmp_path / "mine.py"))
    assert result.exit_code == 1
    assert row(result, "yours").strip().startswith("its output is wrong")


def test_golden_is_not_timed_as_yours(tmp_path, monkeypatch):
    monkeypatch.setattr(racing, "installed_contenders", lambda: {"NumPy": racing.on_builder(golden.Builder())})
    (tmp_path / "mine.py").write_text(RELU.format(floor=0), encoding="utf-8")
    result = bench(tmp_path, "stem", "--kernels", str(tmp_path / "mine.py"))
    assert "yours it runs none of these layers" in " ".join(result.output.split())
    assert "No layer of this network runs your relu" in result.output


def test_peers_agree_in_parts_with_stride_and_padding():
    workload = workloads.convolution((3, 2, 9, 8), 4, 3, stride=2, padding=1)
    assert workload.flops == 2 * (3 * 4 * 5 * 4) * (2 * 3 * 3)
    expected = workload.model.compile(golden.Builder())(*workload.inputs)
    for name in ("PyTorch", "ONNX Runtime"):
        got = racing.in_parts(racing.installed_contenders()[name](workload, 1), workload.inputs, 2)
        assert racing.agrees(got, expected)
        assert not racing.agrees(got, expected * 1.01)


def test_an_unknown_workload_gets_one_line(tmp_path):
    result = bench(tmp_path, "lenet")
    assert (result.exit_code, result.output.count("\n")) == (2, 1)
    assert "lenet: no such file" in result.output
