"""Tells the values that are known while lowering, such as shapes, from those that exist only at run time."""

import numpy as np

from kernellab.importers.from_onnx.tensors import dtype_of
from kernellab.importers.steps import Ref, Step
from kernellab.importers.support import Refusals, parameters
from kernellab.importers.values import Known

READS_SHAPE_ONLY = {"Shape", "Size"}
# Shape arithmetic, for which no kernel exists.
KNOWN_VALUES_ONLY = {
    *("Equal", "LessOrEqual", "GreaterOrEqual", "And", "Or", "Where"),
    *("Floor", "Ceil", "Round", "Mod", "ReduceProd"),
}
# Kernels compute in floats, which neither wrap nor round as integers do. These give the same either way.
SAFE_ON_INTEGERS = {
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Concat", "Split", "Slice", "Gather"),
    *("Pad", "Tile", "Expand", "DepthToSpace", "SpaceToDepth", "MaxPool", "Max", "Min", "Clip", "Relu", "Not"),
}


def needed_early(kinds: dict[Step, str]) -> set[Ref]:
    """The values that decide a shape, and all that they are computed from. `kinds` is in running order."""
    known: set[Ref] = set()
    for step, kind in reversed(kinds.items()):
        if kind in READS_SHAPE_ONLY:
            continue
        if known.intersection(step.outputs.values()):
            known.update(step.inputs)
        pairs = zip(step.args, parameters(step.function).values(), strict=False)
        known.update(ref for ref, parameter in pairs if ref and parameter.annotation is Known)
    return known


def check_run_time_steps(kinds: dict[Step, str], inputs: dict[Ref, np.dtype], refusals: Refusals) -> None:
    dtypes = dict(inputs)
    for step, kind in kinds.items():
        read = step.inputs[:1] if kind == "CastLike" else step.inputs
        varying = [dtypes[ref] for ref in read if ref in dtypes]
        if not varying or kind in READS_SHAPE_ONLY:
            continue
        dtype = varying[0]
        if kind in ("Cast", "CastLike"):
            named = dtype_of(step.kwargs.get("to", 0))
            dtype = named if kind == "Cast" else dtypes.get(step.inputs[-1], named)
            if dtype.name not in ("float32", "float64") and not np.can_cast(varying[0], dtype):
                refusals.add(f"{kind} to {dtype}, except of shapes and constants", step.name)
        elif kind in KNOWN_VALUES_ONLY:
            refusals.add(f"{kind}, except of shapes and constants", step.name)
        elif dtype.kind != "f" and kind not in SAFE_ON_INTEGERS:
            refusals.add(f"{kind} of {dtype} values", step.name)
        elif kind in ("Greater", "Less"):
            dtype = np.dtype(bool)
        dtypes.update(dict.fromkeys(step.outputs.values(), dtype))
