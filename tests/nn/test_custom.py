"""A course's own kernels in models, as layers and against the clock."""

import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numba import njit
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info
from onnx.reference import ReferenceEvaluator

import kernellab as kl
import kernellab_engine
from kernellab import golden, nn
from kernellab.golden import operators
from kernellab.graph import Graph, placeholder
from kernellab.training.descent import Descent
from tests.nn.course import Recording, course, network  # noqa: F401

pytestmark = pytest.mark.usefixtures("course")
QUICK = settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(3, 28, 28, 1))


@njit
def batch_norm(x, mean, var, gamma, beta, eps):
    out = np.empty_like(x)
    for n, c, row, col in np.ndindex(x.shape):
        out[n, c, row, col] = gamma[c] * (x[n, c, row, col] - mean[c]) / np.sqrt(var[c] + eps) + beta[c]
    return out


class NoEpsilon(Recording):
    def function(self, name):
        return lambda *args: self.kernels[name](*args[:-1], 0.0)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def model(course):  # noqa: F811
    shapes = {"w": (6, 1, 3, 3), "scale": 6, "shift": 6, "mean": 6, "variance": 6, "m": (5, 4), "gain": 4}
    stored = [onnx.numpy_helper.from_array(RNG.uniform(0.5, 2, shape), name) for name, shape in shapes.items()]
    nodes = [
        make_node("Conv", ["x", "w"], ["a"], group=3, pads=[1, 0, 1, 1], strides=[2, 1]),
        make_node("BatchNormalization", ["a", "scale", "shift", "mean", "variance"], ["b"], "bn", epsilon=0.25),
        make_node("MatMul", ["b", "m"], ["c"]),
        make_node("LayerNormalization", ["c", "gain"], ["d"], "ln"),
        make_node("Softmax", ["d"], ["y"], axis=1),
    ]
    x, y = (
        make_tensor_value_info(name, onnx.TensorProto.DOUBLE, shape)
        for name, shape in {"x": ["N", 3, 7, 6], "y": None}.items()
    )
    onnx.save(make_model(make_graph(nodes, "net", [x], [y], stored), opset_imports=[make_opsetid("", 17)]), "net.onnx")
    return kl.load_model("net.onnx")


def test_an_onnx_model_runs_on_a_courses_kernels_and_on_the_engine(model):
    x, builder = RNG.normal(size=(2, 3, 7, 6)), Recording("depthwise", "batch_norm", "matmul", "layer_norm", "softmax")
    (expected,) = ReferenceEvaluator("net.onnx").run(None, {"x": x})
    got = model.compile(builder)(x)
    np.testing.assert_allclose(got, expected, rtol=1e-4)  # ONNX's own layer norm works in float32.
    np.testing.assert_allclose(got, model.compile(golden.Builder())(x), rtol=1e-9)
    assert builder.called == set(builder.kernels)
    result = kl.diff(model, kernellab_engine.Builder(threads=1), x.astype(np.float32))
    assert result.passed and "bn" in result.layers[0].fused


@QUICK
@given(st.lists(st.integers(1, 3), min_size=1, max_size=5), st.data())
def test_a_layer_of_any_rank_is_put_into_its_kinds_form(shape, data):
    axes = tuple(sorted(data.draw(st.sets(st.sampled_from(range(len(shape))), min_size=1))))
    stored = RNG.uniform(1, 2, (4, *(size if axis in axes else 1 for axis, size in enumerate(shape))))
    x, values = placeholder("x", shape), RNG.normal(size=shape)
    stack = data.draw(st.sampled_from([(), shape[:-2], (2, *[1] * len(shape))]))
    nodes = {
        "batch_norm": operators.batch_norm(x, *stored, epsilon=0.5),
        "layer_norm": operators.layer_norm(x, *stored[:2], axes=axes, epsilon=0.5),
        "softmax": operators.softmax(x, axis=axes[0]),
        "matmul": operators.matmul(operators.reshape(x, shape=(1, *shape)), RNG.normal(size=(*stack, shape[-1], 2))),
    }
    for name, node in nodes.items():
        graph, builder = Graph((x,), (node,)), Recording(name)
        got, expected = (each.build(graph, np.dtype(float))(values)[0] for each in (builder, golden.Builder()))
        np.testing.assert_allclose(got, expected, atol=1e-12)
        assert builder.called == {name}


