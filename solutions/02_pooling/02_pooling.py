# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 2. Pooling
#
# The network of lesson 1 laid a digit's pixels in a row, and forgot which were neighbours. Better networks keep the image
# as a grid, and shrink it step by step. You will write the two kernels that do the shrinking, `max_pool2d` and
# `avg_pool2d`, and put the first into a network that reads digits. Allow an hour and a half.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl

# %% [markdown]
# Here is what you are about to build. **Pooling** replaces each small patch of an image with one number: the patch's
# largest value, or its average. Three quarters of the pixels are gone, and you can still read the digit.

# %% tags=["demo"]
images, labels = kl.datasets.mnist_test()
digit = images[4, :, :, 0].astype(np.float64)
batch = digit.reshape((1, 1, 28, 28))  # step 3 explains the two extra axes
kl.plots.gallery(
    {
        "the digit": digit,
        "max pooling": kl.golden.max_pool2d(batch, 2, 2)[0, 0],
        "average pooling": kl.golden.avg_pool2d(batch, 2, 2)[0, 0],
    }
)

# %% [markdown]
# ## Step 1: halve one image
#
# The patch that an output element looks at is its **window**. Start with windows of 2×2 that sit side by side, and keep
# the largest value of each. Each window starts two elements after the one before: that step is called the **stride**.
# This image has an odd number of columns. The last one fills no window, so it is left out.

# %% tags=["demo"]
kl.plots.diagrams.pooling("max", shape=(4, 7), at=[(0, 0), (0, 1), (1, 2)])

# %% [markdown]
# Choose another output element, and work out where its number comes from. Put its `(row, col)` into `at` above to
# check.
#
# **Your turn.** Write `halve`. The rules of lesson 1 hold: read sizes from the input, return a new array of its dtype, and
# leave the input as it was. Python's `max(a, b)` works in Numba. Steps 1 and 2 are practice: they are checked, but carry
# no points.
#
# <details><summary>Hint: what do I loop over?</summary>
#
# Loop over the *output*, and ask of each element which input elements it needs. In the picture, where does the window
# of `output[1, 2]` start? Where would that of `output[10, 20]` start, in a larger image?
# </details>
# <details><summary>Hint: Numba refuses my shape</summary>
#
# Sizes and indices must be whole numbers. `7 / 2` is 3.5, and even `8 / 2` is the float 4.0. Python's other division,
# `//`, rounds down to a whole number.
# </details>


