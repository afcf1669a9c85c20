# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. Shapes and layouts
#
# Memory is one long row of numbers, and an array is only a way of reading it. Today you will change an array's shape
# without moving a number, then move them all into the layout that image files and TensorFlow use. You will convolve in
# that layout, and resize images in both. Have your `conv2d` of lesson 3 at hand, and allow two hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl

# %% [markdown]
# Here is what you are about to build: resizing, on a digit. And beside it, what happens to an image whose numbers are
# all right, but are read in the wrong layout.

# %% tags=["demo"]
images, labels = kl.datasets.mnist_test()
digit = images[:1].reshape(1, 1, 28, 28).astype(np.float64)
three_channels = images[:3].reshape(1, 3, 28, 28)  # NCHW, with a different digit in each channel
kl.plots.gallery(
    {
        "the digit": digit[0, 0],
        "half the size": kl.golden.resize_nearest(digit, 0.5, 0.5)[0, 0],
        "stretched": kl.golden.resize_nearest(digit, 2.5, 1.25)[0, 0],
        "in the wrong layout": three_channels.reshape(1, 28, 28, 3)[0, :, :, 0],
    }
)

# %% [markdown]
# ## Step 1: views and copies
#
# A dimension of size 1 holds nothing extra: shapes `(1, 2, 1, 3)` and `(2, 3)` have the same six elements, in the same
# order. So going from one to the other needs no work. As you saw in lesson 1, `reshape` gives a **view**: a new shape for
# the same memory. A **copy** has memory of its own.

# %% tags=["demo"]
kl.plots.diagrams.views()

# %% tags=["demo"]
x = np.arange(6.0).reshape(1, 2, 1, 3)
view, copy = x.reshape(2, 3), x.reshape(2, 3).copy()
x[0, 0, 0, 0] = 99
print("the view sees", view[0, 0], "and the copy still has", copy[0, 0])

# %% [markdown]
# ## Step 2: squeeze
#
# `squeeze(x, dims, copy)` drops the dimensions whose positions are in the tuple `dims`. Unlike your other kernels, it
# returns a view, unless `copy` is true.
#
# | shape of `x` | `dims` | result | why |
# | --- | --- | --- | --- |
# | `(1, 2, 1, 3)` | `(0, 2)` | `(2, 3)` | |
# | `(1, 2, 1, 3)` | `(-2,)` | `(1, 2, 3)` | −1 is the last dimension, and −2 the one before it |
# | `(1, 1, 3)` | `(0, 0)` or `(0, -3)` | `(1, 3)` | a dimension named twice counts once |
# | `(1, 2, 1, 3)` | `(1,)` | an error | its size isn't 1, so elements would be lost |
# | `(1, 2, 1, 3)` | `(4,)` or `(-5,)` | an error | there is no such dimension |
#
# For an error, write `raise ValueError("...")` with a sentence that tells the caller what is wrong.
#
# Numba must know the rank of every array when it compiles, and here the rank depends on the values in `dims`. So
# `squeeze` is a **wrapper**: plain Python, with no `@njit`, that works out a shape and leaves the elements to a kernel.
#
# **Your turn.** First write that kernel, `copy_row`. Then write `squeeze`, which calls it when a copy is wanted. One check
# tests them both.
#
# <details><summary>Hint: how do I count a dimension once?</summary>
#
# First give every dimension one name, from 0 up. Then put the names in a Python `set`, which keeps one of each.
# </details>
# <details><summary>Hint: dropping one dimension moves the others</summary>
#
# So don't drop them one at a time. Go through the old shape once, and decide for each size whether to keep it.
# </details>
# <details><summary>Hint: <code>copy_row</code> takes only a row</summary>
#
# How did your `relu` deal with any rank?
# </details>


# %% nbgrader={"grade": false, "grade_id": "copy_row", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def copy_row(values):
    """values: (count,). Returns a new array with the same values."""
    ### BEGIN SOLUTION
    out = np.empty_like(values)
    for index in range(len(values)):
        out[index] = values[index]
    return out
    ### END SOLUTION


