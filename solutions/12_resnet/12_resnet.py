# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 12. ResNet
#
# Pile up a few dozen convolutions, and a network becomes very hard to train. Two ideas from 2015 changed that:
# **batch norm** and the **residual block**. You will write both, and two ways to make such a network cheaper to run.
# Then **ResNet-18**, a network that was trained on over a million photos, will name one of yours. Allow two and a half hours.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl
from kernellab import nn


def norm(name, channels):
    """A batch norm layer, for step 6. The trained arrays will replace these four."""
    ones, zeros = np.ones(channels), np.zeros(channels)
    return nn.Custom("batch_norm2d", name, scale=ones, shift=zeros, mean=zeros, variance=ones, epsilon=1e-5)


def join(name):
    """A layer that runs add_relu, for step 6."""
    return nn.Custom("add_relu", name)


# %% [markdown]
# Here is what you are about to build, run by **golden**, the course's NumPy reference. Under the photo are **feature
# maps**, the images that pass between the network's layers. They get smaller and more numerous on the way, and look less
# and less like a cat.
#
# The first run downloads the trained weights, 47 MB, from the Hugging Face hub. With no internet, set `SOURCE` to a folder
# that holds that model's `model.safetensors`, or just carry on: you can earn every point without it.

# %% tags=["demo"]
SOURCE = "timm/resnet18.a1_in1k"
kl.plots.named_photo(source=SOURCE)

# %% [markdown]
# ## Step 1: measure each channel (1 point)
#
# Images travel in **batches**, as arrays of shape (batch, channels, height, width). A **channel** is one plane of an
# image: red, green or blue in a photo, and one feature map further on. Each layer can stretch and move its channels'
# values, and over many layers they drift far apart. To bring them back, first measure them.
#
# A channel's **mean** is the average of its elements, over *all* the images of the batch. Its **variance** says how spread
# out they are: it is the average of their squared distances from the mean.

# %% tags=["demo"]
kl.plots.diagrams.statistics()

# %% [markdown]
# Work out channel 1 in your head. You should get a mean of 1 and a variance of 1.
#
# **Your turn.** Write `channel_statistics`, in loops of your own. Every kernel in this lesson returns new arrays with the
# dtype of its input, and leaves its inputs as they were. `np.zeros(n, dtype=x.dtype)` makes such an array.
#
# <details><summary>Hint: which loops?</summary>
#
# One axis chooses which result you are making, and the other three are summed over. How many elements does one channel
# have? You need its mean before you can measure a distance from it, so it is fine to go through it twice.
# </details>


# %% nbgrader={"grade": false, "grade_id": "channel_statistics", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def channel_statistics(x):
    """x: (batch, channels, height, width). Returns mean, variance: two arrays of shape (channels,)."""
    ### BEGIN SOLUTION
    batch, channels, height, width = x.shape
    mean, variance = np.empty(channels, dtype=x.dtype), np.empty(channels, dtype=x.dtype)
    for channel in range(channels):
        total = 0.0
        for image in range(batch):
            for row in range(height):
                for col in range(width):
                    total += x[image, channel, row, col]
        mean[channel] = total / (batch * height * width)
        squares = 0.0
        for image in range(batch):
            for row in range(height):
                for col in range(width):
                    squares += (x[image, channel, row, col] - mean[channel]) ** 2
        variance[channel] = squares / (batch * height * width)
    return mean, variance
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(channel_statistics, "channel_statistics", loops=True)
report

# %% [markdown]
# ## Step 2: batch norm (3 points)
#
# **Batch normalization**, or batch norm, uses those two numbers to give a channel a mean of 0 and a variance of 1. That
# may not suit the next layer, so it then applies a **scale** and a **shift**, which training chooses. Each channel has its
# own four numbers.

# %% tags=["demo"]
kl.plots.diagrams.batch_norm()

# %% [markdown]
# A channel that never varies has a variance of 0, and we can't divide by that. So a tiny number, **epsilon**, is added to
# every variance first:
#
# $$\text{out} = \frac{x - \text{mean}}{\sqrt{\text{variance} + \text{epsilon}}} \cdot \text{scale} + \text{shift}$$
#
# In training, the mean and variance are measured on each batch, as in step 1, and a running average of each is stored with
# the weights. A trained network uses those **stored statistics**, and measures nothing. That is the kernel you need here.
#
# **Your turn.** Write `batch_norm2d`. The square root is `np.sqrt`.
#
# <details><summary>Hint</summary>
#
# Each output element comes from one input element. Which of its four indices picks its mean? Once it works, see which
# part of the formula is the same for a whole channel, and work that out only once. It will help in step 4.
# </details>


