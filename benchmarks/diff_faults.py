"""Whether `kl.diff` finds faults of 0.1% in real networks, and raises no alarm on right kernels. It counts, untimed.

python benchmarks/diff_faults.py [MODEL ...]

A MODEL is an ONNX or Keras file, `cnn`, or `resnet18`, which needs `pip install huggingface_hub safetensors`.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numba
import numpy as np
from matplotlib import cbook

import kernellab as kl
import kernellab_engine
from kernellab.debugger.inputs import InputSource, model_of
from kernellab.golden import operators as op
from kernellab.golden.forward import windows
from kernellab.graph import Graph, Node, interpreter
from kernellab.graph.model import InputSpec, Model

FAULT = 1e-3
HEADINGS = ("right runs passed", "most of a limit used", "found in a layer", "found between layers", "output's limit")
Change = Callable[[np.ndarray], np.ndarray]


def resnet18() -> Model:
    """timm's pretrained ResNet-18, for photos scaled to 0..1."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    stored = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    def scaled(x: Node, name: str, scale: np.ndarray, shift: np.ndarray) -> Node:
        x = op.binary(x, scale.reshape(-1, 1, 1), kind="multiply", name=f"{name}/scale")
        return op.binary(x, shift.reshape(-1, 1, 1), kind="add", name=name)

    def conv(x: Node, name: str, norm: str, stride: int) -> Node:
        weight = stored[f"{name}.weight"]
        x = op.conv2d(x, weight, np.zeros(len(weight)), stride=stride, padding=weight.shape[2] // 2, name=name)
        scale = stored[f"{norm}.weight"] / np.sqrt(stored[f"{norm}.running_var"] + 1e-5)
        return scaled(x, norm, scale, stored[f"{norm}.bias"] - scale * stored[f"{norm}.running_mean"])

    def block(x: Node, name: str, stride: int) -> Node:
        y = op.relu(conv(x, f"{name}.conv1", f"{name}.bn1", stride), name=f"{name}.act1")
        y = conv(y, f"{name}.conv2", f"{name}.bn2", 1)
        x = conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride) if stride > 1 else x
        return op.relu(op.binary(y, x, kind="add", name=f"{name}.add"), name=f"{name}.act2")

    def lower(inputs: dict[str, Node]) -> list[Node]:
        mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
        x = conv(scaled(inputs["photo"], "normalize", 1 / deviation, -mean / deviation), "conv1", "bn1", 2)
        x = op.max_pool2d(op.relu(x, name="act1"), size=3, stride=2, padding=1, name="maxpool")
        for stage in range(1, 5):
            x = block(block(x, f"layer{stage}.0", min(stage, 2)), f"layer{stage}.1", 1)
        x = op.reshaped(op.reduce(x, kind="mean", axes=(2, 3), name="pool"), x.shape[:2], "flatten")
        return [op.linear(x, stored["fc.weight"], stored["fc.bias"], name="fc")]

    return Model((InputSpec("photo", (None, 3, 224, 224)),), ("logits",), lower)


