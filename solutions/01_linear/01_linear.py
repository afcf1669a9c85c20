# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 1. ReLU and the linear layer
#
# A neural network is a chain of small functions on arrays. The loop that computes one of them is called a **kernel**.
# Today you write two, `relu` and `linear`, and they are enough to read handwriting. You need Python's loops and
# functions, and nothing else. Allow an hour and a half.

# %% [markdown]
# Run each cell with **Shift+Enter**, from the top down. Your own code goes where a cell says `YOUR CODE HERE`, in place
# of the `raise` line. (Jupyter also calls the Python process behind a notebook a "kernel". That is what its menu means.)

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl

# %% [markdown]
# Here is what you are about to build. These digits come from MNIST, a collection of real handwriting. A trained network
# reads them, for now with **golden**, the course's NumPy version of every kernel. By the end of the page it will run on
# yours.

# %% tags=["demo"]
mlp = kl.datasets.course_mlp()
kl.plots.predictions(mlp)

# %% [markdown]
# ## Step 1: an image is an array
#
# A NumPy array is a block of numbers. Its **shape** gives its length along each **axis**, and the number of axes is its
# **rank**. A digit has shape `(28, 28)`: 28 rows and 28 columns of ink, from 0 to 255. `digit[row, col]` is one of them,
# counting from zero.
#
# `images` below has shape `(10000, 28, 28, 1)`: images, rows, columns, and one colour. In an index, a number picks one
# place on its axis, and a colon keeps the whole axis.

# %% tags=["demo"]
images, labels = kl.datasets.mnist_test()
digit = images[0, :, :, 0]  # image 0, every row, every column, colour 0
print("shape:", digit.shape, "  dtype:", digit.dtype, "  digit[8, 7]:", digit[8, 7])
kl.plots.pixels(digit)

# %% [markdown]
# All the numbers in an array have one type, its **dtype**. Pixels are `uint8`, whole numbers of one byte. Networks use
# `float64` (about 16 significant digits) or `float32` (about 7, in half the memory). What you store in an array is
# converted to its dtype, without a word of warning:

# %% tags=["demo"]
for dtype in (np.float64, np.float32, np.uint8):
    box = np.zeros(1, dtype=dtype)
    box[0] = 8 / 3
    print(box.dtype, "holds", float(box[0]))

# %% [markdown]
# ## Step 2: Numba makes loops fast
#
# Python's loops are far too slow for a network. **Numba** turns a function into machine code, if you write `@njit` above
# it. This one mirrors an image. It isn't part of any network, but it keeps the three rules that all your kernels must:
#
# 1. **Read sizes from the input's shape.** Never assume 28, or that an image is square.
# 2. **Return a new array, of the input's dtype.** `np.zeros` gives `float64` unless you say otherwise. `np.empty` works
#    the same way, but leaves rubbish in any element that you don't write.
# 3. **Leave the input as it was.** Whoever called you may still need it.


# %% tags=["demo"]
@njit
def mirror(image):
    height, width = image.shape
    out = np.zeros((height, width), dtype=image.dtype)
    for row in range(height):
        for col in range(width):
            out[row, col] = image[row, width - 1 - col]
    return out


mirror(np.array([[1, 2, 3], [4, 5, 6]]))

# %% [markdown]
# That call took a moment, because Numba **compiles** a function the first time that it meets each dtype and rank. After
# that it is quick. `mirror.py_func` is the same function without Numba, so we can race them:

# %% tags=["demo"]
from timeit import timeit

page = np.zeros((500, 500))
mirror(page)  # compile first, so that only the loops are timed
python_time = timeit(lambda: mirror.py_func(page), number=3)
numba_time = timeit(lambda: mirror(page), number=3)
print(f"Numba is {python_time / numba_time:.0f} times as fast here")

