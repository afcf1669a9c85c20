"""Tells the values that are known while lowering, such as shapes, from those that exist only at run time."""

from dataclasses import replace

import numpy as np

from kernellab.importers.from_onnx.tensors import dtype_of
from kernellab.importers.movement import lookup
from kernellab.importers.steps import Ref, Step
from kernellab.importers.support import Refusals, parameters
from kernellab.importers.values import Known

READS_SHAPE_ONLY = {"Shape", "Size"}
LOOKUP = "Gather of tokens"
MOST_ROWS = 1 << 24  # Kernels get a row's number as a float, and float32 counts exactly this far.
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


def with_lookups(
    kinds: dict[Step, str], inputs: dict[Ref, np.dtype], constants: dict[Ref, np.ndarray]
) -> tuple[dict[Step, str], dict[Ref, int]]:
    """Tokens are inputs that do nothing but pick rows of stored tables. Those are picked at run time, if all that
    follows has a kernel. Returns the steps, and for each input of tokens the number of rows that it can pick from.
    """

    def rows(step: Step, ref: Ref) -> int:
        table = constants.get(step.args[0]) if kinds[step] == "Gather" and list(step.args[1:]) == [ref] else None
        if table is None or step.kwargs.get("axis", 0) or table.dtype.kind != "f" or table.ndim != 2 or not table.size:
            return 0
        return len(table) if len(table) <= MOST_ROWS else 0

    readers = [step for step, kind in kinds.items() if kind not in READS_SHAPE_ONLY]
    counts = {ref: min((rows(step, ref) for step in readers if ref in step.inputs), default=0) for ref in inputs}
    tokens = {ref: count for ref, count in counts.items() if count}
    changed = dict(
        (replace(step, function=lookup), LOOKUP) if any(rows(step, ref) for ref in tokens) else (step, kind)
        for step, kind in kinds.items()
    )
    check_run_time_steps(changed, inputs, refusals := Refusals())
    return (kinds, {}) if refusals else (changed, tokens)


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
    known = needed_early(kinds)
    dtypes = {ref: dtype for ref, dtype in inputs.items() if ref not in known}
    for step, kind in kinds.items():
        read = step.inputs[:1] if kind == "CastLike" else step.inputs
        varying = [dtypes[ref] for ref in read if ref in dtypes]
        if not varying or kind in READS_SHAPE_ONLY:
            continue
        dtype = np.dtype(np.float32) if kind == LOOKUP else varying[0]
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