@numba.njit
def term_by_term(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    out = np.zeros((len(rows), columns.shape[1]), rows.dtype)
    for row, term in np.ndindex(rows.shape):
        for column in range(columns.shape[1]):
            out[row, column] += rows[row, term] * columns[term, column]
    return out


def positive_weights_first(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """About the worst order there is: the running sum grows large, and then cancels."""
    return term_by_term(np.hstack([rows, rows]), np.vstack([columns.clip(min=0), columns.clip(max=0)]))


def winograd(x: np.ndarray, weight: np.ndarray, padding: Any) -> np.ndarray:
    """F(4×4, 3×3), with the channels summed one by one."""

    def powers(count: int) -> np.ndarray:
        return np.vstack([np.array([0, 1, -1, 2, -2.0])[:, None] ** np.arange(count), np.eye(count)[-1]])

    after, of_filter, before = (m.astype(x.dtype) for m in (powers(4).T, powers(3), np.linalg.inv(powers(6)).T))
    x = kl.golden.forward.padded(x, padding)
    tiles = before @ windows(x, 6, 4, (0, 0, 3, 3)) @ before.T
    filters = of_filter @ weight @ of_filter.T
    products = (tiles[:, None, channel] * filters[:, channel, None, None] for channel in range(x.shape[1]))
    out = (after @ sum(products) @ after.T).swapaxes(3, 4)
    return out.reshape(*out.shape[:2], 4 * out.shape[2], -1)[:, :, : x.shape[2] - 2, : x.shape[3] - 2]


class Float32(interpreter.Builder):
    """Sums products with `product`, in float32. `changes` are faults, by the name of the layer."""

    def __init__(
        self, product: Callable[..., np.ndarray] = np.matmul, tiled: bool = False, /, **changes: Change
    ) -> None:
        self.product, self.tiled, self.changes = product, tiled, changes

    def dtype(self, inputs: Sequence[np.ndarray]) -> np.dtype:
        return np.dtype(np.float32)

    def source(self, node: Node) -> str:
        return "float32"

    def kernel(self, node: Node) -> Callable[..., np.ndarray]:
        own = {"conv2d": self.conv2d, "linear": self.linear}.get(node.op.name)
        change = self.changes.get(node.name, np.asarray)
        return lambda *inputs: change(
            node.run_on(node.op.name, own, *inputs) if own else np.array(node.golden(*inputs))
        )

    def linear(self, shape: Any, x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return self.product(np.ascontiguousarray(x), np.ascontiguousarray(weight.T)) + bias

    def conv2d(self, shape: Any, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *window: int) -> np.ndarray:
        if self.tiled and (*weight.shape[2:], window[0]) == (3, 3, 1):
            return winograd(x, weight, window[1]) + bias[:, None, None]
        rows = windows(x, weight.shape[2:], *window).transpose(0, 2, 3, 1, 4, 5).reshape(-1, weight[0].size)
        out = self.linear(None, rows, weight.reshape(len(weight), -1), bias)
        return out.reshape(len(x), *shape[2:], -1).transpose(0, 3, 1, 2)


class BetweenLayers(Float32):
    """Each layer is right alone. Only the whole network has the faults."""

    def build(self, graph: Graph, dtype: np.dtype) -> interpreter.Run:
        return super().build(graph, dtype) if len(graph.layers) > 1 else Float32().build(graph, dtype)


def whole_layer(out: np.ndarray) -> np.ndarray:
    return out * (1 + FAULT)


def one_cell(out: np.ndarray) -> np.ndarray:
    """An element drawn at random is off by 0.1% of the layer's largest value."""
    out.flat[np.random.default_rng(out.size).integers(out.size)] += FAULT * np.abs(out).max()
    return out


def one_channel(out: np.ndarray) -> np.ndarray:
    """The channel of median size, among those that aren't blank."""
    sizes = np.abs(out).max(axis=(0, *range(2, out.ndim)))
    live = np.argsort(sizes)[np.sum(sizes == 0) :]
    out[:, live[len(live) // 2]] *= 1 + FAULT
    return out


def right_builders() -> dict[str, interpreter.Builder]:
    orders = {"BLAS": np.matmul, "term by term": term_by_term, "positive weights first": positive_weights_first}
    builders = {name: Float32(product) for name, product in orders.items()}
    return builders | {"Winograd": Float32(np.matmul, True), "engine": kernellab_engine.Builder(threads=1)}


def inputs_for(network: Any) -> Iterator[list[np.ndarray]]:
    """A digit or a photo if the network takes one, then noise, then a flat image. Each is one sample."""
    source = InputSource(network, count=1)
    if isinstance(network, kl.nn.Expr) or 28 in (model_of(network).inputs[0].shape or ()):
        yield source.digits()
    elif len(shapes := [spec.shape for spec in network.inputs]) == 1 and {1, 3} & set(shapes[0][1::2]):
        yield source.read(Path(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))))
    yield source.uniform()
    yield InputSource(network, 0.7, 0.7, count=1).uniform()


def counts(network: Any, builders: dict[str, interpreter.Builder]) -> list[str]:
    """A row under HEADINGS."""
    tally: Counter[str] = Counter()
    used, limits = list[float](), list[float]()

    def count(kind: str, good: bool, what: str) -> None:
        tally.update({kind: good, f"{kind} tried": 1})
        if not good:
            print(f"  failed, {kind}: {what}", flush=True)

    feeds = list(inputs_for(network))
    for name, builder in builders.items():
        for number, inputs in enumerate(feeds):
            result = kl.diff(network, builder, *inputs)
            count("right", result.passed, f"{name} on input {number}\n{result}")
            used.extend(row.times_limit for row in result.layers)

    # Each layer is judged alone, so one run tries a fault in all of them.
    graph = model_of(network).graph(feeds[0])
    for change in (whole_layer, one_channel, one_cell):
        result = kl.diff(network, Float32(**dict.fromkeys((node.name for node in graph.layers), change)), *feeds[0])
        for row in result.layers:
            count("layers", not row.passed, f"{change.__name__} in {row.name}, at {row.times_limit:.2f} of its limit")
    weighted = [node.name for node in graph.layers if node.op.name in ("conv2d", "linear")]
    for name in dict.fromkeys([weighted[0], weighted[len(weighted) // 2], weighted[-1], graph.outputs[0].name]):
        result = kl.diff(network, BetweenLayers(**{name: whole_layer}), *feeds[0])
        count("between", not result.passed, f"after {name}, which moves the outputs by {result.max_rel_error:.1e}")
        limits.extend(row.max_rel_error / row.times_limit for row in result.outputs if row.times_limit)
    passed, found, between = (f"{tally[kind]} of {tally[f'{kind} tried']}" for kind in ("right", "layers", "between"))
    return [passed, f"{max(used):.2f}", found, between, f"{max(limits):.1e}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["cnn", "resnet18"])
    named, builders = {"cnn": kl.datasets.course_cnn, "resnet18": resnet18}, right_builders()
    print("| network |", " | ".join(HEADINGS), "|")
    for name in parser.parse_args().models:
        row = counts(named[name]() if name in named else kl.load_model(name), builders)
        print(f"| {Path(name).name} |", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
