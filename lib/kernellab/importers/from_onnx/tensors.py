"""ONNX tensors and attributes as arrays and plain values."""

from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from kernellab.errors import KernellabError, import_extra
from kernellab.importers import limits
from kernellab.importers.support import LFS_POINTER, brief

# The numbers of TensorProto.DataType that NumPy has a real type for.
RealType = Literal[1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13]


def dtype_of(number: int) -> np.dtype:
    """Any other type is refused where it is used. Until then it passes for type 1, which is float32."""
    return import_extra("onnx", "onnx").helper.tensor_dtype_to_np_dtype(number if number in get_args(RealType) else 1)


class Tensors:
    """Reads one model's tensors. External data must lie in the model's folder, or below it."""

    def __init__(self, folder: Path) -> None:
        self._onnx = import_extra("onnx", "onnx")
        self._folder = folder.resolve()
        self._external_bytes = 0

    def type_name(self, number: int) -> str:
        return self._onnx.TensorProto.DataType.Name(number).lower()

    def array(self, tensor: Any) -> np.ndarray:
        limits.check_elements(tensor.dims)
        if tensor.data_location == tensor.EXTERNAL:
            tensor.raw_data = self._external(tensor)
            tensor.data_location = tensor.DEFAULT
        return self._onnx.numpy_helper.to_array(tensor)

    def attribute(self, attribute: Any) -> Any:
        value = self._onnx.helper.get_attribute_value(attribute)
        if isinstance(value, self._onnx.TensorProto):
            return self.array(value)
        return value.decode("utf-8", "replace") if isinstance(value, bytes) else value

    def _external(self, tensor: Any) -> bytes:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        name = brief(entries["location"])
        path = (self._folder / entries["location"].replace("\\", "/")).resolve()
        if not path.is_relative_to(self._folder):
            raise KernellabError(f"its weights are in {name}, which is outside the model's folder")
        if not path.is_file():
            raise KernellabError(f"its weights are in {name}, which is missing. Put that file beside the model")
        itemsize = self._onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        length = abs(int(entries.get("length") or np.prod(tensor.dims, dtype=np.int64) * itemsize))
        self._external_bytes += length
        limits.check_bytes(self._external_bytes, "its external data")
        with path.open("rb") as file:
            if file.read(len(LFS_POINTER)) == LFS_POINTER:
                raise KernellabError(f"{name} is a Git LFS pointer, not the weights. Fetch them with `git lfs pull`")
            file.seek(int(entries.get("offset") or 0))
            data = file.read(length)
        if len(data) < length:
            raise KernellabError(f"its weights are in {name}, which is truncated")
        return data
