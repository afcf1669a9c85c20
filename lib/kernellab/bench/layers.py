"""Where the engine's time goes: each layer's share of it, and of what one core can do."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernellab.bench import roofs, timing
from kernellab.bench.workloads import Workload, flops_of
from kernellab.graph import Node


@dataclass(frozen=True)
class LayerTime:
    """The totals of `count` fused groups that are alike. `name` is the first one's."""

    name: str
    work: str
    count: int
    seconds: float
    flops: int


def peak_flops() -> float:
    call, operations = roofs.arithmetic()
    return operations / min(timing.turn(call) for _ in range(9))


def layer_times(workload: Workload, engine: Any, rounds: int) -> list[LayerTime]:
    """Each layer is timed in the fastest of some whole runs, where it finds the caches as they really are."""
    run = engine.Builder(threads=1).build(workload.graph, np.dtype(np.float32))
    if not hasattr(run, "profile"):  # An exercise runs in golden, outside any plan.
        return []
    runs = [run.profile(*workload.model.fed(workload.inputs)) for _ in range(rounds * timing.TURN_CALLS)]
    seconds = min(runs, key=lambda each: sum(each.values()))
    alike = defaultdict(list)
    for group in seconds:
        alike[described(group)].append(group)
    times = []
    for work, groups in alike.items():
        name, total = groups[0][0].name if groups[0] else "", sum(seconds[group] for group in groups)
        times.append(LayerTime(name, work, len(groups), total, sum(map(flops_of, groups))))
    return times


def described(group: tuple[Node, ...]) -> str:
    """Such as "conv2d 64×3×7×7 + relu → 64×112×112"."""
    if not group:
        return "copying the result out"

    def sizes(shape: tuple[int, ...]) -> str:
        return "×".join(map(str, shape))

    head, *rest = (node.operation for node in group)
    weight = f" {sizes(group[0].inputs[1].shape)}" if group[0].op.multiply_adds(group[0]) else ""
    stride = f", stride {step}" if (step := np.max(group[0].attrs.get("stride", 1))) > 1 else ""
    return f"{' + '.join([head + weight + stride, *rest])} → {sizes(group[-1].shape[1:])}"
