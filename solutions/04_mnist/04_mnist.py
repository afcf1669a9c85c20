# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 4. A whole network
#
# You have written every kernel that a convolutional network needs. Today you join them up: you will assemble the course
# CNN, and run it on your code alone. It gets about 99 digits in 100 right. Have your notebooks of lessons 1 to 3 at
# hand, and allow two hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl
from kernellab import nn

# %% [markdown]
# Here is what you are about to build: one digit on its way through the network. Each row shows some of the feature maps
# that leave a layer. They get smaller, and look less and less like ink, until ten logits are left.

# %% tags=["demo"]
images, labels = kl.datasets.mnist_test()
cnn = kl.datasets.course_cnn()
kl.plots.journey(cnn)

# %% [markdown]
# ## Step 1: bring your kernels
#
# Each lesson is graded alone, so paste your four kernels into the next four answer cells, with any helpers that they
# call. Keep the names. From here on they may use the NumPy calls that Numba compiles, such as `np.sum` and `np.dot`, but
# the work must still be done by your own `@njit` functions.
#
# If one of them never passed, this is a second chance. Running in networks earns them 4 points. The other 9 are for what
# is new today: building a network, and finding a bug in one.


# %% nbgrader={"grade": false, "grade_id": "relu", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def relu(x):
    """x: any shape, of rank 1 to 4. Returns the same shape."""
    ### BEGIN SOLUTION
    values = x.ravel()
    out = np.zeros(x.size, dtype=x.dtype)
    for index in range(x.size):
        if values[index] > 0:
            out[index] = values[index]
    return out.reshape(x.shape)
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(relu, "relu")
report


# %% nbgrader={"grade": false, "grade_id": "linear", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def linear(x, weight, bias):
    """x: (batch, inputs). weight: (outputs, inputs). bias: (outputs,). Returns (batch, outputs)."""
    ### BEGIN SOLUTION
    batch, inputs = x.shape
    outputs = weight.shape[0]
    out = np.empty((batch, outputs), dtype=x.dtype)
    for sample in range(batch):
        for neuron in range(outputs):
            total = bias[neuron]
            for index in range(inputs):
                total += x[sample, index] * weight[neuron, index]
            out[sample, neuron] = total
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(linear, "linear")
report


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
report = kl.check(max_pool2d, "max_pool2d")
report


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
report = kl.check(conv2d, "conv2d")
report

# %% [markdown]
# ## Step 2: describe a network
#
# A kernel computes one layer. To chain layers, use `nn`. Make a layer from its settings, then call it on whatever comes
# before it. Nothing is computed yet: `tiny` is only a description, which knows its shapes. `N` stands for the batch size.

# %% tags=["demo"]
tiny = nn.Input2d("images", 28, 28, 1)  # name, height, width, channels
tiny = nn.Conv2d("edges", 1, 2, 3)(tiny)  # name, in_channels, out_channels, filter size
tiny = nn.ReLU()(tiny)
kl.plots.diagrams.network(tiny)

# %% [markdown]
# Look at the first two shapes. Image files keep a pixel's channels together, in the order **NHWC**, and MNIST comes that
# way too. Your kernels expect NCHW. `Input2d` takes the one and hands on the other, so you never have to convert.

# %% tags=["demo"]
kl.plots.diagrams.layouts()

# %% [markdown]
# ## Step 3: give it weights, and run it
#
# Two more calls turn a description into a function.
#
# - `resolve` gives each layer its **parameters**, found by the layer's name: `"edges.weight"` and `"edges.bias"`.
# - `compile` takes a **builder**, which chooses the code for each layer. `kl.golden.Builder()` uses golden throughout.
#   `kl.Builder(conv2d=conv2d)` uses the kernels that you name, and golden for the rest.
#
# Here are two filters: lesson 3's for upright edges, and the same with rows and columns exchanged (`.T`). ReLU keeps
# only the edges where ink begins. `images[:1]` is a batch of the first image alone.

