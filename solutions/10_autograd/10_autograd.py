# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 10. Your own autograd
#
# To train a network, you need to know how its error would change if each weight changed a little. PyTorch works that out
# for any formula that you type, and the machinery is called **autograd**. Today you write one, with two optimisers, and
# train a network on it. You need NumPy, Python's classes, and the slope of a function. Allow three hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl

# %% [markdown]
# Here is what you are about to build. While a formula is worked out, each result remembers what it was made from. The list
# of these results, oldest first, is the **tape**. Reading it backward gives every value its **gradient**: how fast the
# output grows when that value grows. The picture is worked out by **golden**, the course's own NumPy version of each answer.
#
# Check one by hand. The picture says that the gradient of `a` is 4. If `a` goes from 2 to 2.01, what does `out` become?

# %% tags=["demo"]
kl.plots.tape("h = a * b; out = h + a", a=2, b=3)

# %% [markdown]
# ## Step 1: a tensor remembers
#
# A **tensor** is an array that remembers where it came from. It has four attributes:
#
# | attribute | holds |
# | --- | --- |
# | `data` | its value, as a NumPy array of `float64`, even if it was given a list or a whole number |
# | `grad` | its gradient: an array of the same shape and dtype, which starts as zeros |
# | `parents` | the tensors that it was made from. An input has none |
# | `rule` | a function that step 2 explains. An input has `None` |
#
# Python turns `a + b` into `a.__add__(b)`, and likewise for `*` and `@`. Each method below passes its work to a function
# that you will write in a later cell, so that you can write and check them one at a time. Both sides must be tensors:
# to double `a`, write `a * Tensor(2)`.
#
# **Your turn.** Finish `__init__`. This step earns no points, but all the others need it.


# %% nbgrader={"grade": false, "grade_id": "tensor", "locked": false, "schema_version": 3, "solution": true, "task": false}
class Tensor:
    made = 0

    def __init__(self, data, parents=(), rule=None):
        Tensor.made += 1
        self.number = Tensor.made  # a later tensor has a larger number
        ### BEGIN SOLUTION
        self.data = np.asarray(data, dtype=np.float64)
        self.grad = np.zeros_like(self.data)
        self.parents = tuple(parents)
        self.rule = rule
        ### END SOLUTION

    def __add__(self, other):
        return add(self, other)

    def __mul__(self, other):
        return multiply(self, other)

    def __matmul__(self, other):
        return matrix_product(self, other)

    def relu(self):
        return relu(self)

    def exp(self):
        return exp(self)

    def sum(self):
        return total(self)

    def tape(self):
        return tape(self)

    def backward(self):
        backward(self)


# %% tags=["demo"]
report = kl.questions.autograd(Tensor, "record")
report

# %% [markdown]
# ## Step 2: each operation brings its rule
#
# Say `i` is made from `h`, and the output is made from `i`. If `i` grows 3 times as fast as `h`, and the output 5 times as
# fast as `i`, then the output grows 15 times as fast as `h`. That is the **chain rule**: a parent's gradient is the result's
# gradient, times the operation's own slope.
#
# So an operation needs to know only its own slope. Its **rule** takes the result's gradient, and returns a tuple with one
# gradient for each parent, in that parent's shape. Follow the gradients from right to left here. **ReLU** keeps a positive
# number and turns any other into 0. What would the gradients be with `a=-2`? Try it.

# %% tags=["demo"]
kl.plots.tape("h = a.relu(); i = h * b; out = i * c", a=2, b=3, c=5)

# %% [markdown]
# **Your turn.** `total` is written for you. Its rule is defined inside it, so the rule can still see `x` when it is called,
# much later. Write `relu` and `exp` in the same way, with NumPy and no loops. Change no array in place. At
# exactly 0, where ReLU has a corner, take its slope to be 0.
#
# <details><summary>Hint</summary>
#
# Both work on each element alone, so each element has a slope of its own. What is ReLU's slope left of zero, and right of
# it? The slope of $e^x$ is $e^x$. A comparison of an array gives an array of `True` and `False`, which count as 1 and 0.
# </details>


