"""Reads an ONNX file into steps."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from kernellab.errors import KernellabError, import_extra
from kernellab.graph.model import InputSpec
from kernellab.importers import limits
from kernellab.importers.from_onnx import dataflow
from kernellab.importers.from_onnx.table import OPERATORS, OUTPUT_COUNTS
from kernellab.importers.from_onnx.tensors import RealType, Tensors, dtype_of
from kernellab.importers.steps import Network, Ref, Step, running_order
from kernellab.importers.support import Refusals, parameters

OLDEST_OPSET = 7
STANDARD_DOMAINS = ("", "ai.onnx")


def read(path: Path) -> Network:
    model = _parsed(path)
    graph, tensors, refusals = model.graph, Tensors(path.parent), Refusals()
    opset = max(entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS)
    if opset < OLDEST_OPSET:
        refusals.add(f"opset {opset}, which is older than {OLDEST_OPSET}", "the whole model")
    for sparse in graph.sparse_initializer:
        refusals.add("sparse weights", sparse.values.name)
    constants = {Ref(tensor.name): tensors.array(tensor) for tensor in graph.initializer}
    # Old files list their weights among the inputs too.
    inputs = [info for info in graph.input if Ref(info.name) not in constants]
    outputs = [(info.name, Ref(info.name)) for info in graph.output]
    read_names = {name for node in graph.node for name in node.input if name} | {name for name, _ in outputs}
    nodes = {_step(node, tensors, opset, read_names): node for node in graph.node}
    steps = running_order(list(nodes), [ref for _, ref in outputs])
    kinds = {step: nodes[step].op_type for step in steps}
    for step in (step for step in nodes if step in kinds):  # in the file's order
        _check(step, nodes[step], refusals)

    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    for info in inputs:
        if not info.type.HasField("tensor_type"):
            refusals.add("an input that isn't a tensor", info.name)
        types[info.name] = info.type.tensor_type.elem_type or 1
    for name, number in types.items():
        if number not in get_args(RealType) and name in read_names:
            refusals.add(f"the type {tensors.type_name(number)}", name)
    fed = {Ref(info.name): dtype_of(types[info.name]) for info in inputs}
    kinds, tokens = dataflow.with_lookups(kinds, fed, constants)
    known = dataflow.needed_early(kinds)
    dataflow.check_run_time_steps(kinds, fed, refusals)
    refusals.raise_any()
    specs = [
        InputSpec(info.name, _shape(info), ref in known, 0 if ref in known else tokens.get(ref, 0))
        for info, ref in zip(inputs, fed, strict=True)
    ]
    return Network(specs, outputs, list(kinds), constants)


def _parsed(path: Path) -> Any:
    onnx, protobuf = import_extra("onnx", "onnx"), import_extra("google.protobuf.message", "onnx")
    try:
        model = onnx.ModelProto.FromString(path.read_bytes())
    except protobuf.DecodeError:
        raise KernellabError("the file is truncated or damaged, or isn't an ONNX model") from None
    if not model.HasField("graph") or not any(entry.domain in STANDARD_DOMAINS for entry in model.opset_import):
        if model.graph.node and model.opset_import:
            raise KernellabError(f"not supported: {', '.join(sorted({node.op_type for node in model.graph.node}))}")
        raise KernellabError("the file is truncated, or isn't an ONNX model: it lacks a graph or an opset")
    if model.graph.initializer and not model.graph.node and not model.graph.output:
        raise KernellabError("the file holds weights alone, and no layers")
    limits.check_layers(_inlined_size(model))
    return import_extra("onnx.inliner", "onnx").inline_local_functions(model) if model.functions else model


def _inlined_size(model: Any) -> int:
    bodies = {(function.domain, function.name, function.overload): function.node for function in model.functions}

    @functools.cache
    def function_size(key: tuple[str, str, str], depth: int) -> int:
        limits.check_nesting(depth)
        return size(bodies[key], depth)

    def size(nodes: Sequence[Any], depth: int) -> int:
        keys = [(node.domain, node.op_type, node.overload) for node in nodes]
        branches = [attribute.g.node for node in nodes for attribute in node.attribute if attribute.g.node]
        own = sum(function_size(key, depth + 1) if key in bodies else 1 for key in keys)
        return own + sum(size(branch, depth) for branch in branches)

    return size(model.graph.node, 0)


def _unsupported() -> None:
    raise AssertionError("a model with an unsupported layer is refused before it is lowered")


def _step(node: Any, tensors: Tensors, opset: int, read_names: set[str]) -> Step:
    function = OPERATORS.get(node.op_type, _unsupported) if node.domain in STANDARD_DOMAINS else _unsupported
    args = [Ref(name) if name else None for name in node.input]
    kwargs = {attribute.name: tensors.attribute(attribute) for attribute in node.attribute}
    context = {"opset": opset, "output_count": len(node.output)}
    kwargs |= {name: value for name, value in context.items() if name in parameters(function)}
    outputs = {index: Ref(name) for index, name in enumerate(node.output) if name in read_names}
    return Step(node.name or next(iter(node.output), node.op_type), function, args, kwargs, outputs)


def _check(step: Step, node: Any, refusals: Refusals) -> None:
    kind = node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"
    if step.function is _unsupported:
        refusals.add(kind, step.name)
    elif max(step.outputs) >= OUTPUT_COUNTS.get(kind, 1):
        refusals.add(f"output {max(step.outputs) + 1} of {kind}", step.name)
    elif len(step.kwargs.get("kernel_shape", ())) > 2:
        refusals.add(f"{len(step.kwargs['kernel_shape'])}-D {kind}", step.name)
    else:
        refusals.check_call(kind, step.name, step.function, step.args, step.kwargs)


def _shape(info: Any) -> tuple[int | None, ...] | None:
    """A size is open if it is a name, absent, or the 0 or -1 that some converters write."""
    tensor = info.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return tuple(dim.dim_value if dim.dim_value > 0 else None for dim in tensor.shape.dim)