# %% nbgrader={"grade": false, "grade_id": "squeeze", "locked": false, "schema_version": 3, "solution": true, "task": false}
def squeeze(x, dims, copy):
    """x: any shape. dims: a tuple of positions in x. Returns x without them, as a view unless `copy`."""
    ### BEGIN SOLUTION
    for dim in dims:
        if not -x.ndim <= dim < x.ndim:
            raise ValueError(f"shape {x.shape} has no dimension {dim}")
        if x.shape[dim] != 1:
            raise ValueError(f"can't squeeze dimension {dim} of shape {x.shape}: its size isn't 1")
    dropped = {dim % x.ndim for dim in dims}
    shape = [size for axis, size in enumerate(x.shape) if axis not in dropped]
    return (copy_row(x.ravel()) if copy else x).reshape(shape)
    ### END SOLUTION


# %% tags=["demo"]
kl.questions.reshaping(squeeze, "squeeze")  # kl.check, and tests of views, copies and errors

# %% [markdown]
# ## Step 3: expand_dims
#
# `expand_dims` is the reverse: it adds dimensions of size 1. That is how one image becomes a batch of one. Its `dims` are
# positions **in the result**, so squeezing the same `dims` undoes it.
#
# | shape of `x` | `dims` | result |
# | --- | --- | --- |
# | `(2, 3)` | `(0, 2)` | `(1, 2, 1, 3)` |
# | `(2, 3)` | `(-1,)` | `(2, 3, 1)` |
# | `(2, 3)` | `(1, 1)` | `(2, 1, 3)`: the same number twice counts once |
# | `(2, 3)` | `(3,)` or `(-4,)` | a `ValueError`: the result has only three dimensions |
#
# **Your turn.** Write `expand_dims`, as another wrapper around `copy_row`. You may assume that different numbers in
# `dims` mean different positions.
#
# <details><summary>Hint</summary>
#
# You can't tell which position −1 is until you know the rank of the result, so work that out first. Then go through the
# result's positions. Each gets either a 1 or the next size of `x`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "expand_dims", "locked": false, "schema_version": 3, "solution": true, "task": false}
def expand_dims(x, dims, copy):
    """x: any shape. dims: a tuple of positions in the result. Returns a view unless `copy`."""
    ### BEGIN SOLUTION
    rank = x.ndim + len(set(dims))
    for dim in dims:
        if not -rank <= dim < rank:
            raise ValueError(f"a result of rank {rank} has no dimension {dim}")
    shape = list(x.shape)
    for axis in sorted({dim % rank for dim in dims}):
        shape.insert(axis, 1)
    return (copy_row(x.ravel()) if copy else x).reshape(shape)
    ### END SOLUTION


# %% tags=["demo"]
kl.questions.reshaping(expand_dims, "expand_dims")

# %% [markdown]
# ## Step 4: NCHW and NHWC
#
# Your kernels so far take NCHW: batch, channels, height, width. **NHWC** puts the channels last, so that the values of
# one pixel lie side by side. How far you must go in memory for one step along an axis is that axis's **memory stride**.
# (It has nothing to do with a window's stride.) The last axis has a memory stride of one element, and each axis before
# it steps over all that follow. Here is an image of 2×2 pixels, numbered 0 to 3, each with a red, green and blue value.

# %% tags=["demo"]
kl.plots.diagrams.strides()

# %% [markdown]
# An array keeps these in `.strides`, in bytes: eight to a `float64`. `transpose(0, 2, 3, 1)` puts the axes in that order,
# so axis 1, the channels, goes last. It only reorders the strides: the result is a view, and nothing moves. It *looks*
# like NHWC, but memory is still in the old order. Compare its strides with those of a real NHWC array.

# %% tags=["demo"]
nchw = np.zeros((1, 3, 2, 2))
for name, array in [("NCHW", nchw), ("transposed", nchw.transpose(0, 2, 3, 1)), ("NHWC", np.zeros((1, 2, 2, 3)))]:
    print(f"{name:>10}: shape {array.shape}, strides {array.strides}")