# %% nbgrader={"grade": false, "grade_id": "batch_norm2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def batch_norm2d(x, scale, shift, mean, variance, epsilon):
    """Normalize each channel with its stored statistics, then scale and shift it.

    x: (batch, channels, height, width)
    scale, shift, mean, variance: (channels,)
    epsilon: one number
    Returns an array with the shape of x.
    """
    ### BEGIN SOLUTION
    out = np.empty_like(x)
    for image in range(x.shape[0]):
        for channel in range(x.shape[1]):
            factor = scale[channel] / np.sqrt(variance[channel] + epsilon)
            for row in range(x.shape[2]):
                for col in range(x.shape[3]):
                    centred = x[image, channel, row, col] - mean[channel]
                    out[image, channel, row, col] = centred * factor + shift[channel]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(batch_norm2d, "batch_norm2d")
report

# %% [markdown]
# Try it on the cat's three colour channels. They come out with the same spread, around zero. In the picture, red is
# positive and blue is negative. What will a negative scale do? And a shift of 2?

# %% tags=["demo"]
cat = kl.pretrained.resnet.pixels().transpose(2, 0, 1)[None, :, ::3, ::3] / 255
scale, shift = np.array([1.0, 1.0, 1.0]), np.array([0.0, 0.0, 0.0])
mean, variance = cat.mean(axis=(0, 2, 3)), cat.var(axis=(0, 2, 3))  # step 1, in NumPy
kl.plots.result(batch_norm2d, "batch_norm2d", cat, scale, shift, mean, variance, 1e-5)

# %% [markdown]
# ## Step 3: depthwise convolution (3 points)
#
# A **filter** is a small grid of weights. **Convolution** lays it on a **window** of the image, multiplies each element by
# the weight on top of it, and adds up the products and a **bias**. That is one output element. The window then moves on by
# the **stride**, for as long as it fits. **Padding** is an imagined border of zeros on all four sides, so with a padding
# of 1 the first window starts at row −1, column −1.

# %% tags=["demo"]
kl.plots.diagrams.convolution(shape=(4, 6), stride=2, padding=1, at=[(0, 0), (1, 2)])

# %% [markdown]
# In an ordinary convolution, every filter reads every channel. In a **depthwise** one, each channel has one filter, which
# reads that channel alone. With 512 channels, that is 512 times less work.
# ResNet-18 has no such layer, but its relatives for phones, such as MobileNetV2, have one in every block.

# %% tags=["demo"]
kl.plots.diagrams.depthwise()

# %% [markdown]
# **Your turn.** Write `depthwise_conv2d`, in loops of your own. Go in three rounds, and run the check after each: first
# with no thought of stride or padding, then with the stride, then with the padding. Each group of cases earns its share.
# Neither the image nor the filter need be square. The first picture has no bias, but your kernel adds one, as in the second.
#
# <details><summary>Hint: how big is the output?</summary>
#
# In the first picture, the image with its border is 8 wide, and the filter is 3 wide. After its first place, how far can
# the window still move? How many whole strides is that? `//` divides and rounds down.
# </details>
# <details><summary>Hint: which loops?</summary>
#
# Four loops choose an output element, and two more go through its window. There is only one loop over channels. The
# weight's second axis has a length of 1, because a filter reads one channel.
# </details>
# <details><summary>Hint: where do the zeros come from?</summary>
#
# Row −1 is no error in Python: it is the bottom row! Either build the larger image, or ask what a zero adds to a sum.
# </details>


