import os
import re
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner

import kernellab as kl
import kernellab_engine
from kernellab import golden
from kernellab.bench import racing, timing, training, workloads
from kernellab.cli import main

RELU = """
import numpy as np
from numba import njit

@njit
def relu(x):
    return np.maximum(x, x.dtype.type({floor}))
"""


@pytest.fixture(scope="module")
def right_relu(tmp_path_factory):
    """One file, so that its check is made once."""
    path = tmp_path_factory.mktemp("kernels") / "mine.py"
    path.write_text(RELU.format(floor=0), encoding="utf-8")
    return str(path)


@pytest.fixture
def small_sgemm(monkeypatch):
    monkeypatch.setattr(timing, "sgemm_flops", partial(timing.sgemm_flops, size=128))


def bench(tmp_path, *args):
    return CliRunner().invoke(main, ["bench", "--rounds", "1", "--plot", str(tmp_path / "plot.png"), *args])


def row(result, name):
    return next(line.strip().removeprefix(name) for line in result.output.splitlines() if line.strip().startswith(name))


def test_every_contender_is_timed_and_drawn(tmp_path, right_relu):
    result = bench(tmp_path, "cnn-one", "--layers", "--kernels", right_relu)
    assert result.exit_code == 0, result.output
    for name in ("NumPy", "plain Numba", "engine", "PyTorch", "ONNX Runtime", "OpenVINO", "yours"):
        assert "%" in row(result, name)
    shares = re.findall(r"s +([\d.]+)% .*(?:→|copying)", result.output)
    assert sum(map(float, shares)) == pytest.approx(100, abs=0.5)
    assert "c2: conv2d 8×8×3×3 + relu + max_pool2d → 8×12×12" in result.output
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_wrong_kernel_is_not_timed(tmp_path, small_sgemm):
    (tmp_path / "mine.py").write_text(RELU.format(floor=1), encoding="utf-8")
    result = bench(tmp_path, "cnn-one", "--kernels", str(tmp_path / "mine.py"))
    assert result.exit_code == 1
    assert row(result, "yours").strip().startswith("its output is wrong")


def test_golden_is_not_timed_as_yours(tmp_path, monkeypatch, right_relu, small_sgemm):
    monkeypatch.setattr(racing, "installed_contenders", lambda: {"NumPy": racing.on_builder(golden.Builder())})
    result = bench(tmp_path, "stem", "--kernels", right_relu)
    assert "yours it runs none of these layers" in " ".join(result.output.split())
    assert "No layer of this network runs your relu" in result.output


def test_peers_agree_in_parts_with_stride_and_padding():
    workload = workloads.convolution((3, 2, 9, 8), 4, 3, stride=2, padding=1)
    assert workload.flops == 2 * (3 * 4 * 5 * 4) * (2 * 3 * 3)
    expected = workload.model.compile(golden.Builder())(*workload.inputs)
    for name in racing.PEERS:
        got = racing.in_parts(racing.installed_contenders()[name](workload, 1), workload.inputs, 2)
        assert racing.agrees(got, expected)
        assert not racing.agrees(got, expected * 1.01)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_no_peer_reports_to_its_makers(tmp_path):
    """With its telemetry on, each begins by storing an identifier in the user's home."""
    code = """
from kernellab.bench import peers, workloads
work = workloads.convolution((1, 2, 5, 5), 2, 3)
for peer in (peers.onnx_runtime, peers.openvino):
    peer(work, 1)(*work.inputs)
"""
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]  # Even if the test fails, nothing is sent.
    subprocess.run([*offline, sys.executable, "-c", code], env=env, check=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_training_races_only_those_whose_first_step_is_goldens(monkeypatch):
    monkeypatch.setattr(timing, "interleaved", lambda calls, rounds: dict.fromkeys(calls, 1.0))
    assert [name for name, each in training.race(1, 1).timings.items() if each.seconds] == [
        "NumPy",
        "engine",
        "PyTorch",
    ]
    monkeypatch.setattr(training, "RATE", 1.01 * training.RATE)  # PyTorch's alone
    assert [name for name, each in training.race(1, 1).timings.items() if each.wrong] == ["PyTorch"]


# The sizes are those that torchvision publishes, less batch normalisation's scales, which are folded away.
@pytest.mark.parametrize(
    ("name", "millions", "gflop"), [("resnet18", 11.68, 3.63), ("resnet50", 25.53, 8.18), ("mobilenet", 3.49, 0.60)]
)
def test_the_classifiers_have_their_known_sizes(name, millions, gflop):
    workload = workloads.find(name)
    assert round(sum(value.size for value in workload.graph.constants.values()) / 1e6, 2) == millions
    assert round(workload.flops / 1e9, 2) == gflop


@pytest.mark.slow
@pytest.mark.takes_turns(4)
@pytest.mark.parametrize("name", workloads.LARGE)
def test_the_engine_agrees_with_the_peers_and_passes_the_debugger_on_real_networks(name):
    try:
        workload = workloads.find(name)
    except kl.pretrained.Unavailable as error:
        pytest.skip(str(error))
    got = workload.model.compile(kernellab_engine.Builder())(*workload.inputs)
    assert got.dtype == np.float32
    for peer in ("ONNX Runtime", "OpenVINO"):
        assert racing.agrees(racing.PEERS[peer](workload, 1)(*workload.inputs), got)
    assert kl.diff(workload.model, kernellab_engine.Builder(), *workload.inputs).passed


def test_an_unknown_workload_gets_one_line(tmp_path):
    result = bench(tmp_path, "lenet")
    assert (result.exit_code, result.output.count("\n")) == (2, 1)
    assert "lenet: no such file" in result.output