# %% tags=["demo"]
upright = np.array([[-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0]])
tiny.resolve({"edges.weight": np.array([[upright], [upright.T]]), "edges.bias": np.zeros(2)})
run = tiny.compile(kl.golden.Builder())
maps = run(images=images[:1])
kl.plots.gallery({"the digit": images[0, :, :, 0], "channel 0": maps[0, 0], "channel 1": maps[0, 1]})

# %% [markdown]
# Change the builder above to `kl.Builder(conv2d=conv2d, relu=relu)`. The picture should stay just as it is.
#
# ## Step 4: assemble the CNN (3 points)
#
# The course CNN takes 28×28 images of one channel, under the name `"images"`. It has two stages and a head:
#
# | part | layers |
# | --- | --- |
# | stage 1 | convolution `c1` with 8 filters, convolution `c2` with 8 filters, max pooling |
# | stage 2 | convolution `c3` with 16 filters, convolution `c4` with 16 filters, max pooling |
# | head | flatten each image's feature maps into one row, then the linear layer `f`, which makes the 10 logits |
#
# Every filter is 3×3, with a stride of 1 and no padding, and **every convolution is followed by ReLU**. Pooling has size
# 2 and stride 2. Besides the layers of step 2, you need `nn.MaxPool2d(size, stride)`, `nn.Flatten()` and
# `nn.Linear(name, inputs, outputs)`.
#
# **Your turn.** Make `build_cnn` return the last layer's description. It is plain Python, with no `@njit`. Keep the
# line below it: `my_cnn` is what is graded, and each layer that is right earns a share. The other questions use the
# course's copy, so a slip here can't cost your kernels their points.
#
# <details><summary>Hint: how many inputs has <code>f</code>?</summary>
#
# Follow the shape down the table with a pencil. What does a 3×3 filter with no padding do to a height of 28? What does
# pooling do? At the end, flattening lays all the elements of all the channels in a row.
# </details>


# %% nbgrader={"grade": false, "grade_id": "build_cnn", "locked": false, "schema_version": 3, "solution": true, "task": false}
def build_cnn():
    """Returns the course CNN, as an nn description with no parameters yet."""
    ### BEGIN SOLUTION
    x = nn.Input2d("images", 28, 28, 1)
    for first, second, in_channels, filters in [("c1", "c2", 1, 8), ("c3", "c4", 8, 16)]:
        x = nn.ReLU()(nn.Conv2d(first, in_channels, filters, 3)(x))
        x = nn.ReLU()(nn.Conv2d(second, filters, filters, 3)(x))
        x = nn.MaxPool2d(2, 2)(x)
    return nn.Linear("f", 16 * 4 * 4, 10)(nn.Flatten()(x))
    ### END SOLUTION


my_cnn = kl.questions.built(build_cnn)

# %% tags=["demo"]
assembly = kl.questions.assembly(build_cnn, like=cnn)
assembly

# %% [markdown]
# ## Step 5: your network reads digits
#
# Give your network the trained weights, and run it on your four kernels. Golden now does none of the arithmetic.

# %% tags=["demo"]
kernels = {"conv2d": conv2d, "relu": relu, "max_pool2d": max_pool2d, "linear": linear}
if assembly.passed:
    network = build_cnn().resolve(kl.datasets.cnn_params())
else:
    print("Until build_cnn passes its check, these pictures use the course's copy of the network.")
    network = cnn
kl.plots.predictions(network, **kernels)  # ** passes each entry by name: conv2d=conv2d, and so on

# %% [markdown]
# Once all four kernels pass their checks, this is the whole program:

# %% tags=["demo"]
waiting = [name for name, kernel in kernels.items() if not kl.check(kernel, name).passed]
if waiting:
    print("Still waiting for:", ", ".join(waiting))
else:
    classify = network.compile(kl.Builder(**kernels))
    answers = classify(images=images[:1000]).argmax(axis=1)  # the place of each row's largest logit
    print(f"Your kernels read {(answers == labels[:1000]).sum()} of 1000 digits correctly")

# %% [markdown]
# Here are the same thousand digits as a confusion matrix. Compare it with the one that the MLP gave in lesson 1.

# %% tags=["demo"]
kl.plots.confusion(network, **kernels)

# %% [markdown]
# These are the ones that it gets wrong. Would you have done better?

