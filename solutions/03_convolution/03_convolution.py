# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 3. Convolution
#
# You will write `conv2d`, the kernel that does nearly all the arithmetic in a network that reads images. Then it will
# read handwritten digits. You get there in four steps, each a small change to the one before: slide a filter, add a
# stride, add padding, add channels. Allow two hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl

# %% [markdown]
# Here is what you are about to build. A **filter** is a small grid of weights. **Convolution** slides it over an image
# and notes how well it matches at each place. The result is a new image, a **feature map**. These eight filters belong
# to the first layer of a trained network. Nobody designed them, yet some pick out the ink, and others edges of one direction.

# %% tags=["demo"]
images, labels = kl.datasets.mnist_test()
params = kl.datasets.cnn_params()
kl.plots.filters(params["c1.weight"], image=images[0])

# %% [markdown]
# ## Step 1: slide one filter over one image
#
# Lay the filter on the image's top left corner. The elements under it are the **window**, as in pooling. Multiply each
# element by the weight on top of it, and add the products: that is one element of the output. Move one element to the
# right and do it again. The filter is never turned or mirrored, and it never hangs over the edge.

# %% tags=["demo"]
kl.plots.diagrams.convolution(at=[(0, 0), (0, 1), (1, 2)])

# %% [markdown]
# Choose another output element, and work out where its number comes from. Put its `(row, col)` into `at` above to
# check.
#
# **Your turn.** Write `slide`. As always, the result is a new array with the dtype of the input. Neither the image nor
# the filter need be square. Steps 1 to 3 are practice: they are checked, but carry no points.
#
# <details><summary>Hint: how big is the output?</summary>
#
# In the picture, a filter 3 wide fits into an image 6 wide in four places. In how many would it fit if the image were
# 3 wide? And 7 wide? Heights go the same way.
# </details>
# <details><summary>Hint: which loops?</summary>
#
# Your pooling kernels also visit every output element, and then every element of its window. What is new is that an
# element's place *within the window* now matters, because it chooses the weight.
# </details>


# %% nbgrader={"grade": false, "grade_id": "slide", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def slide(image, weight):
    """image: (height, width). weight: (filter_height, filter_width). Returns (out_height, out_width)."""
    ### BEGIN SOLUTION
    out = np.zeros((image.shape[0] - weight.shape[0] + 1, image.shape[1] - weight.shape[1] + 1), dtype=image.dtype)
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            for down in range(weight.shape[0]):
                for across in range(weight.shape[1]):
                    out[row, col] += image[row + down, col + across] * weight[down, across]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.practice(slide, "slide")
report

# %% [markdown]
# Now put it to work. This filter subtracts what is on the left from what is on the right, so it answers to upright
# edges and gives zero wherever the image is flat. Red is positive, and blue is negative. Change it to find level edges,
# and then to blur: a blur makes each element the average of its window.

# %% tags=["demo"]
edges = np.array([[-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0]])
digit = images[4, :, :, 0].astype(np.float64)
kl.plots.result(slide, "slide", digit, edges)

# %% [markdown]
# ## Step 2: stride
#
# The **stride** is how far the window moves between one output element and the next, across and down. A stride of 2
# gives about half the rows and half the columns. The window itself stays whole: it doesn't skip elements. If it can't
# take another full step, the elements that are left over are never read.

# %% tags=["demo"]
kl.plots.diagrams.convolution(shape=(5, 8), stride=2, at=[(0, 0), (0, 1), (1, 2)])

# %% [markdown]
# **Your turn.** Copy the body of `slide`, and give it a stride.
#
# <details><summary>Hint</summary>
#
# Two things change: the size of the output, and where each window starts. You solved both for pooling. Try your rule on
# the picture: 8 columns, a filter 3 wide and a stride of 2 give 3 columns. Would 7 columns give fewer?
# </details>


# %% nbgrader={"grade": false, "grade_id": "slide_strided", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def slide_strided(image, weight, stride):
    """As slide, but the window moves by `stride` elements."""
    ### BEGIN SOLUTION
    out_height = (image.shape[0] - weight.shape[0]) // stride + 1
    out_width = (image.shape[1] - weight.shape[1]) // stride + 1
    out = np.zeros((out_height, out_width), dtype=image.dtype)
    for row in range(out_height):
        for col in range(out_width):
            for down in range(weight.shape[0]):
                for across in range(weight.shape[1]):
                    out[row, col] += image[row * stride + down, col * stride + across] * weight[down, across]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.practice(slide_strided, "slide_strided")
report

# %% [markdown]
# ## Step 3: padding
#
# So far every convolution shrinks its image, and a corner pixel is seen by one window alone. **Padding** mends both.
# Imagine a border of zeros, `padding` elements thick, on all four sides, and slide over that larger image. With a 3×3
# filter, a padding of 1 keeps the size as it was.

# %% tags=["demo"]
kl.plots.diagrams.convolution(shape=(4, 5), padding=1, at=[(0, 0), (1, 2), (3, 4)])

# %% [markdown]
# The picture numbers the rows and columns as the *real* image does, so the first window starts at row −1. Beware:
# `image[-1, 0]` is no error in Python. It is the bottom row! And Numba doesn't test indices at all, so one that is too
# large quietly reads whatever lies next in memory. The check catches both, and shows you the line.
#
# **Your turn.** Copy the body of `slide_strided`, and give it padding.
#
# <details><summary>Hint: how big is the output?</summary>
#
# How high is the image with its border on? Your rule from step 2 holds for that image.
# </details>
# <details><summary>Hint: where do the zeros come from?</summary>
#
# There are two good ways. You can really build the larger image. Or ask what a zero adds to a sum, and whether those
# elements need to be read at all. Remember that an image has four sides.
# </details>


