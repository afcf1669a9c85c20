"""Ask the checker what is wrong with a layer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kernellab import checker, exercises, runner
from kernellab.checker import builder as given
from kernellab.debugger.layer_runs import LayerOutput
from kernellab.debugger.results import UNEXPLAINED, Incident, LayerErrors
from kernellab.faults import UNSAFE, Diagnosis, Fault
from kernellab.graph import Graph, Node
from kernellab.graph.interpreter import Builder

# Every known bug is tried on the call, so it has to be small. This counts multiply-adds.
MOST_WORK = 5_000_000


def diagnose(builder: Builder, node: Node, inputs: Sequence[np.ndarray], outcome: LayerOutput | Fault) -> Fault:
    """A given kernel has the check's verdict, from many cases. Any other layer has only this call to go by."""
    checked = _checked(builder, node)
    if isinstance(outcome, LayerOutput):
        # The known bugs all give numbers, so one that fits the other elements would mislead.
        if (nan := _not_a_number(outcome)) and not (checked and checked.slug in UNSAFE):
            return nan
        return checked or _from_call(node, inputs, outcome) or UNEXPLAINED
    if checked is None or checked.slug == outcome.slug:
        return replace(outcome, hint=checked.hint if checked else outcome.hint)
    # A wrong shape is only a symptom, but a crash or a hang is the news.
    slug = checked.slug if outcome.slug == Diagnosis.WRONG_SHAPE else outcome.slug
    return Fault(slug, f"{outcome.message}\nThe check says: {checked.message}", checked.hint)


def unused_kernels(builder: Builder, graph: Graph) -> Iterator[Incident]:
    """If no given kernel ran, the comparison fails: it could have found nothing."""
    if isinstance(builder, given.Builder):
        ran = any(map(builder.exercise, graph.layers))
        if message := builder.dispatch.complaint(graph) or ("" if ran else "The builder was given no kernel."):
            yield Incident(message, None if ran else Diagnosis.NOT_RUN)


def unseen_faults(builder: Builder, graph: Graph, rows: Sequence[LayerErrors], thorough: bool) -> Iterator[Incident]:
    """Kernels that fail the check, though this network and these inputs don't show it.

    The builder has checked each function already. A packed kernel costs a new check, and gets it only if `thorough`.
    """
    if isinstance(builder, given.Builder):
        shown = {builder.exercise(graph.layers[row.position]) for row in rows if not row.passed}
        used = {builder.exercise(node): node for node in graph.layers}
        for name, node in used.items():
            if name is None or name in shown or (isinstance(builder.kernels[name], runner.Kernel) and not thorough):
                continue
            if checked := _checked(builder, node):
                yield Incident(f"Your {name} is right here, but fails its check ({checked.slug}). {checked.message}")


def _not_a_number(outcome: LayerOutput) -> Fault | None:
    if np.isnan(outcome.got[outcome.judged()]).any():
        hint = "Look for 0 / 0, 0 × ∞, ∞ − ∞, or the root or logarithm of a negative number."
        return Fault(Diagnosis.OTHER, "It gives NaN where golden has a number.", hint)
    return None


def _checked(builder: Builder, node: Node) -> Fault | None:
    if not isinstance(builder, given.Builder) or not (exercise := builder.exercise(node)):
        return None
    report = builder.report(exercise)
    return Fault(report.diagnosis, report.says, report.hint) if report.diagnosis else None


def _from_call(node: Node, inputs: Sequence[np.ndarray], outcome: LayerOutput) -> Fault | None:
    if node.op.name not in exercises.built_in() or not outcome.got.ndim:
        return None
    # The first sample and the first wrong one, or else the first two: some bugs show only from the second on.
    wrong = np.argwhere(outcome.errors()[1] > 1)[0][0]
    samples = [0, max(1, wrong)][: len(outcome.got)]
    work = outcome.got[samples].size * (node.op.multiply_adds(node) or 1)
    if work > MOST_WORK or not (args := node.arguments(inputs[0][samples], *inputs[1:])):
        return None
    found = checker.diagnose_call(node.op.name, args, outcome.got[samples])
    return found if found and found.slug != Diagnosis.OTHER else None