# %% tags=["demo"]
kl.plots.mistakes(network, **kernels)

# %% [markdown]
# ## Step 6: look inside
#
# When a network's answer is wrong, the answer says nothing about why: one bad layer spoils all that follow it. So the
# **layer debugger** runs each layer *alone*, on golden's input to it, and names the first one that differs.
#
# An error such as `2.7e-15`, which is 2.7 × 10⁻¹⁵, is only rounding: floats keep a fixed number of digits. A layer is
# wrong when its error is over the **limit**, the most that rounding could explain. Layers that ran on `given` used the
# kernels that you gave the builder.

# %% tags=["demo"]
kl.diff(cnn, kl.Builder(**kernels), images=images[:20])

# %% [markdown]
# The **explorer** shows the same as pictures. Choose a digit or draw one, choose a layer and a channel, and point at a
# cell. Below it you see the arithmetic that made the cell, and its **receptive field**: the part of the image that can
# reach it. How large is that in `c1`, and in `c4`? Does the network read your handwriting?

# %% tags=["demo"]
kl.explore(cnn, kl.Builder(**kernels))

# %% [markdown]
# ## Step 7: a bug hunt (6 points)
#
# You get three broken copies of the CNN: A, B and C. They don't use your kernels. Each has one bug, in one channel of
# one layer. Your name decides where, so a classmate's bugs are somewhere else.
#
# **Your turn.** Make `my_name` return your full name, between quotes, as your course's site shows it. Partners who hand
# in one notebook use either name. Do this first: another name is another hunt. If the name isn't yours, the points wait
# for your teacher.


# %% nbgrader={"grade": false, "grade_id": "my_name", "locked": false, "schema_version": 3, "solution": true, "task": false}
def my_name():
    """Returns your full name."""
    ### BEGIN SOLUTION
    return "The Teacher"
    ### END SOLUTION


# %% [markdown]
# Counting right answers won't tell you where the bugs are:

# %% tags=["demo"]
from kernellab.debugger import BugHunt

hunt = BugHunt("first hunt").of(my_name)
for name in "ABC":
    answers = cnn.compile(hunt[name])(images=images[:200]).argmax(axis=1)
    print(f"Network {name} reads {(answers == labels[:200]).sum()} of 200 digits correctly")

# %% [markdown]
# **Your turn.** Locate each bug with `kl.explore` or `kl.diff`, which take the same arguments. Change the next cell as
# you need. Look at each difference map, too: what mistake in a loop would leave that pattern?
#
# <details><summary>Hint: one network seems to have no bug</summary>
#
# A test can show only the bugs that its inputs reach. What would a more thorough tester change in the next cell?
# </details>
# <details><summary>Hint: I tried more digits, and it still seems right</summary>
#
# This bug needs a rare input: none of the first 200 digits shows it, but some of the first 1,000 do.
# </details>
# <details><summary>Hint: which channel does <code>kl.diff</code> mean?</summary>
#
# It names the worst element, as in `c2[5, 3, 0, 9]`. Those four indices are in NCHW order.
# </details>

# %% tags=["demo"]
kl.explore(cnn, hunt["A"], images=images[:20])

# %% [markdown]
# Type in what you found. For each network, the layer earns one point, and the channel another. Question 7,
# under **Your points**, checks your answer.


# %% nbgrader={"grade": false, "grade_id": "culprits", "locked": false, "schema_version": 3, "solution": true, "task": false}
def culprits():
    """Returns each network's broken layer and channel, as in {"A": ("c2", 0), "B": ("maxpool1", 3), "C": ...}."""
    ### BEGIN SOLUTION
    return {"A": ("c2", 4), "B": ("relu2", 6), "C": ("c1", 1)}
    ### END SOLUTION


