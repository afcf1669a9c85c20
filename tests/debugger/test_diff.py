import json

import numba
import numpy as np
import pytest

import kernellab as kl
from kernellab import golden, nn
from kernellab.debugger import comparison
from kernellab.debugger.inputs import InputSource
from kernellab.golden import operators as op
from kernellab.runner import Fault, KernelError
from tests.debugger.networks import Fusing, Native, branched, chain, conv, nudged

LAYERS = [node.name for node in branched().graph(InputSource(branched()).uniform()).layers]


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} isn't JSON"))


def raising(error):
    def change(out):
        raise error

    return change


@pytest.mark.parametrize("builder", [golden.Builder(), Native(), Fusing()])
def test_a_right_builder_passes(builder):
    result = kl.diff(branched(), builder)
    assert result.passed and result.first is None
    assert [name for layer in result.layers for name in layer.fused] == LAYERS
    assert [output.name for output in result.outputs] == ["classes", "map"]


@pytest.mark.parametrize("layer", LAYERS)
def test_one_wrong_cell_is_located_in_any_layer_and_blamed_on_no_other(layer):
    result = kl.diff(branched(), Native(**{layer: nudged}))
    assert [row.name for row in result.layers if not row.passed] == [layer]
    assert result.first.wrong_cells == 1
    assert result.first.worst.index == tuple(size - 1 for size in result.first.shape)
    assert result.first.max_rel_error == pytest.approx(1e-3, rel=0.01)


def test_one_error_does_not_hide_the_next():
    result = kl.diff(branched(), Native(left=np.negative, head=nudged))
    assert [row.name for row in result.layers if not row.passed] == ["left", "head"]
    assert result.max_abs_error == max(output.max_abs_error for output in result.outputs) > 0.01
    assert "First divergence: left" in result.to_text() and "Also wrong, each on a right input: head" in repr(result)


def test_only_the_outputs_downstream_of_a_bug_are_wrong():
    result = kl.diff(branched(), Native(head=np.negative))
    assert {output.name: output.passed for output in result.outputs} == {"classes": False, "map": True}


@pytest.mark.parametrize("layer", ["stem", "scale", "shift", "relu"])
def test_a_bug_inside_a_fused_group_is_traced_to_its_layer(layer):
    first = kl.diff(branched(), Fusing(**{layer: lambda out: out * 1.01})).first
    assert (first.name, first.fused) == (layer, ("stem", "scale", "shift", "relu"))


def test_a_bug_that_needs_the_whole_network_is_reported():
    class Clobbering(Native):
        def build(self, graph, dtype):
            return Native(**{"right": np.zeros_like} if len(graph.layers) > 1 else {}).build(graph, dtype)

    result = kl.diff(branched(), Clobbering())
    assert not result.passed and result.first is None
    assert result.to_text().startswith("Each layer is right alone, but the whole network goes wrong in classes, map")


@pytest.mark.parametrize(
    ("wrong", "slug"),
    [
        (lambda x, w, b, **attrs: golden.conv2d(x, w[:, :, ::-1, ::-1], b, **attrs), "flipped-kernel"),
        (lambda x, w, b, **attrs: golden.conv2d(x, w, b * 0, **attrs), "missing-bias"),
        (lambda x, w, b, **attrs: golden.conv2d(x, w, b, **attrs)[:, :, 1:], "wrong-shape"),
    ],
)
def test_the_checker_names_the_bug(wrong, slug):
    model = chain(lambda x: conv(x, "c", 3), shape=(None, 2, 5, 6))
    assert kl.diff(model, Native(wrong)).first.diagnosis == slug


def test_chunks_count_each_sample_once_and_find_the_one_that_is_wrong(monkeypatch):
    x = np.random.default_rng(0).uniform(1, 2, (23, 6))
    x[21, 4] = 7
    model, capped = chain(lambda x: op.relu(x, name="relu")), Native(relu=lambda out: np.minimum(out, 5))
    monkeypatch.setattr(comparison, "CHUNK_ELEMENTS", 60)
    first = kl.diff(model, capped, x).first
    assert (first.shape, first.wrong_cells, first.worst.index, first.max_abs_error) == ((23, 6), 1, (21, 4), 2)
    assert kl.diff(model, Native(relu=np.negative), x).first.wrong_cells == x.size


def test_work_is_linear_in_the_batch_and_chunks_stay_small(monkeypatch):
    monkeypatch.setattr(comparison, "CHUNK_ELEMENTS", 120)
    for batch in (100, 1000):
        sizes = []
        counting = Native(relu=lambda out, sizes=sizes: sizes.append(len(out)) or out)
        assert kl.diff(chain(op.relu), counting, np.ones((batch, 6))).passed
        assert (max(sizes), sum(sizes)) == (10, 2 * batch)


