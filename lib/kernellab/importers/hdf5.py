"""Reads an HDF5 file, and nothing else: a link, a virtual dataset or external storage can name any other file."""

import itertools
from pathlib import Path
from typing import IO, Any

import numpy as np

from kernellab.errors import KernellabError, import_extra
from kernellab.importers import limits
from kernellab.importers.support import brief


class Hdf5:
    def __init__(self, source: Path | IO[bytes]) -> None:
        self._h5py = import_extra("h5py", "keras")
        self._bytes_read = 0
        try:
            self._file = self._h5py.File(source, "r", locking=False)
        except OSError:
            raise KernellabError("the file is truncated or damaged: it isn't a whole HDF5 file") from None

    def close(self) -> None:
        self._file.close()

    def _find(self, path: str) -> Any:
        item = self._file
        for name in filter(None, path.split("/")):
            link = item.get(name, getlink=True) if isinstance(item, self._h5py.Group) else None
            if link is None:
                return None
            if not isinstance(link, self._h5py.HardLink):
                raise KernellabError(f"{brief(path)} is a link, which could lead outside the file")
            item = item[name]
        return item

    def has(self, path: str) -> bool:
        return self._find(path) is not None

    def names(self, path: str) -> list[str]:
        return list(self._find(path) or ())

    def texts(self, path: str, attribute: str) -> list[str]:
        """A list of names. Keras spreads a long one over `attribute0`, `attribute1` and so on."""
        attrs = getattr(self._find(path), "attrs", {})
        pieces = itertools.takewhile(attrs.__contains__, (f"{attribute}{index}" for index in itertools.count()))
        items = [item for name in ([attribute] if attribute in attrs else pieces) for item in _items(attrs[name])]
        return [item.decode("utf-8") if isinstance(item, bytes) else str(item) for item in items]

    def text(self, path: str, attribute: str) -> str | None:
        return "".join(self.texts(path, attribute)) or None

    def array(self, path: str) -> np.ndarray:
        dataset = self._find(path)
        if not isinstance(dataset, self._h5py.Dataset):
            raise KernellabError(f"the weights {brief(path)} are missing")
        if dataset.external or dataset.is_virtual:
            raise KernellabError(f"the weights {brief(path)} are stored outside the file")
        if dataset.dtype.kind not in "biuf":
            raise KernellabError(f"not supported: the type of the weights {brief(path)}")
        limits.check_elements(dataset.shape)
        self._bytes_read += dataset.nbytes
        limits.check_bytes(self._bytes_read, "the sum of its weights")
        return np.asarray(dataset[()], dataset.dtype.newbyteorder("="))


def _items(value: Any) -> list[Any]:
    return value.ravel().tolist() if isinstance(value, np.ndarray) else [value]
