"""The engine's builder: plans one chunk of the batch, and runs that plan on every chunk."""

import copy
import math
import threading
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from kernellab.errors import KernellabError
from kernellab.graph import Graph, Node, interpreter, isolate
from kernellab.graph.arrays import working_dtype
from kernellab.system.threads import available_threads
from kernellab_engine import cuda
from kernellab_engine.kernels import driver
from kernellab_engine.planning.chunks import Chunks
from kernellab_engine.planning.fusion import chains
from kernellab_engine.planning.lowering import RULES, plan_graph
from kernellab_engine.planning.plan import WORTH_SHARING, aligned

# Input of another dtype or order is converted this much at a time.
CONVERTED_BYTES = 8_000_000

# Numba's plainest thread pool ends the process if two threads enter it at once.
POOL = threading.Lock()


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

        def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
            values = graph.constants | dict(zip(graph.inputs, inputs, strict=True))
            for group, feeds, part in parts:
                (values[group[-1]],) = part(*(values[feed] for feed in feeds))
                for source in graph.last_read_by(group[0]):
                    del values[source]
            return tuple(np.array(values[node], dtype) for node in graph.outputs)

        return run


class Executable:
    """A planned graph, with scratch memory for each thread."""

    def __init__(self, graph: Graph, dtype: np.dtype, chunks: Chunks, threads: int) -> None:
        self.dtype, self.chunks, self.batch = dtype, chunks, graph.batch or 1
        self.shapes = [node.shape for node in graph.outputs]
        self.plan = plan_graph(graph.with_batch(chunks.size) if graph.batch else graph, dtype, chunks.images_in_lanes)
        scratch_bytes = self.plan.share_scratch()
        self.steps, self.starts = self.plan.encoded(), chunks.starts(self.batch)
        work = sum(step.work for step in self.plan.steps) * len(self.starts)
        self.threads = threads if work > 10 * WORTH_SHARING else 1

        externals = (*graph.inputs, *graph.outputs)
        self.arrays = np.array([[0, math.prod(node.shape[1:]) * dtype.itemsize] for node in externals], np.int64)
        self.scratch = [aligned(scratch_bytes, np.uint8) for _ in range(min(self.threads, len(self.starts)))]
        self.bases = np.zeros((len(self.scratch), driver.EXTERNAL + len(externals)), np.int64)
        self.bases[:, driver.SCRATCH] = [memory.ctypes.data for memory in self.scratch]
        self.own_bases = self.bases[0]
        self.lock = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        outputs = [np.empty(shape, self.dtype) for shape in self.shapes]
        for x in inputs:
            if x.dtype != self.dtype or not x.flags.c_contiguous:
                self._run_converted(inputs, outputs)
                break
        else:
            self._run([*inputs, *outputs], self.starts)
        return tuple(outputs)

    def _run_converted(self, inputs: Sequence[np.ndarray], outputs: list[np.ndarray]) -> None:
        chunk = self.chunks.size
        size = chunk * max(self.threads, CONVERTED_BYTES // max(1, chunk * self.arrays[:, 1].sum()))
        for start in range(0, self.batch, size):
            first, stop = min(start, self.batch - chunk), min(start + size, self.batch)
            part = slice(first, stop) if self.batch > size else ...
            converted = [np.asarray(x[part], self.dtype, order="C") for x in inputs]
            self._run([*converted, *(out[part] for out in outputs)], self.chunks.starts(stop - first))

    def _run(self, arrays: list[np.ndarray], starts: np.ndarray) -> None:
        with self.lock:
            for position, array in enumerate(arrays):
                self.arrays[position, 0] = driver.address(array.ravel())
            threads = 1 if self.threads == 1 else min(self.threads, numba.get_num_threads())
            if threads == 1:
                driver.run_chunks(self.steps, self.own_bases, self.arrays, starts)
                return
            with POOL:
                if len(starts) >= threads:
                    driver.share_chunks(self.steps, self.bases, self.arrays, starts, threads)
                else:
                    driver.share_steps(self.steps, self.own_bases, self.arrays, starts, threads)
