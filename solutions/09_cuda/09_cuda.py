# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 9. The GPU
#
# You will write ReLU, pooling, the linear layer and convolution again, for a processor that runs thousands of threads at
# once. Then they will read handwritten digits. Allow two hours.
#
# **You don't need a GPU.** Without one, the next cell picks Numba's simulator, which runs each thread as plain Python.
# It is slow, so the arrays here are small. Colab's GPU runtimes need nothing more. With an NVIDIA GPU of your own,
# first run `%pip install "numba-cuda[cu12]>=0.30" "numpy<2.5"` (about 430 MB), and restart the notebook's kernel.
# That is of use with no GPU too: the checks then also compile your kernels to **PTX**, a GPU's own language, and so
# find code that the simulator accepts and a GPU would refuse. Without it, each check that passes has a warning that
# says so. The warning takes no points off.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import math

import numpy as np

import kernellab as kl

print(kl.gpu.setup())  # This must come before the next line.
from numba import cuda

# %% [markdown]
# Here is what you are about to build. On a CPU, a loop visits the output's elements in turn. On a GPU there is no such
# loop. You write a **kernel**, which computes *one* element, and launch it on as many **threads** as there are
# elements. All run the same code, and each asks `cuda.grid(1)` which one it is. Threads come in **blocks** of equal
# size, and the blocks make up the **grid**. `cuda.threadIdx.x` counts within a block, so `cuda.grid(1)` is the block's
# number times its size, plus that.

# %% tags=["demo"]
kl.plots.diagrams.thread_line()

# %% [markdown]
# ## Step 1: there and back
#
# The GPU, or **device**, has memory of its own, apart from that of the CPU, or **host**. `cuda.to_device` copies an
# array there, and `.copy_to_host()` brings it back. Before anything else, see that no bit is lost on the way: try the
# largest int32, then −1, whose bits are all ones, then 1,024 values, 100 times over.

# %% tags=["demo"]
rng = np.random.default_rng(0)
trips = [[2**31 - 1], [-1], *rng.integers(-(2**31), 2**31, (100, 1024))]
sent = [np.array(values, dtype=np.int32) for values in trips]
unchanged = sum(np.array_equal(cuda.to_device(values).copy_to_host(), values) for values in sent)
print(f"{unchanged} of {len(sent)} arrays came back unchanged")

# %% [markdown]
# A kernel returns nothing: it writes into an array that it is given. So every answer in this lesson has two parts, the
# kernel and a plain **host function**, which allocates, launches and copies back, but does no arithmetic on the data.
# `kernel[blocks, threads](...)` is the launch. A block has at most 1,024 threads. A kernel works on single numbers: it can
# read `.shape` and `.size`, but can't make an array, or use `np.sum` and the like.
#
# Look at the picture again. Blocks are whole, so the last one has threads with no element. A GPU doesn't check indices,
# and those threads would overwrite whatever lies after `out`. An `if` that stops them is called a **guard**.
#
# **Your turn.** The host function is written for you, this once. Write the kernel. Try it without the guard too, to see
# what the check says.


# %% nbgrader={"grade": false, "grade_id": "cuda_copy", "locked": false, "schema_version": 3, "solution": true, "task": false}
@cuda.jit
def copy_kernel(x, out):
    """Each thread copies one element."""
    ### BEGIN SOLUTION
    element = cuda.grid(1)
    if element < out.size:
        out[element] = x[element]
    ### END SOLUTION


def cuda_copy(x):
    """x: (length,), int32. Returns a copy that was made on the device."""
    result = cuda.device_array(x.shape, x.dtype)  # Like np.empty.
    threads = 64
    blocks = math.ceil(x.size / threads)
    copy_kernel[blocks, threads](cuda.to_device(x), result)
    return result.copy_to_host()


# %% tags=["demo"]
report = kl.check(cuda_copy, "cuda_copy")
report

# %% [markdown]
# ## Step 2: ReLU
#
# The picture is the same: one thread, one element.
#
# **Your turn.** Write both parts. `x` has one to four axes.
#
# <details><summary>Hint: one kernel for every rank?</summary>
#
# ReLU doesn't care where an element lies. The host may reshape, both before the launch and after it.
# </details>


# %% nbgrader={"grade": false, "grade_id": "cuda_relu", "locked": false, "schema_version": 3, "solution": true, "task": false}
@cuda.jit
def relu_kernel(x, out):
    ### BEGIN SOLUTION
    element = cuda.grid(1)
    if element < out.size:
        out[element] = max(x[element], 0)
    ### END SOLUTION


