"""int8_conv2d(x, weight, bias, zero_point, stride, padding): a convolution on int8, with exact sums in int32."""

import numpy as np

from kernellab import exercises, golden
from kernellab.exercises import Case, Exercise, Working


def int8_conv2d(x, weight, bias, zero_point, stride, padding):
    """x: int8, (batch, channels, height, width). weight: int8, (filters, channels, rows, cols). bias: (filters,).

    Returns int32, (batch, filters, out_height, out_width). The border stands for 0, as the zero point does.
    """
    # float64 holds every sum that int32 can, exactly.
    return golden.conv2d(x.astype(np.float64) - zero_point, weight, bias, stride, padding).astype(np.int32)


def cases(draw):
    def layer(group, images, filters, zero_point=0, stride=1, padding=0, values=(-9, 9), weights=(-9, 9)):
        count, *window = filters
        x, weight = draw.whole(*values, *images), draw.whole(*weights, count, images[1], *window)
        return Case(group, x, weight, draw.rng.integers(10, 99, count, np.int32), zero_point, stride, padding)

    easy = {"values": (1, 9), "weights": (1, 4)}
    yield layer("windows", (1, 1, 3, 4), (1, 2, 2), **easy)
    yield layer("windows", (1, 1, 5, 4), (1, 3, 2))
    yield layer("windows", (1, 2, 3, 4), (3, 1, 1))
    yield layer("windows", (3, 3, 6, 7), (2, 2, 3))

    yield layer("stride", (1, 1, 4, 5), (1, 2, 2), stride=2, **easy)
    yield layer("stride", (2, 2, 9, 7), (3, 2, 3), stride=3)

    yield layer("zero point", (1, 1, 2, 3), (1, 2, 2), -3, **easy)
    for zero_point in (-128, 127):
        yield layer("zero point", (2, 2, 8, 9), (3, 2, 2), zero_point, values=(-128, 127))

    yield layer("padding", (1, 1, 2, 3), (1, 2, 2), padding=1, **easy)
    yield layer("padding", (2, 2, 4, 3), (3, 2, 3), padding=3)

    yield layer("zero point in the padding", (1, 1, 2, 3), (1, 2, 2), -3, padding=1, **easy)
    yield layer("zero point in the padding", (1, 1, 1, 2), (2, 3, 3), -128, padding=1, **easy)
    yield layer("zero point in the padding", (2, 3, 7, 6), (2, 3, 2), 21, stride=2, padding=2)

    yield layer("large sums", (1, 1, 2, 3), (1, 2, 2), values=(110, 127), weights=(110, 127))
    yield layer("large sums", (2, 8, 29, 35), (9, 3, 3), -128, values=(-128, 127), weights=(-127, 127))
    yield layer("large sums", (1, 259, 5, 6), (5, 3, 3), -128, values=(90, 127), weights=(90, 127))


def bordered(x, padding, fill):
    return np.pad(x.astype(np.int64), [(0, 0), (0, 0), (padding, padding), (padding, padding)], constant_values=fill)


def explain(output, index, x, weight, bias, zero_point, stride, padding):
    image, channel, row, col = index
    windows = np.lib.stride_tricks.sliding_window_view(bordered(x, padding, zero_point), weight.shape[2:], (2, 3))
    window = windows[image, :, ::stride, ::stride][:, row, col]
    flat = window.reshape(1, -1), weight[channel].reshape(1, -1), bias[channel:], zero_point
    return Working({"window": window, "filter": weight[channel]}, sums.explain(output, (0, 0), *flat).arithmetic)


sums = exercises.get("int8_linear")
exercise = Exercise(
    int8_conv2d, cases, outputs={"out": ("image", "channel", "row", "column")}, explain=explain, dtypes=[np.int8]
)
for bug in sums.bugs:
    exercise.bug(bug.slug, bug.says, bug.hint)(bug.function)
BORDER = "The border stands for the real number 0. Which integer is that, and what does it add to a sum?"


@exercise.bug("pads-with-zero", "Your border holds the integer 0, which doesn't stand for 0.", BORDER)
def pads_with_zero(right, x, weight, bias, zero_point, stride, padding):
    return right(bordered(x, padding, 0), weight, bias, zero_point, stride, 0)


@exercise.bug("padding-wrong", "Your border holds the zero point, but you don't subtract it there.", BORDER)
def pads_after_subtracting(right, x, weight, bias, zero_point, stride, padding):
    return right(bordered(x, padding, 2 * zero_point), weight, bias, zero_point, stride, 0)


@exercise.bug("padding-wrong", "You ignore the padding.", "How large is the image with its border on?")
def no_padding(right, x, weight, bias, zero_point, stride, padding):
    return right(x, weight, bias, zero_point, stride, 0)


@exercise.bug("stride-ignored", "Your windows move by 1, whatever the stride.", "Where does the second window start?")
def no_stride(right, x, weight, bias, zero_point, stride, padding):
    height, width = right(x, weight, bias, zero_point, stride, padding).shape[2:]
    return right(x, weight, bias, zero_point, 1, padding)[:, :, :height, :width]


@exercise.bug("flipped-kernel", "Your filter is upside down and mirrored.", "Which weight meets the window's top left?")
def flipped(right, x, weight, *rest):
    return right(x, weight[:, :, ::-1, ::-1], *rest)


@exercise.bug("overwrites-sum", "Only the last input channel counts.", "When does an element's sum start afresh?")
def last_channel(right, x, weight, *rest):
    return right(x[:, -1:], weight[:, -1:], *rest)


@exercise.bug("repeated-bias", "You add the bias for every input channel.", "How often should one sum meet it?")
def bias_for_each_channel(right, x, weight, bias, *rest):
    return right(x, weight, bias * x.shape[1], *rest)
