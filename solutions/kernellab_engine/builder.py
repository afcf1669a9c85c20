"""The engine's builder: splits the batch into pieces that fit the cache, plans one piece, and runs them all."""

import math
import threading
from collections.abc import Sequence

import numba
import numpy as np

from kernellab import interpreter, operators, simd
from kernellab.arrays import working_dtype
from kernellab.errors import KernellabError
from kernellab.graph import Graph, Node
from kernellab.threads import available_threads
from kernellab_engine.convolution import lanes_used
from kernellab_engine.fusion import chains
from kernellab_engine.kernels import driver
from kernellab_engine.lowering import plan_graph
from kernellab_engine.plan import WORTH_SHARING, aligned

# A piece's largest layer takes about this much, so that it is still in the cache when the next layer reads it.
PIECE_BYTES = 64_000
# With an image in each lane a piece can't be smaller than a vector, so that layout is for layers up to this size.
LANE_PIECE_BYTES = 1_000_000
# Input of another dtype or order is converted this much at a time.
CONVERTED_BYTES = 8_000_000

# Numba's plainest thread pool ends the process if two threads enter it at once.
POOL = threading.Lock()


class Builder(interpreter.Builder):
    """Runs networks on tuned Numba kernels. `threads` is by default Numba's number, within the CPU quota."""

    def __init__(self, *, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise KernellabError(f"threads must be at least 1, not {threads}")
        self.threads = threads

    def dtype(self, inputs: Sequence[np.ndarray]) -> np.dtype:
        return working_dtype(inputs)

    def source(self, node: Node) -> str:
        return "engine"

    def groups(self, graph: Graph) -> list[tuple[Node, ...]]:
        return [tuple(chain.nodes) for chain in chains(graph)]

    def build(self, graph: Graph, dtype: np.dtype) -> interpreter.Run:
        return Executable(
            graph, np.dtype(dtype), self.threads or min(numba.config.NUMBA_NUM_THREADS, available_threads())
        )


def sample_bytes(graph: Graph, dtype: np.dtype) -> int:
    return dtype.itemsize * max(1, *(math.prod(node.shape[1:]) for node in graph.nodes if node.value is None))


def images_suit_lanes(graph: Graph, dtype: np.dtype, lanes: int) -> bool:
    """Whether images would fill the lanes better than filters do."""
    if not graph.batch or graph.batch < lanes or sample_bytes(graph, dtype) * lanes > LANE_PIECE_BYTES:
        return False
    useful = issued = 0.0
    for node in graph.layers:
        if node.op in (operators.conv2d, operators.linear):
            work = math.prod(node.shape) * math.prod(node.inputs[1].shape[1:])
            useful, issued = useful + work, issued + work / lanes_used(max(node.shape[1], 1), lanes)
    return useful < 0.85 * issued * lanes_used(graph.batch, lanes)


def piece_size(graph: Graph, dtype: np.dtype, threads: int) -> int:
    """Large weights call for large pieces, since each piece reads them again."""
    assert graph.batch
    weights = max((node.value.size for node in graph.nodes if node.value is not None), default=0) * dtype.itemsize
    pieces = -(-graph.batch // max(1, max(PIECE_BYTES, weights) // sample_bytes(graph, dtype)))
    pieces = min(graph.batch, -(-pieces // threads) * threads if pieces > 1 else 1)
    return -(-graph.batch // pieces)


class Executable:
    """A planned graph, with scratch memory for each thread."""

    def __init__(self, graph: Graph, dtype: np.dtype, threads: int) -> None:
        self.dtype, self.threads, self.batch = dtype, threads, graph.batch or 1
        self.shapes = [node.shape for node in graph.outputs]
        lanes = simd.lanes(np.empty(0, dtype))
        in_lanes = images_suit_lanes(graph, dtype, lanes)
        self.piece = lanes if in_lanes else piece_size(graph, dtype, threads) if graph.batch else 1
        self.plan = plan_graph(graph.with_batch(self.piece) if graph.batch else graph, dtype, in_lanes)
        self.scratch_bytes = self.plan.share_scratch()
        self.steps, self.starts = self.plan.encoded(), self._starts(self.batch)
        if sum(step.work for step in self.plan.steps) * len(self.starts) < 10 * WORTH_SHARING:
            self.threads = 1
        externals = (*graph.inputs, *graph.outputs)
        self.arrays = np.array([[0, math.prod(node.shape[1:]) * dtype.itemsize] for node in externals], np.int64)
        self.scratch = [aligned(self.scratch_bytes, np.uint8) for _ in range(min(self.threads, len(self.starts)))]
        self.bases = np.zeros((len(self.scratch), driver.EXTERNAL + len(externals)), np.int64)
        self.bases[:, driver.SCRATCH] = [memory.ctypes.data for memory in self.scratch]
        self.own_bases = self.bases[0]
        self.lock = threading.Lock()

    def _starts(self, samples: int) -> np.ndarray:
        """Each piece's first sample. The last piece steps back, so that all are the same size."""
        return np.minimum(np.arange(0, samples, self.piece), samples - self.piece)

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
        size = self.piece * max(self.threads, CONVERTED_BYTES // max(1, self.piece * self.arrays[:, 1].sum()))
        for start in range(0, self.batch, size):
            first, stop = min(start, self.batch - self.piece), min(start + size, self.batch)
            part = slice(first, stop) if self.batch > size else ...
            converted = [np.asarray(x[part], self.dtype, order="C") for x in inputs]
            self._run([*converted, *(out[part] for out in outputs)], self._starts(stop - first))

    def _run(self, arrays: list[np.ndarray], starts: np.ndarray) -> None:
        with self.lock:
            for position, array in enumerate(arrays):
                self.arrays[position, 0] = driver.address(array.ravel())
            threads = 1 if self.threads == 1 else min(self.threads, numba.get_num_threads())
            if threads == 1:
                driver.run_pieces(self.steps, self.own_bases, self.arrays, starts)
                return
            with POOL:
                if len(starts) >= threads:
                    driver.share_pieces(self.steps, self.bases, self.arrays, starts, threads)
                else:
                    driver.share_steps(self.steps, self.own_bases, self.arrays, starts, threads)