# %% nbgrader={"grade": false, "grade_id": "halve", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def halve(image):
    """image: (height, width). Returns the largest value of each 2×2 window."""
    ### BEGIN SOLUTION
    out = np.empty((image.shape[0] // 2, image.shape[1] // 2), dtype=image.dtype)
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            top, left = 2 * row, 2 * col
            out[row, col] = max(image[top, left], image[top, left + 1], image[top + 1, left], image[top + 1, left + 1])
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.practice(halve, "halve")
report

# %% [markdown]
# ## Step 2: any size, any stride
#
# The 2 in `halve` did two jobs. It was the window's **size**, and it was the stride: how far the window moves from
# one output element to the next, across and down. They needn't be equal. With size 3 and stride 2, windows overlap.

# %% tags=["demo"]
kl.plots.diagrams.pooling("max", shape=(5, 8), size=3, stride=2, at=[(0, 0), (0, 1), (1, 2)])

# %% [markdown]
# A window never hangs over the edge. Find a rule for the number of places where it fits, and test it on this table
# before you write any code. You will use it again in the next lesson.
#
# | input width | size | stride | output width |
# | --- | --- | --- | --- |
# | 3 | 3 | 2 | 1 |
# | 7 | 3 | 2 | 3 |
# | 8 | 3 | 2 | 3 |
# | 8 | 3 | 1 | 6 |
# | 8 | 2 | 3 | 3 |
#
# **Your turn.** Write `max_pool_plane`. Values can be negative, and a whole window can be far below zero.
#
# <details><summary>Hint: the rule</summary>
#
# Put down the first window. How many columns are left to its right? How many whole steps is that? Count the windows, and
# not just the steps.
# </details>
# <details><summary>Hint: the largest of a window</summary>
#
# You can no longer spell out the window's elements, so walk through them and keep the best so far. What may that be at
# the start, if it is never to beat the true answer?
# </details>


# %% nbgrader={"grade": false, "grade_id": "max_pool_plane", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def max_pool_plane(image, size, stride):
    """image: (height, width). Returns (out_height, out_width)."""
    ### BEGIN SOLUTION
    out = np.empty(((image.shape[0] - size) // stride + 1, (image.shape[1] - size) // stride + 1), dtype=image.dtype)
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            best = image[row * stride, col * stride]
            for down in range(size):
                for across in range(size):
                    best = max(best, image[row * stride + down, col * stride + across])
            out[row, col] = best
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.practice(max_pool_plane, "max_pool_plane")
report

# %% [markdown]
# ## Step 3: batches and channels
#
# An image can have several planes, called **channels**. A photograph has three: red, green and blue. Inside a network it
# may have dozens. And images come in batches, so a kernel gets an array of rank 4. The order of its axes is called
# **NCHW**: the **n**umber of images, then **c**hannels, **h**eight and **w**idth. Four indices choose a number, and
# two choose a whole plane: `x[1, 2]` is channel 2 of image 1.

# %% tags=["demo"]
kl.plots.diagrams.nchw(at=(1, 2, 0, 3))

# %% [markdown]
# Pooling treats each plane alone. It keeps the number of images and of channels, and shrinks only the height and width.
#
# **Your turn.** Write `max_pool2d`, in loops of your own (no `np.max` or `.max()`). This one carries points.
#
# <details><summary>Hint</summary>
#
# How many planes are there in the picture, and which indices choose one? What you do to each, you wrote in step 2.
# </details>


# %% nbgrader={"grade": false, "grade_id": "max_pool2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def max_pool2d(x, size, stride):
    """x: (batch, channels, height, width). Returns (batch, channels, out_height, out_width)."""
    ### BEGIN SOLUTION
    batch, channels, height, width = x.shape
    out = np.empty((batch, channels, (height - size) // stride + 1, (width - size) // stride + 1), dtype=x.dtype)
    for image in range(batch):
        for channel in range(channels):
            for row in range(out.shape[2]):
                for col in range(out.shape[3]):
                    best = x[image, channel, row * stride, col * stride]
                    for down in range(size):
                        for across in range(size):
                            best = max(best, x[image, channel, row * stride + down, col * stride + across])
                    out[image, channel, row, col] = best
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(max_pool2d, "max_pool2d", loops=True)
report

# %% [markdown]
# ## Step 4: average pooling
#
# The windows stay where they were. Only what you do with each one changes.

# %% tags=["demo"]
kl.plots.diagrams.pooling("average", at=[(0, 0), (1, 2)])

# %% [markdown]
# **Your turn.** Write `avg_pool2d`, in loops of your own (no `np.mean` or `np.sum`). This one carries points.
#
# <details><summary>Hint</summary>
#
# Start from your `max_pool2d`. What takes the place of the best so far, and what is it before the window's first
# element? How many elements has a window of size 3?
# </details>


# %% nbgrader={"grade": false, "grade_id": "avg_pool2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def avg_pool2d(x, size, stride):
    """x: (batch, channels, height, width). Returns (batch, channels, out_height, out_width)."""
    ### BEGIN SOLUTION
    batch, channels, height, width = x.shape
    out = np.empty((batch, channels, (height - size) // stride + 1, (width - size) // stride + 1), dtype=x.dtype)
    for image in range(batch):
        for channel in range(channels):
            for row in range(out.shape[2]):
                for col in range(out.shape[3]):
                    total = 0.0
                    for down in range(size):
                        for across in range(size):
                            total += x[image, channel, row * stride + down, col * stride + across]
                    out[image, channel, row, col] = total / (size * size)
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(avg_pool2d, "avg_pool2d", loops=True)
report

# %% [markdown]
# Here it is on the digit, beside golden. Try a size and a stride of 4, and then of 7. When can you no longer read it?

# %% tags=["demo"]
kl.plots.result(avg_pool2d, "avg_pool2d", batch, 2, 2)

# %% [markdown]
# ## Your kernel reads digits
#
# This is the course's convolutional network (CNN). You know ReLU and the linear layer. Convolution is the next lesson:
# for now, think of it as making channels that light up wherever the image has some kind of stroke. Max pooling comes
# twice. It keeps *whether* a stroke was found, and forgets exactly *where*.

# %% tags=["demo"]
cnn = kl.datasets.course_cnn()
kl.plots.diagrams.network(cnn)

# %% [markdown]
# A channel inside a network is called a **feature map**. Here are the eight that leave the first pooling layer,
# `"maxpool1"`, from your kernel and from golden. If yours is right, the bottom row is blank.

# %% tags=["demo"]
kl.plots.feature_maps(cnn, "maxpool1", max_pool2d=max_pool2d)

# %% [markdown]
# And here is the whole network, with your kernel in both places. Golden runs the other layers.

# %% tags=["demo"]
kl.plots.predictions(cnn, max_pool2d=max_pool2d)

# %% [markdown]
# ## A question in words (2 points)
#
# A classmate's `max_pool2d` fails the check. Whenever a window's values are all negative, it gives 0. "It can't matter,"
# they say. "With my kernel, the CNN's logits are exactly golden's on all 10,000 digits."
#
# 1. They are right about the logits. Look at the picture of the network, and explain why.
# 2. Describe a network in which their kernel would give wrong results. What does this tell you about choosing test inputs?

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) Each pooling layer comes straight after a ReLU, so no window holds a negative value, and the bug never shows.
# 2. (1 point) Any network that pools values of both signs and doesn't clip them afterwards, such as convolution, pooling,
#    linear. (Pooling and then ReLU hides the bug too.) Tests must cover all the inputs that a kernel promises to take,
#    and not only those that one program happens to give it.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cells show what your kernels earn. After you hand in, they are run again on other numbers, in the same groups
# of cases. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 02_pooling.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_max_pool2d", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(max_pool2d, "max_pool2d", loops=True)
kl.score(question, points=6)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=6)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_avg_pool2d", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(avg_pool2d, "avg_pool2d", loops=True)
kl.score(question, points=4)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=4)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_feature_maps", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show feature maps from your kernel here.
### BEGIN HIDDEN TESTS
kl.plots.feature_maps(kl.datasets.course_cnn(), "maxpool1", max_pool2d=max_pool2d)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_predictions", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show digits that your kernel classified here.
### BEGIN HIDDEN TESTS
kl.plots.predictions(kl.datasets.course_cnn(), max_pool2d=max_pool2d)
### END HIDDEN TESTS