# %% nbgrader={"grade": false, "grade_id": "functions", "locked": false, "schema_version": 3, "solution": true, "task": false}
def total(x):
    """The sum of x's elements. Each of them has a slope of 1."""

    def rule(grad):
        return (grad * np.ones_like(x.data),)  # the comma makes a tuple of one

    return Tensor(x.data.sum(), (x,), rule)


def relu(x):
    """x: a Tensor of any shape. Returns a Tensor of that shape."""
    ### BEGIN SOLUTION
    return Tensor(np.maximum(x.data, 0), (x,), lambda grad: (grad * (x.data > 0),))
    ### END SOLUTION


def exp(x):
    """x: a Tensor of any shape. Returns a Tensor of that shape."""
    ### BEGIN SOLUTION
    value = np.exp(x.data)
    return Tensor(value, (x,), lambda grad: (grad * value,))
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.autograd(Tensor, "functions")
report

# %% [markdown]
# ## Step 3: two parents, and broadcasting
#
# NumPy can add or multiply arrays of different shapes, which is called **broadcasting**. It lines the shapes up at their
# right ends. Then it makes copies in two ways: it gives the shorter shape **new axes** in front, and it **stretches** any
# axis of length 1. That is how a network adds one row of numbers, its **bias**, to every row of a **batch** of samples.

# %% tags=["demo"]
row, column = np.array([1, 2, 3]), np.array([[10], [20]])
print(f"{row.shape} + {column.shape} gives {(row + column).shape}:\n{row + column}")
kl.plots.tape("h = row + column; out = h.sum()", row=row, column=column)

# %% [markdown]
# For an array, the picture shows only the shape. The gradient that reaches `h` has shape `(2, 3)`, but each parent needs its
# own shape. `row[0]` was copied into two elements of `h`, so a nudge to it moves both, and its gradient is the sum of theirs.
# **What is copied on the way forward is summed on the way back.**
#
# **Your turn.** Write `add` and `multiply` for parents of one shape first, and run the check: two of its four groups
# should pass. Then write `unbroadcast`, and use it in both rules.
#
# <details><summary>Hint: the slopes</summary>
#
# If `a` grows by 0.01, by how much does `a + b` grow? And `a * b`?
# </details>
# <details><summary>Hint: unbroadcast</summary>
#
# Undo the two ways of copying one after the other. How many axes too many has `grad`, and where are they? Once those are
# gone, compare the shapes axis by axis. A stretched axis must stay, with length 1. See what
# `axis=` and `keepdims=` do in `np.sum`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "arithmetic", "locked": false, "schema_version": 3, "solution": true, "task": false}
def unbroadcast(grad, shape):
    """grad: an array, in a shape that `shape` was broadcast to. Returns an array of `shape`."""
    ### BEGIN SOLUTION
    grad = np.sum(grad, axis=tuple(range(np.ndim(grad) - len(shape))))
    stretched = [axis for axis, length in enumerate(shape) if length == 1]
    return np.sum(grad, axis=tuple(stretched), keepdims=True)
    ### END SOLUTION


def add(a, b):
    """a, b: Tensors whose shapes broadcast. Returns a Tensor."""

    ### BEGIN SOLUTION
    def rule(grad):
        return unbroadcast(grad, a.data.shape), unbroadcast(grad, b.data.shape)

    return Tensor(a.data + b.data, (a, b), rule)
    ### END SOLUTION


def multiply(a, b):
    """a, b: Tensors whose shapes broadcast. Returns a Tensor."""

    ### BEGIN SOLUTION
    def rule(grad):
        return unbroadcast(grad * b.data, a.data.shape), unbroadcast(grad * a.data, b.data.shape)

    return Tensor(a.data * b.data, (a, b), rule)
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.autograd(Tensor, "arithmetic")
report

