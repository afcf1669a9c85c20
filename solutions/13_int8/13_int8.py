# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 13. A network in eight bits
#
# A trained network keeps each weight in a `float32`, which takes four bytes. An `int8` takes one, and holds a whole
# number from −128 to 127. To **quantize** a network is to move it to such integers, so that it fits a small device and
# has less memory to read. You will write the six kernels that do it. You need Numba's loops, and no code from an
# earlier lesson. Allow two hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl

# %% [markdown]
# Here is what you are about to build. The course's convolutional network (CNN) reads handwritten digits from MNIST. It
# gives each image ten scores, the **logits**, and the largest is its answer. Below it runs in both forms, for now on
# **golden**, the course's NumPy version of each kernel. A dot on the diagonal is a logit that came through unchanged.
# These are just 200 digits: on more, both forms make a few mistakes.

# %% tags=["demo"]
kl.plots.int8_cnn(200)

# %% [markdown]
# ## Step 1: a ruler with 256 marks
#
# Lay a ruler along the real numbers, with one mark for each int8. Two numbers describe it. The **scale** is the size of
# one **step** from a mark to the next. The **zero point** is the integer at the real number 0. So the integer `q` stands
# for
#
# $$\text{scale} \times (q - \text{zero point}).$$

# %% tags=["demo"]
kl.plots.diagrams.int8_ranges((-1, 4.1))

# %% [markdown]
# On this ruler the integer −28 is 50 steps above the zero point, so it stands for 1. What does −103 stand for?
#
# To quantize a value is to find its nearest mark. Measure it in steps, round, and then add the zero point. Two things
# need a rule:
#
# - A **tie** lies halfway between two marks. It goes to the even number of steps, so 2.5 steps become 2 and 3.5 become 4.
#   If ties always went up, their errors would pile up in a long sum. Python's `round` and `np.rint` both keep this rule.
# - A value beyond the ruler gets the mark at that end, −128 or 127. This is called **saturation**.

# %% tags=["demo"]
kl.plots.diagrams.quantizing([0, 1.4, -1.4, 1.25, 1.75, 70, -90], scale=0.5, zero_point=5)

# %% [markdown]
# An int8 array neither rounds nor saturates for you. It cuts the fraction off, and a number that is too large **wraps
# around** to the other end, with no warning:

# %% tags=["demo"]
print("2.9 and -2.9 become", np.array([2.9, -2.9]).astype(np.int8))
print("127, 128 and 200 become", np.array([127, 128, 200]).astype(np.int8))

# %% [markdown]
# **Your turn.** Write `quantize`. Like every kernel here, it leaves its input as it was. `np.empty(length, np.int8)`
# makes an array for the result. In Numba, `np.clip` takes only arrays, so use `min` and `max` on a single number. The
# cell after yours checks it, and names your mistake if it knows it.
#
# <details><summary>Hint: the ties are wrong</summary>
#
# Follow 1.25 through the table. Then follow it again, but add the zero point before you round. Do you get the same?
# </details>
# <details><summary>Hint: large values come out negative</summary>
#
# Once a number has been stored in an int8, it is too late to ask whether it fitted. What is the last thing that can
# push it out of range?
# </details>


# %% nbgrader={"grade": false, "grade_id": "quantize", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def quantize(x, scale, zero_point):
    """x: float32, (length,). scale: a float above 0. zero_point: an integer. Returns int8, (length,)."""
    ### BEGIN SOLUTION
    marks = np.empty(len(x), dtype=np.int8)
    for index in range(len(x)):
        marks[index] = min(max(np.rint(x[index] / scale) + zero_point, -128), 127)
    return marks
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(quantize, "quantize")
report

# %% [markdown]
# ## Step 2: choose the ruler
#
# A ruler that is too short saturates, and one that is too long has coarse steps. The values that flow between layers,
# the **activations**, aren't known in advance. So we **calibrate**: run the float network on some training images, and
# fit a ruler to what each layer receives. Test images play no part, or the accuracy that we report would flatter us.
#
# The ruler runs from the smallest value, at −128, to the largest, at 127. But it must always reach 0, because networks
# are full of zeros and each should stay exact. Blue is where the data lie:

# %% tags=["demo"]
kl.plots.diagrams.int8_ranges((-1, 4.1), (2, 5.1), (-10.2, -3))

