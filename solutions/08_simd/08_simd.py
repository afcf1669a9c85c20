# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 8. Vectors, tiles and fusion
#
# In lesson 7 the compiler and `np.dot` did the clever part. Now you will do it yourself, and then race ONNX Runtime, an
# engine that serves networks in production. On the right layer you can win. You will learn vectors, put a
# convolution on them, grow it into a tile of registers in three small steps, and fuse it with ReLU. Allow two hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl
from kernellab import simd

# %% [markdown]
# This is what you will build: eight vectors of sums that never leave the processor until they are finished. Every fast
# matrix product and convolution has such a tile at its heart.

# %% tags=["demo"]
kl.plots.diagrams.register_tile()

# %% [markdown]
# ## Step 1: vectors (1 point)
#
# A **register** is a place inside the processor that holds a value while it is worked on. A vector register holds
# several numbers side by side, in **lanes**, and one instruction works on all of them. That is **SIMD**: single
# instruction, multiple data. How many lanes there are depends on the processor and the dtype, so never write the number.

# %% tags=["demo"]
print(f"{simd.REGISTERS} vector registers of {simd.VECTOR_BITS} bits")
print(simd.lanes(np.ones(1, np.float32)), "lanes of float32,", simd.lanes(np.ones(1, np.float64)), "of float64")

# %% [markdown]
# These work inside `@njit`, on contiguous arrays of rank 1, such as `x.ravel()` or a row `x[image, channel, row]`:
#
# | call | gives or does |
# | --- | --- |
# | `simd.lanes(a)` | how many of `a`'s elements fill a vector |
# | `simd.load(a, i)`, `simd.store(a, i, v)` | reads or writes a whole vector, starting at `a[i]` |
# | `simd.load_partial(a, i, n)`, `simd.store_partial(a, i, v, n)` | the same, but touches at most `n` elements, and none if `n` is 0 or less |
# | `simd.broadcast(a, i)`, `simd.zeros(a)` | a vector with `a[i]`, or 0, in every lane |
# | `u + v`, `u * v`, `simd.maximum(u, v)` | lane by lane |
# | `simd.fma(u, v, w)` | `u * v + w` in one instruction, a *fused multiply-add* |
#
# Vectors and plain numbers don't mix: where you would write `0` or `a[i]`, use `zeros` or `broadcast`.
#
# An array is seldom a whole number of vectors long. The elements left over are its **tail**. A whole `load` there would
# read past the end, and a whole `store` would wreck whatever lies next in memory.

# %% tags=["demo"]
kl.plots.diagrams.vectors()


# %% tags=["demo"]
@njit
def squares(values):
    result = np.empty_like(values)
    for start in range(0, len(values), simd.lanes(values)):
        vector = simd.load_partial(values, start, len(values) - start)
        simd.store_partial(result, start, vector * vector, len(values) - start)
    return result


squares(np.arange(11.0))

# %% [markdown]
# **Your turn.** Write `relu` with vectors, for an array of any rank. Then try it once with `load` and `store` alone,
# and read what the check says.
#
# <details><summary>Hint</summary>
#
# `ravel()` of a contiguous array is a view: what you store into it lands in the array itself.
# </details>


# %% nbgrader={"grade": false, "grade_id": "relu", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def relu(x):
    """A new array like x, with every negative element replaced by zero."""
    ### BEGIN SOLUTION
    out = np.empty_like(x)
    elements, results = x.ravel(), out.ravel()
    for at in range(0, x.size, simd.lanes(x)):
        pixels = simd.load_partial(elements, at, x.size - at)
        simd.store_partial(results, at, simd.maximum(pixels, simd.zeros(x)), x.size - at)
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(relu, "relu", loops=True, vectors=True)
report

# %% [markdown]
# ## Step 2: a convolution on vectors (1 point)
#
# Put neighbouring output pixels in the lanes. For any one weight, their input pixels are neighbours too, so one load
# fetches them all, and the weight is broadcast. This is the lower half of lesson 7's picture, with one change: the sums
# stay in a register until the *whole* window, in every channel, has been added. Then they are stored, once.

# %% tags=["demo"]
kl.plots.diagrams.loop_order()

