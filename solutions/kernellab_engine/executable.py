"""A planned graph as a function, which takes the batch through it one chunk at a time."""

import gc
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from kernellab.graph import Graph, Node
from kernellab_engine.planning.chunks import Chunks
from kernellab_engine.planning.planner import plan_graph
from kernellab_engine.program import Program

# Input of another dtype or order is converted this much at a time.
CONVERTED_BYTES = 8_000_000


@contextmanager
def garbage_kept() -> Iterator[None]:
    """Compiling makes millions of objects, and Python would spend a tenth of the time looking for cycles among them."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Executable:
    def __init__(self, graph: Graph, dtype: np.dtype, chunks: Chunks, threads: int) -> None:
        self.dtype, self.chunks, self.batch = dtype, chunks, graph.batch or 1
        self.shapes, self.starts = [node.shape for node in graph.outputs], chunks.starts(self.batch)
        chunk = graph.with_batch(chunks.size) if graph.batch else graph
        self.originals = dict(zip(chunk.layers, graph.layers, strict=True))
        with garbage_kept():
            plan = plan_graph(chunk, dtype, chunks.images_in_lanes, threads if len(self.starts) < threads else 1)
        self.sample_sizes = [math.prod(node.shape[1:]) for node in (*graph.inputs, *graph.outputs)]
        self.program = Program(plan, self.sample_sizes, len(self.starts), threads)
        # A runner for each number of samples that are run at once.
        self.runners = {self.batch: self.program.runner(self.starts)}

    def __call__(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        outputs = [np.empty(shape, self.dtype) for shape in self.shapes]
        for x in inputs:
            if x.dtype != self.dtype or not x.flags.c_contiguous:
                self._run_converted(inputs, outputs)
                break
        else:
            self.runners[self.batch]([*inputs, *outputs])
        return tuple(outputs)

    def profile(self, *inputs: np.ndarray) -> dict[tuple[Node, ...], float]:
        """The seconds that each fused group takes in one run, on one thread. Copying results out is the empty group."""
        arrays = [np.asarray(x, self.dtype, order="C") for x in inputs]
        seconds = self.program.profile([*arrays, *(np.empty(shape, self.dtype) for shape in self.shapes)], self.starts)
        return {tuple(self.originals[node] for node in group): each for group, each in seconds.items()}

    def _run_converted(self, inputs: Sequence[np.ndarray], outputs: list[np.ndarray]) -> None:
        chunk = self.chunks.size
        chunk_bytes = max(1, chunk * sum(self.sample_sizes) * self.dtype.itemsize)
        size = chunk * max(self.program.threads, CONVERTED_BYTES // chunk_bytes)
        for start in range(0, self.batch, size):
            first, stop = min(start, self.batch - chunk), min(start + size, self.batch)
            part = slice(first, stop) if self.batch > size else ...
            converted = [np.asarray(x[part], self.dtype, order="C") for x in inputs]
            with self.program.lock:
                if (count := stop - first) not in self.runners:
                    self.runners[count] = self.program.runner(self.chunks.starts(count))
            self.runners[count]([*converted, *(out[part] for out in outputs)])
