# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 11. The matrix product and the caches
#
# Most of a large network's time goes into one operation, the matrix product. You will write it five times. The
# arithmetic never changes, yet the last version is dozens of times as fast as the first, because it waits less for
# memory. At the end you will measure the limits of your own processor, and see how near to them you are, beside
# **BLAS**, the tuned library that NumPy calls for `a @ b`.
#
# You need to be at home with loops in `@njit`. Lesson 8 makes step 4 easier, but all that you need is here.
# Allow three hours: steps 4 and 6 are the long ones.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl
from kernellab import simd

# %% [markdown]
# This is the idea that you will build on: cut a matrix into blocks, and finish with each one while it is close at hand.

# %% tags=["demo"]
kl.plots.diagrams.cache_blocks()

# %% [markdown]
# ## Step 1: the product (1 point)
#
# A **matrix** is an array with two axes. If `a` has shape `(rows, inner)` and `b` has shape `(inner, cols)`, their product
# has shape `(rows, cols)`. Each of its elements comes from one row of `a` and one column of `b`: multiply them element by
# element, and add up. This lesson calls the index along `inner` `k`.

# %% tags=["demo"]
kl.plots.diagrams.matrix_product()

# %% [markdown]
# One product added to a sum is a **multiply-add**, and there are `rows * inner * cols` of them. Each counts as two
# operations, and speed is given in **GFLOP/s**, billions of floating-point operations a second.
#
# **Your turn.** Write `matmul_plain` as the picture has it: finish one element of the output, and then go on to the next.
# The output has the dtype of `a`. In this lesson the loops are your own, so `@` and `np.dot` are refused.
#
# <details><summary>Hint: how many loops?</summary>
#
# Two choose an element of the output. The third walks along the row of `a` and down the column of `b` together.
# </details>


# %% nbgrader={"grade": false, "grade_id": "matmul_plain", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def matmul_plain(a, b):
    """a: (rows, inner). b: (inner, cols). Returns (rows, cols)."""
    ### BEGIN SOLUTION
    rows, inner = a.shape
    cols = b.shape[1]
    out = np.empty((rows, cols), dtype=a.dtype)
    for row in range(rows):
        for col in range(cols):
            total = a.dtype.type(0)
            for k in range(inner):
                total += a[row, k] * b[k, col]
            out[row, col] = total
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(matmul_plain, "matrix_product", loops=True)
report

# %% [markdown]
# ## Step 2: cache lines (2 points)
#
# A processor's **core**, the part that runs your code, can do dozens of operations in one tick of its clock. But a read
# from main memory takes hundreds of ticks. So the processor keeps copies of what was used lately in **caches**: small,
# fast memories, usually in three levels, called **L1**, **L2** and **L3**. The numbers being worked on are in
# **registers**, inside the core itself.

# %% tags=["demo"]
kl.plots.diagrams.memory_levels()

# %% [markdown]
# A cache doesn't fetch single elements. It fetches a **line** of 64 neighbouring bytes, which is 16 elements of float32
# (twice that on Apple's processors). To use an element whose line isn't there is a **miss**. The line is then fetched, and
# one that has lain unused for long makes room.
#
# A matrix lies in memory row after row. So the elements of a row share lines, and those of a column don't.

# %% tags=["demo"]
kl.plots.diagrams.cache_lines()

# %% [markdown]
# You can count your misses. The next cell runs your kernel with a **simulated cache** of 32 KB, or 512 lines, which sees
# every read and write, and always drops the line that was used longest ago. Here `a` is 40 by 528, and `b` is 528 by 224.
# The count is the same on every computer, so this lesson's points rest on it, and never on the clock.

# %% tags=["demo"]
kl.plots.misses("matrix_product", matmul_plain=matmul_plain)

