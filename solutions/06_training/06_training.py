# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 6. Training
#
# So far the weights were handed to you. Today you will start from random numbers, and your own kernels will teach the
# course CNN to read. Each layer needs one more kernel for that, which runs it backwards. All the calculus that you need
# is the slope of a line. Have your notebooks of lessons 4 and 5 at hand, and allow two hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl

# %% [markdown]
# Here is what you are about to compute. For every pixel, it answers one question: if this pixel were a little darker,
# how much would the right digit's logit change? An array of such answers is a **gradient**. Training asks the same question
# about every weight.

# %% tags=["demo"]
cnn = kl.datasets.course_cnn()
kl.plots.saliency(cnn)

# %% [markdown]
# ## Step 1: slopes
#
# The **loss** is one number that says how wrong a network is. Nudge a value by a tiny step, see how far the loss moves,
# and divide by the step: that is the loss's slope for that value. Measured in this way, it is a **finite difference**.


# %% tags=["demo"]
def loss_of(x):
    return max(3 * x, 0) ** 2


step = 1e-6
print("the slope at x = 5 is", round((loss_of(5 + step) - loss_of(5 - step)) / (2 * step), 3))

# %% [markdown]
# That takes two runs for each value, and the CNN has 6,722 parameters. **Backpropagation** gets all their slopes from one
# run forward and one back. It rests on the **chain rule**: if a layer triples every nudge, and the loss moves 30 times as
# far as that layer's output, then it moves 90 times as far as the layer's input. Here is `loss_of` as three layers.
# (The 30 is the slope of squaring, at 15: 15.001² is 225.03.)

# %% tags=["demo"]
kl.plots.diagrams.chain()

# %% [markdown]
# So a **backward kernel** takes `grad`, the gradient of its layer's output, and returns that of each input. The gradient
# of `x` is called `dx`, and has the shape of `x`. Two rules give you every layer's backward kernel:
#
# 1. **Multiply.** Where an input element went into an output element, it gets that element's `grad`, times the slope
#    between them.
# 2. **Add.** An input element that went into several output elements gets the sum of their shares. One that went
#    nowhere gets 0.
#
# ## Step 2: ReLU, backwards
#
# Where `x` is positive, ReLU passes a nudge on as it is. Where `x` is negative, a nudge changes nothing. At exactly 0 there
# is a kink, and we take the slope to be 0.

# %% tags=["demo"]
kl.plots.diagrams.relu_backward()

# %% [markdown]
# **Your turn.** Write `relu_backward`. In this lesson you may use the NumPy calls that Numba compiles.
#
# <details><summary>Hint</summary>
#
# Your `relu` has the right loop. Now one array decides whether an element passes, and another supplies the value.
# </details>


# %% nbgrader={"grade": false, "grade_id": "relu_backward", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def relu_backward(grad, x):
    """grad and x: the same shape, of rank 2 or 4. Returns dx, of that shape."""
    ### BEGIN SOLUTION
    grads, values = grad.ravel(), x.ravel()
    dx = np.zeros(x.size, dtype=x.dtype)
    for index in range(x.size):
        if values[index] > 0:
            dx[index] = grads[index]
    return dx.reshape(x.shape)
    ### END SOLUTION


# %% tags=["demo"]
kl.check(relu_backward, "relu_backward")

# %% [markdown]
# ## Step 3: a loss
#
# **Softmax** turns a row of logits into probabilities: take `exp` of each, and divide by their sum. The **cross-entropy**
# of a sample is −log of the probability of its right class, with the natural logarithm. It is 0 for a sure and right answer,
# 2.3 for a blind guess among ten, and huge for a sure and wrong one. The loss of a batch is the mean over its samples.
#
# There is a trap. `exp(1000)` is too large for any float, and `exp(-1000)` rounds to 0. But subtracting one number from a
# whole row doesn't change its probabilities, so subtract the row's largest logit first.

# %% tags=["demo"]
kl.plots.diagrams.softmax()

# %% [markdown]
# **Your turn.** Write `softmax_cross_entropy`, with `np.exp` and `np.log`. It returns one number.
#
# <details><summary>Hint: I get infinity for huge logits</summary>
#
# The right class's probability can still round to 0, and log(0) is −∞. So never form that probability. Use
# log(a / b) = log(a) − log(b), and ask what the log of an `exp` is.
# </details>


