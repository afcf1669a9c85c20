"""Sorts a layer's options. Each is read by its function, is known to change no result, or gets the layer refused."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from kernellab.importers.support import parameters

_BOOKKEEPING = "name trainable autocast batch_input_shape input_shape"
_READ_FROM_WEIGHTS = "units filters kernel_size depth_multiplier use_bias center scale shared_axes lora_rank lora_alpha"
_FOR_TRAINING = r"\w+_(initializer|regularizer|constraint) l1 l2 momentum renorm_(clipping|momentum) synchronized fused"
_FOR_REFUSED_MODES = "fill_mode fill_value"
HARMLESS = re.compile("|".join(f"{_BOOKKEEPING} {_READ_FROM_WEIGHTS} {_FOR_TRAINING} {_FOR_REFUSED_MODES}".split()))
# Of the layers that do nothing outside training.
OF_RANDOM_LAYERS = {
    *("rate", "noise_shape", "seed", "stddev", "data_format", "mode", "interpolation"),
    *("factor", "height_factor", "width_factor", "value_range"),
}
# Harmless at this value alone.
SWITCHED_OFF = {"groups": 1, "renorm": False, "rms_scaling": False}


def sorted_options(function: Callable[..., Any], options: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The settings for the function, and the options that it wouldn't follow, as text.

    None leaves an option unset, unless its default is something else: `axis=None` isn't `axis=-1`.
    """
    known, settings, unread = parameters(function), {}, []
    for key, value in options.items():
        if key in known and value is not None:
            settings[key] = value
        elif value is not None:
            unread.append(key)
        elif key in known and known[key].default not in (None, known[key].empty):
            unread.append(f"{key}=None")
    return settings, unread


def that_matter(function: Callable[..., Any], config: Mapping[str, Any], random: bool = False) -> dict[str, Any]:
    """A layer's config, without the options that are known to change no result."""

    def harmless(key: str, value: Any) -> bool:
        if key == "dtype":
            policy = value.get("config", {}).get("name") if isinstance(value, dict) else value
            return bool(re.fullmatch(r"(mixed_)?b?float(16|32|64)", str(policy)))
        switched_off = key in SWITCHED_OFF and value == SWITCHED_OFF[key]
        return switched_off or bool(HARMLESS.fullmatch(key)) or (random and key in OF_RANDOM_LAYERS)

    return {key: value for key, value in config.items() if key in parameters(function) or not harmless(key, value)}
