"""A Keras config as a tree of layers, with the differences between versions ironed out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernellab.importers import limits
from kernellab.importers.steps import Ref

MODELS = {"Sequential", "Functional", "Model"}
OWN_MODULES = ("keras", "tf_keras", "tensorflow")
UNMARKED_LAYERS = ("InputLayer", "SpatialDropout1D", "SpatialDropout2D")
RENAMED = {
    "BatchNormalizationV1": "BatchNormalization",
    "BatchNormalizationV2": "BatchNormalization",
    "SyncBatchNormalization": "BatchNormalization",
}


@dataclass(eq=False)
class KerasLayer:
    """A layer, an operation of Keras 3, or a model, which has `layers`.

    Each of `calls` is (args, kwargs), where a tensor is `Ref((layer name, call number, output number))`.
    """

    kind: str
    name: str
    config: dict[str, Any]
    keras: int
    calls: list[tuple[list[Any], dict[str, Any]]]
    layers: list["KerasLayer"] | None = None
    weights: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def is_operation(self) -> bool:
        """An .h5 file doesn't say whether `Add` is the layer or the operation, but most layers say `trainable`."""
        layer = self.layers is not None or "trainable" in self.config or self.kind.endswith(UNMARKED_LAYERS)
        return self.keras == 3 and not layer

    @property
    def input_shape(self) -> tuple[int | None, ...] | None:
        first = self.layers[0].input_shape if self.layers else None
        shapes = [self.config.get(key) for key in ("batch_shape", "batch_input_shape", "build_input_shape")]
        return first or next((tuple(shape) for shape in shapes if shape), None)

    def leaves(self) -> Iterator["KerasLayer"]:
        if self.layers is None:
            yield self
        for layer in self.layers or ():
            yield from layer.leaves()


def parsed(entry: dict[str, Any], keras: int, depth: int = 0) -> KerasLayer:
    limits.check_nesting(depth)
    kind, config = entry["class_name"], entry.get("config", {})
    if isinstance(config, list):  # a Sequential before Keras 2.2.3
        config = {"layers": config}
    name = str(entry.get("name") or config.get("name") or kind)
    calls = [_call(node) for node in entry.get("inbound_nodes", ())]
    if (entry.get("module") or "keras").split(".")[0] not in OWN_MODULES:
        kind = f"{entry['module']}.{kind}"  # a custom class, whatever its name
    if kind not in MODELS or "layers" not in config:
        return KerasLayer(RENAMED.get(kind, kind), name, decoded(config), keras, calls)
    limits.check_layers(len(config["layers"]))
    layers = [parsed(layer, keras, depth + 1) for layer in config["layers"]]
    ends = {key: decoded(config[key], tensors=True) for key in ("input_layers", "output_layers") if key in config}
    ends["build_input_shape"] = decoded(config.get("build_input_shape"))
    return KerasLayer(kind, name, ends, keras, calls, layers)


def _is_tensor(item: Any) -> bool:
    """Keras 2 writes a tensor as [layer, call, output], and may add the call's keyword arguments."""
    return isinstance(item, list) and len(item) in (3, 4) and isinstance(item[0], str) and isinstance(item[1], int)


def _call(node: Any) -> tuple[list[Any], dict[str, Any]]:
    if isinstance(node, dict) and "args" in node:
        return list(decoded(node["args"])), decoded(node.get("kwargs", {}))
    first = node
    while not _is_tensor(first):
        first = next(iter(first.values())) if isinstance(first, dict) else first[0]
    inputs = decoded(first if node == [first] else node, tensors=True)
    return [inputs], decoded(first[3], tensors=True) if len(first) == 4 else {}


def decoded(item: Any, tensors: bool = False) -> Any:
    """Turns what Keras wraps for JSON back into tuples, slices, arrays and references."""
    if tensors and _is_tensor(item):
        return decoded(item[2]) if item[0] == "_CONSTANT_VALUE" else Ref(tuple(item[:3]))
    if isinstance(item, list):
        return [decoded(part, tensors) for part in item]
    if not isinstance(item, dict):
        return item
    match item:
        case {"class_name": "__keras_tensor__", "config": {"keras_history": history}}:
            return Ref(tuple(decoded(history)))
        case {"class_name": "__tuple__" | "TensorShape", "items": items}:
            return decoded(items, tensors)
        case {"class_name": "__tuple__", "config": {"value": items}} | {"class_name": "__tuple__", "config": items}:
            return decoded(items, tensors)
        case {"class_name": "__numpy__" | "__tensor__", "config": {"value": value}}:
            return np.asarray(value) if isinstance(value, list) else value
        case {"type": "ndarray", "value": value}:
            return np.asarray(value) if isinstance(value, list) else value
        case {"class_name": "__ellipsis__"}:
            return ...
        case {"class_name": "__slice__", "config": bounds} | ({"start": _, "stop": _, "step": _} as bounds):
            return slice(bounds["start"], bounds["stop"], bounds["step"])
    return {key: decoded(value, tensors) for key, value in item.items()}