# %% [markdown]
# ## Step 4: the matrix product
#
# In `h = a @ b`, the element `h[i, j]` is the sum over `k` of `a[i, k] * b[k, j]`. So `a[i, k]` is used once for every
# column `j`, each time with the slope `b[k, j]`. Its gradient is the sum over `j` of `grad[i, j] * b[k, j]`. That is
# itself a matrix product, once a factor is **transposed**: `m.T` is `m` with its rows and columns swapped.

# %% tags=["demo"]
kl.plots.tape("h = a @ b; out = h.sum()", a=np.ones((2, 3)), b=np.ones((3, 4)))

# %% [markdown]
# **Your turn.** Write `matrix_product`, with NumPy's `@`.
#
# <details><summary>Hint</summary>
#
# Reason about `b[k, j]` as the text did about `a[i, k]`. Then test both answers on the picture's shapes: from two of the
# shapes `(2, 3)`, `(3, 4)` and `(2, 4)`, there is only one way to make the third.
# </details>


# %% nbgrader={"grade": false, "grade_id": "product", "locked": false, "schema_version": 3, "solution": true, "task": false}
def matrix_product(a, b):
    """a: a Tensor (rows, inner). b: a Tensor (inner, cols). Returns a Tensor (rows, cols)."""
    ### BEGIN SOLUTION
    return Tensor(a.data @ b.data, (a, b), lambda grad: (grad @ b.data.T, a.data.T @ grad))
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.autograd(Tensor, "product")
report

# %% [markdown]
# ## Step 5: the tape
#
# Here two paths lead from `h` to the output, a shape that is called a **diamond**. The gradient of `h` has a part from
# each. Its rule may run only when both have arrived, which is after the rules of `left` and `right`.

# %% tags=["demo"]
diamond = "h = a * b; left = h * a; right = h + b; out = left * right"
kl.plots.tape(diamond, a=2, b=3)

# %% [markdown]
# The tape settles that order. It lists the output and every tensor that the output comes from, **each once, and each after
# its parents**. So every arrow points to the right.
#
# **Your turn.** Write `tape`. It must cope with a chain of 1,500 tensors, and Python lets a function call itself only about
# 1,000 deep, so use a loop.
#
# <details><summary>Hint: finding them</summary>
#
# Keep two collections: the tensors that you have met, and those whose parents you have yet to look at. Tensors can go in
# a `set`.
# </details>
# <details><summary>Hint: ordering them</summary>
#
# Can a tensor be made before its parents? Look at what `__init__` records, and at the `key=` of `sorted`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "tape", "locked": false, "schema_version": 3, "solution": true, "task": false}
def tape(output):
    """output: a Tensor. Returns a list of Tensors, which ends with it."""
    ### BEGIN SOLUTION
    met, waiting = {output}, [output]
    while waiting:
        new = set(waiting.pop().parents) - met
        met |= new
        waiting.extend(new)
    return sorted(met, key=lambda tensor: tensor.number)
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.autograd(Tensor, "tape")
report

# %% [markdown]
# This is your own tape. Any order is right in which no arrow is red.

# %% tags=["demo"]
kl.plots.tape(diamond, Tensor, a=2, b=3)

# %% [markdown]
# ## Step 6: the backward pass
#
# Now the parts meet. The output grows exactly as fast as itself, so its gradient is 1. From there, each tensor's rule turns
# its gradient into a part of each parent's. In the diamond, `h` gets 18 from `left` and 12 from `right`, which makes 30.
#
# **Your turn.** Write `backward`. It adds to what the inputs' `grad` already holds, as PyTorch's does, so that two
# passes give the sum of their gradients. Each pass works its formula out afresh from the inputs. You need not handle a
# second `backward` through the same results, whose old gradients would be counted again.
#
# <details><summary>Hint</summary>
#
# Whose gradient is complete first? Which tensors have no rule to call? `zip` pairs each parent with its part.
# </details>


