"""How a batch is cut into chunks, each of which goes through the whole network while it is in the cache."""

import math
from dataclasses import dataclass

import numpy as np

from kernellab.golden.operators.products import Weighted
from kernellab.graph import Graph
from kernellab_engine.planning.addresses import lanes_used
from kernellab_engine.planning.plan import lanes_of

# A chunk's largest layer takes about this much, so that it is still in the cache when the next layer reads it.
CHUNK_BYTES = 90_000
# With an image in each lane a chunk can't be smaller than a vector, so that layout is for layers up to this size.
LANE_CHUNK_BYTES = 1_000_000


@dataclass(frozen=True)
class Chunks:
    size: int
    images_in_lanes: bool = False

    @staticmethod
    def of(graph: Graph, dtype: np.dtype, threads: int) -> "Chunks":
        if not graph.batch:
            return Chunks(1)
        lanes = lanes_of(dtype)
        sample = dtype.itemsize * max(1, *(math.prod(node.shape[1:]) for node in graph.nodes if node.value is None))
        fits = graph.batch >= lanes and sample * lanes <= LANE_CHUNK_BYTES
        if fits and lanes_used_by_filters(graph, lanes) < 0.85 * lanes_used(graph.batch, lanes):
            return Chunks(lanes, images_in_lanes=True)
        # Large weights call for large chunks, since each chunk reads them again.
        weights = max((value.size for value in graph.constants.values()), default=0) * dtype.itemsize
        count = -(-graph.batch // max(1, max(CHUNK_BYTES, weights) // sample))
        count = min(graph.batch, -(-count // threads) * threads if count > 1 else 1)
        return Chunks(-(-graph.batch // count))

    def starts(self, samples: int) -> np.ndarray:
        """Each chunk's first sample. The last chunk steps back, so that all are the same size."""
        return np.minimum(np.arange(0, samples, self.size), samples - self.size)


def lanes_used_by_filters(graph: Graph, lanes: int) -> float:
    """The share of the multiply-adds that would be of use, with a filter in each lane."""
    useful = issued = 0.0
    for node in graph.layers:
        if isinstance(node.op, Weighted) and (work := math.prod(node.shape) * node.op.multiply_adds(node)):
            useful, issued = useful + work, issued + work / lanes_used(node.shape[1], lanes)
    return useful / issued if issued else 1