# %% [markdown]
# About one miss for every multiply-add! A column of `b` lies in 528 lines. The next column lies in the same ones, but by
# the time you start on it, the first of them has been dropped.
#
# **Your turn.** Write `matmul_rows`, whose innermost loop walks along a row of `b`. It needs the same three loops, in
# another order. With one miss for each line of `b`, 1,000 multiply-adds take 1,000 / 16, or about 63. You may take 125.
#
# <details><summary>Hint: where did the total go?</summary>
#
# Hold one element of `a` still. Which elements of `b` does it ever meet, and to which sums do those products belong?
# Those sums all grow at once, so they live in the output. What must that hold at the start?
# </details>


# %% nbgrader={"grade": false, "grade_id": "matmul_rows", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def matmul_rows(a, b):
    """As matmul_plain, with the loop along a row of b innermost."""
    ### BEGIN SOLUTION
    rows, inner = a.shape
    cols = b.shape[1]
    out = np.zeros((rows, cols), dtype=a.dtype)
    for row in range(rows):
        for k in range(inner):
            factor = a[row, k]
            for col in range(cols):
                out[row, col] += factor * b[k, col]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.traffic(matmul_rows, "matrix_product", misses=125)
report

# %% [markdown]
# Now the real processor. This picture times both kernels on ever larger matrices. Some of the gain has a second cause:
# along a row the sums don't wait for each other, so Numba works on several with each instruction.

# %% tags=["demo"]
kl.plots.speed_by_size("matrix_product", matmul_plain=matmul_plain, matmul_rows=matmul_rows)

# %% [markdown]
# ## Step 3: blocks (3 points)
#
# Look at the right of that picture. On most processors `matmul_rows` slows down once `b` is larger than the L2 cache. It
# uses every element of a line, but only once: each row of `a` sweeps through the *whole* of `b`, and by the next row, the
# start of `b` is gone. With 64 rows, all of `b` is fetched 64 times.
#
# **Blocking** mends that. Cut `b` into **blocks** that fit in the cache. Take one block, let *every* row of `a` meet it,
# and never come back to it. Then `b` is fetched once.

# %% tags=["demo"]
kl.plots.diagrams.cache_blocks()

# %% [markdown]
# Aim for L1, which is as large as the simulated cache.
# A block shares it with the pieces of `a` and of the output that pass through, so let it fill about half:
# 16 KB, or 4,096 elements of float32. Make it wide, because the innermost loop is only fast if it is long. But give it
# 8 rows or more, because the sums are fetched again for every block.
#
# A **slice** picks out part of a row without copying it: `b[k, 256:512]` is 256 of its elements, or fewer if the row ends
# before that. A write to a slice lands in the array itself.
#
# **Your turn.** Write `matmul_blocked`, with at most 25 misses for 1,000 multiply-adds. Once it passes, try blocks of 128
# by 128, which don't fit, and see what the check counts. Then put your own sizes back.
#
# <details><summary>Hint: which loops?</summary>
#
# Two new loops go outside, and choose the block's first row and first column: `range` takes a step as its third
# argument. Inside them are the three loops of `matmul_rows`, two of which now cover only the block.
# </details>
# <details><summary>Hint: the last block is short</summary>
#
# The sizes are seldom multiples of the block's. A block ends after its full size or at the end of the matrix,
# whichever comes first.
# </details>
# <details><summary>Hint: few misses, but slower than before</summary>
#
# Numba works on several elements at once only if it can see that they are neighbours, and an index that might be
# negative hides that. Take slices of the two rows before the innermost loop, and let that loop count from 0.
# </details>


# %% nbgrader={"grade": false, "grade_id": "matmul_blocked", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def matmul_blocked(a, b):
    """As matmul_rows, one block of b at a time."""
    ### BEGIN SOLUTION
    rows, inner = a.shape
    cols = b.shape[1]
    depth, width = 8, 512
    out = np.zeros((rows, cols), dtype=a.dtype)
    for top in range(0, inner, depth):
        for left in range(0, cols, width):
            for row in range(rows):
                sums = out[row, left : left + width]
                for k in range(top, min(top + depth, inner)):
                    factor, piece = a[row, k], b[k, left : left + width]
                    for col in range(len(sums)):
                        sums[col] += factor * piece[col]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.traffic(matmul_blocked, "matrix_product", misses=25)
