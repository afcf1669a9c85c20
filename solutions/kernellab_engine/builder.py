"""The engine's builder: plans one chunk of the batch, and runs that plan on every chunk."""

import copy
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from kernellab.errors import KernellabError
from kernellab.graph import Graph, Node, interpreter, isolate
from kernellab.graph.arrays import working_dtype
from kernellab.system.threads import available_threads
from kernellab_engine import cuda
from kernellab_engine.executable import Executable
from kernellab_engine.planning.chunks import Chunks
from kernellab_engine.planning.fusion import chains
from kernellab_engine.planning.lowering import RULES


class Builder(interpreter.Builder):
    """Runs networks on tuned Numba kernels. `threads` is by default Numba's number, within the CPU quota.

    With device="cuda" it runs them on a GPU, and only the operators that have no kernel there on the CPU.
    """

    def __new__(cls, *, threads: int | None = None, device: str = "cpu") -> Any:
        if device not in ("cpu", "cuda"):
            raise KernellabError(f'device must be "cpu" or "cuda", not {device!r}')
        return cuda.builder(cls(threads=threads)) if device == "cuda" else super().__new__(cls)

    def __init__(self, *, threads: int | None = None, device: str = "cpu") -> None:
        if threads is not None and threads < 1:
            raise KernellabError(f"threads must be at least 1, not {threads}")
        self.threads = min(threads or available_threads(), numba.config.NUMBA_NUM_THREADS)
        self._chunks: Chunks | None = None

    def dtype(self, inputs: Sequence[np.ndarray]) -> np.dtype:
        return working_dtype(inputs)

    def source(self, node: Node) -> str:
        return "engine" if node.op in RULES else super().source(node)

    def groups(self, graph: Graph) -> list[tuple[Node, ...]]:
        return [tuple(chain.nodes) for chain in chains(graph)]

    def within(self, graph: Graph, dtype: np.dtype) -> "Builder":
        builder = copy.copy(self)
        builder._chunks = Chunks.of(graph, dtype, self.threads)
        return builder

    def build(self, graph: Graph, dtype: np.dtype) -> interpreter.Run:
        if any(node.op not in RULES for node in graph.layers):
            return self._in_parts(graph, dtype)
        dtype, chunks = np.dtype(dtype), self._chunks
        if chunks is None or chunks.size > (graph.batch or 0):
            chunks = Chunks.of(graph, dtype, self.threads)
        return Executable(graph, dtype, chunks, self.threads)

    def _in_parts(self, graph: Graph, dtype: np.dtype) -> interpreter.Run:
        """A plan can't stop for Python. So each group has its own, and golden runs the layers that are exercises."""
        parts = []
        for group in self.groups(graph):
            alone, feeds = isolate(group)
            builder = self if feeds and group[0].op in RULES else interpreter.Builder()
            parts.append((group, feeds, builder.build(alone, dtype)))
        last_reader = {feed: group for group, feeds, _ in parts for feed in feeds if feed not in graph.outputs}

        def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
            values = graph.constants | dict(zip(graph.inputs, inputs, strict=True))
            for group, feeds, part in parts:
                (values[group[-1]],) = part(*(values[feed] for feed in feeds))
                for feed in feeds:
                    if last_reader.get(feed) is group:
                        del values[feed]
            return tuple(np.array(values[node], dtype) for node in graph.outputs)

        return run
