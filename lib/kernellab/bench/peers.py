"""The course's operators on PyTorch and ONNX Runtime."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from kernellab.bench.workloads import Workload
from kernellab.errors import KernellabError, import_extra
from kernellab.golden.operators.windows import window_of
from kernellab.graph import Graph, Node
from kernellab.graph.shapes import pair
from kernellab.importers.layouts import Transposed

Function = Callable[..., Sequence[np.ndarray]]


class Unsupported(KernellabError):
    """A peer can't be given this network."""


def _require_operators(graph: Graph, known: Sequence[str]) -> None:
    if unknown := sorted({node.op.name for node in graph.layers} - set(known)):
        raise Unsupported(f"no translation of {', '.join(unknown)}")


def _window(node: Node) -> dict[str, Any]:
    return dict(zip(("kernel_shape", "strides", "pads", "dilations"), window_of(node), strict=True))


def to_onnx(graph: Graph) -> bytes:
    """With an open batch size."""
    onnx = import_extra("onnx", "bench")
    rules: dict[str, Callable[[Node], tuple[str, dict[str, Any]]]] = {
        "conv2d": lambda node: ("Conv", _window(node) | {"group": node.attrs.get("groups", 1)}),
        "max_pool2d": lambda node: ("MaxPool", _window(node)),
        "linear": lambda node: ("Gemm", {"transB": 1}),
        "relu": lambda node: ("Relu", {}),
        "reshape": lambda node: ("Reshape", {}),
        "transpose": lambda node: ("Transpose", {"perm": node.attrs["order"]}),
    }
    _require_operators(graph, list(rules))
    names = {node: f"t{position}" for position, node in enumerate(graph.nodes)}
    arrays = {names[node]: value.astype(np.float32) for node, value in graph.constants.items()}
    nodes = []
    for node in graph.layers:
        kind, attrs = rules[node.op.name](node)
        sources = [names[source] for source in node.inputs]
        # Images of one channel are the same in either layout, and a peer shouldn't pay for reordering them.
        if kind == "Transpose" and Transposed(node.inputs[0], attrs["perm"]).same_elements and all(node.shape):
            kind, attrs = "Reshape", {}
        if kind == "Reshape":
            sources.append(f"{names[node]}_shape")
            arrays[sources[-1]] = np.array([-1, *node.shape[1:]], np.int64)
        nodes.append(onnx.helper.make_node(kind, sources, [names[node]], **attrs))
    declare = partial(onnx.helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT)
    inputs = [declare(names[node], shape=["N", *node.shape[1:]]) for node in graph.inputs]
    outputs = [declare(names[node], shape=["N", *node.shape[1:]]) for node in graph.outputs]
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()]
    body = onnx.helper.make_graph(nodes, "bench", inputs, outputs, tensors)
    model = onnx.helper.make_model(body, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()


def onnx_runtime(workload: Workload, threads: int) -> Function:
    onnxruntime = import_extra("onnxruntime", "bench")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    source = str(workload.onnx_file) if workload.onnx_file else to_onnx(workload.graph)
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    inputs, outputs = [spec.name for spec in session.get_inputs()], [spec.name for spec in session.get_outputs()]
    return lambda *arrays: session.run(outputs, dict(zip(inputs, arrays, strict=True)))


def pytorch(workload: Workload, threads: int) -> Function:
    torch = import_extra("torch", "torch")
    torch.set_num_threads(threads)
    functional, graph = torch.nn.functional, workload.graph

    def windowed(function: Callable[..., Any], node: Node, **settings: Any) -> Callable[..., Any]:
        _, stride, (top, left, bottom, right), dilation = window_of(node)
        if (top, left) != (bottom, right):
            raise Unsupported("no translation of uneven padding")
        return lambda *args: function(*args, stride=stride, padding=(top, left), dilation=dilation, **settings)

    rules: dict[str, Callable[[Node], Callable[..., Any]]] = {
        "conv2d": lambda node: windowed(functional.conv2d, node, groups=node.attrs.get("groups", 1)),
        "max_pool2d": lambda node: windowed(functional.max_pool2d, node, kernel_size=pair(node.attrs["size"])),
        "linear": lambda node: functional.linear,
        "relu": lambda node: torch.relu,
        "reshape": lambda node: lambda x: x.reshape(node.attrs["shape"]),
        "transpose": lambda node: lambda x: x.permute(node.attrs["order"]),
    }
    _require_operators(graph, list(rules))
    layers = {node: rules[node.op.name](node) for node in graph.layers}
    constants = {node: torch.tensor(value, dtype=torch.float32) for node, value in graph.constants.items()}

    def run(*arrays: np.ndarray) -> list[np.ndarray]:
        values = constants | dict(zip(graph.inputs, map(torch.from_numpy, arrays), strict=True))
        with torch.inference_mode():
            for node, layer in layers.items():
                values[node] = layer(*(values[source] for source in node.inputs))
        return [values[node].numpy() for node in graph.outputs]

    return run