report

# %% tags=["demo"]
kl.plots.speed_by_size("matrix_product", matmul_rows=matmul_rows, matmul_blocked=matmul_blocked)

# %% [markdown]
# Compare the two lines at the left and at the right: the question at the end asks you to explain them.
# A sixth of the misses doesn't mean six times the speed. A real processor sees
# that you are walking along a row and fetches ahead, and most misses of L1 only go as far as L2 or L3. If your caches are
# very large and your memory fast, the two lines stay close. The faster the kernel, the more blocking matters, as you will see.
#
# ## Step 4: a tile of registers (2 points)
#
# Even with no miss at all, each multiply-add of `matmul_blocked` makes three **trips** to memory: it reads `b`, reads a
# sum, and writes the sum back. A core manages only two or three trips a tick. The cure is blocking again, one level up: keep
# a small block of the *output* in registers, until its sums are finished. Such a block is a **tile**.
#
# A register can hold a **vector**: several neighbouring elements, one in each of its **lanes**, on which one instruction
# works at once. `simd` gives you vectors inside `@njit`. It loads, broadcasts and stores along one axis, so pass those
# calls a row, such as `b[k]`. `lanes` and `zeros` look only at the dtype, and take any array.
#
# | call | gives or does |
# | --- | --- |
# | `simd.lanes(x)` | how many of `x`'s elements fill a vector. It depends on the processor and the dtype, so never write the number |
# | `simd.zeros(x)`, `simd.broadcast(x, i)` | a vector with 0, or with `x[i]`, in every lane |
# | `simd.load(x, i)` | the vector that starts at `x[i]` |
# | `simd.load_partial(x, i, n)` | the same, but it reads at most `n` elements, and none if `n` is 0 or less. The other lanes are 0 |
# | `simd.store_partial(x, i, v, n)` | writes at most `n` lanes of `v`, starting at `x[i]` |
# | `simd.fma(u, v, w)` | `u * v + w`, lane by lane |
#
# This kernel adds up the rows of a matrix. Each vector of sums stays in a register until it is finished.


# %% tags=["demo"]
@njit
def column_sums(x):
    result = np.empty(x.shape[1], dtype=x.dtype)
    for start in range(0, len(result), simd.lanes(x)):
        remaining, running = len(result) - start, simd.zeros(x)
        for which in range(len(x)):
            running = running + simd.load_partial(x[which], start, remaining)
        simd.store_partial(result, start, running, remaining)
    return result


column_sums(np.arange(33.0).reshape(3, 11))

# %% [markdown]
# Your tile is 4 rows high and 2 vectors wide. For each `k` it loads two vectors of `b`, and broadcasts four elements of `a`.
# A whole vector takes one trip, so 6 trips feed 8 multiply-adds of whole vectors.

# %% tags=["demo"]
kl.plots.diagrams.product_tile()

# %% [markdown]
# **Your turn.** Write `matmul_tiles`, with no blocks yet: each tile runs through the whole of `inner`, and is stored once.
# The simulated processor has 8 lanes, so 6 trips serve 64 multiply-adds, which is 94 for 1,000. You may take 140.
#
# <details><summary>Hint: where do I start?</summary>
#
# With a tile of one row and one vector, which is `column_sums` with a factor from `a`. When the check says that its
# cases pass, add the right vector, and then the other rows. Give each sum a variable of its own, named as in the
# picture: an array would live in memory.
# </details>
# <details><summary>Hint: the columns don't fill the last tile</summary>
#
# How many columns remain from the left vector's start? And from the right one's? The partial calls need no `if`.
# </details>
# <details><summary>Hint: the rows don't fill the last tile</summary>
#
# With six rows, the second tile would have rows 4, 5, 6 and 7. What harm would it do to compute 4, 5, 5 and 5, and
# store them all?
# </details>