# %% nbgrader={"grade": false, "grade_id": "depthwise_conv2d", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def depthwise_conv2d(x, weight, bias, stride, padding):
    """Convolve each channel with its own filter.

    x: (batch, channels, height, width)
    weight: (channels, 1, filter_height, filter_width)
    bias: (channels,)
    stride, padding: one int each, for both rows and columns
    Returns (batch, channels, out_height, out_width).
    """
    ### BEGIN SOLUTION
    batch, channels, height, width = x.shape
    out_height = (height + 2 * padding - weight.shape[2]) // stride + 1
    out_width = (width + 2 * padding - weight.shape[3]) // stride + 1
    out = np.empty((batch, channels, out_height, out_width), dtype=x.dtype)
    for image in range(batch):
        for channel in range(channels):
            for row in range(out_height):
                for col in range(out_width):
                    total = bias[channel]
                    for down in range(weight.shape[2]):
                        for across in range(weight.shape[3]):
                            in_row = row * stride + down - padding
                            in_col = col * stride + across - padding
                            if 0 <= in_row < height and 0 <= in_col < width:
                                total += x[image, channel, in_row, in_col] * weight[channel, 0, down, across]
                    out[image, channel, row, col] = total
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(depthwise_conv2d, "depthwise_conv2d", loops=True)
report

# %% [markdown]
# Here channel 0 is blurred, channel 1 is searched for upright edges, and channel 2 for level ones. Put in filters of your own.

# %% tags=["demo"]
edges = np.array([[-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0]])
filters = np.array([[np.full((3, 3), 1 / 9)], [edges], [edges.T]])
kl.plots.result(depthwise_conv2d, "depthwise_conv2d", cat, filters, np.zeros(3), 1, 0)

# %% [markdown]
# ## Step 4: fold batch norm away (3 points)
#
# ResNet's convolutions are ordinary ones. A filter has a grid of weights for each input channel, and all their products
# go into one sum. So each filter makes one output channel. The weight's first axis picks the filter, and its second the
# input channel: the picture calls them `out_channels` and `in_channels`.

# %% tags=["demo"]
kl.plots.diagrams.filter_bank()

# %% [markdown]
# A batch norm follows each convolution. With stored statistics, it only multiplies a channel by one number and adds another.
# A convolution multiplies and adds too, so with other weights and another bias it can do both jobs at once. This is
# **folding**. It is done once, before any photo arrives, and from then on the batch norm costs nothing.

# %% tags=["demo"]
kl.plots.diagrams.folding()

# %% [markdown]
# **Your turn.** Take a pencil first. A filter gives `sum + bias`, where `sum` is its products added up. Put that in the
# place of x in step 2's formula, and rearrange it into `something * sum + something else`. Try your rule on the picture,
# where epsilon is 0. Then write `fold_batch_norm`.
#
# Mind the dtype: `epsilon` is a float64, and in Numba a float32 array plus a float64 is a float64 array. Store your results
# in arrays that you made with the right dtype, or convert them with `.astype(weight.dtype)`.
#
# <details><summary>Hint: the weights</summary>
#
# What must happen to each weight for the sum to come out three times as large? The picture's weights all grow by that
# factor: which of batch norm's numbers make a 3?
# </details>
# <details><summary>Hint: the bias</summary>
#
# If the window is all zeros, the new convolution gives just its bias. What do the two old layers give?
# </details>


# %% nbgrader={"grade": false, "grade_id": "fold_batch_norm", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def fold_batch_norm(weight, bias, scale, shift, mean, variance, epsilon):
    """The one convolution that does the work of a convolution and the batch norm after it.

    weight: (filters, channels, filter_height, filter_width)
    bias, scale, shift, mean, variance: (filters,)
    epsilon: one number
    Returns new_weight, new_bias, with the shapes and dtype of weight and bias.
    """
    ### BEGIN SOLUTION
    new_weight, new_bias = np.empty_like(weight), np.empty_like(bias)
    for index in range(weight.shape[0]):
        factor = scale[index] / np.sqrt(variance[index] + epsilon)
        new_bias[index] = (bias[index] - mean[index]) * factor + shift[index]
        for channel in range(weight.shape[1]):
            for down in range(weight.shape[2]):
                for across in range(weight.shape[3]):
                    new_weight[index, channel, down, across] = weight[index, channel, down, across] * factor
    return new_weight, new_bias
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(fold_batch_norm, "fold_batch_norm")
report

# %% [markdown]
# ## Step 5: add a shortcut (1 point)
#
# In a plain stack of layers, each must pass on all that the later ones need. A **residual block** carries its input past
# its layers on a **shortcut**, and adds it to their result. So they need only learn a correction, the *residual*, and a
# block that has learned nothing does no harm. That is what lets a network be a hundred layers deep.
#
# In the picture, `conv` is a convolution and `bn` is a batch norm. **ReLU** turns each negative element into 0.

