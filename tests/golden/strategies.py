"""Arguments for each operator, small and seeded, in float64."""

import numpy as np
from hypothesis import strategies as st

sizes = st.integers(1, 5)
channels = st.sampled_from([1, 2, 3, 9])
scales = st.sampled_from([0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0])
any_scales = st.floats(0.25, 4)


@st.composite
def arrays(draw, *shape):
    """Values are distinct and none is zero, so that max and ReLU have a gradient."""
    count = int(np.prod(shape))
    order = np.random.default_rng(draw(st.integers(0, 2**32))).permutation(count)
    return ((order - count // 2 + 0.3) / count * 4).reshape(shape)


@st.composite
def images(draw, least_height=1, least_width=1):
    height, width = least_height + draw(st.integers(0, 8)), least_width + draw(st.integers(0, 8))
    return draw(arrays(draw(st.integers(1, 3)), draw(channels), height, width))


@st.composite
def relu(draw):
    return (draw(arrays(*draw(st.lists(sizes, min_size=1, max_size=4)))),)


@st.composite
def linear(draw):
    batch, inputs, outputs = (draw(st.integers(1, 20)) for _ in range(3))
    return draw(arrays(batch, inputs)), draw(arrays(outputs, inputs)), draw(arrays(outputs))


@st.composite
def pool2d(draw):
    size = draw(sizes)
    return draw(images(size, size)), size, draw(sizes)


@st.composite
def conv2d(draw):
    rows, cols, filters, padding = draw(sizes), draw(sizes), draw(channels), draw(st.integers(0, 3))
    x = draw(images(max(rows - 2 * padding, 1), max(cols - 2 * padding, 1)))
    return x, draw(arrays(filters, x.shape[1], rows, cols)), draw(arrays(filters)), draw(st.integers(1, 3)), padding


@st.composite
def resize_nearest(draw, scales=scales):
    return draw(images(4, 4)), draw(scales), draw(scales)


@st.composite
def logits_and_labels(draw):
    batch, classes = draw(sizes), draw(st.integers(2, 10))
    return draw(arrays(batch, classes)), np.array([draw(st.integers(0, classes - 1)) for _ in range(batch)])