# %% nbgrader={"grade": false, "grade_id": "matmul_tiles", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def matmul_tiles(a, b):
    """As matmul_plain, one tile of 4 rows by 2 vectors at a time."""
    ### BEGIN SOLUTION
    rows, inner = a.shape
    cols, lanes = b.shape[1], simd.lanes(a)
    out = np.empty((rows, cols), dtype=a.dtype)
    for r0 in range(0, rows, 4):
        # A last tile that is short repeats its last row.
        r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
        a0, a1, a2, a3 = a[r0], a[r1], a[r2], a[r3]
        for col in range(0, cols, 2 * lanes):
            count = cols - col
            left0 = left1 = left2 = left3 = right0 = right1 = right2 = right3 = simd.zeros(a)
            for k in range(inner):
                left, right = simd.load_partial(b[k], col, count), simd.load_partial(b[k], col + lanes, count - lanes)
                factor = simd.broadcast(a0, k)
                left0, right0 = simd.fma(factor, left, left0), simd.fma(factor, right, right0)
                factor = simd.broadcast(a1, k)
                left1, right1 = simd.fma(factor, left, left1), simd.fma(factor, right, right1)
                factor = simd.broadcast(a2, k)
                left2, right2 = simd.fma(factor, left, left2), simd.fma(factor, right, right2)
                factor = simd.broadcast(a3, k)
                left3, right3 = simd.fma(factor, left, left3), simd.fma(factor, right, right3)
            for row, left, right in (
                (r0, left0, right0),
                (r1, left1, right1),
                (r2, left2, right2),
                (r3, left3, right3),
            ):
                simd.store_partial(out[row], col, left, count)
                simd.store_partial(out[row], col + lanes, right, count - lanes)
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.traffic(matmul_tiles, "matrix_product", trips=140)
report

# %% tags=["demo"]
kl.plots.speed_by_size("matrix_product", matmul_blocked=matmul_blocked, matmul_tiles=matmul_tiles)

# %% [markdown]
# ## Step 5: panels (1 point)
#
# The tile is far faster while `b` is small, and on most processors it then falls off a cliff. It walks *down* `b`, as `matmul_plain` did, and
# takes only a line or two from each row. The processor can't fetch ahead well over such long jumps.
#
# So copy `b` into the order in which the tile reads it. A **panel** is a strip of `b`, as wide as the tile, whose short
# rows lie one after another in memory. Making such copies is called **packing**. The last panel is filled up with zeros, so
# the tile can always load whole vectors.

# %% tags=["demo"]
kl.plots.diagrams.panels()

# %% [markdown]
# **Your turn.** Write `pack_panels`. Your last kernel will call it, so make it quick: read `b` along its rows, and keep
# `//` and `%` out of the innermost loop, since dividing is slow.
#
# <details><summary>Hint: how many panels?</summary>
#
# 5 columns need two panels of width 3, and so do 6. `//` rounds down. What could you add first, to make it round up?
# </details>
# <details><summary>Hint: which column of b?</summary>
#
# Column 1 of panel 2 in the picture is column 7 of `b`. For each row and panel, a slice of `b` has just the elements
# to copy, even in the last panel.
# </details>


