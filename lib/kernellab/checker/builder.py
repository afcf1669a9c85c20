"""`kl.Builder`: run a network on your own kernels, and on golden for the rest."""

import copy
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from kernellab import runner
from kernellab.checker import Report, check
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis, Fault
from kernellab.graph import Graph, Node, interpreter
from kernellab.graph.arrays import working_dtype
from kernellab.graph.nodes import Kernel
from kernellab.nn.dispatch import Dispatch


class UnusedKernelWarning(UserWarning):
    """A network has no layer for a kernel that was given."""


class Builder(interpreter.Builder):
    """Takes kernels by their exercises' names: `Builder(conv2d=conv2d, relu=relu)`.

    A function is called in this process only once it has passed the check. Any other runs in the runner, where a
    crash is a `KernelError` and not the end of the notebook. So does a `runner.Kernel`, always.

    A kernel that no layer runs is an error if its exercise is the course's own, and otherwise a warning.
    """

    def __init__(self, **kernels: Callable[..., Any]) -> None:
        self.dispatch = Dispatch(kernels)
        for name, kernel in kernels.items():
            if not callable(kernel):
                raise KernellabError(f"{name}= takes a function, not a {type(kernel).__name__}")
        self.kernels = kernels
        self._handles: dict[str, runner.Kernel] = {}
        self._builds_parts = False

    def __repr__(self) -> str:
        return f"<kernellab.Builder with your {', '.join(self.kernels) or 'nothing'}>"

    def dtype(self, inputs: Sequence[np.ndarray]) -> np.dtype:
        return working_dtype(inputs)

    def exercise(self, node: Node) -> str | None:
        """The given kernel that runs this node, if one does."""
        return self.dispatch.name(node)

    def source(self, node: Node) -> str:
        return "given" if self.exercise(node) else super().source(node)

    def within(self, graph: Graph, dtype: np.dtype) -> "Builder":
        builder = copy.copy(self)
        builder._builds_parts = True
        return builder

    def build(self, graph: Graph, dtype: np.dtype) -> interpreter.Run:
        if not self._builds_parts and (unused := self.dispatch.complaint(graph)):
            self.dispatch.require_own_used(graph)
            warnings.warn(unused, UnusedKernelWarning, stacklevel=4)  # at the call of the compiled network
        return super().build(graph, dtype)

    def report(self, exercise: str) -> Report:
        return check(self.kernels[exercise], exercise)

    def kernel(self, node: Node) -> Kernel:
        name = self.exercise(node)
        if name is None:
            return super().kernel(node)
        return self.dispatch.function(node, partial(_call, self.function(name)))

    def function(self, name: str) -> Kernel:
        """The given kernel itself if it is safe to call here, and else its handle in the runner."""
        given = self.kernels[name]
        packed = runner.pack(given)
        # A warning means that this process holds an older version than the one that would be checked.
        if not isinstance(given, runner.Kernel) and not packed.warnings and check(packed, name).passed:
            return given
        if self._handles.get(name) != packed:  # An equal handle has its child running, and the kernel compiled.
            self._handles[name] = packed
        return self._handles[name]


def _call(kernel: Kernel, name: str, shape: tuple[int, ...], *args: Any) -> np.ndarray:
    out = kernel(*args)
    if not isinstance(out, np.ndarray) or out.dtype.kind not in "biuf":
        raise runner.KernelError(Fault(Diagnosis.WRONG_SHAPE, f"Your {name} returned no array of numbers."))
    if out.shape != shape:
        raise runner.KernelError(Fault(Diagnosis.WRONG_SHAPE, f"Your {name} returned shape {out.shape}, not {shape}."))
    return out
