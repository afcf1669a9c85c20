import numpy as np
import pytest

from kernellab import golden
from kernellab.errors import ShapeError
from kernellab.golden import operators as op
from kernellab.graph import Graph, interpreter, placeholder
from kernellab.graph.model import InputSpec, Model


@pytest.mark.parametrize(
    ("layer", "batch"),
    [
        (op.relu, 4),
        (lambda x: op.softmax(x, axis=1), 4),
        (lambda x: op.reshaped(x, (4, 2, 2)), 4),
        (lambda x: op.softmax(x, axis=0), None),
        (lambda x: op.transpose(x, order=(1, 0)), None),
        (lambda x: op.matmul(x, x), None),
        (lambda x: op.binary(x, np.eye(4), kind="add"), None),
        (lambda x: op.take(x, axis=0, indices=np.arange(4)[::-1]), None),
        (lambda x: op.pad(x, widths=[(1, 0), (0, 0)]), None),
        (lambda x: op.reshaped(x, (2, 8)), None),
    ],
)
def test_a_batch_runs_in_chunks_only_if_its_samples_never_mix(layer, batch, monkeypatch):
    monkeypatch.setattr(interpreter, "CHUNK_ELEMENTS", 12)
    source, x = placeholder("x", (4, 4)), np.random.default_rng(0).normal(size=(4, 4))
    node = layer(source)
    graph = Graph((source,), (node,))
    assert graph.batch == batch
    whole = node.op.golden(*(x if part is source else part.value for part in node.inputs), **node.attrs)
    np.testing.assert_array_equal(golden.Builder().build(graph, x.dtype)(x)[0], whole)


def test_a_model_for_one_sample_takes_a_batch_only_if_samples_never_mix():
    def along(axis):
        return Model((InputSpec("x", (1, 3)),), ("y",), lambda inputs: [op.softmax(inputs["x"], axis=axis)])

    assert along(1).graph([np.zeros((4, 3))]).batch == 4
    with pytest.raises(ShapeError, match=r"expected shape \(1, 3\)"):
        along(0).graph([np.zeros((4, 3))])
