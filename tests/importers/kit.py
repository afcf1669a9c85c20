import numpy as np
import onnx
from onnx import helper, numpy_helper

import kernellab as kl


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def assert_close(got, expected, tolerance=2e-5):
    for index, (a, b) in enumerate(zip(as_tuple(got), expected, strict=True)):
        assert a.shape == b.shape, f"output {index}"
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * np.abs(b).max(initial=1), err_msg=f"output {index}")


def onnx_model(nodes, shape=(1, 2, 5, 6), opset=19, dtype=onnx.TensorProto.FLOAT, **constants):
    """From the input `x` to the output `y`."""
    weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    inputs = [helper.make_tensor_value_info("x", dtype, shape)]
    graph = helper.make_graph(nodes, "net", inputs, [onnx.ValueInfoProto(name="y")], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


def saved(model, folder):
    path = folder / "net.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def refusal(path):
    """The message that loading gives, after the file's name."""
    try:
        kl.load_model(path)
    except kl.KernellabError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
        return str(error).removeprefix(f"{path}: ")
    raise AssertionError(f"{path} was loaded")