# %% nbgrader={"grade": false, "grade_id": "backward", "locked": false, "schema_version": 3, "solution": true, "task": false}
def backward(output):
    """output: a Tensor of one number. Gives each tensor on its tape its gradient. Returns nothing."""
    ### BEGIN SOLUTION
    output.grad = np.ones_like(output.data)
    for tensor in output.tape()[::-1]:
        if tensor.parents:
            for parent, part in zip(tensor.parents, tensor.rule(tensor.grad), strict=True):
                parent.grad = parent.grad + part
    ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.autograd(Tensor, "backward")
report

# %% [markdown]
# Your tape again, now with your gradients. A wrong one is red. Try formulas of your own, and then break `backward` on
# purpose: read the tape from the other end, and see how far the gradient gets. Mend it before you go on.

# %% tags=["demo"]
kl.plots.tape(diamond, Tensor, a=2, b=3)

# %% [markdown]
# ## Step 7: descent with momentum
#
# A network's weights and biases are its **parameters**, and its **loss** is one number that says how wrong it is. An
# **optimiser** lowers the loss, by moving each parameter a little against its gradient. The **learning rate** says how far.
# When each gradient comes from a small random batch of samples, this is **stochastic gradient descent** (SGD).
#
# Such gradients are noisy. With **momentum**, each element has a **velocity** that keeps a share of its past. What the
# gradients agree on builds up, and their noise cancels. For a parameter $p$ with gradient $g$ and velocity $v$:
#
# $$v \leftarrow \text{momentum} \cdot v + g \qquad\text{and then}\qquad p \leftarrow p - \text{rate} \cdot v$$
#
# **Your turn.** Write this update as a **kernel**: a function that Numba compiles, because it has `@njit` above it. Return
# new arrays of the inputs' dtype, and leave the inputs as they were. The check tries `float32` too. Beware that in Numba, a
# `float32` array times a Python float, such as `rate`, gives `float64`.
#
# <details><summary>Hint</summary>
#
# One loop can fill both results. `np.empty_like` makes an array of the right shape and dtype. Which velocity moves the
# parameter, the old or the new?
# </details>


# %% nbgrader={"grade": false, "grade_id": "sgd_step", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def sgd_step(param, grad, velocity, rate, momentum):
    """param, grad, velocity: (length,). Returns the new param and the new velocity."""
    ### BEGIN SOLUTION
    new_param, new_velocity = np.empty_like(param), np.empty_like(param)
    for index in range(param.size):
        new_velocity[index] = momentum * velocity[index] + grad[index]
        new_param[index] = param[index] - rate * new_velocity[index]
    return new_param, new_velocity
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(sgd_step, "sgd_step")
report

# %% [markdown]
# A kernel remembers nothing, so an object keeps the velocities between steps.
#
# **Your turn.** Write `step`. For each parameter it calls your kernel, stores both results, and then **clears the gradient**
# to zeros, ready for the next backward pass. A parameter's `data` must keep its shape.
#
# <details><summary>Hint</summary>
#
# The kernel takes rows. `array.ravel()` gives an array as a row, and `row.reshape(shape)` folds it back. To change an item
# of a list you need its index, which `enumerate` gives.
# </details>


# %% nbgrader={"grade": false, "grade_id": "sgd", "locked": false, "schema_version": 3, "solution": true, "task": false}
class SGD:
    def __init__(self, params, rate, momentum=0.9):
        """params: a list of Tensors."""
        self.params, self.rate, self.momentum = params, rate, momentum
        self.velocities = [np.zeros(param.data.size) for param in params]

    def step(self):
        ### BEGIN SOLUTION
        for at, param in enumerate(self.params):
            rows = param.data.ravel(), param.grad.ravel(), self.velocities[at]
            moved, self.velocities[at] = sgd_step(*rows, self.rate, self.momentum)
            param.data, param.grad = moved.reshape(param.data.shape), np.zeros_like(param.data)
        ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.optimiser(SGD, "sgd_step", Tensor)
report