# %% [markdown]
# If 0 falls between two marks, the zero point is the nearer one. That shifts the ruler by half a step at most, and
# leaves the scale as it is.
#
# **Your turn.** Write `calibrate`. If `x` holds nothing but zeros, any scale would do: return 1.0 and −128. The zero
# point must be an integer, which `round` gives and `np.rint` doesn't.
#
# <details><summary>Hint: the scale</summary>
#
# A fence with 256 posts has how many gaps? Try your rule on all three rulers above.
# </details>
# <details><summary>Hint: the zero point</summary>
#
# On the first ruler, how many steps is it from the low end up to 0? Which integer do you start counting from?
# </details>


# %% nbgrader={"grade": false, "grade_id": "calibrate", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def calibrate(x):
    """x: float32, (length,), not empty. Returns (scale, zero_point): a float and an integer."""
    ### BEGIN SOLUTION
    bottom, top = min(x.min(), 0.0), max(x.max(), 0.0)
    step = (top - bottom) / 255 if top > bottom else 1.0
    return step, round(-bottom / step) - 128
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(calibrate, "calibrate")
report

# %% [markdown]
# ## Step 3: a scale for each channel
#
# Weights need no calibration, since we have them all. They lie on both sides of 0, so their zero point is simply 0, and
# the weight furthest from 0 becomes 127 or −127.
#
# A layer has several outputs, its **channels**, and each owns one row of weights. One row may be far smaller than
# another, and a shared ruler would wipe it out. So each row gets a scale of its own:

# %% tags=["demo"]
kl.plots.diagrams.channel_scales()

# %% [markdown]
# **Your turn.** Write `quantize_weights`. A row of nothing but zeros gets the scale 1. The scales are stored with the
# network, so their array is `float32`.
#
# <details><summary>Hint</summary>
#
# In the picture's second row, which weight decides the scale? Once you have a row's scale, you have already written the
# rest: a kernel may call another `@njit` function of yours. If you change that function later, run this kernel's cell
# again too, or it keeps the old one.
# </details>


# %% nbgrader={"grade": false, "grade_id": "quantize_weights", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def quantize_weights(weight):
    """weight: float32, (channels, inputs). Returns (integers, scales): int8 of that shape, and float32 (channels,)."""
    ### BEGIN SOLUTION
    integers = np.empty(weight.shape, dtype=np.int8)
    scales = np.empty(len(weight), dtype=np.float32)
    for channel in range(len(weight)):
        peak = 0.0
        for value in weight[channel]:
            peak = max(peak, abs(value))
        scales[channel] = peak / 127 if peak > 0 else 1.0
        for index in range(weight.shape[1]):
            integers[channel, index] = round(weight[channel, index] / scales[channel])
    return integers, scales
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(quantize_weights, "quantize_weights")
report

# %% [markdown]
# ## Step 4: a linear layer in integers
#
# In a **linear layer**, each channel multiplies the inputs by its row of weights, and adds up the products and one more
# number, its **bias**. A **batch** of samples goes through at once, and every sample meets the same weights.
#
# Put in what the integers stand for. An input is the integer $q_x$, on a ruler with scale $s_x$ and zero point $z$. A
# weight is the integer $q_w$, with its channel's scale $s_w$. So one product is
#
# $$s_x\,(q_x - z) \;\times\; s_w\,q_w \;=\; s_x s_w \;\times\; (q_x - z)\,q_w.$$
#
# Every product of that channel has the same factor $s_x s_w$, so it can wait until the end. What is left is all
# integers. The bias comes to you as an integer too, already measured in steps of $s_x s_w$.

# %% tags=["demo"]
kl.plots.diagrams.int8_neuron()

# %% [markdown]
# Look at the sizes. 227 doesn't fit an int8, and two products like the third would **overflow** an `int16`: they would
# pass its largest number and wrap around. So the sums are `int32`. Here are 999 of the largest products, added up in
# each dtype. Even `float32` fails, since it has only about seven digits.

# %% tags=["demo"]
largest = np.full(999, 255 * 127)
for dtype in (np.int16, np.float32, np.int32):
    print(f"{dtype.__name__:8}{int(np.cumsum(largest, dtype=dtype)[-1]):12,}")
print(f"{'exactly':8}{999 * 255 * 127:12,}")

# %% [markdown]
# **Your turn.** Write `int8_linear`, in loops of your own, with no `np.dot`, `@` or `np.sum`. Its sums must be exact.
#
# <details><summary>Hint: where can it overflow?</summary>
#
# Numba does arithmetic on single integers in 64 bits, so the danger is in what you *store*. Which dtype does each of
# your arrays have? In earlier lessons the output took the input's dtype. Should it here?
# </details>
# <details><summary>Hint: the zero point</summary>
#
# The picture's first input stands for 0. What does it add to the sum? Do the weights have a zero point to take away?
# </details>