# %% nbgrader={"grade": false, "grade_id": "softmax_cross_entropy", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def softmax_cross_entropy(logits, labels):
    """logits: (batch, classes). labels: (batch,), whole numbers. Returns the mean loss."""
    ### BEGIN SOLUTION
    batch, classes = logits.shape
    loss = 0.0
    for sample in range(batch):
        largest, total = logits[sample].max(), 0.0
        for index in range(classes):
            total += np.exp(logits[sample, index] - largest)
        loss += np.log(total) - (logits[sample, labels[sample]] - largest)
    return loss / batch
    ### END SOLUTION


# %% tags=["demo"]
kl.check(softmax_cross_entropy, "softmax_cross_entropy")

# %% [markdown]
# The loss is where backpropagation starts, so its backward kernel takes no `grad`. Its slopes are very simple. For one
# sample, a logit's slope is **its probability, less 1 if it is the right class**. In the picture that gives 0.09, 0.64, 0.03
# and −0.76: raising the right logit lowers the loss, and raising any other adds to it.
#
# **Your turn.** Write `softmax_cross_entropy_backward`, for the loss of the whole batch.
#
# <details><summary>Hint: right for one sample, wrong for two</summary>
#
# If one sample's loss grows by 1, how much does the mean grow?
# </details>


# %% nbgrader={"grade": false, "grade_id": "softmax_cross_entropy_backward", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def softmax_cross_entropy_backward(logits, labels):
    """logits: (batch, classes). labels: (batch,). Returns dlogits: (batch, classes)."""
    ### BEGIN SOLUTION
    batch, classes = logits.shape
    dlogits = np.empty_like(logits)
    for sample in range(batch):
        largest, total = logits[sample].max(), 0.0
        for index in range(classes):
            total += np.exp(logits[sample, index] - largest)
        for index in range(classes):
            probability = np.exp(logits[sample, index] - largest) / total
            dlogits[sample, index] = (probability - (index == labels[sample])) / batch
    return dlogits
    ### END SOLUTION


# %% tags=["demo"]
kl.check(softmax_cross_entropy_backward, "softmax_cross_entropy_backward")

# %% [markdown]
# You needn't take that rule on trust. `kl.gradcheck` nudges every element in turn, as in step 1, and shows where your
# backward kernel differs from the finite differences. It needs no right answer, only a forward function, so it is how
# people test the gradient of a layer that they have just invented. Here both functions are yours. Plant a bug in one, see
# what it says, and take the bug out again.

# %% tags=["demo"]
kl.gradcheck(
    softmax_cross_entropy_backward,
    "softmax_cross_entropy_backward",
    forward=softmax_cross_entropy,
)

# %% [markdown]
# ## Step 4: the linear layer, backwards
#
# A linear layer has three inputs, so its backward kernel returns three gradients, as `return dx, dweight, dbias`. Each
# output is a sum of products, plus a bias. In a product, **the slope for one factor is the other factor**: nudge the 2 in
# 2 × 5, and the product moves 5 times as far. A bias is simply added, so its slope is 1. The picture works out
# one element of `dweight`. Before you code, do the same on paper for `dx[0, 3]`: which products did `x[0, 3]` go into?

# %% tags=["demo"]
kl.plots.diagrams.linear_backward()

# %% [markdown]
# **Your turn.** Write `linear_backward`. Don't divide by the size of the batch: the loss has done that already.
#
# <details><summary>Hint: which loops?</summary>
#
# Those of `linear`. They visit each product once. Which element of `grad` belongs to that product, and which two
# elements should get a share of it?
# </details>
# <details><summary>Hint: <code>dbias</code> is too large</summary>
#
# How many times did `linear` add the bias to one output?
# </details>


# %% nbgrader={"grade": false, "grade_id": "linear_backward", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def linear_backward(grad, x, weight):
    """grad: (batch, outputs). x: (batch, inputs). weight: (outputs, inputs). Returns dx, dweight, dbias."""
    ### BEGIN SOLUTION
    dx, dweight, dbias = np.zeros_like(x), np.zeros_like(weight), np.zeros(len(weight), dtype=x.dtype)
    for sample, neuron in np.ndindex(grad.shape):
        share = grad[sample, neuron]
        dbias[neuron] += share
        for index in range(x.shape[1]):
            dx[sample, index] += share * weight[neuron, index]
            dweight[neuron, index] += share * x[sample, index]
    return dx, dweight, dbias
    ### END SOLUTION


# %% tags=["demo"]
kl.check(linear_backward, "linear_backward")

# %% [markdown]
# ## Step 5: max pooling and resizing, backwards
#
# These two layers only copy elements, so every slope is 1 or 0, and the work is to find where each output came from. In
# max pooling, only a window's largest element reached the output. When windows overlap, one element can win several of
# them.