# %% [markdown]
# ## Step 8: Adam
#
# Some weights get large gradients and others tiny ones, so no one rate suits them all. **Adam** divides each element's step
# by the usual size of its gradient. It keeps two running means: $m$ of the gradient, and $s$ of its square. The
# settings $\beta_1$ and $\beta_2$, a little under 1, are the shares of its past that each one keeps.
#
# $$m \leftarrow \beta_1 m + (1 - \beta_1)\, g \qquad\qquad s \leftarrow \beta_2 s + (1 - \beta_2)\, g^2$$
#
# Both start at zero, so at first they are too small. See how a running mean of a gradient that is always 5 creeps up, and
# how dividing by $1 - \beta^t$ corrects it. Here $t$ counts the steps, from 1.

# %% tags=["demo"]
running = 0
for t in range(1, 6):
    running = 0.9 * running + 0.1 * 5
    print(f"step {t}: the running mean is {running:.3f}, and corrected it is {running / (1 - 0.9**t):.3f}")

# %% [markdown]
# The corrected means make the step, and the uncorrected ones are kept for the next. A tiny $\epsilon$ prevents a division by 0.
#
# $$\hat m = \frac{m}{1 - \beta_1^t} \qquad \hat s = \frac{s}{1 - \beta_2^t} \qquad
# p \leftarrow p - \text{rate} \cdot \frac{\hat m}{\sqrt{\hat s} + \epsilon}$$
#
# **Your turn.** Write the kernel. $m$ is `mean`, $s$ is `square`, and $t$ is `count`. As before, return new arrays of the
# inputs' dtype.


# %% nbgrader={"grade": false, "grade_id": "adam_step", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def adam_step(param, grad, mean, square, count, rate, beta1, beta2, epsilon):
    """param, grad, mean, square: (length,). Returns the new param, the new mean and the new square."""
    ### BEGIN SOLUTION
    new_param, new_mean, new_square = np.empty_like(param), np.empty_like(param), np.empty_like(param)
    mean_share, square_share = 1 - beta1**count, 1 - beta2**count
    for index in range(param.size):
        new_mean[index] = beta1 * mean[index] + (1 - beta1) * grad[index]
        new_square[index] = beta2 * square[index] + (1 - beta2) * grad[index] * grad[index]
        size = np.sqrt(new_square[index] / square_share) + epsilon
        new_param[index] = param[index] - rate * new_mean[index] / mean_share / size
    return new_param, new_mean, new_square
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(adam_step, "adam_step")
report

# %% [markdown]
# **Your turn.** Write its class, on the pattern of `SGD`. Its `step` clears the gradients too.
#
# <details><summary>Hint</summary>
#
# What must be remembered for each parameter, and what just once? What is `count` when the kernel is first called?
# </details>


# %% nbgrader={"grade": false, "grade_id": "adam", "locked": false, "schema_version": 3, "solution": true, "task": false}
class Adam:
    def __init__(self, params, rate, beta1=0.9, beta2=0.999, epsilon=1e-8):
        """params: a list of Tensors."""
        ### BEGIN SOLUTION
        self.params, self.settings, self.count = params, (rate, beta1, beta2, epsilon), 0
        self.states = [(np.zeros(param.data.size), np.zeros(param.data.size)) for param in params]
        ### END SOLUTION

    def step(self):
        ### BEGIN SOLUTION
        self.count += 1
        for at, param in enumerate(self.params):
            rows = param.data.ravel(), param.grad.ravel(), *self.states[at]
            moved, *self.states[at] = adam_step(*rows, self.count, *self.settings)
            param.data, param.grad = moved.reshape(param.data.shape), np.zeros_like(param.data)
        ### END SOLUTION


# %% tags=["demo"]
report = kl.questions.optimiser(Adam, "adam_step", Tensor)
report