# %% nbgrader={"grade": false, "grade_id": "int8_linear", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def int8_linear(x, weight, bias, zero_point):
    """x: int8, (batch, inputs). weight: int8, (channels, inputs). bias: int32, (channels,).

    zero_point is that of x. Returns int32, (batch, channels).
    """
    ### BEGIN SOLUTION
    sums = np.empty((len(x), len(weight)), dtype=np.int32)
    for sample in range(len(x)):
        for channel in range(len(weight)):
            exact = np.int64(bias[channel])
            for index in range(x.shape[1]):
                exact += (x[sample, index] - zero_point) * weight[channel, index]
            sums[sample, channel] = exact
    return sums
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(int8_linear, "int8_linear", loops=True)
report

# %% [markdown]
# ## Step 5: a convolution in integers
#
# A **convolution** makes the same kind of sum at every place of an image. It slides a **filter**, a small grid of
# weights, over the image, and the elements under the filter are its **window**. The window moves **stride** elements at a
# time, as far as it fits. The image first gets a border of zeros on all four sides, **padding** elements thick. In real
# numbers:

# %% tags=["demo"]
kl.plots.diagrams.convolution(shape=(4, 6), stride=2, padding=1, at=[(0, 0), (1, 2)])

# %% [markdown]
# An image has channels too, such as red, green and blue. A filter has a grid for each, and all of their products go
# into one sum, with the bias. Each filter makes one channel of the output.

# %% tags=["demo"]
kl.plots.diagrams.filter_bank()

# %% [markdown]
# In integers, each product is as in step 4. Only the border is new. It stands for the *real* number 0, and that is not
# the integer 0:

# %% tags=["demo"]
kl.plots.diagrams.int8_padding()

# %% [markdown]
# **Your turn.** Write `int8_conv2d`, in loops of your own. If you have a convolution from lesson 3, start from it. If
# not, go in stages, and run the check after each: windows first, then the stride, then the padding. Each group of cases
# earns its share.
#
# <details><summary>Hint: I have no convolution to start from</summary>
#
# Find the output's size first. With its border, the image in this step's first picture is 8 wide, and a filter 3 wide
# stops in 3 places. What if it were 9 wide? Then sort the axes into two kinds: those that choose an element of the
# output, and those that its sum runs over.
# </details>
# <details><summary>Hint: only the edges are wrong</summary>
#
# What should an element of the border add to a sum? What does yours add, once the zero point is taken from it? Beware
# too that an index of −1 is no error: it reads from the far side.
# </details>


# %% nbgrader={"grade": false, "grade_id": "int8_conv2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def int8_conv2d(x, weight, bias, zero_point, stride, padding):
    """Convolve a batch of quantized images, whose zero point is given.

    x: int8, (batch, in_channels, height, width)
    weight: int8, (out_channels, in_channels, filter_height, filter_width)
    bias: int32, (out_channels,)
    Returns int32, (batch, out_channels, out_height, out_width).
    """
    ### BEGIN SOLUTION
    batch, in_channels, height, width = x.shape
    filters, _, rows, cols = weight.shape
    out_rows = (height + 2 * padding - rows) // stride + 1
    out_cols = (width + 2 * padding - cols) // stride + 1
    sums = np.empty((batch, filters, out_rows, out_cols), dtype=np.int32)
    for image, out_channel, row, col in np.ndindex(sums.shape):
        top, left = row * stride - padding, col * stride - padding
        exact = np.int64(bias[out_channel])
        for channel in range(in_channels):
            # The border is 0 steps from 0, so it adds nothing and need not be visited.
            for down in range(max(0, -top), min(rows, height - top)):
                for across in range(max(0, -left), min(cols, width - left)):
                    steps = x[image, channel, top + down, left + across] - zero_point
                    exact += steps * weight[out_channel, channel, down, across]
        sums[image, out_channel, row, col] = exact
    return sums
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(int8_conv2d, "int8_conv2d", loops=True)
report

# %% [markdown]
# ## Step 6: back to eight bits
#
# The sums are int32, and the next layer wants int8, on a ruler of its own with scale $s_\text{next}$. To **requantize**
# is to move them there. A sum counts steps of size $s_x s_w$, so to measure it in the new steps, multiply it by
#
# $$\text{multiplier} = \frac{s_x\,s_w}{s_\text{next}}.$$
#
# The multipliers are worked out once, in advance. There is one for each channel, as $s_w$ is the channel's own. From
# there on, the rules of step 1 hold, with the next layer's zero point.

# %% tags=["demo"]
kl.plots.diagrams.requantizing()

