# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 7. Speed
#
# Your convolution is right. Now you will make it ten times as fast or more, on the same processor, with the same
# arithmetic. You will measure first, and then change one thing at a time: the order of the loops, `fastmath`, threads,
# and at last the shape of the problem itself. You need lesson 3's convolution in your head. Allow two hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit, prange

import kernellab as kl

# %% [markdown]
# Here is where you will end up: a convolution rewritten as one matrix product, the operation that processors and their
# libraries are best at.

# %% tags=["demo"]
kl.plots.diagrams.im2col()

# %% [markdown]
# ## Step 1: measure first
#
# Guesses about speed are usually wrong, and so are careless measurements. Run this cell, and compare the three times.

# %% tags=["demo"]
import time


@njit
def sum_of_squares(values):
    total = values.dtype.type(0)  # a zero of the array's dtype
    for element in range(len(values)):
        total += values[element] * values[element]
    return total


values = np.random.default_rng(0).random(100_000, np.float32)
for attempt in range(3):
    start = time.perf_counter()
    sum_of_squares(values)
    print(f"call {attempt + 1}: {(time.perf_counter() - start) * 1000:.3f} ms")

# %% [markdown]
# The first call timed the compiler. The others differ, because your computer does other things too, and those can only
# add time. Hence three rules: **leave out the first call, take the best of several, and time only what is right.**
# `kl.plots.speeds` follows all three.
#
# It reports **GFLOP/s**, billions of floating-point operations a second, where a multiply-add counts as two. For scale
# it also times *a loop with one sum*, much like `sum_of_squares`, and gives each speed as a multiple of that one's.
# Expect your first kernel to be slower still. It counts **CPU time**, which leaves out any waiting for other programs.
#
# **Your turn.** Write the baseline, `convolve_plain`: your `conv2d` from lesson 3, with a stride of 1 and no padding.
# Leaving those two out keeps the next steps short. They come back in the last one. Until then your convolutions
# are checked in float32, which is what is timed. Steps 1 and 3 reuse old kernels, so they carry no points.


# %% nbgrader={"grade": false, "grade_id": "convolve_plain", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def convolve_plain(x, weight, bias):
    """x: (batch, in_channels, height, width). weight: (out_channels, in_channels, filter_height, filter_width)."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    for image, out_channel, row, col in np.ndindex(out.shape):
        total = bias[out_channel]
        for in_channel in range(in_channels):
            for down in range(filter_height):
                for across in range(filter_width):
                    tap = weight[out_channel, in_channel, down, across]
                    total += x[image, in_channel, row + down, col + across] * tap
        out[image, out_channel, row, col] = total
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.practice(convolve_plain, "convolve_plain")
report

# %% tags=["demo"]
kl.plots.speeds(convolve_plain=convolve_plain)

# %% [markdown]
# ## Step 2: loop order (2 points)
#
# A processor has several **cores**, each of which runs code by itself, to a clock of some three billion ticks a second.
# One core can do 50 to 150 GFLOP/s. Why did you get only 1 or 2? An addition takes three or four ticks, and in
# `total += ...` each must wait for the one before. Meanwhile the core could have started dozens, for it has **vector
# instructions** that work on 4 to 16 elements at once.
#
# Those elements must be **contiguous**: side by side in memory, as the elements along an array's last axis are. Numba
# uses vector instructions by itself, if the innermost loop is long, walks along such elements, and has steps that don't
# depend on each other. So turn the loops inside out: hold one weight still, and walk along a row.

# %% tags=["demo"]
kl.plots.diagrams.loop_order()

# %% [markdown]
# The compiler must be able to *see* that the elements are neighbours, and the surest way is to pick out the rows before
# the innermost loop. Leave off the last index, and `line = x[image, channel, row]` is a whole row. The **slice**
# `line[2:7]` is its elements 2 to 6, and `line[2:]` runs to its end. These are views: nothing is copied, and a write to
# one lands in the array itself.
#
# **Your turn.** Write `convolve_rows`, whose innermost loop runs along an output row. The check watches where your
# kernel writes, so the points are for being right and for that order, and don't depend on the clock.
#
# <details><summary>Hint: where did the total go?</summary>
#
# A whole row of sums is now growing at once, and they live in the output itself. What must that row hold before the
# first weight is added in?
# </details>
# <details><summary>Hint: it is right, but no faster</summary>
#
# Look at the innermost loop alone. It should touch two one-dimensional arrays, each with the same bare index, and one
# number that you read before the loop. Write it as a loop: `a += b * c` on whole slices allocates an array every time.
# </details>


# %% nbgrader={"grade": false, "grade_id": "convolve_rows", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def convolve_rows(x, weight, bias):
    """As convolve_plain, with the loop over an output row innermost."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    for image, out_channel, row in np.ndindex(batch, out_channels, out_height):
        sums = out[image, out_channel, row]
        sums[:] = bias[out_channel]
        for in_channel in range(in_channels):
            for down in range(filter_height):
                for across in range(filter_width):
                    tap = weight[out_channel, in_channel, down, across]
                    pixels = x[image, in_channel, row + down, across:]
                    for col in range(out_width):
                        sums[col] += pixels[col] * tap
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.technique(convolve_rows, "convolve_rows")
report