def cuda_relu(x):
    """x: any shape. Returns a new array of that shape and dtype."""
    ### BEGIN SOLUTION
    out = cuda.device_array(x.size, x.dtype)
    relu_kernel[math.ceil(x.size / 64), 64](cuda.to_device(x.ravel()), out)
    return out.copy_to_host().reshape(x.shape)
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(cuda_relu, "cuda_relu")
report

# %% [markdown]
# ## Step 3: pooling
#
# Your CPU kernel had loops that chose an output element, and loops that walked its window. The first kind now becomes
# the grid, and the second kind stays. Count threads by the *output*: then no two of them write to the same element.

# %% tags=["demo"]
kl.plots.diagrams.thread_windows()

# %% [markdown]
# **Your turn.** Write max pooling. A thread has one number, and must work out its image, channel, row and column.
#
# <details><summary>Hint: from one number to four</summary>
#
# Read the number as you would turn seconds into days, hours, minutes and seconds, with `//` and `%`. The column changes
# fastest. You need this again in step 5: a helper marked `@cuda.jit(device=True)` can be called from any kernel, and
# may return a tuple.
# </details>


# %% nbgrader={"grade": false, "grade_id": "cuda_max_pool2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@cuda.jit
def max_pool2d_kernel(x, size, stride, out):
    ### BEGIN SOLUTION
    element = cuda.grid(1)
    if element < out.size:
        _, channels, height, width = out.shape
        plane, row, col = element // (height * width), element // width % height, element % width
        image, channel = plane // channels, plane % channels
        largest = x[image, channel, row * stride, col * stride]
        for down in range(size):
            for across in range(size):
                largest = max(largest, x[image, channel, row * stride + down, col * stride + across])
        out[image, channel, row, col] = largest
    ### END SOLUTION


