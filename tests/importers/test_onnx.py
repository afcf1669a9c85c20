"""Small ONNX graphs against ONNX Runtime, with the settings and opsets that the node tests leave out."""

from itertools import pairwise

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from onnx.helper import make_node as node

import kernellab as kl
from kernellab import golden
from tests.importers.kit import assert_close, onnx_model, refusal, saved

onnxruntime.set_default_logger_severity(4)


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def runtime(model, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": x})


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    return lambda model: kl.load_model(saved(model, folder))


@pytest.fixture(scope="module")
def compare(load):
    def compare(nodes, shape=(2, 4, 9, 11), **others):
        model, x = onnx_model(nodes, shape, **others), noise(*shape)
        assert_close(load(model).compile(golden.Builder())(x), runtime(model, x))

    return compare


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@st.composite
def windows(draw, most_dilation=2):
    size, dilations = draw(pairs(1, 4)), draw(pairs(1, most_dilation))
    pads = [draw(st.integers(0, length - 1)) for length in size * 2]
    same = st.sampled_from([{"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}])
    strides = draw(pairs(1, 3))
    # ONNX Runtime pads "same" only without dilation, and lets that padding go below zero.
    plain = dilations == (1, 1) and all(np.greater_equal(size, strides))
    padding = draw(st.just({"pads": pads}) | same) if plain else {"pads": pads}
    return {"kernel_shape": size, "strides": strides, "dilations": dilations} | padding


@given(windows(), st.sampled_from([1, 2, 4]))
def test_conv(compare, window, groups):
    weight = noise(8, 4 // groups, *window["kernel_shape"])
    compare([node("Conv", ["x", "w", "b"], ["y"], group=groups, **window)], w=weight, b=noise(8))


@given(windows(), st.sampled_from([1, 2]), pairs(0, 2))
def test_conv_transpose(compare, window, groups, extra):
    if "pads" in window:
        window["output_padding"] = np.minimum(extra, np.subtract(window["strides"], 1)).tolist()
    weight = noise(4, 3, *window["kernel_shape"])
    compare([node("ConvTranspose", ["x", "w", "b"], ["y"], group=groups, **window)], w=weight, b=noise(3 * groups))


@given(windows(), st.sampled_from([0, 1]), st.sampled_from([None, 0, 1]))
def test_pools(compare, window, ceil_mode, count_pad):
    kind, extra = ("MaxPool", {}) if count_pad is None else ("AveragePool", {"count_include_pad": count_pad})
    compare([node(kind, ["x"], ["y"], ceil_mode=ceil_mode, **window, **extra)])


@settings(max_examples=200)
@given(
    pairs(1, 24),
    st.sampled_from(["nearest", "linear", "cubic"]),
    st.sampled_from(["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]),
    st.sampled_from(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
)
def test_resize_to_a_size(compare, size, mode, alignment, rounding):
    attrs = {"mode": mode, "coordinate_transformation_mode": alignment, "nearest_mode": rounding}
    compare([node("Resize", ["x", "", "", "sizes"], ["y"], **attrs)], sizes=[2, 4, *size])


@given(st.sampled_from([9, 10]), st.sampled_from(["nearest", "linear"]), pairs(2, 14))
def test_old_resizes(compare, opset, mode, quarters):
    assume(opset == 10 or min(quarters) >= 4)
    resize = node("Upsample" if opset == 9 else "Resize", ["x", "scales"], ["y"], mode=mode)
    compare([resize], opset=opset, scales=np.float32([4, 4, *quarters]) / 4)


@pytest.mark.parametrize(
    ("kind", "attrs"),
    [
        ("Softmax", {}),
        ("LogSoftmax", {"axis": 2}),
        ("Clip", {"min": -0.25, "max": 0.5}),
        ("Pad", {"pads": [0, 0, 1, 2, 0, 1, 3, 0], "value": 2.0}),
        ("Pad", {"pads": [0, 0, 1, 2, 0, 0, 3, 0], "mode": "reflect"}),
        ("Slice", {"starts": [1, -5], "ends": [2**62, -1], "axes": [1, 3]}),
        ("Unsqueeze", {"axes": [1, 5]}),
        ("ReduceMean", {"axes": [2, 3], "keepdims": 0}),
        ("Upsample", {"scales": [1.0, 1.0, 2.0, 3.0]}),
        ("Dropout", {"ratio": 0.5}),
    ],
)
def test_opset_8(compare, kind, attrs):
    compare([node(kind, ["x"], ["y"], **attrs)], opset=8)


@pytest.mark.parametrize("kind", ["Greater", "Less"])
def test_a_mask_as_tf2onnx_writes_it(compare, kind):
    nodes = [
        node("Relu", ["x"], ["r"]),
        node(kind, ["r", "zero"], ["mask"]),
        node("Not", ["mask"], ["others"]),
        node("Cast", ["others"], ["factor"], to=onnx.TensorProto.FLOAT),
        node("Mul", ["x", "factor"], ["y"]),
    ]
    compare(nodes, zero=np.float32(0))


STEPS = {
    "transpose": lambda a, b, order: [node("Transpose", [a], [b], perm=order)],
    "softmax": lambda a, b, order: [node("Softmax", [a], [b], axis=order[0])],
    "mean": lambda a, b, order: [node("ReduceMean", [a], [b], axes=order[:2])],
    "concat": lambda a, b, order: [node("Concat", [a, a], [b], axis=order[0])],
    "pad": lambda a, b, order: [node("Pad", [a, "pads"], [b])],
    "pool": lambda a, b, order: [node("MaxPool", [a], [b], kernel_shape=[2, 2], pads=[1, 0, 0, 1])],
    "gather": lambda a, b, order: [node("Gather", [a, "picks"], [b], axis=order[0])],
    "reshape": lambda a, b, order: [node("Reshape", [a, "column"], [b])],
    "scale": lambda a, b, order: [
        node("Gather", [a, "picks"], [f"{b}'"], axis=3),
        node("Sub", ["row", f"{b}'"], [b]),
    ],
    "mix": lambda a, b, order: [
        node("ReduceMax", [a], [f"{b}'"], axes=order[:3]),
        node("Add", [f"{b}'", a], [b]),
    ],
}


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(st.sampled_from(["transpose"] * 4 + list(STEPS)), st.permutations(range(4))), min_size=1, max_size=6
    )
)
def test_putting_off_transposes_changes_no_value(compare, steps):
    names = ["x", *(f"t{index}" for index in range(1, len(steps))), "y"]
    nodes = [n for (kind, order), a, b in zip(steps, names, names[1:], strict=False) for n in STEPS[kind](a, b, order)]
    constants = {"pads": [0, 1, 2, 0, 1, 0, 0, 3], "picks": [-1, 0, 0], "column": [0, -1, 1, 1], "row": noise(3)}
    compare(nodes, (2, 3, 1, 4), opset=13, **constants)


def test_transposes_between_layers_cancel(load):
    nodes = [
        node("Conv", ["x", "w"], ["a"], name="first"),
        node("Transpose", ["a"], ["b"], perm=[0, 2, 3, 1]),
        node("Mul", ["b", "scale"], ["c"], name="scale"),
        node("Transpose", ["c"], ["d"], perm=[0, 3, 1, 2]),
        node("Conv", ["d", "w"], ["y"], name="second"),
    ]
    graph = load(onnx_model(nodes, w=noise(2, 2, 1, 1), scale=noise(2))).graph([noise(1, 2, 5, 6)])
    assert [layer.name for layer in graph.layers] == ["first", "scale", "second"]


def test_a_file_for_one_sample_takes_a_batch(load):
    run = load(onnx_model([node("Reshape", ["x", "flat"], ["y"])], flat=[1, 60])).compile(golden.Builder())
    x = noise(3, 2, 5, 6)
    assert_close(run(x), [x.reshape(3, 60)])
    with pytest.raises(kl.KernellabError, match=r"expected shape \(1, 2, 5, 6\)"):
        run(noise(1, 5, 6, 2))


def test_an_image_of_bytes_is_read_once_it_is_cast(load, tmp_path):
    uint8, x = onnx.TensorProto.UINT8, np.arange(60, dtype=np.uint8).reshape(1, 2, 5, 6)
    nodes = [node("Transpose", ["x"], ["t"]), node("Cast", ["t"], ["f"], to=1), node("Div", ["f", "k"], ["y"])]
    model = onnx_model(nodes, dtype=uint8, k=np.float32(7))
    assert_close(load(model).compile(golden.Builder())(x), runtime(model, x))
    model = onnx_model([node("Div", ["x", "k"], ["y"])], dtype=uint8, k=np.uint8(7))
    assert refusal(saved(model, tmp_path)) == "not supported: Div of uint8 values (in y)"


def test_all_that_is_unsupported_is_named_in_one_message(tmp_path):
    nodes = [
        node("LRN", ["x"], ["a"], size=3, name="norm1"),
        node("LRN", ["a"], ["b"], size=3, name="norm2"),
        node("Relu", ["b"], ["c"], domain="com.example"),
        node("MaxPool", ["c"], ["d"], kernel_shape=[2, 2, 2]),
        node("Pad", ["d", "pads"], ["e"], mode="spiral"),
        node("Tanh", ["e"], ["f"], sharpness=2),
        node("Cast", ["f"], ["y"], to=onnx.TensorProto.INT32),
        node("Sin", ["x"], ["unused"]),
    ]
    assert refusal(saved(onnx_model(nodes, pads=[0] * 8), tmp_path)) == (
        "not supported: LRN (in norm1, norm2); com.example.Relu (in c); 3-D MaxPool (in d); "
        "Pad with mode=spiral (in e); Tanh with sharpness (in f); Cast to int32, except of shapes and constants (in y)"
    )


def test_weights_that_do_not_fit_name_their_layer(tmp_path):
    model = onnx_model([node("Conv", ["x", "w"], ["y"], name="stem")], w=noise(1, 3, 1, 1))
    assert refusal(saved(model, tmp_path)).startswith("layer stem: a weight of shape (1, 3, 1, 1) takes input")


@pytest.mark.parametrize(
    ("kind", "inputs"),
    [("ConstantOfShape", ["big"]), ("Expand", ["one", "big"]), ("Tile", ["x", "big"]), ("Pad", ["x", "margins"])],
)
def test_a_huge_array_is_refused(tmp_path, kind, inputs):
    model = onnx_model([node(kind, inputs, ["y"])], big=[10**4] * 4, margins=[10**4] * 8, one=np.float32(1))
    assert "over the limit" in refusal(saved(model, tmp_path))


def with_functions(depth):
    """Each function calls the one before it twice, and the first is a Tanh."""
    opsets = [onnx.helper.make_opsetid("", 19), onnx.helper.make_opsetid("local", 1)]
    model = onnx_model([node(f"F{depth}", ["x"], ["y"], domain="local")])
    model.opset_import.append(opsets[1])
    for level in range(depth + 1):
        calls = [node(f"F{level - 1}", [a], [b], domain="local") for a, b in ("ab", "bc")]
        body = calls if level else [node("Tanh", ["a"], ["c"])]
        model.functions.append(onnx.helper.make_function("local", f"F{level}", ["a"], ["c"], body, opsets))
    return model


def test_local_functions_are_inlined_within_limits(load, tmp_path):
    x = noise(1, 2, 5, 6)
    assert_close(load(with_functions(1)).compile(golden.Builder())(x), [np.tanh(np.tanh(x))])
    assert "more than 20,000 layers" in refusal(saved(with_functions(15), tmp_path))
    assert "nested more than 16 deep" in refusal(saved(with_functions(40), tmp_path))


def test_depth_is_no_limit(load):
    names = ["x", *map(str, range(1500)), "y"]
    model = onnx_model([node("Neg", [a], [b]) for a, b in pairwise(names)], shape=[2])
    assert load(model).compile(golden.Builder())(np.array([1, 2])).tolist() == [-1, -2]


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (node("Conv", ["x", "w"], ["y"], kernel_shape=[2, 2]), "kernel_shape is"),
        (node("ConvTranspose", ["x", "w"], ["y"], kernel_shape=[2, 2]), "kernel_shape is"),
        (node("Split", ["x"], ["y", "z"], axis=3, num_outputs=3), "num_outputs is 3"),
    ],
)
def test_an_attribute_that_contradicts_the_node_is_refused(tmp_path, layer, message):
    assert message in refusal(saved(onnx_model([layer], w=np.ones((2, 2, 3, 3), np.float32)), tmp_path))


def embedding(*after):
    nodes = [node("Gather", ["table", "x"], ["rows"]), *(after or [node("Erf", ["rows"], ["y"])])]
    return onnx_model(nodes, ("N", 5), dtype=onnx.TensorProto.INT64, table=noise(7, 19))


def test_tokens_are_looked_up_at_run_time(load, builder, monkeypatch):
    model, built = load(embedding()), []
    monkeypatch.setattr(builder, "build", lambda *args: built.append(args) or type(builder).build(builder, *args))
    run = model.compile(builder)
    for tokens in np.random.default_rng(0).integers(-7, 7, (3, 20, 5)):
        assert_close(run(tokens), runtime(embedding(), tokens))
    assert len(built) == 1 and kl.diff(model, builder).passed


@pytest.mark.parametrize("stray", [7, -8, 1.5, np.nan])
def test_what_is_no_token_is_refused_at_every_call(load, builder, stray):
    run, tokens = load(embedding()).compile(builder), np.zeros((1, 5), type(stray))
    run(tokens)
    tokens[0, 3] = stray
    with pytest.raises(kl.KernellabError, match=f"input x: expected tokens from 0 to 6, but got {stray}"):
        run(tokens)


def test_tokens_are_looked_up_while_lowering_if_a_later_layer_has_no_kernel(load):
    model, tokens = embedding(node("Floor", ["rows"], ["y"])), np.arange(5)[None]
    assert load(model).inputs[0].static
    assert_close(load(model).compile(golden.Builder())(tokens), runtime(model, tokens))
