"""ONNX's own test cases, all of them: each passes or is refused, and those that we promise pass."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import kernellab as kl
from kernellab.importers.from_onnx.dataflow import KNOWN_VALUES_ONLY
from kernellab.importers.from_onnx.table import OPERATORS
from tests.importers.kit import as_tuple, saved

pytestmark = pytest.mark.slow

FLOATS = {onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE}
# Known misses, with the most that they may be off. Each spells an operator out in steps that cancel, such as
# log(1 + 8e-18), and then allows less error than one rounding or a few. They are counted apart, never as passes.
KNOWN_MISSES = {
    "test_logsoftmax_small_log_probability_float64_axis_*_expanded*": 1e-16,
    "test_logsoftmax_small_log_probability_float32_axis_*_expanded*": 1e-7,
}


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        return [case for case in collect_testcases(None) if case.model]


def promised(case):
    """One supported operator that gives floats from floats, in at most two image dimensions, and isn't random."""
    graph = case.model.graph
    kinds = [node.op_type for node in graph.node]
    if len(kinds) != 1 or kinds[0] not in OPERATORS.keys() - KNOWN_VALUES_ONLY - {"Cast", "CastLike"}:
        return False
    floats = all(info.type.tensor_type.elem_type in FLOATS for info in [*graph.input[:1], *graph.output])
    windowed = kinds[0] in ("Conv", "ConvTranspose", "MaxPool", "AveragePool")
    random = "training_dropout" in case.name and "zero_ratio" not in case.name
    return floats and not random and not (windowed and len(graph.input[0].type.tensor_type.shape.dim) > 4)


def arrays(values):
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in values]


def outcome(case, builder, folder):
    try:
        run = kl.load_model(saved(case.model, folder)).compile(builder)
        results = [(as_tuple(run(*arrays(inputs))), arrays(outputs)) for inputs, outputs in case.data_sets]
    except kl.KernellabError:
        return "refused"
    pairs = [pair for got, expected in results for pair in zip(got, expected, strict=True)]
    # Golden computes in float64, so its floats are rounded to the type that the case declares.
    pairs = [(a.astype(b.dtype) if b.dtype.kind == "f" else a, b.astype(np.float64)) for a, b in pairs]

    def within(atol):
        return all(a.shape == b.shape and np.allclose(a, b, case.rtol, atol, equal_nan=True) for a, b in pairs)

    if within(case.atol):
        return "passed"
    known = any(Path(case.name).match(pattern) and within(atol) for pattern, atol in KNOWN_MISSES.items())
    return "known miss" if known else "wrong"


def test_no_case_is_wrong_and_every_promised_one_passes(cases, builder, tmp_path):
    """Run it with -s for the counts in docs/models.md."""
    outcomes = {case.name: outcome(case, builder, tmp_path) for case in cases}
    ours = {case.name: outcomes[case.name] for case in cases if promised(case)}
    print(f"onnx {onnx.__version__}: {Counter(outcomes.values())}, of which promised: {Counter(ours.values())}")
    assert [name for name, result in outcomes.items() if result == "wrong"] == []
    assert [name for name, result in ours.items() if result != "passed"] == []
    assert len(ours) > 300