# %% [markdown]
# The speed has a price. Numba knows numbers, arrays, tuples and loops, but not all of Python, and a helper that your
# kernel calls needs `@njit` too. And it doesn't test indices: a wrong one reads rubbish, or crashes the notebook. So
# **run the check before you call a new kernel yourself**. It tries your kernel in a separate process, where mistakes do
# no harm, and tells you what it finds.
#
# ## Step 3: ReLU on a row
#
# **ReLU** (rectified linear unit) is the simplest layer. It keeps positive numbers, and turns the others into zero.

# %% tags=["demo"]
kl.plots.diagrams.relu()

# %% [markdown]
# **Your turn.** Write `relu_row`, for an array of rank 1. Use a loop of your own: NumPy can do this in one call, but in
# lessons 1 to 3 the loops are what you are here to learn. This step is practice. It is checked, but carries no points.
#
# <details><summary>Hint</summary>
#
# A shape is a tuple even when it has one entry, so the length of a row is `x.shape[0]`. Then hold your kernel against the
# three rules of step 2.
# </details>


# %% nbgrader={"grade": false, "grade_id": "relu_row", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def relu_row(x):
    """x: (length,). Returns (length,)."""
    ### BEGIN SOLUTION
    out = np.zeros(x.shape[0], dtype=x.dtype)
    for index in range(x.shape[0]):
        if x[index] > 0:
            out[index] = x[index]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.practice(relu_row, "relu_row")
report

# %% [markdown]
# When it passes, break it on purpose: leave out the `dtype`, or stop the loop one short. Run both cells again, and read
# the report. It is easier to learn its ways on a bug that you know. Then mend it.
#
# A report names the mistake, and shows the smallest input that goes wrong: `x (7,)` means that `x` has shape `(7,)`.
# Paste its **Try it** line into a new cell to run that input yourself. You can also put a `print` in your kernel, and
# the report will show what it printed.
#
# ## Step 4: ReLU on any shape
#
# A network gives ReLU arrays of rank 1, 2, 3 or 4. You don't need four versions. In memory every array is one long row
# anyway. `x.ravel()` gives you that row, and `row.reshape(shape)` folds a row into a shape. Both work in Numba.

# %% tags=["demo"]
kl.plots.diagrams.flatten()

# %% [markdown]
# **Your turn.** Write `relu`. This one carries points.
#
# <details><summary>Hint</summary>
#
# Does ReLU care which row or column a number is in? If not, you have solved this already, for one shape. A kernel may call
# another `@njit` function of yours.
# </details>
# <details><summary>Hint: it says that I changed the input</summary>
#
# `ravel` and `reshape` don't copy. They give another **view** of the same memory, so a write to one is a write to both.
# </details>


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
report = kl.check(relu, "relu", loops=True)
report

# %% [markdown]
# ## Step 5: a layer of neurons
#
# A **neuron** has one **weight** for each of its inputs, and one extra number, its **bias**. It multiplies each input by
# its weight, adds up the products, and adds the bias. The result is large when the input looks like the weights.

# %% tags=["demo"]
kl.plots.diagrams.neuron()

# %% [markdown]
# A **linear layer** is several neurons that all see the same inputs. Each owns one row of `weight` and one entry of
# `bias`, and makes one output. Work out why output 2 is 7, then change the `1` in `at` to `2` to check your working.

# %% tags=["demo"]
kl.plots.diagrams.linear(at=(0, 1), samples=1)

# %% [markdown]
# **Your turn.** Write `linear_row`, the layer for one sample. This step is practice.
#
# <details><summary>Hint</summary>
#
# Write the loop for one neuron first, and then repeat it for each. Which axis of `weight` counts neurons, and which
# counts inputs? When must a running sum start afresh? How often does each neuron add its bias?
# </details>


