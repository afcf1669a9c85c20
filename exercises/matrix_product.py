"""matmul(a, b), for a (rows, inner) and b (inner, cols)."""

import numpy as np

from kernellab.exercises import Case, Exercise, Working, rounding

BLOCKS = (64, 4, 8, 16, 32, 128, 256, 512)


def matrix_product(a, b):
    return a @ b


def cases(draw):
    def product(group, rows, inner, cols):
        return Case(group, draw.signed(rows, inner), draw.signed(inner, cols))

    yield Case("small", draw.whole(1, 6, 2, 3), draw.whole(1, 9, 3, 4))
    yield Case("small", draw.whole(1, 4, 2, 2), draw.whole(5, 9, 2, 2))
    for shape in [(1, 1, 1), (1, 5, 3), (5, 1, 2), (3, 4, 1), (7, 7, 7)]:
        yield product("small", *shape)
    yield Case("small", draw.sparse(4, 9), draw.sparse(9, 5))
    for shape in [(4, 16, 32), (8, 64, 64), (4, 256, 128)]:
        yield product("round sizes", *shape)
    for shape in [(5, 17, 33), (6, 67, 41), (11, 131, 70)]:
        yield product("ragged sizes", *shape)
    for shape in [(261, 3, 5), (3, 5, 1061), (5, 1100, 3), (6, 290, 270)]:
        yield product("long axes", *shape)


def explain(output, index, a, b):
    row, col = index
    terms = [f"({x + 0:.4g})·({y + 0:.4g})" for x, y in zip(a[row, :6], b[:6, col], strict=True)] + ["…"] * (len(b) > 6)
    return Working({f"a[{row}]": a[row], f"b[:, {col}]": b[:, col]}, " + ".join(terms))


exercise = Exercise(
    matrix_product,
    cases,
    function="matmul",
    tolerance=lambda a, b: rounding(a.dtype, len(b), np.abs(a) @ np.abs(b)),
    outputs={"out": ("row", "column")},
    explain=explain,
    # For counting misses: neither the output nor a column of b fits in the simulated cache. It is too small to time.
    workload=lambda draw: (draw.signed(40, 528), draw.signed(528, 224)),
    operations=lambda a, b: 2 * a.size * b.shape[1],
)


@exercise.bug(
    "b-transposed", "You read b with its two indices swapped.", hint="Which axis of b is as long as a's rows?"
)
def b_transposed(right, a, b):
    return right(a, b.T)


@exercise.bug("last-term-only", "Each element holds only the last product of its sum.", hint="Do you add, or assign?")
def last_term_only(right, a, b):
    return right(a[:, -1:], b[-1:])


@exercise.bug(
    "last-block-only",
    "Your sums start afresh in each block of b's rows, so only the last block counts.",
    hint="Several blocks add to the same element. What does it hold when the second one arrives?",
    block=BLOCKS,
)
def last_block_only(right, a, b, block):
    start = (len(b) - 1) // block * block
    return right(a[:, start:], b[start:])


@exercise.bug(
    "short-block-dropped",
    "You leave out the rows of b that don't fill a whole block.",
    hint="How many blocks does // count when the last one is short?",
    block=BLOCKS,
)
def short_block_dropped(right, a, b, block):
    return right(a * (np.arange(len(b)) < len(b) // block * block), b)


@exercise.bug(
    "last-columns-dropped",
    "You leave out the columns that don't fill a whole block or tile.",
    hint="Where does your loop over the columns end?",
    block=BLOCKS,
)
def last_columns_dropped(right, a, b, block):
    return right(a, b * (np.arange(b.shape[1]) < b.shape[1] // block * block))


@exercise.bug(
    "a-not-advanced",
    "Every block of b meets the first columns of a.",
    hint="An index within a block starts at 0. Which column of a belongs to the block's first row?",
    block=BLOCKS,
)
def a_not_advanced(right, a, b, block):
    return right(a[:, np.arange(len(b)) % block], b)


@exercise.bug("last-rows-dropped", "You leave out the rows that don't fill a tile.", hint="What if there are 5 rows?")
def last_rows_dropped(right, a, b):
    return right(a * (np.arange(len(a)) < len(a) // 4 * 4)[:, None], b)


@exercise.bug(
    "last-row-repeated",
    "A short tile adds its last row to the output several times.",
    hint="Storing a row twice does no harm, but adding it twice does. Could the sums start from what the output holds?",
)
def last_row_repeated(right, a, b):
    return right(np.vstack([a[:-1], a[-1:] * (1 + -len(a) % 4)]), b)
