"""Turns a tree of Keras layers into one flat list of steps: one for each time that a layer is called."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from kernellab.errors import KernellabError
from kernellab.graph.model import InputSpec
from kernellab.importers import limits, movement
from kernellab.importers.from_keras import functions
from kernellab.importers.from_keras.config import KerasLayer
from kernellab.importers.from_keras.layers import LAYERS, RANDOM_IN_TRAINING, activation_named
from kernellab.importers.from_keras.options import sorted_options, that_matter
from kernellab.importers.from_keras.weights import slots
from kernellab.importers.steps import Network, Ref, Step, refs_in, replaced, running_order
from kernellab.importers.support import Refusals, brief


class Wiring:
    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._refusals = Refusals()
        self._numbers = itertools.count()

    def network(self, model: KerasLayer) -> Network:
        if model.layers is None:
            raise KernellabError(f"not supported: {brief(model.kind)}, a subclassed model, whose layers are code")
        if model.kind == "Sequential":
            first = model.layers[0]
            name = first.name if first.kind == "InputLayer" else f"{first.name}_input"
            specs, names = [InputSpec(name, model.input_shape)], [model.layers[-1].name]
        else:
            shapes = {layer.name: layer.input_shape for layer in model.layers}
            specs = [InputSpec(name, shapes[name]) for name, _, _ in _keys(model.config["input_layers"])]
            names = [name for name, _, _ in _keys(model.config["output_layers"])]
        outputs = self._model(model, [Ref(spec.name) for spec in specs], "", {})
        self._refusals.raise_any()
        if len(names) != len(outputs):
            names = [f"{names[0]}_{index}" for index in range(len(outputs))]
        return Network(specs, list(zip(names, outputs, strict=True)), running_order(self._steps, outputs))

    def _new(self) -> Ref:
        number = next(self._numbers)
        limits.check_layers(len(self._steps))
        limits.check_layers(number // 4)  # calls of models that hold no layers count too
        return Ref(number)

    def _model(self, model: KerasLayer, inputs: list[Ref], prefix: str, kwargs: dict[str, Any]) -> list[Ref]:
        assert model.layers is not None
        if model.kind != "Sequential":
            return self._functional(model, inputs, prefix, kwargs)
        for layer in model.layers:
            if layer.layers is not None:
                inputs = self._model(layer, inputs, f"{prefix}{layer.name}/", kwargs)
            elif layer.kind != "InputLayer":
                args, inputs = [inputs[0] if len(inputs) == 1 else inputs], [self._new()]
                self._layer(layer, prefix + layer.name, args, kwargs, {0: inputs[0]})
        return inputs

    def _functional(self, model: KerasLayer, inputs: list[Ref], prefix: str, inherited: dict[str, Any]) -> list[Ref]:
        layers = {layer.name: layer for layer in model.layers or ()}
        given = dict(zip((name for name, _, _ in _keys(model.config["input_layers"])), inputs, strict=True))
        ends = _keys(model.config["output_layers"])
        if model.keras == 3:  # here alone, it counts the making of a nested Functional as its first call
            ends = [(name, call - (layers[name].kind == "Functional"), index) for name, call, index in ends]
        # Versions differ on where they start counting calls. But all that are listed are used, so their order tells.
        used: defaultdict[str, set[int]] = defaultdict(set)
        results: defaultdict[tuple[str, int], dict[int, Ref]] = defaultdict(dict)
        for name, call, index in [*ends, *_keys([layer.calls for layer in layers.values()])]:
            used[name].add(call)
            if index not in results[name, call]:
                results[name, call][index] = given.get(name) or self._new()

        def resolve(ref: Any) -> Ref:
            name, call, index = ref.key
            return results[name, call][index]

        for layer in (layer for layer in layers.values() if layer.name not in given):
            if len(layer.calls) != len(used[layer.name]):
                raise KernellabError(f"layer {brief(layer.name)}: the file's list of its calls doesn't match its uses")
            for call, (args, kwargs) in zip(sorted(used[layer.name]), layer.calls, strict=True):
                args, kwargs = replaced([args, kwargs], resolve)
                kwargs |= {} if kwargs.get("training") is False else inherited
                self._call(layer, prefix + layer.name, args, kwargs, results[layer.name, call])
        return [resolve(Ref(end)) for end in ends]

    def _call(
        self, layer: KerasLayer, name: str, args: list[Any], kwargs: dict[str, Any], outputs: dict[int, Ref]
    ) -> None:
        if layer.layers is None:
            return self._layer(layer, name, args, kwargs, outputs)
        training = {"training": True} if kwargs.get("training") else {}
        results = self._model(layer, list(refs_in([args, kwargs.get("inputs")])), f"{name}/", training)
        for index, ref in outputs.items():
            self._steps.append(Step(name, movement.identity, [results[index]], {}, {0: ref}))
        return None

    def _layer(
        self, layer: KerasLayer, name: str, args: list[Any], kwargs: dict[str, Any], outputs: dict[int, Ref]
    ) -> None:
        kwargs = {key: value for key, value in kwargs.items() if value is not None}
        training = kwargs.pop("training", False)
        if layer.is_operation or layer.kind in functions.WRAPPERS:
            what, function, args, kwargs = functions.call_of(layer, args, kwargs)
            if function is None:
                return self._refusals.add(what, name)
            settings = self._settings(what, name, function, args, kwargs)
            return self._steps.append(Step(name, function, args, settings, outputs))

        config, function = layer.config, LAYERS.get(layer.kind)
        activation = activation_named(config.get("activation"), layer.keras)
        if function is None:
            return self._refusals.add(layer.kind, name)
        if activation is None:
            self._refusals.add(f"the activation {_title(config['activation'])}", name)
        learning = layer.kind == "BatchNormalization" and config.get("trainable", True)
        if training and (learning or layer.kind in RANDOM_IN_TRAINING):
            self._refusals.add(f"{layer.kind} with training=True", name)
        if "Quantized" in str(config.get("dtype")) or "_from_" in str(config.get("dtype")):
            return self._refusals.add(f"quantized {layer.kind}", name)
        args = args or [kwargs.pop("inputs")]
        mask = kwargs.pop("mask", None)
        if extras := [*kwargs, *["mask"] * bool(list(refs_in(mask)))]:
            self._refusals.add(f"{layer.kind} with {', '.join(extras)}", name)
        options = that_matter(function, config, layer.kind in RANDOM_IN_TRAINING)
        options.pop("activation", None)
        settings = self._settings(layer.kind, name, function, args, options, slots(layer))
        return self._steps.append(Step(name, partial(_run, layer, function, activation), args, settings, outputs))

    def _settings(
        self, what: str, name: str, function: Any, args: list[Any], options: dict[str, Any], weights: Sequence[str] = ()
    ) -> dict[str, Any]:
        settings, unread = sorted_options(function, options)
        if unread:
            self._refusals.add(f"{what} with {', '.join(unread)}", name)
        else:
            self._refusals.check_call(what, name, function, args, settings | dict.fromkeys(weights))
        return settings


def _run(layer: KerasLayer, function: Callable[..., Any], activation: Any, /, *args: Any, **settings: Any) -> Any:
    return activation(function(*args, **settings, **layer.weights))


def _keys(structure: Any) -> list[Any]:
    return [ref.key for ref in refs_in(structure)]


def _title(activation: Any) -> str:
    if not isinstance(activation, dict):
        return activation
    return activation["config"] if isinstance(activation.get("config"), str) else activation.get("class_name", "?")