# %% tags=["demo"]
kl.plots.speeds(convolve_plain=convolve_plain, convolve_rows=convolve_rows)

# %% [markdown]
# ## Step 3: `fastmath`
#
# In a linear layer the innermost loop already walks along neighbours, but it is a single sum. The compiler could keep
# eight partial sums in a vector and add them at the end. It doesn't dare, because floating-point sums depend on their
# order:

# %% tags=["demo"]
large, small = np.float32(1e8), np.float32(1)
print((large + small) - large, (large - large) + small)

# %% [markdown]
# `@njit(fastmath=True)` says that any order will do. It also promises that there is no NaN and no infinity, so keep it
# away from a maximum that starts at `-np.inf`. The check allows for any order of a sum.
#
# **Your turn.** Write lesson 1's `linear` again, and time it. Note its speed, change `fastmath` to `True`, and run
# all three cells again.
#
# <details><summary>Hint: it gained less than you hoped</summary>
#
# `total = 0.0` is a float64, so every float32 product is converted, and only half as many fit in a vector. Is there
# something of the right dtype to start the sum from?
# </details>


# %% nbgrader={"grade": false, "grade_id": "linear", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit(fastmath=False)
def linear(x, weight, bias):
    """x: (batch, inputs). weight: (outputs, inputs). bias: (outputs,). Returns (batch, outputs)."""
    ### BEGIN SOLUTION
    out = np.empty((len(x), len(weight)), dtype=x.dtype)
    for sample, output in np.ndindex(out.shape):
        total = bias[output]
        for feature in range(x.shape[1]):
            total += x[sample, feature] * weight[output, feature]
        out[sample, output] = total
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(linear, "linear", loops=True)
report

# %% tags=["demo"]
kl.plots.speeds(linear=linear)

# %% [markdown]
# ## Step 4: threads, with `prange` (1 point)
#
# So far one core has done all the work. In a function with `parallel=True`, write `prange` in place of a loop's `range`,
# and its iterations are dealt out to **threads**, one on each core, which run at the same time. So **no two iterations
# may write the same element**. If they do, that is a **race**: the result is wrong now and then, depending on which
# thread came first. The check finds a race every time.
#
# **Your turn.** Copy the body of `convolve_rows`, and make one of its loops a `prange`. To earn the point, it must
# share out the work even for a batch of one image. Compiling takes longer now.
#
# <details><summary>Hint: which loop?</summary>
#
# For each loop, ask whether two of its iterations ever add into the same output element. Of the safe ones, take one
# that lies far outside, since starting threads takes time, and that is still long when the batch has only one image.
# </details>
# <details><summary>Hint: it is right, but no faster</summary>
#
# Without `parallel=True`, `prange` is just `range`. And threads save no CPU time, so this picture goes by the clock on
# the wall, and needs idle cores. Close other programs, and read in the caption how many threads ran.
# </details>


