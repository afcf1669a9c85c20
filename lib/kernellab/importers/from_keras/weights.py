"""Finds each layer's weights. Keras stores them by position, in an order that depends on the format."""

import re
from collections import Counter

from kernellab.errors import KernellabError
from kernellab.importers.from_keras.config import KerasLayer
from kernellab.importers.hdf5 import Hdf5
from kernellab.importers.support import brief

# Where a .keras archive keeps a model's layers. The second is Keras 2.12's and 2.13's.
CONTAINERS = ("layers", "_layer_checkpoint_dependencies")
STATISTICS = {"moving_mean", "moving_variance", "mean", "variance", "count"}
ROLES = ("kernel", "bias", "gamma", "beta", "moving_mean", "moving_variance")


def slots(layer: KerasLayer) -> list[str]:
    """The names of a layer's weights, in Keras's order."""

    def optional(**switches: str) -> list[str]:
        return [slot for slot, switch in switches.items() if layer.config.get(switch, True)]

    match "" if layer.is_operation else re.sub(r"\dD", "", layer.kind):
        case "Dense" | "Conv" | "DepthwiseConv" | "ConvTranspose":
            return ["kernel", *optional(bias="use_bias")]
        case "SeparableConv":
            return ["depthwise_kernel", "pointwise_kernel", *optional(bias="use_bias")]
        case "BatchNormalization":
            return [*optional(gamma="scale", beta="center"), "moving_mean", "moving_variance"]
        case "LayerNormalization":
            return optional(gamma="scale", beta="center")
        case "Normalization" if layer.config.get("mean") is None:
            return ["mean", "variance", "count"]
        case "PReLU":
            return ["alpha"]
    return []


def _misfit(layer: KerasLayer, stored: int, needed: int) -> KernellabError:
    return KernellabError(f"layer {brief(layer.name)} needs {needed} arrays of weights, but the file has {stored}")


def fill_from_hdf5(model: KerasLayer, file: Hdf5) -> None:
    """A nested model has one list of weights: those that are trained, then the others."""
    for layer in model.layers or ():
        wanted = [(leaf, slot) for leaf in layer.leaves() for slot in slots(leaf)]
        if not wanted:
            continue
        for leaf in (leaf for leaf in layer.leaves() if leaf.config.get("lora_rank")):
            raise KernellabError(
                f"not supported: LoRA in an .h5 file (in {brief(leaf.name)}). Save as .keras, which merges its weights"
            )
        wanted.sort(key=lambda pair: pair[1] in STATISTICS or not pair[0].config.get("trainable", True))
        group = f"model_weights/{layer.name}"
        stored = file.texts(group, "weight_names")
        if len(stored) != len(wanted):
            raise _misfit(layer, len(stored), len(wanted))
        for (leaf, slot), name in zip(wanted, stored, strict=True):
            if any(role in name.split("/")[-1] and role not in slot for role in ROLES):
                raise KernellabError(f"layer {brief(leaf.name)} needs its {slot}, but the file has {brief(name)} there")
            leaf.weights[slot] = file.array(f"{group}/{name}")


def fill_from_archive(model: KerasLayer, file: Hdf5) -> None:
    """A layer's group is named after its class and numbered, whatever the layer itself is called."""
    # On Windows, some versions join the names with a backslash.
    separator = "\\" if any("\\" in name for name in file.names("")) else "/"
    container = next((name for name in CONTAINERS for top in file.names("") if top.split("\\")[0] == name), "layers")
    filled: dict[tuple[str, str], KerasLayer] = {}

    def fill(model: KerasLayer, path: list[str]) -> None:
        counts: Counter[str] = Counter()
        for layer in (layer for layer in model.layers or () if not layer.is_operation):
            kind = _snake_case(layer.kind)
            group = [*path, container, f"{kind}_{counts[kind]}" if counts[kind] else kind]
            counts[kind] += 1
            fill(layer, group)
            if not (wanted := slots(layer)):
                continue
            variables = f"{separator.join(group)}/vars"
            stored = file.names(variables)
            if not stored and (layer.kind, layer.name) in filled:  # two models share it, and it is stored once
                layer.weights.update(filled[layer.kind, layer.name].weights)
                continue
            if len(stored) != len(wanted):
                raise _misfit(layer, len(stored), len(wanted))
            layer.weights.update({slot: file.array(f"{variables}/{index}") for index, slot in enumerate(wanted)})
            filled[layer.kind, layer.name] = layer

    fill(model, [])


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