def cuda_max_pool2d(x, size, stride):
    """x: (batch, channels, height, width). Returns (batch, channels, out_height, out_width)."""
    ### BEGIN SOLUTION
    batch, channels, height, width = x.shape
    out = cuda.device_array((batch, channels, (height - size) // stride + 1, (width - size) // stride + 1), x.dtype)
    max_pool2d_kernel[math.ceil(out.size / 64), 64](cuda.to_device(x), size, stride, out)
    return out.copy_to_host()
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(cuda_max_pool2d, "cuda_max_pool2d")
report

# %% [markdown]
# ## Step 4: the linear layer
#
# A grid can have two or three axes, which saves the dividing. Launch with tuples: `kernel[(5, 3), (8, 8)]` is 5 blocks
# across and 3 down, each of 8×8 threads. CUDA always gives the axis that runs across *first*, the reverse of a shape. So
# a thread finds its place with `col, row = cuda.grid(2)`. Threads that are side by side run together, and a GPU is
# fastest when they touch neighbouring elements.

# %% tags=["demo"]
kl.plots.diagrams.thread_rows()

# %% [markdown]
# **Your turn.** Write the linear layer on a grid with two axes.
#
# <details><summary>Hint: where does the sum live?</summary>
#
# A variable in a kernel belongs to one thread, and is far quicker to reach than `out`. Remember too that the grid now
# overhangs on two sides.
# </details>


# %% nbgrader={"grade": false, "grade_id": "cuda_linear", "locked": false, "schema_version": 3, "solution": true, "task": false}
@cuda.jit
def linear_kernel(x, weight, bias, out):
    ### BEGIN SOLUTION
    output, sample = cuda.grid(2)
    if sample < out.shape[0] and output < out.shape[1]:
        total = bias[output]
        for term in range(x.shape[1]):
            total += x[sample, term] * weight[output, term]
        out[sample, output] = total
    ### END SOLUTION


def cuda_linear(x, weight, bias):
    """x: (batch, inputs). weight: (outputs, inputs). bias: (outputs,). Returns (batch, outputs)."""
    ### BEGIN SOLUTION
    out = cuda.device_array((len(x), len(weight)), x.dtype)
    blocks = math.ceil(len(weight) / 8), math.ceil(len(x) / 8)
    linear_kernel[blocks, (8, 8)](cuda.to_device(x), cuda.to_device(weight), cuda.to_device(bias), out)
    return out.copy_to_host()
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(cuda_linear, "cuda_linear")
report

# %% [markdown]
# ## Step 5: convolution
#
# One thread makes one output element, as in pooling, but now the windows overlap. Many threads may *read* an element at
# once. It is only writing that they can't share.

# %% tags=["demo"]
kl.plots.diagrams.thread_overlap()

# %% [markdown]
# **Your turn.** Write convolution, with the stride and padding of lesson 3.
#
# <details><summary>Hint: which loops are left?</summary>
#
# Those over the axes that are summed. There are two guards now: one for spare threads, and one for the padding.
# </details>


# %% nbgrader={"grade": false, "grade_id": "cuda_conv2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@cuda.jit
def conv2d_kernel(x, weight, bias, stride, padding, out):
    ### BEGIN SOLUTION
    element = cuda.grid(1)
    if element < out.size:
        _, filters, out_height, out_width = out.shape
        _, channels, height, width = x.shape
        plane, row, col = element // (out_height * out_width), element // out_width % out_height, element % out_width
        image, out_channel = plane // filters, plane % filters
        total = bias[out_channel]
        for down in range(weight.shape[2]):
            for across in range(weight.shape[3]):
                in_row, in_col = row * stride + down - padding, col * stride + across - padding
                if 0 <= in_row < height and 0 <= in_col < width:
                    for channel in range(channels):
                        total += x[image, channel, in_row, in_col] * weight[out_channel, channel, down, across]
        out[image, out_channel, row, col] = total
    ### END SOLUTION


def cuda_conv2d(x, weight, bias, stride, padding):
    """As conv2d in lesson 3. Returns (batch, out_channels, out_height, out_width)."""
    ### BEGIN SOLUTION
    out_height = (x.shape[2] + 2 * padding - weight.shape[2]) // stride + 1
    out_width = (x.shape[3] + 2 * padding - weight.shape[3]) // stride + 1
    out = cuda.device_array((len(x), len(weight), out_height, out_width), x.dtype)
    arrays = cuda.to_device(x), cuda.to_device(weight), cuda.to_device(bias)
    conv2d_kernel[math.ceil(out.size / 64), 64](*arrays, stride, padding, out)
    return out.copy_to_host()
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(cuda_conv2d, "cuda_conv2d")
report

# %% [markdown]
# ## Step 6: shared memory
#
# In the last picture, a pixel was fetched up to nine times from the device's main memory, which is far away. Each block
# also has a little **shared memory**, close by, that all its threads can see. So let the block fetch its **tile** of the
# image once, and read the windows from there. The tile is larger than the block, by a rim called the **halo**.

# %% tags=["demo"]
kl.plots.diagrams.thread_tile()

# %% [markdown]
# Threads run in no fixed order, so thread 5 may get to its window before thread 6 has loaded anything.
# `cuda.syncthreads()` is a **barrier**: no thread of the block passes it until all have reached it. A missing barrier
# often gives the right answer, by luck. The check follows every access, so it finds one even then. Three rules:
#
# - `cuda.shared.array((rows, cols), x.dtype)` makes the tile. Its shape must be a constant, so size it for the largest
#   filter.
# - *Every* thread must reach *every* barrier. A spare thread can't return early now, and it may have elements to load.
# - `cuda.threadIdx.x` and `.y` are a thread's column and row in its block. `cuda.blockIdx.x`, `.y` and `.z` are the
#   block's place in the grid.
#
# **Your turn.** Write convolution with stride 1, no padding, and filters of up to 5×5. Use blocks of `BLOCK` × `BLOCK`
# threads, and let the grid's third axis choose the image and the filter.
#
# <details><summary>Hint: where do I start?</summary>
#
# Get the grid right first, with no tile: a thread finds its output element from `blockIdx` and `threadIdx`, and reads
# its window from `x`. Then ask which pixel belongs in the tile's top left element. The tile holds one channel at a
# time, so for each channel the block loads it, waits, and adds to its sums.
# </details>
# <details><summary>Hint: more elements than threads</summary>
#
# A thread can start at its own place in the tile, and step on by `BLOCK` until it leaves the tile, both down and across.
# At the image's edge, part of the tile has no pixel to load.
# </details>
# <details><summary>Hint: it works for one channel, but not for two</summary>
#
# The tile is loaded again for each channel. What might a slow thread still be doing when a quick one starts on that?
# </details>


# %% nbgrader={"grade": false, "grade_id": "cuda_conv2d_shared", "locked": false, "schema_version": 3, "solution": true, "task": false}
BLOCK = 8
TILE = BLOCK + 5 - 1


@cuda.jit
def conv2d_shared_kernel(x, weight, bias, out):
    ### BEGIN SOLUTION
    tile = cuda.shared.array((TILE, TILE), x.dtype)
    filters, channels, filter_height, filter_width = weight.shape
    image, out_channel = cuda.blockIdx.z // filters, cuda.blockIdx.z % filters
    top, left = cuda.blockIdx.y * BLOCK, cuda.blockIdx.x * BLOCK
    row, col = cuda.threadIdx.y, cuda.threadIdx.x
    has_element = top + row < out.shape[2] and left + col < out.shape[3]
    total = bias[out_channel]
    for channel in range(channels):
        for tile_row in range(row, BLOCK + filter_height - 1, BLOCK):
            for tile_col in range(col, BLOCK + filter_width - 1, BLOCK):
                if top + tile_row < x.shape[2] and left + tile_col < x.shape[3]:
                    tile[tile_row, tile_col] = x[image, channel, top + tile_row, left + tile_col]
        cuda.syncthreads()  # The tile is loaded.
        if has_element:
            for down in range(filter_height):
                for across in range(filter_width):
                    total += tile[row + down, col + across] * weight[out_channel, channel, down, across]
        cuda.syncthreads()  # The tile is free again.
    if has_element:
        out[image, out_channel, top + row, left + col] = total
    ### END SOLUTION


def cuda_conv2d_shared(x, weight, bias):
    """As cuda_conv2d, with stride 1, no padding, and a filter of at most 5×5."""
    ### BEGIN SOLUTION
    out_height, out_width = x.shape[2] - weight.shape[2] + 1, x.shape[3] - weight.shape[3] + 1
    out = cuda.device_array((len(x), len(weight), out_height, out_width), x.dtype)
    blocks = math.ceil(out_width / BLOCK), math.ceil(out_height / BLOCK), len(x) * len(weight)
    conv2d_shared_kernel[blocks, (BLOCK, BLOCK)](cuda.to_device(x), cuda.to_device(weight), cuda.to_device(bias), out)
    return out.copy_to_host()
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(cuda_conv2d_shared, "cuda_conv2d_shared")
report

# %% [markdown]
# ## Your kernels read digits
#
# Here is the course's CNN, with your CUDA kernels in every layer. One digit takes some 28,000 threads, and the
# simulator runs them one by one, so three digits will do.

# %% tags=["demo"]
cnn = kl.datasets.course_cnn()
kl.plots.predictions_cuda(
    cnn,
    conv2d=cuda_conv2d,
    relu=cuda_relu,
    max_pool2d=cuda_max_pool2d,
    linear=cuda_linear,
)

# %% [markdown]
# ## A question in words (2 points)
#
# 1. A classmate's shared-memory convolution has one barrier, just after the tile is loaded. It is right for images with
#    one channel. With three, it is wrong now and then. Describe an order of events, for two threads, that explains it.
# 2. Your host functions copy every layer's input to the device, and its output back. Why would that make the network
#    slow on a real GPU, and what would you do instead?

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) Both threads pass the barrier for channel 0. Thread A finishes its window and loads its element of
#    channel 1 into the tile. Thread B, which is slower, then reads that element as part of its window for channel 0. A
#    second barrier, after the windows, prevents it. With one channel, the tile is never overwritten.
# 2. (1 point) The link between host and device is far slower than the device's own memory, and each copy makes the host
#    wait, so copying takes longer than a layer such as ReLU. Copy the weights once, keep each layer's output on the
#    device for the next, and bring back only the logits.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cells show what your kernels earn. After you hand in, they are run again on the simulator, on other numbers in
# the same groups of cases. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 09_cuda.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_cuda_copy", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(cuda_copy, "cuda_copy")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_cuda_relu", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(cuda_relu, "cuda_relu")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_cuda_max_pool2d", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(cuda_max_pool2d, "cuda_max_pool2d")
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_cuda_linear", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(cuda_linear, "cuda_linear")
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_cuda_conv2d", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(cuda_conv2d, "cuda_conv2d")
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_cuda_conv2d_shared", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(cuda_conv2d_shared, "cuda_conv2d_shared")
kl.score(question, points=4)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=4)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_predictions", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show digits that your kernels classified here.
### BEGIN HIDDEN TESTS
kernels = {"conv2d": cuda_conv2d, "relu": cuda_relu, "max_pool2d": cuda_max_pool2d, "linear": cuda_linear}
kl.plots.predictions_cuda(kl.datasets.course_cnn(), 2, **kernels)
### END HIDDEN TESTS
