"""Reads Keras 2 and Keras 3 files into steps, without Keras."""

import io
import json
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

from kernellab.errors import KernellabError
from kernellab.importers import limits
from kernellab.importers.from_keras import weights
from kernellab.importers.from_keras.config import KerasLayer, parsed
from kernellab.importers.from_keras.wiring import Wiring
from kernellab.importers.hdf5 import Hdf5
from kernellab.importers.steps import Network

WEIGHTS_ALONE = "the file holds weights alone, and no layers. Save the whole model with `model.save(...)`"
ARCHIVE_WEIGHTS = "model.weights.h5"


def read_hdf5(path: Path) -> Network:
    with closing(Hdf5(path)) as file:
        config = file.text("", "model_config")
        if config is None:
            if file.texts("", "layer_names") or any(map(file.has, ("vars", "model_weights", *weights.CONTAINERS))):
                raise KernellabError(WEIGHTS_ALONE)
            raise KernellabError("this HDF5 file holds no Keras model")
        version = file.text("", "keras_version") or file.text("model_weights", "keras_version") or "2"
        model, network = _wired(config, version)
        weights.fill_from_hdf5(model, file)
    return network


def read_archive(path: Path) -> Network:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            if "config.json" not in members:
                if any(name.endswith("data.pkl") for name in members):
                    raise KernellabError("this is a PyTorch checkpoint. Export the model with `torch.onnx.export`")
                if members and all(name.endswith((".npy", ".weights.h5")) for name in members):
                    raise KernellabError(WEIGHTS_ALONE)
                raise KernellabError("this zip file holds no Keras model: it has no config.json")
            config = _member(archive, "config.json", limits.MAX_CONFIG_BYTES).decode("utf-8")
            version = json.loads(_member(archive, "metadata.json", limits.MAX_CONFIG_BYTES))["keras_version"]
            model, network = _wired(config, version)
            stored = _member(archive, ARCHIVE_WEIGHTS, limits.MAX_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise KernellabError("the file is truncated or damaged: it isn't a whole zip archive") from None
    with closing(Hdf5(io.BytesIO(stored))) as file:
        weights.fill_from_archive(model, file)
    return network


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist():
        raise KernellabError(f"the archive has no {name}")
    size = archive.getinfo(name).file_size
    limits.check_bytes(size, name, limit)
    with archive.open(name) as member:
        return member.read(size)


def _wired(config: str, version: Any) -> tuple[KerasLayer, Network]:
    """The network's steps share the layers' `weights`, which are read only once the model is known to be supported."""
    limits.check_bytes(len(config), "the model's config", limits.MAX_CONFIG_BYTES)
    major = int(str(version).split(".")[0])
    if major not in (2, 3):
        raise KernellabError(f"not supported: Keras {major}. Files of Keras 2 and 3 can be read")
    try:
        model = parsed(json.loads(config), major)
        return model, Wiring().network(model)
    except RecursionError:
        raise KernellabError("the model's config is nested too deeply") from None