# %% tags=["demo"]
kl.plots.diagrams.pooling_backward()

# %% [markdown]
# **Your turn.** Write `max_pool2d_backward`. Real digits are full of ties, and so are some cases: give the gradient to any
# one of the tied elements, or split it equally among them.
#
# <details><summary>Hint</summary>
#
# Search each window again, as `max_pool2d` did. What must you remember now, besides the largest value so far?
# </details>


# %% nbgrader={"grade": false, "grade_id": "max_pool2d_backward", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def max_pool2d_backward(grad, x, size, stride):
    """grad: (batch, channels, out_height, out_width). x: (batch, channels, height, width). Returns dx."""
    ### BEGIN SOLUTION
    dx = np.zeros_like(x)
    for image, channel, row, col in np.ndindex(grad.shape):
        best_row, best_col = row * stride, col * stride
        for in_row in range(row * stride, row * stride + size):
            for in_col in range(col * stride, col * stride + size):
                if x[image, channel, in_row, in_col] > x[image, channel, best_row, best_col]:
                    best_row, best_col = in_row, in_col
        dx[image, channel, best_row, best_col] += grad[image, channel, row, col]
    return dx
    ### END SOLUTION


# %% tags=["demo"]
kl.check(max_pool2d_backward, "max_pool2d_backward")

# %% [markdown]
# In lesson 5's resize, output position `i` is a copy of input position `int(i / scale)`. The course CNN doesn't resize,
# but networks that draw images do.

# %% tags=["demo"]
kl.plots.diagrams.resize_backward()

# %% [markdown]
# **Your turn.** Write `resize_nearest_backward`. It needs no `x`, only its height and width.
#
# <details><summary>Hint</summary>
#
# It is hard to list an element's copies, and easy to find a copy's source. So which array should your loops run over?
# </details>


# %% nbgrader={"grade": false, "grade_id": "resize_nearest_backward", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def resize_nearest_backward(grad, in_h, in_w, scale_h, scale_w):
    """grad: (batch, channels, out_height, out_width). Returns dx: (batch, channels, in_h, in_w)."""
    ### BEGIN SOLUTION
    dx = np.zeros((grad.shape[0], grad.shape[1], in_h, in_w), dtype=grad.dtype)
    for image, channel, row, col in np.ndindex(grad.shape):
        in_row, in_col = int(row / scale_h), int(col / scale_w)
        dx[image, channel, in_row, in_col] += grad[image, channel, row, col]
    return dx
    ### END SOLUTION


# %% tags=["demo"]
kl.check(resize_nearest_backward, "resize_nearest_backward")

# %% [markdown]
# ## Step 6: convolution, backwards
#
# This one looks the hardest, but has nothing new. Like a linear layer, a convolution is a sum of products plus a bias. The
# picture follows a single element of `grad`. Every other element does the same for its own window, and the shares add
# up.

# %% tags=["demo"]
kl.plots.diagrams.convolution_backward()

# %% [markdown]
# **Your turn.** Write `conv2d_backward`.
#
# <details><summary>Hint: which loops?</summary>
#
# Keep those of your `conv2d`, and its test for padding. What did you do to `linear`'s innermost line in step 4?
# </details>
# <details><summary>Hint: making it faster</summary>
#
# Training spends most of its time here. After ReLU and pooling, most elements of `grad` are exactly 0. What do those
# add?
# </details>


# %% nbgrader={"grade": false, "grade_id": "conv2d_backward", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def conv2d_backward(grad, x, weight, stride, padding):
    """The gradients of conv2d.

    grad: (batch, out_channels, out_height, out_width)
    x: (batch, in_channels, height, width)
    weight: (out_channels, in_channels, filter_height, filter_width)
    Returns dx, dweight, dbias.
    """
    ### BEGIN SOLUTION
    _, in_channels, height, width = x.shape
    out_channels, _, filter_height, filter_width = weight.shape
    dx, dweight, dbias = np.zeros_like(x), np.zeros_like(weight), np.zeros(out_channels, dtype=x.dtype)
    for image, out_channel, row, col in np.ndindex(grad.shape):
        share = grad[image, out_channel, row, col]
        if share == 0:
            continue
        dbias[out_channel] += share
        for channel in range(in_channels):
            for down in range(filter_height):
                for across in range(filter_width):
                    in_row = row * stride + down - padding
                    in_col = col * stride + across - padding
                    if 0 <= in_row < height and 0 <= in_col < width:
                        dx[image, channel, in_row, in_col] += share * weight[out_channel, channel, down, across]
                        dweight[out_channel, channel, down, across] += share * x[image, channel, in_row, in_col]
    return dx, dweight, dbias
    ### END SOLUTION