# %% tags=["demo"]
kl.plots.diagrams.residual()

# %% [markdown]
# **Your turn.** Write `add_relu`, the last box, in loops of your own. Doing both jobs in one kernel saves writing the sum
# to memory and reading it back.
#
# <details><summary>Hint</summary>
#
# If the main path gives −2 and the shortcut gives 5, the answer is 3.
# </details>


# %% nbgrader={"grade": false, "grade_id": "add_relu", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def add_relu(main, shortcut):
    """main, shortcut: (batch, channels, height, width). Returns that shape."""
    ### BEGIN SOLUTION
    out = np.empty_like(main)
    for image in range(main.shape[0]):
        for channel in range(main.shape[1]):
            for row in range(main.shape[2]):
                for col in range(main.shape[3]):
                    total = main[image, channel, row, col] + shortcut[image, channel, row, col]
                    out[image, channel, row, col] = total if total > 0 else 0
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(add_relu, "add_relu", loops=True)
report

# %% [markdown]
# ## Step 6: wire the block (2 points)
#
# `nn` describes a network without running it. A layer takes two pairs of brackets: first its settings, then what comes
# before it. Its name is how it finds its trained weights. `norm` and `join`, from the top of this notebook, make the layers
# that your kernels will run. This example uses each layer that you need, but it isn't ResNet's block.

# %% tags=["demo"]
photo = nn.Input2d("photo", 224, 224, 3)
left = nn.Conv2d("example.left", 3, 16, 5, stride=2, padding=2)(photo)  # from 3 channels to 16, with 5×5 filters
right = nn.ReLU()(norm("example.right", 16)(left))
join("example.join")(left, right).shape

# %% [markdown]
# **Your turn.** Write `residual_block`, with no `@njit`. Start with the picture in step 5, which earns half of the points.
# Each layer's name is the block's, a dot, and its own: `f"{name}.conv1"`. Give `join` the block's own name. A ReLU needs none.
#
# | convolution | channels | filter | stride | padding | its batch norm |
# | --- | --- | --- | --- | --- | --- |
# | `conv1` | `in_channels` to `out_channels` | 3×3 | `stride` | 1 | `bn1` |
# | `conv2` | `out_channels` to `out_channels` | 3×3 | 1 | 1 | `bn2` |
# | `shortcut` | `in_channels` to `out_channels` | 1×1 | `stride` | 0 | `shortcut_bn` |
#
# Then the other half. Some blocks change the number of channels or shrink the image, and then `x` no longer fits their
# result. In those blocks alone, the shortcut gets the table's last row, which gives it the same shape.

# %% tags=["demo"]
kl.plots.diagrams.residual(reshaping=True)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The shortcut needs the block's input, so don't overwrite `x` on the main path. Two things can change the shape, and either
# is enough to need the extra layers.
# </details>


# %% nbgrader={"grade": false, "grade_id": "residual_block", "locked": false, "schema_version": 3, "solution": true, "task": false}
def residual_block(x, name, in_channels, out_channels, stride):
    """x: an nn expression with in_channels channels. Returns the block's output, with out_channels."""
    ### BEGIN SOLUTION
    main = nn.Conv2d(f"{name}.conv1", in_channels, out_channels, 3, stride=stride, padding=1)(x)
    main = nn.ReLU()(norm(f"{name}.bn1", out_channels)(main))
    main = nn.Conv2d(f"{name}.conv2", out_channels, out_channels, 3, padding=1)(main)
    main = norm(f"{name}.bn2", out_channels)(main)
    if stride != 1 or in_channels != out_channels:
        x = nn.Conv2d(f"{name}.shortcut", in_channels, out_channels, 1, stride=stride)(x)
        x = norm(f"{name}.shortcut_bn", out_channels)(x)
    return join(name)(main, x)
    ### END SOLUTION


my_blocks = kl.questions.blocks(residual_block)

# %% tags=["demo"]
report = kl.questions.Residual(my_blocks).ask()
report