# %% [markdown]
# **Your turn.** Write `convolve_vectors`, with a stride of 1 and no padding. From here on the check also counts your
# **trips to memory**: loads, broadcasts and stores. A step earns its point if it is right and makes few enough. This one
# takes two for each multiply-add, a load and a broadcast.
#
# The picture of its speed has a new scale, *a loop with one vector*: lesson 7's loop with one sum, with a whole vector
# of sums in its place.
#
# <details><summary>Hint: where do I start?</summary>
#
# From the plain convolution of lesson 3, with its `total`. Let the loop over output columns take steps of a whole
# vector, and let `total` be a vector. What should it start as?
# </details>
# <details><summary>Hint: my arrays have rank 4</summary>
#
# Leave off the last index to get a row, of `x`, of `weight` or of the output, and give that index to the call instead.
# Or `ravel()` each array once and count elements yourself: a step down is `width` elements, and a step to the next
# channel is `height * width`.
# </details>
# <details><summary>Hint: the end of a row</summary>
#
# Every output row has a tail, and a short row is nothing else. How many of its elements are still to be made? That is
# how many to store, and how many to load for each weight.
# </details>


# %% nbgrader={"grade": false, "grade_id": "convolve_vectors", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def convolve_vectors(x, weight, bias):
    """x: (batch, in_channels, height, width). weight: (out_channels, in_channels, filter_height, filter_width)."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    elements, weights = x.ravel(), weight.ravel()
    for image, out_channel, row in np.ndindex(batch, out_channels, out_height):
        for col in range(0, out_width, simd.lanes(x)):
            sums, tap = simd.broadcast(bias, out_channel), out_channel * in_channels * filter_height * filter_width
            for channel in range(in_channels):
                for down in range(filter_height):
                    start = ((image * in_channels + channel) * height + row + down) * width + col
                    for at in range(start, start + filter_width):
                        sums = simd.fma(
                            simd.load_partial(elements, at, out_width - col), simd.broadcast(weights, tap), sums
                        )
                        tap += 1
            simd.store_partial(out[image, out_channel, row], col, sums, out_width - col)
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.technique(convolve_vectors, "convolve_vectors")
report

# %% tags=["demo"]
kl.plots.speeds(convolve_vectors=convolve_vectors, against="vector")

# %% [markdown]
# ## Step 3: two vectors at once (1 point)
#
# At best you are level with the loop with one vector, and held up by the same thing. A multiply-add takes four ticks,
# and yours each wait for the one before. But the core can *start* two every tick. To keep it busy takes eight sums
# that don't depend on each other.
#
# There is a second limit: about two trips to memory a tick, and you make two for each multiply-add. A **register tile**
# lifts both limits: it keeps several sums going at once, and uses each value that it reads for more than one of them.
# You will grow one sideways in this step, downwards in the next, and then both ways.
#
# Take two neighbouring vectors of the row, a *left* and a *right*. Both meet the same weight, so one broadcast serves
# them. That is 3 trips for 2 multiply-adds, or 1.5 each.

# %% tags=["demo"]
kl.plots.diagrams.register_tile(filters=1, vectors=2)

# %% [markdown]
# **Your turn.** Copy the body of `convolve_vectors` into `convolve_pairs`. Keep every loop, and change four places:
#
# 1. The loop over columns takes steps of two vectors.
# 2. There are two sums. Give each a variable of its own: an array would live in memory.
# 3. The innermost loop broadcasts its weight once, into a variable, and uses it for both.
# 4. Both sums are stored.
#
# <details><summary>Hint: where is the right vector?</summary>
#
# It starts one vector's length after the left one, in `x` and in the output. So how many fewer elements of the row are
# left for it?
# </details>
# <details><summary>Hint: the right vector lies beyond the row</summary>
#
# You need no `if`. Read the table of step 1 again: what do the partial calls do when `n` is negative?
# </details>


# %% nbgrader={"grade": false, "grade_id": "convolve_pairs", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def convolve_pairs(x, weight, bias):
    """As convolve_vectors, with two vectors of a row at once."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    elements, weights = x.ravel(), weight.ravel()
    lanes, taps = simd.lanes(x), in_channels * filter_height * filter_width
    for image, out_channel, row in np.ndindex(batch, out_channels, out_height):
        for col in range(0, out_width, 2 * lanes):
            count, tap = out_width - col, out_channel * taps
            left = right = simd.broadcast(bias, out_channel)
            for channel in range(in_channels):
                for down in range(filter_height):
                    start = ((image * in_channels + channel) * height + row + down) * width + col
                    for at in range(start, start + filter_width):
                        w = simd.broadcast(weights, tap)
                        left = simd.fma(simd.load_partial(elements, at, count), w, left)
                        right = simd.fma(simd.load_partial(elements, at + lanes, count - lanes), w, right)
                        tap += 1
            simd.store_partial(out[image, out_channel, row], col, left, count)
            simd.store_partial(out[image, out_channel, row], col + lanes, right, count - lanes)
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.technique(convolve_pairs, "convolve_pairs")
report