# %% nbgrader={"grade": false, "grade_id": "pack_panels", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def pack_panels(b, width):
    """b: (inner, cols). Returns (panels, inner, width), with zeros beyond b's last column."""
    ### BEGIN SOLUTION
    inner, cols = b.shape
    panels = np.zeros(((cols + width - 1) // width, inner, width), dtype=b.dtype)
    for k in range(inner):
        for panel in range(len(panels)):
            piece = b[k, panel * width : (panel + 1) * width]
            for col in range(len(piece)):
                panels[panel, k, col] = piece[col]
    return panels
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(pack_panels, "pack_panels", loops=True)
report

# %% [markdown]
# ## Step 6: all together (3 points)
#
# A whole panel of a tall `b` would not fit in L1. So block again: take 128 rows of `b` at a time, and pack only those. One
# panel of them is then a block of at most 16 KB, which stays in L1 while every tile of rows meets it. BLAS is built in this way.
#
# | loop, from the outside in | takes | and keeps it in |
# | --- | --- | --- |
# | over blocks of rows of `b` | 128 rows, and packs them | L2 or L3 |
# | over panels | one panel | L1 |
# | over rows of `a` | one tile of the output | registers |
# | over `k` | two vectors of the panel, and four elements of `a` | |
#
# **Your turn.** Write `matmul`. Start from a copy of the code of `matmul_tiles`, and call `pack_panels` on a slice of
# rows, such as `b[128:256]`, with the tile's width. For 1,000 multiply-adds it may take 15 misses and 230 trips, which
# leaves room for the packing. If you change `pack_panels` later, run `matmul`'s cell again too, or it keeps the old one.
#
# <details><summary>Hint: what changes in the tile?</summary>
#
# It reads a panel where it read `b`, and `k` counts within the block. Which columns of `a` belong to those rows?
# And a tile is no longer finished in one go, since every block adds to it.
# </details>
# <details><summary>Hint: the numbers in the last row are too large</summary>
#
# If a short tile repeats a row, and you add each sum to the output at the end, that row gets its sum several times.
# Let the sums *start* from what the output holds.
# </details>
# <details><summary>Hint: too many misses</summary>
#
# Which is outside, the loop over panels or the loop over rows? A panel must meet every row before the next one is used.
# </details>


# %% nbgrader={"grade": false, "grade_id": "matmul", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def matmul(a, b):
    """a: (rows, inner). b: (inner, cols). Returns (rows, cols)."""
    ### BEGIN SOLUTION
    rows, inner = a.shape
    cols, lanes, depth = b.shape[1], simd.lanes(a), 128
    out = np.zeros((rows, cols), dtype=a.dtype)
    for top in range(0, inner, depth):
        panels = pack_panels(b[top : top + depth], 2 * lanes)
        for number in range(len(panels)):
            panel, col = panels[number].ravel(), 2 * lanes * number
            count = cols - col
            for r0 in range(0, rows, 4):
                r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
                a0, a1, a2, a3 = a[r0], a[r1], a[r2], a[r3]
                left0, right0 = load_pair(out[r0], col, count)
                left1, right1 = load_pair(out[r1], col, count)
                left2, right2 = load_pair(out[r2], col, count)
                left3, right3 = load_pair(out[r3], col, count)
                for k in range(panels.shape[1]):
                    left, right = simd.load(panel, 2 * lanes * k), simd.load(panel, 2 * lanes * k + lanes)
                    factor = simd.broadcast(a0, top + k)
                    left0, right0 = simd.fma(factor, left, left0), simd.fma(factor, right, right0)
                    factor = simd.broadcast(a1, top + k)
                    left1, right1 = simd.fma(factor, left, left1), simd.fma(factor, right, right1)
                    factor = simd.broadcast(a2, top + k)
                    left2, right2 = simd.fma(factor, left, left2), simd.fma(factor, right, right2)
                    factor = simd.broadcast(a3, top + k)
                    left3, right3 = simd.fma(factor, left, left3), simd.fma(factor, right, right3)
                tile = ((r0, left0, right0), (r1, left1, right1), (r2, left2, right2), (r3, left3, right3))
                for row, left, right in tile:
                    simd.store_partial(out[row], col, left, count)
                    simd.store_partial(out[row], col + lanes, right, count - lanes)
    return out


@njit
def load_pair(sums, col, count):
    lanes = simd.lanes(sums)
    return simd.load_partial(sums, col, count), simd.load_partial(sums, col + lanes, count - lanes)
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.traffic(matmul, "matrix_product", misses=15, trips=230)
report

# %% tags=["demo"]
kl.plots.speed_by_size("matrix_product", matmul_tiles=matmul_tiles, matmul=matmul)

# %% [markdown]
# While `b` is small, packing is only extra work, and `matmul_tiles` may win. It pays at the right, where the cliff was.
#
# ## Your kernel on the roofline
#
# How fast *could* it be? A core has two limits. Its **peak** is the GFLOP/s of a loop that does nothing but multiply-adds
# on registers. Its **bandwidth** is the bytes a second that it can read, when they aren't in its nearer caches.
#
# Which limit you meet depends on the product's **intensity**: its operations, divided by the bytes that it must move at
# the least, which are those of `a`, `b` and the output. If `a` has one row, each element of `b` takes 4 bytes and gives 2
# operations, so the intensity is 0.5. At 10 GB/s, no kernel can then do more than 5 GFLOP/s. Each further row uses the
# same `b` again.
#
# So speed is at most bandwidth times intensity, and at most the peak. Those two lines make the **roofline**. The next cell
# measures both on one core of this computer, and times your kernels under them. Close other programs first. Both axes are
# logarithmic, so equal distances are equal ratios.

# %% tags=["demo"]
kl.plots.roofline("matrix_product", matmul_rows=matmul_rows, matmul=matmul)

# %% [markdown]
# Under the slope, a product is **memory-bound**: the bandwidth limits it. Under the flat top it is **compute-bound**.
# A kernel that fetches `b` again for every row gains nothing from intensity, and its line stays level. With few rows,
# your `matmul` is far below the roof, because it packs all of `b` and then hardly uses the copy.
#
# BLAS has a larger tile, packs `a` too, and fetches ahead by hand. For one row it has another kernel, which packs nothing.
# If it is *above* your roof, it is using a separate unit for matrices, as on Apple's processors.
#
# ## A question in words (2 points)
#
# 1. `matmul_rows` and `matmul_blocked` have the same innermost loop. From your picture in step 3, give their speeds for a
#    small `b` and for the largest. Explain why blocking does more for one size than for the other.
# 2. A language model that writes for one user multiplies a single row by large matrices of weights. Use your roofline to
#    work out the most GFLOP/s that it can reach. Would a better tile raise that limit? Name one thing that would.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) A small `b` stays in a cache from one row of `a` to the next, so there is nothing to save, and the two are
#    about level. A large one doesn't, so `matmul_rows` fetches it from L3 or main memory once for each row, and the
#    blocked kernel once in all. Accept a small gap, if it is put down to large caches or to fetching ahead.
# 2. (1 point) The intensity is 0.5, so half the measured bandwidth: 5 GFLOP/s at 10 GB/s. It is memory-bound, and a tile
#    can't help, since each weight is used once. Any one of: several users' rows in one product, weights of fewer bytes
#    such as int8, or more bandwidth.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# After you hand in, these cells are run again on other numbers. Nothing is timed, so a slow or busy computer costs you
# nothing. Before you hand in, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 11_matmul.ipynb` in a
# terminal, in this notebook's folder.

# %% nbgrader={"grade": true, "grade_id": "test_matmul_plain", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(matmul_plain, "matrix_product", loops=True)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_matmul_rows", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Traffic(matmul_rows, "matrix_product", misses=125)
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_matmul_blocked", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Traffic(matmul_blocked, "matrix_product", misses=25)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_matmul_tiles", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Traffic(matmul_tiles, "matrix_product", trips=140)
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_pack_panels", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(pack_panels, "pack_panels", loops=True)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_matmul", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Traffic(matmul, "matrix_product", misses=15, trips=230)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_misses", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show your kernels' misses here.
### BEGIN HIDDEN TESTS
kl.plots.misses("matrix_product", matmul_rows=matmul_rows, matmul_blocked=matmul_blocked)
### END HIDDEN TESTS