# %% [markdown]
# **Your turn.** Write the two kernels that really move the elements, in loops of your own.
#
# <details><summary>Hint</summary>
#
# The element for one image, channel, row and column is the same element in both arrays. Only the order in which you
# write its four indices differs. Would `reshape` do? Look at the last picture at the top of this page.
# </details>


# %% nbgrader={"grade": false, "grade_id": "to_nhwc", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def to_nhwc(x):
    """x: (batch, channels, height, width). Returns (batch, height, width, channels)."""
    ### BEGIN SOLUTION
    batch, channels, height, width = x.shape
    out = np.empty((batch, height, width, channels), dtype=x.dtype)
    for image, row, col, channel in np.ndindex(out.shape):
        out[image, row, col, channel] = x[image, channel, row, col]
    return out
    ### END SOLUTION


# %% tags=["demo"]
kl.check(to_nhwc, "to_nhwc", loops=True)


# %% nbgrader={"grade": false, "grade_id": "to_nchw", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def to_nchw(x):
    """x: (batch, height, width, channels). Returns (batch, channels, height, width)."""
    ### BEGIN SOLUTION
    batch, height, width, channels = x.shape
    out = np.empty((batch, channels, height, width), dtype=x.dtype)
    for image, channel, row, col in np.ndindex(out.shape):
        out[image, channel, row, col] = x[image, row, col, channel]
    return out
    ### END SOLUTION


# %% tags=["demo"]
kl.check(to_nchw, "to_nchw", loops=True)

# %% [markdown]
# Why care? A processor fetches memory in blocks of about 64 bytes. A loop that walks through neighbouring elements uses
# all of each block. One that takes long strides uses a single element of it, and then waits for the next. Here are two
# jobs on an image of 64 channels, each timed in both layouts. Guess the winners before you run it. You will need the
# result for the written question.

# %% tags=["demo"]
from timeit import repeat

planes, pixels = np.ones((1, 64, 256, 256)), np.ones((1, 256, 256, 64))
jobs = {
    "add up one channel, NCHW": lambda: planes[0, 5].sum(),
    "add up one channel, NHWC": lambda: pixels[0, :, :, 5].sum(),
    "add up one column's channels, NCHW": lambda: planes[0, :, :, 5].sum(),
    "add up one column's channels, NHWC": lambda: pixels[0, :, 5].sum(),
}
for name, job in jobs.items():
    print(f"{name:>35}: {min(repeat(job, number=1, repeat=20)) * 1e6:6.0f} microseconds")

# %% [markdown]
# ## Step 5: convolution in NHWC
#
# When the channels of an image come last, so do those of the weights. Their layout is **HWIO**: filter height, filter
# width, input channels, output channels. Lesson 3's was OIHW. The sums are the very same, but now each place in the window
# is a small linear layer, from one pixel's channels to another's.

# %% tags=["demo"]
kl.plots.diagrams.hwio()

# %% [markdown]
# **Your turn.** Write `conv2d_nhwc`, in loops of your own. Work on the arrays as they come: converting them to NCHW and
# back would give the right numbers, but teach you nothing.
#
# <details><summary>Hint: where do I start?</summary>
#
# From your `conv2d`. Go through every line that unpacks a shape, makes an array or indexes one. If the check finds
# an index out of bounds, compare the order on each of those lines with the docstring.
# </details>
# <details><summary>Hint: which loop goes innermost?</summary>
#
# Any order is right, but one is fastest. Which axis has a memory stride of one element in both the weight and the
# output? If its loop is innermost, a single `total` is no longer enough. Where else could the sums grow?
# </details>


