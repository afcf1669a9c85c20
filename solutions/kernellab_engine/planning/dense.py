"""Plans a linear layer or a matrix product."""

import numpy as np

from kernellab_engine.planning.addresses import Placement, Value, grid
from kernellab_engine.planning.fusion import Chain
from kernellab_engine.planning.layout import Layout, with_last
from kernellab_engine.planning.products import Matrix, Terms, filter_vectors
from kernellab_engine.planning.streaming import fastest_product


def dense(
    plan: Layout,
    chain: Chain,
    stacked: int,
    x: Placement,
    weight: Value,
    bias: Value,
    residual: Placement | None = None,
) -> Placement:
    """x's last axis times the weights. Each position in the first `stacked` axes has weights of its own."""
    node, lanes = chain.nodes[-1], plan.lanes
    last = len(node.shape) - 1
    by_image = not stacked and plan.lane_axis(x.shape, last) == 0 and x.holds_vectors(0, lanes)
    out = plan.destination(node, with_last(last + 1, 0 if by_image else last))
    within, groups_in = filter_vectors(node.shape[-1], 1 if by_image else lanes), grid(*x.tables[:stacked])
    filters = np.arange(len(groups_in))[:, None, None] * node.shape[-1] + within

    def rows(p: Placement) -> np.ndarray:
        return grid(*(p.take(0, slice(1)) if by_image else p).tables[stacked:-1])

    def matrix(p: Placement) -> Matrix:
        return Matrix(p, rows(p), grid(*p.tables[:stacked])[:, None] + p.tables[-1][within[:, 0]])

    added = matrix(plan.readable(residual, 0 if by_image else last)) if residual else None
    terms = Terms(weight, bias, rows(x), x.tables[-1], filters, groups_in, lanes if by_image else 1)
    fastest_product(plan, terms, added).apply(x, matrix(out), chain.limits)
    return out