# %% tags=["demo"]
kl.check(conv2d_backward, "conv2d_backward")

# %% [markdown]
# For a second opinion on any of your backward kernels, put its name here. With no `forward=`, golden's is nudged.

# %% tags=["demo"]
kl.gradcheck(conv2d_backward, "conv2d_backward")

# %% [markdown]
# ## Step 7: bring your forward kernels
#
# Paste your four kernels from lesson 4, with any helpers that they call. They earn no points today. Golden stands in for
# any that you leave out, and the picture will say so.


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


# %% [markdown]
# ## Step 8: train
#
# Training starts from random weights, and repeats one **step**:
#
# 1. Take a **batch** of 16 training digits, and run the network forward, to the loss.
# 2. Run the backward kernels from the last layer to the first. Each one's `dx` is the next one's `grad`.
# 3. Move every parameter a little way *against* its gradient, which is downhill. How far is set by the **learning rate**.
#
# That is **gradient descent**. `kl.train` adds two common refinements. Like a rolling ball, each step keeps nine tenths of the
# last one's movement. And the rate falls to 0 over the run, so that the parameters settle. It ends with an exam, on test
# digits that it never trained on.
#
# The next cell checks and compiles your kernels, and then takes 40 steps, to show that the loss falls. **Once it does,
# set `steps` to 1000**, which shows the network each of the 10,000 training digits once or twice. It should then read more
# than 95 digits in 100. Then go back to 40 steps, and try a `rate` of 0.001, and of 1, for the written question.

# %% tags=["demo"]
kl.train(
    cnn,  # Only its layers are used. Its trained parameters are left behind.
    steps=40,
    rate=0.02,
    conv2d=conv2d,
    relu=relu,
    max_pool2d=max_pool2d,
    linear=linear,
    softmax_cross_entropy=softmax_cross_entropy,
    softmax_cross_entropy_backward=softmax_cross_entropy_backward,
    linear_backward=linear_backward,
    max_pool2d_backward=max_pool2d_backward,
    relu_backward=relu_backward,
    conv2d_backward=conv2d_backward,
)

# %% [markdown]
# ## A question in words (2 points)
#
# 1. What did the loss do at a rate of 0.001, and at a rate of 1? Explain both. (If your kernels don't train yet,
#    `kl.train(cnn, steps=40, rate=1)` uses golden's.)
# 2. A classmate's `max_pool2d_backward` has `=` where it should have `+=`. It fails its check, yet trains the course CNN
#    exactly as yours does. Why? What change to the network would bring the bug out?

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) At 0.001 it falls slowly, because each step is tiny. At 1 it jumps about or blows up, and ends no better
#    than guessing: a gradient holds only near where it was measured, and a long step overshoots.
# 2. (1 point) The CNN pools with size 2 and stride 2, so windows never overlap, and no element gets more than one
#    share. Any pooling whose stride is less than its size would show the bug.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cells show what your kernels earn. After you hand in, they are run again on other numbers, in the same groups
# of cases. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 06_training.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_relu_backward", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(relu_backward, "relu_backward")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_softmax_cross_entropy", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(softmax_cross_entropy, "softmax_cross_entropy")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_softmax_cross_entropy_backward", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(softmax_cross_entropy_backward, "softmax_cross_entropy_backward")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_linear_backward", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(linear_backward, "linear_backward")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_max_pool2d_backward", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(max_pool2d_backward, "max_pool2d_backward")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_resize_nearest_backward", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(resize_nearest_backward, "resize_nearest_backward")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_conv2d_backward", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(conv2d_backward, "conv2d_backward")
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% [markdown]
# The last question takes three steps of training on the backward kernels of your four layers, and compares every
# parameter with golden's. It needs all four. Your long run above isn't graded, so a slow computer costs you nothing.

# %% nbgrader={"grade": true, "grade_id": "test_training", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Steps(
    kl.datasets.course_cnn(),
    3,
    linear_backward=linear_backward,
    max_pool2d_backward=max_pool2d_backward,
    relu_backward=relu_backward,
    conv2d_backward=conv2d_backward,
)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_saliency", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show gradients from your kernel here.
### BEGIN HIDDEN TESTS
kl.plots.saliency(kl.datasets.course_cnn(), conv2d_backward=conv2d_backward)
### END HIDDEN TESTS