# %% nbgrader={"grade": false, "grade_id": "convolve_parallel", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit(parallel=True)
def convolve_parallel(x, weight, bias):
    """As convolve_rows, on every core."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    for out_channel in prange(out_channels):
        for image, row in np.ndindex(batch, out_height):
            sums = out[image, out_channel, row]
            for col in range(out_width):
                sums[col] = bias[out_channel]
            for in_channel in range(in_channels):
                for down in range(filter_height):
                    for across in range(filter_width):
                        tap = weight[out_channel, in_channel, down, across]
                        pixels = x[image, in_channel, row + down, across:]
                        for col in range(out_width):
                            sums[col] += pixels[col] * tap
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.technique(convolve_parallel, "convolve_parallel")
report

# %% tags=["demo"]
kl.plots.speeds(convolve_rows=convolve_rows, convolve_parallel=convolve_parallel, threads=None)

# %% [markdown]
# ## Step 5: im2col (1 point)
#
# `convolve_rows` reads two vectors and writes one for every multiply-add, so it waits for memory. The **matrix product**
# `np.dot(a, b)` doesn't: people have tuned it for decades, and lesson 8 shows how. A matrix is an array of rank 2.
# Element `[i, j]` of the product is row `i` of `a` times column `j` of `b`, element by element, added up. So shapes
# `(m, k)` and `(k, n)` give `(m, n)`.
#
# That is a convolution, if each row of `a` is a flattened filter, and each column of `b` a window in the same order.
# Copying the windows into such a matrix is called **im2col**, for "image to columns".

# %% tags=["demo"]
kl.plots.diagrams.im2col()

# %% [markdown]
# **Your turn.** Write `im2col` for one image. With several channels, all the rows of channel 0 come first.
#
# <details><summary>Hint: which row, and which column?</summary>
#
# Think of the result as having five axes: three that choose a weight, and two that choose a window. Fill an array of
# that shape, and let `reshape` do the counting. Step 2 tells you which loop goes innermost.
# </details>


# %% nbgrader={"grade": false, "grade_id": "im2col", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def im2col(image, filter_height, filter_width):
    """image: (channels, height, width). Returns (channels * filter_height * filter_width, out_height * out_width)."""
    ### BEGIN SOLUTION
    channels, height, width = image.shape
    out_height, out_width = height - filter_height + 1, width - filter_width + 1
    columns = np.empty((channels, filter_height, filter_width, out_height, out_width), dtype=image.dtype)
    for channel, down, across, row in np.ndindex(channels, filter_height, filter_width, out_height):
        for col in range(out_width):
            columns[channel, down, across, row, col] = image[channel, row + down, col + across]
    return columns.reshape(channels * filter_height * filter_width, out_height * out_width)
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(im2col, "im2col")
report

# %% [markdown]
# ## Step 6: your fastest `conv2d` (6 points)
#
# **Your turn.** Write `conv2d` with its stride and its padding, as fast as you can make it. `np.dot` is allowed now,
# and so are `@njit` helpers of your own.
#
# Being right earns 2 points. Speed earns 4, only for a kernel that passes the check: half at 3 times the speed of the
# loop with one sum, and all at 10 times. It is timed in float32, with 64 channels, 64 filters of 5×5, stride 1 and no
# padding, and **on one thread**, so that your grade doesn't depend on anyone's number of cores.
#
# Nor should it depend on the processor. So the grader times your teacher's own answers beside yours: their step 2 counts
# as 8 times, and their `conv2d` as 16. The figure that you see here is a forecast, and on another kind of
# processor it can be far out. A second guide is to beat a good `convolve_rows` of your own by half, or more.
#
# <details><summary>Hint: stride and padding</summary>
#
# If you first copy the image into a larger array of zeros, no inner loop needs an `if`. The stride changes only where
# each window starts. Write a new helper for that: the check of step 5 calls `im2col` with its three arguments.
# </details>
# <details><summary>Hint: what does np.dot want?</summary>
#
# Two matrices of one dtype. Which reshape makes each filter a row? What shape has the product, and what is still
# missing from it?
# </details>
# <details><summary>Hint: it is right, but short of 10 times</summary>
#
# Step 2's loops earn the first half, and the second takes `np.dot`. Call it once for each image, with all the filters.
# What is left is the copying: does its innermost loop walk along a row?
# </details>


# %% nbgrader={"grade": false, "grade_id": "conv2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def conv2d(x, weight, bias, stride, padding):
    """As in lesson 3. Returns (batch, out_channels, out_height, out_width)."""
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height = (height + 2 * padding - filter_height) // stride + 1
    out_width = (width + 2 * padding - filter_width) // stride + 1
    out = np.empty((batch, out_channels, out_height * out_width), dtype=x.dtype)
    padded = np.zeros((in_channels, height + 2 * padding, width + 2 * padding), dtype=x.dtype)
    columns = np.empty((in_channels, filter_height, filter_width, out_height, out_width), dtype=x.dtype)
    filters = weight.reshape(out_channels, -1)
    for image in range(batch):
        for channel, row, col in np.ndindex(in_channels, height, width):
            padded[channel, row + padding, col + padding] = x[image, channel, row, col]
        for channel, down, across, row in np.ndindex(in_channels, filter_height, filter_width, out_height):
            pixels, target = padded[channel, row * stride + down, across:], columns[channel, down, across, row]
            for col in range(out_width):
                target[col] = pixels[col] if stride == 1 else pixels[col * stride]
        sums = np.dot(filters, columns.reshape(filters.shape[1], -1))
        for out_channel, element in np.ndindex(sums.shape):
            out[image, out_channel, element] = sums[out_channel, element] + bias[out_channel]
    return out.reshape(batch, out_channels, out_height, out_width)
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(conv2d, "conv2d")
report

# %% tags=["demo"]
kl.plots.speeds(convolve_plain=convolve_plain, convolve_rows=convolve_rows, conv2d=conv2d)

# %% [markdown]
# ## Your kernel reads digits
#
# A thousand of them, with your fast kernel in all four places. Golden runs the other layers.

# %% tags=["demo"]
kl.plots.confusion(kl.datasets.course_cnn(), conv2d=conv2d)

# %% [markdown]
# ## A question in words (2 points)
#
# 1. `convolve_plain` and `convolve_rows` do the same multiply-adds. Give your two measurements, and explain the gap.
# 2. How many times as large as the image is im2col's matrix, roughly, for a 5×5 filter? Describe a layer for which
#    that copy wouldn't pay.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) In the plain kernel every addition waits for the one before, and uses one lane. Along a row the sums are
#    independent and the elements are neighbours, so the compiler uses vector instructions and the core overlaps them.
# 2. (1 point) About 25 times. The copy costs the same however many filters then use it, so it doesn't pay for a layer
#    with very few filters, or one whose matrix is far too large for the processor's cache.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# After you hand in, these cells are run again on other numbers. The grader times your kernel afresh, beside your
# teacher's, so a slow or busy computer costs you nothing. Before you hand in, choose
# **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 07_speed.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_convolve_rows", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Technique(convolve_rows, "convolve_rows")
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_convolve_parallel", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Technique(convolve_parallel, "convolve_parallel")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_im2col", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(im2col, "im2col")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_conv2d", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(conv2d, "conv2d")
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_predictions", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show digits that your kernel classified here.
### BEGIN HIDDEN TESTS
kl.plots.predictions(kl.datasets.course_cnn(), conv2d=conv2d)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_speed", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Speed(conv2d, "conv2d", tiers={3: 0.5, 10: 1})
kl.score(question, points=4)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=4)
### END HIDDEN TESTS
