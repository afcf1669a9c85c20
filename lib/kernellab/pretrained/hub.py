"""A model's files. A `source` is a folder, or else a name on the Hugging Face hub, such as "timm/resnet18.a1_in1k"."""

import os
import re
import sys
import warnings
from contextlib import redirect_stderr, suppress
from pathlib import Path
from types import ModuleType

import numpy as np

from kernellab.errors import KernellabError, MissingExtraError, import_extra

Source = str | os.PathLike[str]


class Unavailable(KernellabError):
    """A model can't be had here: there is no network, no extra, or no such file. A lesson says so and goes on."""


def file(source: Source, name: str) -> Path:
    """The path of the model's file `name`. It is downloaded once, with a progress bar, and then needs no network."""
    folder = Path(source).expanduser()
    if isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not folder.exists():
        # A notebook shows stderr as an error, and Validate counts it as one.
        with redirect_stderr(sys.stdout), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # The bar is then drawn as text.
            return _downloaded(source, name)
    if not (folder / name).is_file():
        raise Unavailable(f"{source}: expected a folder that holds {name}")
    return folder / name


def weights(source: Source) -> dict[str, np.ndarray]:
    """The arrays in the model's model.safetensors, by their names."""
    safetensors, path = imported("safetensors"), file(source, "model.safetensors")
    try:
        return imported("safetensors.numpy").load_file(path)
    except (safetensors.SafetensorError, OSError, TypeError) as error:  # TypeError: a dtype that NumPy lacks
        raise Unavailable(f"{path}: it can't be read as weights ({error}). Delete it, and download it again") from error


def imported(module: str) -> ModuleType:
    try:
        return import_extra(module, "pretrained")
    except MissingExtraError as error:
        raise Unavailable(str(error)) from error


def _downloaded(model: str, name: str) -> Path:
    hub = imported("huggingface_hub")
    try:
        with suppress(FileNotFoundError):
            return Path(hub.hf_hub_download(model, name, local_files_only=True))
        # With no network this fails at once, where a download would keep trying.
        hub.get_hf_file_metadata(hub.hf_hub_url(model, name), timeout=10)
        return Path(hub.hf_hub_download(model, name))
    except Exception as error:  # Each major version of the client has another HTTP library, with errors of its own.
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise Unavailable(
            f"{model} is no folder here, and its {name} couldn't be downloaded from the Hugging Face hub ({cause}). "
            "Connect to the internet, or name a folder that holds the file"
        ) from error