# %% nbgrader={"grade": false, "grade_id": "linear_row", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def linear_row(x, weight, bias):
    """x: (inputs,). weight: (outputs, inputs). bias: (outputs,). Returns (outputs,)."""
    ### BEGIN SOLUTION
    out = np.empty(weight.shape[0], dtype=x.dtype)
    for neuron in range(weight.shape[0]):
        total = bias[neuron]
        for index in range(x.shape[0]):
            total += x[index] * weight[neuron, index]
        out[neuron] = total
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.practice(linear_row, "linear_row")
report

# %% [markdown]
# ## Step 6: many samples at once
#
# Networks take a **batch**: many samples, stacked along a new first axis. Every sample meets the same weights, and no
# sample affects another.
#
# An index may leave out the last axes. `x[1]` is the whole of row 1, an array of rank 1, and `out[1] = row` fills a row.

# %% tags=["demo"]
kl.plots.diagrams.linear(at=(1, 2))

# %% [markdown]
# **Your turn.** Write `linear`, with no `np.dot`, `@` or `np.sum`. This one carries points.
#
# <details><summary>Hint</summary>
#
# There are three sizes now, and they all differ. Give each a name before you write a loop. Two of them make the output's
# shape. What becomes of the third?
# </details>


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
report = kl.check(linear, "linear", loops=True)
report

# %% [markdown]
# ## Your kernels read digits
#
# The network at the top of this page is a **multilayer perceptron** (MLP). It lays a digit's 784 pixels in a row, then
# applies linear, ReLU and linear. The ten outputs are called **logits**, one for each digit, and the largest is the
# network's answer. Its weights have been trained already. In the picture, `N` is the size of the batch. The axis of
# length 1 is where a colour image would have its red, green and blue: lesson 2 comes back to it.

# %% tags=["demo"]
kl.plots.diagrams.network(mlp)

# %% [markdown]
# A neuron of the first layer has one weight per pixel, so its weights can be drawn as an image. Here are eight of the
# 64. Ink on red raises the neuron's output, and ink on blue lowers it.

# %% tags=["demo"]
first_layer = kl.datasets.mlp_params()["f1.weight"]
kl.plots.filters(first_layer[:8].reshape((8, 1, 28, 28)), label="neuron")

# %% [markdown]
# Now run it on your own two kernels.

# %% tags=["demo"]
kl.plots.predictions(mlp, relu=relu, linear=linear)

# %% [markdown]
# A **confusion matrix** counts, for each true digit, what the network answered. Right answers lie on the diagonal. Which
# digits does it mix up?

# %% tags=["demo"]
kl.plots.confusion(mlp, relu=relu, linear=linear)

# %% [markdown]
# ## A question in words (2 points)
#
# Suppose that we take ReLU out of the MLP, so that one linear layer feeds the next.
#
# 1. Show that a single linear layer could then do the same job. It is enough to show it for layers of one input and one
#    neuron: give the single layer's weight and bias.
# 2. Why can't that be done with ReLU in between? Give a small example.
#
# Double-click the next cell to write in it. A person will mark your answer.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) w2·(w1·x + b1) + b2 = (w2·w1)·x + (w2·b1 + b2): one layer, of weight w2·w1 and bias w2·b1 + b2.
# 2. (1 point) A linear layer's graph is a straight line, and ReLU puts a bend in it. With both weights 1 and no biases, the
#    inputs −1, 0 and 1 give 0, 0 and 1, which lie on no line. Accept any example that shows the bend.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cells show what your kernels earn. A kernel is tried on several groups of cases, and each group earns its
# share, so one that is partly right is worth handing in. After you hand in, the same groups are run on other numbers.
# Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 01_linear.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_relu", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(relu, "relu", loops=True)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_linear", "locked": true, "points": 7, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(linear, "linear", loops=True)
kl.score(question, points=7)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=7)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_predictions", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show digits that your kernels classified here.
### BEGIN HIDDEN TESTS
kl.plots.predictions(kl.datasets.course_mlp(), relu=relu, linear=linear)
### END HIDDEN TESTS