def test_a_kernel_whose_arguments_mean_something_else_gets_no_layer(model, course):  # noqa: F811
    file, x = course / "exercises/batch_norm.py", np.ones((1, 3, 7, 6))
    edit(file, "kernel(x, mean, variance, scale, shift,", "kernel(x, mean, variance, shift, scale,")
    with pytest.raises(kl.KernellabError, match=r"batch_norm\.py: .* another answer\. Mend its adapter"):
        kl.exercises.get("batch_norm")
    edit(file, ", adapter=adapter", "")
    with pytest.raises(kl.KernellabError, match=r"runs your batch_norm\..* Give the exercise an adapter"):
        model.compile(Recording("batch_norm", "softmax"))(x)
    edit(course / "exercises/softmax.py", "draw.signed(3, 5)", "draw.signed(3, 5, 2)")
    with pytest.raises(kl.KernellabError, match=r"no case checks the kernel on \(2-D floats\)"):
        model.compile(Recording("softmax"))(x)


def test_a_courses_kernel_that_no_layer_runs_is_refused_everywhere():
    cnn, kernel = kl.datasets.course_cnn(), {"batch_norm": batch_norm}
    for attempt in (
        lambda: cnn.compile(kl.Builder(**kernel))(IMAGES),
        lambda: nn.differentiate(cnn, kernel, images=IMAGES),
        lambda: kl.plots.feature_maps(cnn, "c1", **kernel),
        lambda: kl.questions.Logits(cnn, 1, **kernel).ask(0),
        lambda: kl.train(cnn, **kernel),
    ):
        with pytest.raises(kl.KernellabError, match=r"(runs your|calls no) batch_norm"):
            attempt()


def test_the_closest_kind_runs_a_layer_and_the_next_stands_in():
    expected = network().compile(golden.Builder())(IMAGES)
    for names in (["conv2d", "depthwise", "batch_norm", "matmul"], ["conv2d", "linear"]):
        builder = Recording(*names)
        np.testing.assert_allclose(network().compile(builder)(IMAGES), expected)
        assert builder.called == set(names)


def test_the_debugger_blames_the_layer_and_the_engine_leaves_it_to_golden():
    assert kl.diff(network(), NoEpsilon("batch_norm"), IMAGES).first.name == "bn1"
    result = kl.diff(network(), kernellab_engine.Builder(threads=1), IMAGES.astype(np.float32))
    assert result.passed and [row.name for row in result.layers if row.source == "golden"] == ["bn1"]


def test_a_real_kernel_in_a_builder_a_question_and_a_picture():
    assert kl.diff(network(), kl.Builder(batch_norm=batch_norm), IMAGES.astype(np.float32)).passed
    assert kl.questions.Outputs(network(), 30, batch_norm=batch_norm).ask(1).score == 1
    assert "your batch_norm" in kl.plots.feature_maps(network(), "bn1", image=IMAGES, batch_norm=batch_norm).alt


def test_a_questions_tolerance_tells_rounding_from_a_missing_epsilon():
    graph = (network() + network()).model().graph([IMAGES])
    expected, allowed = kl.questions.networks.golden_with_tolerance(graph, IMAGES)
    (right,), (wrong,) = (each("batch_norm").build(graph, np.dtype(float))(IMAGES) for each in (Recording, NoEpsilon))
    assert (abs(right - expected) <= allowed).all() and (abs(wrong - expected) > allowed).all()