# %% nbgrader={"grade": false, "grade_id": "conv2d_nhwc", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def conv2d_nhwc(x, weight, bias, stride, padding):
    """Convolve a batch of images whose channels come last.

    x: (batch, height, width, in_channels)
    weight: (filter_height, filter_width, in_channels, out_channels)
    bias: (out_channels,)
    Returns (batch, out_height, out_width, out_channels).
    """
    ### BEGIN SOLUTION
    batch, height, width, in_channels = x.shape
    filter_height, filter_width, _, out_channels = weight.shape
    out_height = (height + 2 * padding - filter_height) // stride + 1
    out_width = (width + 2 * padding - filter_width) // stride + 1
    out = np.empty((batch, out_height, out_width, out_channels), dtype=x.dtype)
    for image, row, col in np.ndindex(batch, out_height, out_width):
        for out_channel in range(out_channels):
            out[image, row, col, out_channel] = bias[out_channel]
        for down, across in np.ndindex(filter_height, filter_width):
            in_row = row * stride + down - padding
            in_col = col * stride + across - padding
            if 0 <= in_row < height and 0 <= in_col < width:
                for in_channel in range(in_channels):
                    value = x[image, in_row, in_col, in_channel]
                    for out_channel in range(out_channels):
                        out[image, row, col, out_channel] += value * weight[down, across, in_channel, out_channel]
    return out
    ### END SOLUTION


# %% tags=["demo"]
kl.check(conv2d_nhwc, "conv2d_nhwc", loops=True)

# %% [markdown]
# Here is a test that needs no golden, and is worth keeping for any convolution that you meet. A **ramp** counts upwards,
# so every element says where it came from. A **delta filter** is all zeros but for a 1 in its centre, so it must return
# the middle of the image, untouched. One of the graded questions does this too, and then tries two images of this size
# in colour.

# %% tags=["demo"]
ramp = np.arange(228.0 * 228).reshape(1, 228, 228, 1)
delta = np.zeros((5, 5, 1, 1))
delta[2, 2] = 1
if kl.check(conv2d_nhwc, "conv2d_nhwc", loops=True).passed:
    middle = conv2d_nhwc(ramp, delta, np.zeros(1), 1, 0)
    print("It returns the ramp's middle:", np.allclose(middle, ramp[:, 2:-2, 2:-2]))
else:
    print("Still waiting for conv2d_nhwc.")

# %% [markdown]
# ## Step 6: resize
#
# **Nearest-neighbour resizing** does no arithmetic on the values: every output element is a copy of one input element.
# Rows and columns each have their own scale, and follow the same two rules.
#
# - A length of `n` becomes `int(n * scale)`.
# - Output position `i` copies input position `int(i / scale)`.
#
# Try a scale of 0.5, 0.75 and 2 in the picture. Which elements are copied twice, and which never?

# %% tags=["demo"]
kl.plots.diagrams.resize(scale=1.5)

# %% [markdown]
# **Your turn.** Write `resize_nearest` for NCHW, and then for NHWC. The scales are floats, from 0.25 to 4.
#
# <details><summary>Hint: loop over the input, or over the output?</summary>
#
# Which of the two has elements that must each be visited exactly once?
# </details>
# <details><summary>Hint: Numba refuses my shape, or my index</summary>
#
# Both must be whole numbers, and a float stays a float even after `//`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "resize_nearest", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def resize_nearest(x, scale_h, scale_w):
    """x: (batch, channels, height, width). Returns (batch, channels, out_height, out_width)."""
    ### BEGIN SOLUTION
    batch, channels, height, width = x.shape
    out = np.empty((batch, channels, int(height * scale_h), int(width * scale_w)), dtype=x.dtype)
    for image, channel, row, col in np.ndindex(out.shape):
        in_row, in_col = int(row / scale_h), int(col / scale_w)
        out[image, channel, row, col] = x[image, channel, in_row, in_col]
    return out
    ### END SOLUTION


# %% tags=["demo"]
kl.check(resize_nearest, "resize_nearest", loops=True)

# %% tags=["demo"]
kl.plots.result(resize_nearest, "resize_nearest", digit, 0.75, 1.5)


