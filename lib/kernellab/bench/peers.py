"""The course's operators on PyTorch, ONNX Runtime and OpenVINO."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from kernellab.bench.workloads import Workload
from kernellab.errors import KernellabError, import_extra
from kernellab.golden.operators.windows import window_of
from kernellab.graph import Graph, Node
from kernellab.graph.shapes import Shape, pair
from kernellab.importers.layouts import Transposed

Function = Callable[..., Sequence[np.ndarray]]
T = TypeVar("T")


class Unsupported(KernellabError):
    """A peer can't be given this network."""


def _translated(graph: Graph, rules: Mapping[str, Callable[[Node], T]]) -> dict[Node, T]:
    if unknown := sorted({node.operation for node in graph.layers} - set(rules)):
        raise Unsupported(f"no translation of {', '.join(unknown)}")
    return {node: rules[node.operation](node) for node in graph.layers}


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
        "clip": lambda node: ("Clip", {}),
        "add": lambda node: ("Add", {}),
        "mean": lambda node: (
            ("GlobalAveragePool", {})
            if node.attrs["axes"] == (2, 3) and len(node.shape) == 4
            else ("ReduceMean", {"axes": node.attrs["axes"]})
        ),
        "reshape": lambda node: ("Reshape", {}),
        "transpose": lambda node: ("Transpose", {"perm": node.attrs["order"]}),
    }
    names = {node: f"t{position}" for position, node in enumerate(graph.nodes)}
    arrays = {names[node]: value.astype(np.float32) for node, value in graph.constants.items()}
    nodes = []
    for node, (kind, attrs) in _translated(graph, rules).items():
        sources = [names[source] for source in node.inputs]
        # Images of one channel are the same in either layout, and a peer shouldn't pay for reordering them.
        if kind == "Transpose" and Transposed(node.inputs[0], attrs["perm"]).same_elements and all(node.shape):
            kind, attrs = "Reshape", {}
        if kind == "Reshape":
            sources.append(f"{names[node]}_shape")
            arrays[sources[-1]] = np.array([-1, *node.shape[1:]], np.int64)
        for limit in "ab" if kind == "Clip" else "":
            sources.append(f"{names[node]}_{limit}")
            arrays[sources[-1]] = np.array(node.attrs.get(limit, 0), np.float32)
        nodes.append(onnx.helper.make_node(kind, sources, [names[node]], **attrs))
    declare = partial(onnx.helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT)
    inputs = [declare(names[node], shape=["N", *node.shape[1:]]) for node in graph.inputs]
    outputs = [declare(names[node], shape=["N", *node.shape[1:]]) for node in graph.outputs]
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()]
    body = onnx.helper.make_graph(nodes, "bench", inputs, outputs, tensors)
    model = onnx.helper.make_model(body, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()


def onnx_runtime(workload: Workload, threads: int) -> Function:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports each model to its makers
    onnxruntime = import_extra("onnxruntime", "bench")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    source = str(workload.onnx_file) if workload.onnx_file else to_onnx(workload.graph)
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    inputs, outputs = [spec.name for spec in session.get_inputs()], [spec.name for spec in session.get_outputs()]
    if all(spec.type == "tensor(float)" for spec in session.get_inputs()):
        return lambda *arrays: session.run(outputs, dict(zip(inputs, arrays, strict=True)))
    names = [spec.type.removeprefix("tensor(").removesuffix(")") for spec in session.get_inputs()]
    dtypes = [np.dtype("float32" if name == "float" else name) for name in names]
    return lambda *arrays: session.run(outputs, dict(zip(inputs, map(np.asarray, arrays, dtypes), strict=True)))


def openvino(workload: Workload, threads: int) -> Function:
    """It is compiled for each shape of input that it meets, which is faster than leaving the shapes open."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # or importing it reports to its makers
    core = import_extra("openvino", "openvino").Core()
    # Left alone, it computes in bfloat16 where the processor can.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    source = workload.onnx_file or to_onnx(workload.graph)

    @cache
    def request(*shapes: Shape) -> Any:
        try:
            model = core.read_model(source)
            model.reshape(dict(enumerate(map(list, shapes))))
            return core.compile_model(model, "CPU", settings).create_infer_request()
        except RuntimeError as error:
            raise Unsupported(f"it refuses this network: {str(error).strip().splitlines()[-1]}") from error

    def run(*arrays: np.ndarray) -> Sequence[np.ndarray]:
        return request(*[x.shape for x in arrays]).infer(arrays, share_inputs=True).to_tuple()

    return run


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
        "clip": lambda node: partial(torch.clamp, min=node.attrs.get("a", 0), max=node.attrs.get("b", 0)),
        "add": lambda node: torch.add,
        "mean": lambda node: partial(torch.mean, dim=node.attrs["axes"], keepdim=True),
        "reshape": lambda node: lambda x: x.reshape(node.attrs["shape"]),
        "transpose": lambda node: lambda x: x.permute(node.attrs["order"]),
    }
    layers = _translated(graph, rules)
    constants = {node: torch.tensor(value, dtype=torch.float32) for node, value in graph.constants.items()}

    def run(*arrays: np.ndarray) -> list[np.ndarray]:
        values = constants | dict(zip(graph.inputs, map(torch.from_numpy, arrays), strict=True))
        with torch.inference_mode():
            for node, layer in layers.items():
                values[node] = layer(*(values[source] for source in node.inputs))
        return [values[node].numpy() for node in graph.outputs]

    return run