def test_gradients_go_through_groups_a_padded_pool_and_a_custom_layer():
    torch = pytest.importorskip("torch")
    F, ones = torch.nn.functional, np.ones(4)
    norm = nn.Custom("batch_norm", "bn", mean=ones / 2, var=ones * 3, gamma=ones * 2, beta=-ones, eps=0.1)
    grouped = nn.Conv2d("c", 6, 4, 3, padding=1, groups=2)(nn.Input("x"))
    arrays = {"x": RNG.normal(size=(2, 6, 5, 6)), "c.weight": RNG.normal(size=(4, 3, 3, 3)), "c.bias": ones}
    out, backward = nn.differentiate(nn.MaxPool2d(3, 2, 1)(norm(grouped.resolve(arrays))), x=arrays["x"])
    grads = backward(out)

    tensors = {key: torch.tensor(x, requires_grad=True) for key, x in (arrays | {"bn.gamma": ones * 2}).items()}
    x, weight, bias, gamma = tensors.values()
    stored = torch.tensor(ones / 2), torch.tensor(ones * 3), gamma, torch.tensor(-ones)
    theirs = F.max_pool2d(F.batch_norm(F.conv2d(x, weight, bias, padding=1, groups=2), *stored, eps=0.1), 3, 2, 1)
    theirs.backward(theirs.detach())
    for key, tensor in tensors.items():
        np.testing.assert_allclose(grads[key], tensor.grad, atol=1e-9)


def test_training_moves_the_parameters_that_have_gradients():
    descent = Descent(network(), {}, seed=0)
    before = dict(descent.params)
    list(descent.steps([(IMAGES, np.arange(3))], 1))
    assert [key for key in before if np.array_equal(before[key], descent.params[key])] == ["bn1.mean", "bn1.var"]


def test_a_batch_runs_in_chunks_only_if_its_samples_never_mix():
    x = np.ones((7, 5))
    assert [nn.Custom(name, "a")(nn.Input("x")).model().graph([x]).batch for name in ("softmax", "centre")] == [7, None]


@pytest.mark.parametrize(
    ("exercise", "arguments", "message"),
    [
        ("softmax", {}, r"gives softmax \(4-D floats\), but the cases have \(2-D floats\)"),
        ("softmax", {"axis": 1}, "and no axis"),
        ("batch_norm", {"eps": 0.1}, "takes 5 nn expression"),
        ("depthwise", {"weight": np.ones((2, 3, 3)), "bias": np.ones(2), "stride": 1, "padding": 0}, "can't take"),
    ],
)
def test_a_layer_that_cannot_work_is_refused_where_it_is_written(exercise, arguments, message):
    with pytest.raises(kl.KernellabError, match=message):
        nn.Custom(exercise, "a", **arguments)(nn.Input2d("images", 5, 5, 3))


def test_an_exercise_is_timed_on_its_own_workload():
    @njit
    def matmul(a, b):
        out = np.zeros((len(a), b.shape[1]), a.dtype)
        for row, inner in np.ndindex(a.shape):
            for col in range(b.shape[1]):
                out[row, col] += a[row, inner] * b[inner, col]
        return out

    assert kl.questions.Speed(matmul, "matmul", tiers={1e-3: 0.5, 1e6: 1}).ask(1).score == 0.5
    with pytest.raises(kl.KernellabError, match="give its Exercise workload= and operations="):
        kl.questions.Speed(matmul, "softmax", tiers={1: 1}).ask(1)


def test_an_exercise_on_integers_with_two_outputs_names_its_bug():
    @njit
    def int_sums(x):
        sums, tops = np.zeros(len(x), np.int32), np.zeros(len(x), np.int8)
        for row, col in np.ndindex(x.shape):
            sums[row], tops[row] = np.int8(sums[row] + x[row, col]), max(tops[row], x[row, col])
        return sums, tops

    report = kl.check(int_sums, "int_sums")
    assert report.diagnosis == "wraps" and "wraps around" in report.to_html()