# %% [markdown]
# ## Your ResNet-18 names a photo
#
# This is the whole network. One convolution and a **pooling** layer, which keeps the largest element of each window, shrink
# the photo. Eight of your blocks follow. Then each feature map is averaged into one number, and a **linear** layer turns
# those 512 into 1,000 **logits**: a score for each thing that the network knows. The bars show the five highest, after
# **softmax** has turned all the scores into shares of 100%.
#
# **Yours** are the wiring of the blocks, all 20 batch norms, and the 8 sums with their ReLUs. **Golden** runs the ordinary
# convolutions, the other ReLUs, the pooling and the linear layer. The caption compares your logits with golden's: if all is
# well, they differ by less than 1e-9.


# %% tags=["demo"]
def resnet18():
    x = nn.Conv2d("conv1", 3, 64, 7, stride=2, padding=3)(nn.Input2d("photo", 224, 224, 3))
    x = nn.MaxPool2d(3, 2, padding=1)(nn.ReLU()(norm("bn1", 64)(x)))
    for stage, before, after, stride in [(1, 64, 64, 1), (2, 64, 128, 2), (3, 128, 256, 2), (4, 256, 512, 2)]:
        x = residual_block(x, f"layer{stage}.0", before, after, stride)
        x = residual_block(x, f"layer{stage}.1", after, after, 1)
    return nn.Linear("fc", 512, 1000)(nn.Flatten()(nn.AvgPool2d(7, 1)(x)))


network = kl.questions.built(resnet18)
kl.plots.named_photo(network, source=SOURCE, batch_norm2d=batch_norm2d, add_relu=add_relu)

# %% [markdown]
# Now your `fold_batch_norm` removes all 20 batch norms. The network that is left should give the cat the same names.
#
# **Then try your own photo.** Drag a JPEG or PNG into the file browser, beside this notebook, and set `PHOTO` to its name in
# quotes. It isn't sent anywhere else. The network sees the middle square, and knows only ImageNet's 1,000 classes: many
# animals, foods, tools and vehicles, but no "person". What does it make of something that it has no name for?

# %% tags=["demo"]
PHOTO = None  # None is the cat. For your own: PHOTO = "my_photo.jpg"
kl.plots.named_photo(network, PHOTO, source=SOURCE, fold=fold_batch_norm, maps=False, add_relu=add_relu)

# %% [markdown]
# The cat is Chelsea, photographed by Stefan van der Walt (CC0). The weights are from the timm library, by Ross Wightman.
#
# ## A question in words (2 points)
#
# 1. A classmate's batch norm ignores the stored statistics, and measures each batch with step 1's kernel. Why does their
#    answer for the cat now depend on the other photos in its batch? Why can't their layer be folded?
# 2. Another network has its layers in the order convolution, ReLU, batch norm. Would `fold_batch_norm` on that convolution
#    keep its answers the same? Choose one output of the convolution and a simple batch norm, and work out what the network
#    makes of it before and after folding.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point, half for each part) The mean and variance are taken over all the images, so the other photos change what is
#    subtracted from the cat's elements and what divides them. Folding needs those numbers before any input is seen, and
#    theirs change with every batch.
# 2. (1 point, only with a worked number) No: folding moves batch norm in front of the ReLU, and the order matters. Say that
#    the convolution gives −2, and batch norm only adds 1. The network gives relu(−2) + 1 = 1, and the folded one gives
#    relu(−2 + 1) = 0.
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cells show what your answers earn. After you hand in, the kernels are run again on other numbers, in the same
# groups of cases. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 12_resnet.ipynb` in a terminal, in this
# notebook's folder.

# %% nbgrader={"grade": true, "grade_id": "test_channel_statistics", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(channel_statistics, "channel_statistics", loops=True)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_batch_norm2d", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(batch_norm2d, "batch_norm2d")
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_depthwise_conv2d", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(depthwise_conv2d, "depthwise_conv2d", loops=True)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_fold_batch_norm", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(fold_batch_norm, "fold_batch_norm")
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_add_relu", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(add_relu, "add_relu", loops=True)
kl.score(question, points=1)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=1)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_residual_block", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Residual(my_blocks)
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_depthwise", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show the edges that your depthwise convolution finds in the cat here.
### BEGIN HIDDEN TESTS
colours = kl.pretrained.resnet.pixels().transpose(2, 0, 1)[None, :, ::3, ::3] / 255
upright = np.tile([-1.0, 0.0, 1.0], (3, 1, 3, 1))
kl.plots.result(depthwise_conv2d, "depthwise_conv2d", colours, upright, np.zeros(3), 1, 0)
### END HIDDEN TESTS
