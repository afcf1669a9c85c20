"""Which of some kernels runs each layer, and the one way from a layer to its kernel."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from kernellab import exercises
from kernellab.errors import KernellabError
from kernellab.exercises.common.kinds import misfit
from kernellab.graph import Graph, Node
from kernellab.graph.nodes import Kernel, plainly
from kernellab.graph.shapes import Shape
from kernellab.nn.custom import CustomOperator


class Dispatch:
    """`names` are exercises. A layer goes to a kernel of its closest kind, and among those to the first."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exercises = {name: exercises.get(name) for name in names}

    def name(self, node: Node) -> str | None:
        """The exercise whose kernel runs this layer, if one does."""
        if isinstance(node.op, CustomOperator):  # Its arguments are its own exercise's, and no kind's.
            return next((name for name in node.kinds if name in self._exercises), None)
        for kind in node.kinds:
            for name, exercise in self._exercises.items():
                if (exercise.computes or name) == kind and not misfit(exercise):
                    return name
        return None

    def function(self, node: Node, call: Kernel) -> Kernel:
        """From the layer's inputs to its output. `call(name, shape, *args)` must hold that kernel to this shape."""
        if not (name := self.name(node)):
            return node.golden
        exercise, call = self._exercises[name], partial(call, name)
        if isinstance(node.op, CustomOperator):
            return partial(node.run_on, name, call)
        kind, adapter = exercise.computes or name, exercise.adapter
        if not adapter:
            return partial(node.run_on, kind, call)

        def adapted(shape: Shape, *args: Any) -> np.ndarray:
            return adapter(lambda *own: plainly(call, exercise.shape(own), *own), *args)

        return partial(node.run_on, kind, adapted)

    def names(self, graph: Graph) -> list[str]:
        """The kernels that the graph calls, in order. A layer that golden runs goes by its kind."""
        return list(dict.fromkeys(self.name(node) or next(iter(node.kinds)) for node in graph.layers if node.kinds))

    def unused(self, graph: Graph) -> list[str]:
        used = set(map(self.name, graph.layers))
        return [name for name in self._exercises if name not in used]

    def complaint(self, graph: Graph) -> str:
        """Sentences that name the kernels that no layer runs, and say why. It is "" if all are used."""
        if not (unused := self.unused(graph)):
            return ""
        kinds = list(dict.fromkeys(kind for node in graph.layers for kind in node.kinds))
        reasons = [misfit(self._exercises[name]) for name in unused if name not in exercises.built_in()]
        fitting = f"It can use: {', '.join(kinds)}." if kinds else "It can use no kernel."
        causes = "".join(f" The exercise {reason}." for reason in reasons if reason)
        return f"No layer of this network runs your {', '.join(unused)}. {fitting}{causes}"

    def require_used(self, graph: Graph) -> None:
        """A kernel that no layer runs would be credited with golden's work."""
        if complaint := self.complaint(graph):
            raise KernellabError(complaint)

    def require_own_used(self, graph: Graph) -> None:
        """One set of kernellab's kernels may serve several networks. A course's own are given to be run."""
        if set(self.unused(graph)).difference(exercises.built_in()):
            self.require_used(graph)