# %% [markdown]
# ## Your framework learns to read
#
# MNIST is a collection of handwritten digits, each of 784 pixels. The network below gives each digit ten scores, its
# **logits**, and the largest is its answer. The loss is the **cross-entropy**: it turns the logits into probabilities, and
# is small when the right digit's is near 1. To your framework, it is one more operation with a rule.
#
# Read `train`. It has no formula for the whole network's gradient, since your tape finds that. So you can add a layer, put
# its weights in the optimiser's list, and it will still learn.


# %% tags=["demo"]
def cross_entropy(logits, labels):
    """logits: a Tensor (batch, 10). labels: (batch,). Returns a Tensor of one number."""
    shifted = logits.data - logits.data.max(axis=1, keepdims=True)  # so that exp can't overflow
    logs = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    wanted = np.eye(10)[labels]

    def rule(grad):
        return (grad * (np.exp(logs) - wanted) / len(labels),)

    return Tensor(-(wanted * logs).sum() / len(labels), (logits,), rule)


def train(images, labels, test_images, optimiser_class, **settings):
    rng = np.random.default_rng(0)
    w1, b1 = Tensor(rng.normal(0, 0.05, (784, 64))), Tensor(np.zeros(64))
    w2, b2 = Tensor(rng.normal(0, 0.15, (64, 10))), Tensor(np.zeros(10))
    optimiser = optimiser_class([w1, b1, w2, b2], **settings)

    def network(pixels):
        return (Tensor(pixels / 255) @ w1 + b1).relu() @ w2 + b2

    losses = []
    for _ in range(500):
        batch = rng.choice(len(images), 64)
        loss = cross_entropy(network(images[batch]), labels[batch])
        loss.backward()
        optimiser.step()
        losses.append(float(loss.data))
    return losses, network(test_images).data


# %% [markdown]
# The picture trains it three times from the same start, and then tries it on 10,000 digits that it has never seen.

# %% tags=["demo"]
kl.plots.learning(
    plain=lambda *digits: train(*digits, SGD, rate=0.03, momentum=0.0),
    momentum=lambda *digits: train(*digits, SGD, rate=0.03, momentum=0.9),
    Adam=lambda *digits: train(*digits, Adam, rate=0.003),
)

# %% [markdown]
# ## A question in words (2 points)
#
# 1. A friend's `backward` stores each part in the parent's `grad`, in place of what was there. Yet their network trains just
#    as well as yours. Why does `train` not show the bug? Give a formula that does, with the right gradient and theirs.
# 2. You multiply the loss by 1,000, and keep the learning rate. What happens to the size of SGD's steps, and to Adam's? Why?
#
# Double-click the next cell to write in it. A person will mark your answer.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) In that network each tensor is used once and gradients are cleared after each step, so every grad gets one
#    part, and storing it equals adding it to zero. Accept any formula that uses a value twice, with both gradients: for
#    a * a at a = 3, the right one is 6 and theirs is 3. Half a point for the reason, and half for the example.
# 2. (1 point) Every gradient is 1,000 times as large, and so are SGD's steps, which will probably diverge. Adam's stay the
#    same, but for epsilon: the mean and the root of the mean square both grow 1,000 times, and the factor cancels.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# Each group of cases earns its share, so an answer that is partly right is worth handing in. After you hand in, the same
# groups are run on other numbers. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 10_autograd.ipynb` in a terminal, in this
# notebook's folder.

# %% nbgrader={"grade": true, "grade_id": "test_rules", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Autograd(Tensor, "functions", "arithmetic", "product")
kl.score(question, points=4)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=4)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_tape", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Autograd(Tensor, "tape")
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_backward", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Autograd(Tensor, "backward")
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_sgd_step", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(sgd_step, "sgd_step")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_sgd", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Optimiser(SGD, "sgd_step", Tensor)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_adam_step", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(adam_step, "adam_step")
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_adam", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Optimiser(Adam, "adam_step", Tensor)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_tape", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show your own tape here.
### BEGIN HIDDEN TESTS
kl.plots.tape("h = a * b; left = h * a; right = h + b; out = left * right", Tensor, a=2, b=3)
### END HIDDEN TESTS