# %% [markdown]
# **Your turn.** Write `requantize`.
#
# <details><summary>Hint</summary>
#
# Compare this table with step 1's. From which row on are they the same? And which of an element's four indices chooses
# its multiplier?
# </details>


# %% nbgrader={"grade": false, "grade_id": "requantize", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def requantize(sums, multipliers, zero_point):
    """sums: int32, (batch, channels, height, width). multipliers: float32, (channels,). Returns int8 like sums."""
    ### BEGIN SOLUTION
    marks = np.empty(sums.shape, dtype=np.int8)
    for place in np.ndindex(sums.shape):
        marks[place] = min(max(np.rint(sums[place] * multipliers[place[1]]) + zero_point, -128), 127)
    return marks
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(requantize, "requantize")
report

# %% [markdown]
# ## Your kernels read digits
#
# Here is the float network. **ReLU** turns negative values into 0, and **max pooling** keeps the largest value of each
# 2×2 block. N is the number of images in the batch.

# %% tags=["demo"]
kl.plots.diagrams.network(kl.datasets.course_cnn())

# %% [markdown]
# The next cell converts it and runs it, like this:
#
# | when | what | by |
# | --- | --- | --- |
# | once | fit a ruler to the input of each convolution, and of the linear layer | your `calibrate` |
# | once | turn the weights into int8, with each filter laid out as one row | your `quantize_weights` |
# | once | work out the integer biases and the multipliers | NumPy |
# | for each image | turn the pixels into int8 | your `quantize` |
# | | four times, convolve and go back to int8 | your `int8_conv2d` and `requantize` |
# | | after every second time, pool: the largest integer is the largest value | NumPy |
# | | make ten sums | your `int8_linear` |
# | | multiply each by its $s_x s_w$, which gives the logits | NumPy |

# %% tags=["demo"]
mine = {
    "calibrate": calibrate,
    "quantize": quantize,
    "quantize_weights": quantize_weights,
    "int8_linear": int8_linear,
    "int8_conv2d": int8_conv2d,
    "requantize": requantize,
}
kl.plots.int8_cnn(500, calibration=200, **mine)

# %% [markdown]
# The weights take exactly a quarter of their old bytes. The whole takes a little more, because each channel also keeps
# a bias and a multiplier of four bytes each.
#
# Among 500 digits, a single one is worth 0.2 percentage points. Change the `500` to `10000` for the whole test set,
# which can take a minute: right kernels stay within 0.3 points of float32. Change it back, and then break something on
# purpose: take the saturation out of `requantize`, and run its cell and the one above again. How many digits are still
# read right? Mend it before you go on.
#
# ## A question in words (2 points)
#
# 1. The table above has no ReLU, yet the int8 network agrees with the float one. The ruler after each convolution was
#    calibrated on values that had been through ReLU. What is its zero point, and what does the job of ReLU?
# 2. A linear layer has a bias of 0, and weights from −127 to 127. How many inputs can it have, if its sums must never
#    overflow an int16, whatever the input and its zero point? And an int32? Their largest numbers are 32,767 and
#    2,147,483,647. Show your working.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) No value after ReLU is negative, so the ruler starts at 0 and its zero point is −128 (half a point). A
#    negative sum falls off that end, and `requantize` saturates it to −128, which stands for 0 (half a point).
# 2. (1 point) An input is at most 255 steps from its zero point, so a product is at most 255 · 127 = 32,385 in size.
#    An int16 is safe for 1 input, and an int32 for 66,311 ("about 66,000" will do). Give half a point for the right
#    method with 127 or 128 in place of 255.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cells show what your kernels earn. After you hand in, they are run again on other numbers, in the same groups
# of cases. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 13_int8.ipynb` in a terminal, in this
# notebook's folder.

# %% nbgrader={"grade": true, "grade_id": "test_quantize", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(quantize, "quantize")
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_calibrate", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(calibrate, "calibrate")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_quantize_weights", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(quantize_weights, "quantize_weights")
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_int8_linear", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(int8_linear, "int8_linear", loops=True)
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_int8_conv2d", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(int8_conv2d, "int8_conv2d", loops=True)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_requantize", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(requantize, "requantize")
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_int8_cnn", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show the bytes and the accuracy of the network on your kernels here.
### BEGIN HIDDEN TESTS
kl.plots.int8_cnn(
    100,
    calibration=50,
    calibrate=calibrate,
    quantize=quantize,
    quantize_weights=quantize_weights,
    int8_linear=int8_linear,
    int8_conv2d=int8_conv2d,
    requantize=requantize,
)
### END HIDDEN TESTS