# %% [markdown]
# ## Step 4: four filters at once (1 point)
#
# Go back to one vector, and share the other way. Every filter reads the same pixels, so one load can serve four
# filters, each with its own weight and its own sum. That is 5 trips for 4 multiply-adds, or 1.25 each.

# %% tags=["demo"]
kl.plots.diagrams.register_tile(filters=4, vectors=1)

# %% [markdown]
# **Your turn.** Copy the body of `convolve_vectors` again, into `convolve_filters`. It changes in the same four places:
#
# 1. The loop over filters takes steps of four. Name the four filters' numbers `f0` to `f3`.
# 2. There are four sums, and each starts from its own filter's bias.
# 3. The innermost loop loads its pixels once, into a variable, and broadcasts one weight of each filter.
# 4. Each sum is stored in its own filter's feature map.
#
# <details><summary>Hint: the filters aren't a multiple of four</summary>
#
# With six filters, the second block would be 4, 5, 6 and 7, and the last two don't exist. What harm would it do to
# compute 4, 5, 5 and 5, and store them all? `min` may help.
# </details>
# <details><summary>Hint: where are the other filters' weights?</summary>
#
# If you count elements in `weight.ravel()`, each filter starts one whole filter's length after the one before. The
# place *within* a filter is the same for all four.
# </details>