# %% nbgrader={"grade": false, "grade_id": "resize_nearest_nhwc", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def resize_nearest_nhwc(x, scale_h, scale_w):
    """x: (batch, height, width, channels). Returns (batch, out_height, out_width, channels)."""
    ### BEGIN SOLUTION
    batch, height, width, channels = x.shape
    out = np.empty((batch, int(height * scale_h), int(width * scale_w), channels), dtype=x.dtype)
    for image, row, col in np.ndindex(out.shape[:3]):
        in_row, in_col = int(row / scale_h), int(col / scale_w)
        for channel in range(channels):
            out[image, row, col, channel] = x[image, in_row, in_col, channel]
    return out
    ### END SOLUTION


# %% tags=["demo"]
kl.check(resize_nearest_nhwc, "resize_nearest_nhwc", loops=True)

# %% [markdown]
# `nn` has all of today's layers: `Squeeze(dims)`, `ExpandDims(dims)`, `ToNHWC()`, `ToNCHW()`, `Conv2dNHWC(...)` and
# `ResizeNearest`. A resize's scales can be constants, as in `nn.ResizeNearest(2, 2)(x)`, or an input that you choose at
# each call:

# %% tags=["demo"]
from kernellab import nn

zoom = nn.ResizeNearest()(nn.Input2d("images", 28, 28, 1), nn.Input("scales"))
run = zoom.compile(kl.golden.Builder())
choices = [(0.25, 0.25), (0.75, 0.5), (4, 2)]
kl.plots.gallery({f"scales {scales}": run(images=images[:1], scales=scales)[0, 0] for scales in choices})

# %% [markdown]
# ## Your kernel reads digits
#
# A layout changes where numbers lie, and not what they mean. So the course CNN needs no new training to run on your
# `conv2d_nhwc`: its weights are only moved from OIHW to HWIO.

# %% tags=["demo"]
kl.plots.predictions_nhwc(kl.datasets.course_cnn(), conv2d_nhwc)

# %% [markdown]
# ## A question in words (2 points)
#
# 1. An array of `float64` has shape `(10, 64, 256, 256)` in NCHW. How many bytes apart are two neighbouring columns of one
#    channel? And after `to_nhwc`? Use that to explain the first two timings of step 4.
# 2. `squeeze` can return a view. `transpose` does too, and at once. Why does `to_nhwc` go to the trouble of copying?

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) 8 bytes in NCHW, and 64 × 8 = 512 in NHWC. One channel is a single run of memory in NCHW, so every block
#    that is fetched is used whole. In NHWC each element costs a block of its own, so that layout is slower.
# 2. (1 point) Squeezing leaves the order of the elements as it is. A transposed view has the new shape but the old
#    order in memory, so a loop over its channels still takes long strides. Only moving the elements gives NHWC's speed.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cells show what your kernels earn. After you hand in, they are run again on other numbers, in the same groups
# of cases. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 05_layouts.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_squeeze", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Reshape(squeeze, "squeeze")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_expand_dims", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Reshape(expand_dims, "expand_dims")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_to_nhwc", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(to_nhwc, "to_nhwc", loops=True)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_to_nchw", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(to_nchw, "to_nchw", loops=True)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_conv2d_nhwc", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(conv2d_nhwc, "conv2d_nhwc", loops=True)
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_full_size", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.FullSize(conv2d_nhwc)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_resize_nearest", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(resize_nearest, "resize_nearest", loops=True)
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_resize_nearest_nhwc", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(resize_nearest_nhwc, "resize_nearest_nhwc", loops=True)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_predictions", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show digits that your kernel classified here.
### BEGIN HIDDEN TESTS
kl.plots.predictions_nhwc(kl.datasets.course_cnn(), conv2d_nhwc)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_resize", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show a digit that your kernel resized here.
### BEGIN HIDDEN TESTS
digit = kl.datasets.mnist_test()[0][:1].reshape(1, 1, 28, 28)
kl.plots.result(resize_nearest, "resize_nearest", digit, 0.75, 1.5)
### END HIDDEN TESTS