# %% [markdown]
# ## A question in words (2 points)
#
# Below, question 4 compares your logits with golden's on 20 digits, and question 5 compares your labels on 1,000.
#
# 1. Describe a bug that would fail question 4, yet could pass question 5. Why could it?
# 2. Question 4 allows a tiny difference, and doesn't ask for exact equality. Why may two right kernels differ? Why may two
#    right `max_pool2d` kernels not?

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) Any bug that moves the logits but seldom changes which is largest, such as a missing bias in `linear`, a sum
#    kept in float32, or every logit doubled. A label keeps only the position of the largest logit.
# 2. (1 point) Every addition rounds, so the same terms added in another order give a slightly different sum. Max pooling
#    only chooses one of its inputs, and rounds nothing.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# Five questions compare networks that run on your kernels with golden. Each needs all the kernels that it names, and
# golden never stands in for one. After you hand in, they are asked again with other numbers and other digits. Before you
# do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 04_mnist.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.
#
# **Question 1.** Max pooling of size 3 and stride 3, on ten images of 12×15 pixels and three channels.

# %% nbgrader={"grade": true, "grade_id": "test_pooling", "locked": true, "points": 0.5, "schema_version": 3, "solution": false, "task": false}
pooling = nn.MaxPool2d(3, 3)(nn.Input2d("images", 12, 15, 3))
question = kl.questions.Outputs(pooling, 10, max_pool2d=max_pool2d)
kl.score(question, points=0.5)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=0.5)
### END HIDDEN TESTS

# %% [markdown]
# **Question 2.** A 3×3 convolution from one channel to one.

# %% nbgrader={"grade": true, "grade_id": "test_small_convolution", "locked": true, "points": 0.5, "schema_version": 3, "solution": false, "task": false}
small = nn.Conv2d("c", 1, 1, 3)(nn.Input2d("images", 12, 15, 1))
question = kl.questions.Outputs(small, 10, conv2d=conv2d)
kl.score(question, points=0.5)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=0.5)
### END HIDDEN TESTS

# %% [markdown]
# **Question 3.** A 5×5 convolution from three channels to sixteen.

# %% nbgrader={"grade": true, "grade_id": "test_wide_convolution", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
wide = nn.Conv2d("c", 3, 16, 5)(nn.Input2d("images", 15, 20, 3))
question = kl.questions.Outputs(wide, 10, conv2d=conv2d)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% [markdown]
# **Question 4.** The CNN's logits for 20 digits.

# %% nbgrader={"grade": true, "grade_id": "test_logits", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
kernels = {"conv2d": conv2d, "relu": relu, "max_pool2d": max_pool2d, "linear": linear}
question = kl.questions.Logits(kl.datasets.course_cnn(), 20, **kernels)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% [markdown]
# **Question 5.** The CNN's labels for 1,000 digits. Guessing agrees with golden now and then, so credit starts only once
# more than half of them agree.

# %% nbgrader={"grade": true, "grade_id": "test_labels", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
kernels = {"conv2d": conv2d, "relu": relu, "max_pool2d": max_pool2d, "linear": linear}
question = kl.questions.Labels(kl.datasets.course_cnn(), 1000, **kernels)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% [markdown]
# **Question 6.** The network that you built.

# %% nbgrader={"grade": true, "grade_id": "test_build_cnn", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Assembly(my_cnn, like=kl.datasets.course_cnn())
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% [markdown]
# **Question 7.** Your bug hunt.

# %% nbgrader={"grade": true, "grade_id": "test_bug_hunt", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
from kernellab.debugger import BugHunt

question = BugHunt("first hunt").question(culprits, my_name)
kl.score(question, points=6)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=6)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_predictions", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show digits that your kernels classified here.
### BEGIN HIDDEN TESTS
kl.plots.predictions(kl.datasets.course_cnn(), conv2d=conv2d, relu=relu, max_pool2d=max_pool2d, linear=linear)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_feature_maps", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show feature maps from your kernels here.
### BEGIN HIDDEN TESTS
kl.plots.feature_maps(kl.datasets.course_cnn(), "maxpool1", conv2d=conv2d, relu=relu, max_pool2d=max_pool2d)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_layers", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show the error of each layer that runs on your conv2d here.
### BEGIN HIDDEN TESTS
builder = kl.Builder(conv2d=conv2d)
kl.diff(kl.datasets.course_cnn(), builder, images=kl.datasets.mnist_test()[0][:4]).figure()
### END HIDDEN TESTS