# %% nbgrader={"grade": false, "grade_id": "slide_padded", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def slide_padded(image, weight, stride, padding):
    """As slide_strided, over an image with `padding` zeros on each side."""
    ### BEGIN SOLUTION
    height, width = image.shape
    out_height = (height + 2 * padding - weight.shape[0]) // stride + 1
    out_width = (width + 2 * padding - weight.shape[1]) // stride + 1
    out = np.zeros((out_height, out_width), dtype=image.dtype)
    for row in range(out_height):
        for col in range(out_width):
            for down in range(weight.shape[0]):
                for across in range(weight.shape[1]):
                    in_row = row * stride + down - padding
                    in_col = col * stride + across - padding
                    if 0 <= in_row < height and 0 <= in_col < width:
                        out[row, col] += image[in_row, in_col] * weight[down, across]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.practice(slide_padded, "slide_padded")
report

# %% [markdown]
# ## Step 4: channels
#
# A colour photograph has three channels, and the eight feature maps at the top of this page are eight channels for the
# next layer. Pooling kept channels apart. Convolution **mixes** them: a filter has one grid of weights for each input
# channel, and the sums of all its grids go into a single output element. Then the filter's **bias** is added, once.

# %% tags=["demo"]
kl.plots.diagrams.channels()

# %% [markdown]
# So one filter makes one output channel, however many channels go in. A layer has several filters, each with its own
# bias, and every image of the batch meets the same filters.

# %% tags=["demo"]
kl.plots.diagrams.filter_bank()

# %% [markdown]
# **Your turn.** Write `conv2d`, in loops of your own. This one carries the points. Each group of cases (stride, padding,
# channels and so on) earns its share, so a kernel that is partly right is worth handing in.
#
# <details><summary>Hint: which loops, and in what order?</summary>
#
# Sort the axes into two kinds. Some choose *which* output element you are making: they are the axes of the output. The
# others are summed over, and don't appear in the output. Which kind is the input channel? Which is the output channel?
# </details>
# <details><summary>Hint: it works for one channel, but not for two</summary>
#
# Follow one output element through your loops. When does its sum start afresh? How many times does it meet the bias?
# </details>


# %% nbgrader={"grade": false, "grade_id": "conv2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def conv2d(x, weight, bias, stride, padding):
    """Convolve a batch of images with a bank of filters.

    x: (batch, in_channels, height, width)
    weight: (out_channels, in_channels, filter_height, filter_width)
    bias: (out_channels,)
    Returns (batch, out_channels, out_height, out_width).
    """
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    out_height = (height + 2 * padding - filter_height) // stride + 1
    out_width = (width + 2 * padding - filter_width) // stride + 1
    out = np.empty((batch, out_channels, out_height, out_width), dtype=x.dtype)
    for image in range(batch):
        for out_channel in range(out_channels):
            for row in range(out_height):
                for col in range(out_width):
                    total = bias[out_channel]
                    for in_channel in range(in_channels):
                        for down in range(filter_height):
                            for across in range(filter_width):
                                in_row = row * stride + down - padding
                                in_col = col * stride + across - padding
                                if 0 <= in_row < height and 0 <= in_col < width:
                                    tap = weight[out_channel, in_channel, down, across]
                                    total += x[image, in_channel, in_row, in_col] * tap
                    out[image, out_channel, row, col] = total
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(conv2d, "conv2d", loops=True)
report

# %% [markdown]
# ## Your kernel reads digits
#
# The course's convolutional network (CNN) has four convolutions, named `c1` to `c4`. Here are the feature maps of the
# second, from your kernel and from golden, the NumPy reference. If yours is right, the bottom row is blank. Try `"c1"`,
# `"c3"` and `"c4"` too: the deeper the layer, the less its maps look like the digit. (`c1` has only one input channel,
# so it can look right even when your channels are wrong.)

# %% tags=["demo"]
cnn = kl.datasets.course_cnn()
kl.plots.feature_maps(cnn, "c2", conv2d=conv2d)

# %% [markdown]
# And here is the whole network, with your kernel in all four places. Golden runs the other layers for now. In the next
# lesson, all of them will be yours.

# %% tags=["demo"]
kl.plots.predictions(cnn, conv2d=conv2d)

# %% [markdown]
# ## A question in words (2 points)
#
# A classmate's `conv2d` applies every filter upside down and mirrored. They tested it with a 3×3 blur, whose nine
# weights are all 1/9, and it matched golden on every image.
#
# 1. Why did that test miss the bug? What would their kernel give for step 1's filter, whose rows are all
#    `[-1, 0, 1]`?
# 2. Give a small image and filter that would expose the bug, with the right output and theirs.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) The blur is the same after half a turn, so both kernels compute the same sums. Half a turn makes `edges`
#    its own negative, so their output has every sign reversed.
# 2. (1 point) Any worked pair in which neither image nor filter is the same after half a turn. For example, the image
#    [[1, 2]] and the filter [[1, 0]] should give 1, and their kernel gives 2.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cell shows what your kernel earns. After you hand in, it is run again on other numbers, in the same groups of
# cases. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 03_convolution.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_conv2d", "locked": true, "points": 10, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(conv2d, "conv2d", loops=True)
kl.score(question, points=10)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=10)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_feature_maps", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show feature maps from your kernel here.
### BEGIN HIDDEN TESTS
kl.plots.feature_maps(kl.datasets.course_cnn(), "c2", conv2d=conv2d)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_predictions", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show digits that your kernel classified here.
### BEGIN HIDDEN TESTS
kl.plots.predictions(kl.datasets.course_cnn(), conv2d=conv2d)
### END HIDDEN TESTS