# %% nbgrader={"grade": false, "grade_id": "convolve_filters", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def convolve_filters(x, weight, bias):
    """As convolve_vectors, with four filters at once."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    elements, weights, taps = x.ravel(), weight.ravel(), in_channels * filter_height * filter_width
    for image, block, row in np.ndindex(batch, (out_channels + 3) // 4, out_height):
        # A last block that is short repeats its last filter.
        f0, last = 4 * block, out_channels - 1
        f1, f2, f3 = min(f0 + 1, last), min(f0 + 2, last), min(f0 + 3, last)
        for col in range(0, out_width, simd.lanes(x)):
            count, tap = out_width - col, 0
            sums0, sums1 = simd.broadcast(bias, f0), simd.broadcast(bias, f1)
            sums2, sums3 = simd.broadcast(bias, f2), simd.broadcast(bias, f3)
            for channel in range(in_channels):
                for down in range(filter_height):
                    start = ((image * in_channels + channel) * height + row + down) * width + col
                    for at in range(start, start + filter_width):
                        pixels = simd.load_partial(elements, at, count)
                        sums0 = simd.fma(pixels, simd.broadcast(weights, f0 * taps + tap), sums0)
                        sums1 = simd.fma(pixels, simd.broadcast(weights, f1 * taps + tap), sums1)
                        sums2 = simd.fma(pixels, simd.broadcast(weights, f2 * taps + tap), sums2)
                        sums3 = simd.fma(pixels, simd.broadcast(weights, f3 * taps + tap), sums3)
                        tap += 1
            for out_channel, sums in ((f0, sums0), (f1, sums1), (f2, sums2), (f3, sums3)):
                simd.store_partial(out[image, out_channel, row], col, sums, count)
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.technique(convolve_filters, "convolve_filters")
report

# %% [markdown]
# ## Step 5: the whole tile (1 point)
#
# Now share both ways. With 4 filters by 2 vectors, each vector of pixels that you load is used four times, and each
# weight twice. That is 6 trips for 8 multiply-adds, or 0.75 each, and the eight sums that keep the core busy.

# %% tags=["demo"]
kl.plots.diagrams.register_tile(filters=4, vectors=2)

# %% [markdown]
# **Your turn.** Copy the body of `convolve_filters` into `convolve_tiles`, and make the four changes of step 3 to it.
# Nothing else is new.
#
# <details><summary>Hint: I lose track of eight sums</summary>
#
# Name them as the picture lays them out, by column and by row: `left0`, `right0`, `left1` and so on. The innermost loop
# is then two loads, and four short paragraphs that differ only in their digit.
# </details>


# %% nbgrader={"grade": false, "grade_id": "convolve_tiles", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def convolve_tiles(x, weight, bias):
    """As convolve_vectors, with a tile of sums in registers."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    elements, weights, results = x.ravel(), weight.ravel(), out.ravel()
    lanes, taps = simd.lanes(x), in_channels * filter_height * filter_width
    for image, block, row in np.ndindex(batch, (out_channels + 3) // 4, out_height):
        # A last block that is short repeats its last filter.
        f0, last = 4 * block, out_channels - 1
        f1, f2, f3 = min(f0 + 1, last), min(f0 + 2, last), min(f0 + 3, last)
        for col in range(0, out_width, 2 * lanes):
            count = out_width - col
            left0 = right0 = simd.broadcast(bias, f0)
            left1 = right1 = simd.broadcast(bias, f1)
            left2 = right2 = simd.broadcast(bias, f2)
            left3 = right3 = simd.broadcast(bias, f3)
            tap = 0
            for channel in range(in_channels):
                for down in range(filter_height):
                    start = ((image * in_channels + channel) * height + row + down) * width + col
                    for at in range(start, start + filter_width):
                        left = simd.load_partial(elements, at, count)
                        right = simd.load_partial(elements, at + lanes, count - lanes)
                        w = simd.broadcast(weights, f0 * taps + tap)
                        left0, right0 = simd.fma(left, w, left0), simd.fma(right, w, right0)
                        w = simd.broadcast(weights, f1 * taps + tap)
                        left1, right1 = simd.fma(left, w, left1), simd.fma(right, w, right1)
                        w = simd.broadcast(weights, f2 * taps + tap)
                        left2, right2 = simd.fma(left, w, left2), simd.fma(right, w, right2)
                        w = simd.broadcast(weights, f3 * taps + tap)
                        left3, right3 = simd.fma(left, w, left3), simd.fma(right, w, right3)
                        tap += 1
            for out_channel, left, right in (
                (f0, left0, right0),
                (f1, left1, right1),
                (f2, left2, right2),
                (f3, left3, right3),
            ):
                at = ((image * out_channels + out_channel) * out_height + row) * out_width + col
                simd.store_partial(results, at, left, count)
                simd.store_partial(results, at + lanes, right, count - lanes)
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.technique(convolve_tiles, "convolve_tiles")
report

# %% tags=["demo"]
kl.plots.speeds(convolve_vectors=convolve_vectors, convolve_tiles=convolve_tiles, against="vector")

# %% [markdown]
# ## Step 6: fusion (5 points)
#
# Nearly every convolution is followed by a ReLU. As a kernel of its own, ReLU reads the whole output and writes it all
# again, to do one instruction on each vector. **Fusion** does that instruction while the sums are still in registers.

# %% tags=["demo"]
kl.plots.diagrams.fusion()

# %% [markdown]
# **Your turn.** Write `conv2d_relu`: your tiled convolution and ReLU, in one kernel, with loops of your own.
# If your tile doesn't work yet, start from the last step that does.
#
# Being right and fused earns 2 points. The check sees whether a finished sum is ever read back from memory, as it is in
# `relu(convolve_tiles(...))`. Speed earns 3, only for a kernel on `simd`'s vectors whose numbers are right: half at
# 0.3 times the speed of the loop with one vector, and all at 1.2 times. It is timed as in lesson 7, on one thread, so
# the figure that you see is a forecast. In grading, your teacher's step 2 counts as 0.8 times, and their tile as 2.7.
#
# <details><summary>Hint: it is right, but short of 1.2 times</summary>
#
# Step 2's kernel earns the first half, and the second takes a tile. Count what your innermost loop does: two loads, four
# broadcasts, eight multiply-adds into eight variables, and no store.
# </details>


# %% nbgrader={"grade": false, "grade_id": "conv2d_relu", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def conv2d_relu(x, weight, bias):
    """ReLU of a convolution with stride 1 and no padding."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    elements, weights, results = x.ravel(), weight.ravel(), out.ravel()
    lanes, taps, zero = simd.lanes(x), in_channels * filter_height * filter_width, simd.zeros(x)
    for image, block, row in np.ndindex(batch, (out_channels + 3) // 4, out_height):
        # A last block that is short repeats its last filter.
        f0, last = 4 * block, out_channels - 1
        f1, f2, f3 = min(f0 + 1, last), min(f0 + 2, last), min(f0 + 3, last)
        for col in range(0, out_width, 2 * lanes):
            count = out_width - col
            left0 = right0 = simd.broadcast(bias, f0)
            left1 = right1 = simd.broadcast(bias, f1)
            left2 = right2 = simd.broadcast(bias, f2)
            left3 = right3 = simd.broadcast(bias, f3)
            tap = 0
            for channel in range(in_channels):
                for down in range(filter_height):
                    start = ((image * in_channels + channel) * height + row + down) * width + col
                    for at in range(start, start + filter_width):
                        left = simd.load_partial(elements, at, count)
                        right = simd.load_partial(elements, at + lanes, count - lanes)
                        w = simd.broadcast(weights, f0 * taps + tap)
                        left0, right0 = simd.fma(left, w, left0), simd.fma(right, w, right0)
                        w = simd.broadcast(weights, f1 * taps + tap)
                        left1, right1 = simd.fma(left, w, left1), simd.fma(right, w, right1)
                        w = simd.broadcast(weights, f2 * taps + tap)
                        left2, right2 = simd.fma(left, w, left2), simd.fma(right, w, right2)
                        w = simd.broadcast(weights, f3 * taps + tap)
                        left3, right3 = simd.fma(left, w, left3), simd.fma(right, w, right3)
                        tap += 1
            for out_channel, left, right in (
                (f0, left0, right0),
                (f1, left1, right1),
                (f2, left2, right2),
                (f3, left3, right3),
            ):
                at = ((image * out_channels + out_channel) * out_height + row) * out_width + col
                simd.store_partial(results, at, simd.maximum(left, zero), count)
                simd.store_partial(results, at + lanes, simd.maximum(right, zero), count - lanes)
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.technique(conv2d_relu, "conv2d_relu")
report

# %% [markdown]
# ## The race
#
# Three layers, each with its ReLU, on one thread: 4 filters on large images, 8 on small ones, and 128 on small ones.
# ONNX Runtime puts *filters* across the lanes, where you put pixels. Before you run the cell, guess which layer suits
# whom. Each title starts with the shape of `x`, and *NumPy* is golden.
#
# If the caption says that ONNX Runtime isn't installed, run `%pip install onnx onnxruntime` in a new cell, delete that
# cell, and race again.

# %% tags=["demo"]
kl.plots.race(conv2d_relu)

# %% [markdown]
# ## Your kernel reads digits
#
# Here is the course CNN with each convolution and its ReLU as a single layer, run by your kernel.

# %% tags=["demo"]
kl.plots.predictions(kl.questions.fused_cnn(), conv2d_relu=conv2d_relu)

# %% [markdown]
# ## A question in words (2 points)
#
# 1. Count the loads and broadcasts for each multiply-add in a tile of 4 filters by 2 vectors, and in one of 8 by 4. Why
#    would the larger tile be slower all the same, on a processor with 16 vector registers?
# 2. Give your results in the race. Why should your kernel do better against ONNX Runtime on the first layer than on the
#    last? Think of whose lanes are full.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) 6 for 8, and 12 for 32. But 32 sums don't fit in 16 registers, so they would be stored and loaded again
#    at every step.
# 2. (1 point) With only 4 filters, most of ONNX Runtime's lanes are idle, while long rows fill all of mine. With 128
#    filters its lanes are full, and my rows of 28 pixels leave a tail.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# After you hand in, these cells are run again on other numbers, and perhaps with another number of lanes. The speed is
# measured afresh too. Before you hand in, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 08_simd.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_relu", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(relu, "relu", loops=True, vectors=True)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_convolve_vectors", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Technique(convolve_vectors, "convolve_vectors")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_convolve_pairs", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Technique(convolve_pairs, "convolve_pairs")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_convolve_filters", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Technique(convolve_filters, "convolve_filters")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_convolve_tiles", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Technique(convolve_tiles, "convolve_tiles")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_conv2d_relu", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Technique(conv2d_relu, "conv2d_relu")
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_predictions", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show digits that your kernel classified here.
### BEGIN HIDDEN TESTS
kl.plots.predictions(kl.questions.fused_cnn(), conv2d_relu=conv2d_relu)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_speed", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Speed(
    conv2d_relu, "conv2d_relu", tiers={0.3: 0.5, 1.2: 1}, against="vector", loops=True, vectors=True
)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS
