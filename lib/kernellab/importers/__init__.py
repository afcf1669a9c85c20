"""Reads ONNX and Keras files. Each becomes a list of steps, which are lowered to `kernellab.golden.operators`."""

import os
from pathlib import Path

from kernellab.errors import KernellabError, MissingExtraError
from kernellab.graph.model import Model
from kernellab.importers import from_keras, from_onnx, limits
from kernellab.importers.steps import Network, describe
from kernellab.importers.support import LFS_POINTER

__all__ = ["load_model"]

HDF5, ZIP = b"\x89HDF\r\n\x1a\n", b"PK\x03\x04"


def load_model(path: str | os.PathLike[str]) -> Model:
    """An ONNX or Keras model, ready to `compile`. It takes and returns arrays in the file's own layout."""
    path = Path(path).expanduser()
    try:
        network = _read(path)
    except MissingExtraError as error:
        raise MissingExtraError(f"{path}: {error}") from error
    except KernellabError as error:
        raise KernellabError(f"{path}: {error}") from None
    except Exception as error:  # a damaged file can fail anywhere in its parser, and in any way
        raise KernellabError(f"{path}: the file is damaged ({describe(error)})") from error
    return network.model(str(path))


def _read(path: Path) -> Network:
    """Goes by the content, since a .keras file may be HDF5 and a download may have lost its suffix."""
    if not path.is_file():
        raise KernellabError("this is a folder, not a model file" if path.is_dir() else "there is no such file")
    limits.check_bytes(path.stat().st_size, "the file")
    try:
        with path.open("rb") as file:
            head = file.read(64)
    except OSError as error:
        raise KernellabError(f"can't read the file: {error.strerror}") from None
    if not head:
        raise KernellabError("the file is empty")
    if head.removeprefix(b"\xef\xbb\xbf").startswith(LFS_POINTER):
        raise KernellabError("this is a Git LFS pointer, not the model. Fetch the model with `git lfs pull`")
    if head.startswith(HDF5[: len(head)]):
        return from_keras.read_hdf5(path)
    if head.startswith(ZIP[: len(head)]):
        return from_keras.read_archive(path)
    if head.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise KernellabError("this is a web page, not the model. Download the raw file")
    # An ONNX file has no magic number, but begins with field 1, its IR version.
    if head.startswith(b"\x08") or path.suffix.lower() == ".onnx":
        return from_onnx.read(path)
    raise KernellabError("this is neither an ONNX model nor a Keras one (.h5, .hdf5, .keras)")