def test_samples_that_mix_and_scalars_work():
    a, b = nn.Input("a"), nn.Input("b")
    assert kl.diff(a * b + 1, Native(), a=np.ones((3, 4)), b=np.ones((4, 2))).passed
    result = kl.diff(-a + b, Native(negative1=np.abs), 2.0, b=3.0)
    assert result.first.name == "negative1" and result.first.worst.index == ()
    assert result.figure().png


def test_a_layer_that_raises_is_a_finding_and_the_others_still_run():
    result = kl.diff(branched(), Native(left=raising(IndexError("too far")), head=nudged))
    assert [(row.name, row.diagnosis) for row in result.layers if not row.passed] == [
        ("left", "exception"),
        ("head", "other"),
    ]
    assert "IndexError: too far" in result.to_text()
    assert strict_json(result.to_json())["max_abs_error"] is None


def test_a_kernel_that_hangs_is_waited_for_once():
    calls = []

    def hanging(*args, **attrs):
        calls.append(args)
        raise KernelError(Fault("hang", "It never finished."))

    result = kl.diff(branched(), Native(hanging))
    assert [row.name for row in result.layers if row.diagnosis == "hang"] == ["stem", "left", "right"]
    assert len(calls) == 1


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_output_that_is_not_finite_is_wrong_and_still_makes_json_and_a_figure(value):
    result = kl.diff(branched(), Native(right=lambda out: np.full_like(out, value)))
    plain = strict_json(result.to_json())
    assert (plain["passed"], plain["first_divergence"]) == (False, "right")
    assert "right" in result.figure().alt


def test_cells_where_golden_is_not_finite_are_noted_and_the_rest_compared():
    model = chain(lambda x: op.unary(x, kind="log", name="log"), shape=(None, 50))
    result = kl.diff(model, Native())
    assert result.passed and "Golden itself gives NaN or infinity, first in log" in result.to_text()
    assert not kl.diff(model, Native(log=np.negative)).passed


def test_nan_is_named_as_such_and_not_as_a_known_bug():
    @numba.njit
    def relu(x):
        return np.sqrt(x) ** 2

    failure = kl.diff(chain(op.relu, shape=(None, 6)), kl.Builder(relu=relu)).first.failure
    assert failure.message == "It gives NaN where golden has a number."


def test_golden_against_itself_is_never_green():
    result = kl.diff(branched(), golden.Builder())
    assert result.to_text().startswith("Nothing was compared") and "✓" not in result.to_html()


@pytest.mark.parametrize("kernels", [{}, {"conv2d": golden.conv2d}])
def test_it_fails_if_no_given_kernel_ran(kernels):
    result = kl.diff(chain(op.relu, shape=(None, 6)), kl.Builder(**kernels))
    assert not result.passed and result.to_text().startswith("Nothing was compared")


@pytest.mark.filterwarnings("error")
def test_a_kernel_that_no_layer_uses_is_named():
    @numba.njit
    def relu(x):
        return np.maximum(x, x.dtype.type(0))

    model = chain(op.relu, lambda x: op.unary(x, kind="tanh"), shape=(None, 6))
    builder = kl.Builder(relu=relu, conv2d=golden.conv2d)
    result = kl.diff(model, builder)
    assert result.passed and "ran 1 of the 2 layers" in result.to_text() and "runs your conv2d." in result.to_text()
    with pytest.warns(UserWarning, match="No layer of this network runs your conv2d. It can use: relu") as caught:
        model.compile(builder)(np.ones((1, 6)))
    assert caught[0].filename == __file__


def test_names_stay_text():
    name = "<img src=x>$\\bad{$\x1b[2J"
    result = kl.diff(branched(name), Native(**{name: nudged}))
    assert "<img" not in result.to_html() and "&lt;img" in result.to_html()
    assert "\x1b" not in result.to_text()
    assert result.figure().png


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("net.onnx", Native()), "expected an nn expression"),
        ((chain(op.relu), golden.relu, np.ones(3)), "expected a builder"),
        ((chain(op.relu), Native(), np.array([1, np.nan])), "holds NaN"),
        ((chain(op.relu), Native(), np.ones((0, 3))), "nothing to compare"),
        ((chain(op.relu), Native()), "leaves its shape open"),
        ((branched(), Native(), np.ones(3)), "the inputs are: image, extra"),
    ],
)
def test_bad_arguments_are_refused(args, message):
    with pytest.raises(kl.KernellabError, match=message):
        kl.diff(*args)
