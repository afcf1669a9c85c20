"""The engine, with its fused and reordered float32 arithmetic, on the course's network and on third-party ones."""

import pytest

import kernellab as kl
import kernellab_engine
from kernellab.debugger.inputs import InputSource
from tests.cli.test_diff import run
from tests.debugger.networks import Native, branched, nudged

pytestmark = pytest.mark.slow


def test_the_engine_is_the_default_and_passes():
    result = run("cnn", "--mnist")
    assert result.exit_code == 0 and " engine " in result.output, result.output


def test_the_engine_passes_on_every_operator():
    result = kl.diff(branched(), kernellab_engine.Builder())
    assert result.passed, result


def test_no_real_model_is_flagged_and_a_bug_planted_in_each_is_located(shared):
    paths = sorted([*shared.glob("models/*.onnx"), *shared.glob("models/*.h5")])
    assert paths
    for path in paths:
        model = kl.load_model(path)
        inputs = InputSource(model, count=1).uniform()
        result = kl.diff(model, kernellab_engine.Builder(), *inputs)
        assert result.passed, f"{path.name}\n{result}"
        weighted = [node.name for node in model.graph(inputs).layers if node.op.name in ("conv2d", "linear")]
        planted = weighted[len(weighted) // 2]
        wrong = [row.name for row in kl.diff(model, Native(**{planted: nudged}), *inputs).layers if not row.passed]
        assert wrong == [planted], path.name
