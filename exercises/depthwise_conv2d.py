"""depthwise_conv2d(x, weight, bias, stride, padding): each channel meets a filter of its own."""

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Exercise, Working, rounding

# group: [(x's shape, filter height, filter width, stride, padding), ...]
SHAPES = {
    "window": [((1, 1, 3, 4), 2, 2, 1, 0), ((1, 1, 6, 4), 3, 2, 1, 0), ((1, 1, 4, 5), 4, 5, 1, 0)],
    "channels": [((1, 2, 3, 4), 2, 2, 1, 0), ((1, 3, 5, 5), 3, 3, 1, 0), ((2, 5, 4, 3), 1, 1, 1, 0)],
    "bias": [((1, 2, 3, 4), 2, 2, 1, 0), ((2, 3, 4, 5), 3, 3, 1, 0)],
    "stride": [((1, 1, 4, 6), 2, 2, 2, 0), ((1, 1, 8, 7), 3, 3, 2, 0), ((1, 1, 10, 9), 2, 1, 3, 0)],
    "padding": [((1, 1, 3, 4), 3, 3, 1, 1), ((1, 1, 5, 4), 2, 3, 1, 2), ((1, 1, 2, 3), 1, 1, 1, 1)],
    "all together": [
        ((2, 3, 5, 6), 3, 3, 2, 1),
        ((3, 2, 7, 9), 2, 4, 3, 2),
        ((2, 67, 1, 1), 3, 3, 1, 1),
        ((1, 2, 19, 37), 7, 7, 2, 3),
    ],
}


def depthwise_conv2d(x, weight, bias, stride, padding):
    return golden.conv2d(x, weight, bias, stride, padding, groups=len(weight))


def cases(draw):
    for group, shapes in SHAPES.items():
        for number, (shape, height, width, stride, padding) in enumerate(shapes):
            fill = draw.signed if number else lambda *sizes: draw.whole(1, 9, *sizes)
            bias = fill(shape[1]) * (group in ("bias", "all together"))
            yield Case(group, fill(*shape), fill(shape[1], 1, height, width), bias, stride, padding)


def tolerance(x, weight, bias, stride, padding):
    sizes = abs(x).max() * abs(weight).sum(axis=(1, 2, 3)) + abs(bias)
    return rounding(x.dtype, weight[0].size, sizes[:, None, None])


def padded(x, padding, mode="constant"):
    return np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)], mode)


def explain(output, index, x, weight, bias, stride, padding):
    image, channel, row, col = index
    taps = weight[channel, 0]
    window = padded(x, padding)[image, channel, row * stride :, col * stride :][: len(taps), : taps.shape[1]]
    terms = [f"{a:.4g}·{b:.4g}" for a, b in zip(window.flat, taps.flat, strict=True)]
    shown = terms if len(terms) <= 9 else [*terms[:6], "…"]
    return Working({"window": window, "filter": taps}, " + ".join([*shown, f"bias {bias[channel]:.4g}"]))


exercise = Exercise(
    depthwise_conv2d,
    cases,
    tolerance=tolerance,
    outputs={"out": ("image", "channel", "row", "column")},
    explain=explain,
)
INDICES = "Does the channel appear in every index that needs it?"


@exercise.bug("channels-mixed", "Each output channel sums over all the input channels.", "Which one should it read?")
def channels_mixed(right, x, *rest):
    return right(np.broadcast_to(x.sum(axis=1, keepdims=True), x.shape), *rest)


@exercise.bug("same-channel", "Every filter reads channel 0.", INDICES)
def same_channel(right, x, *rest):
    return right(np.broadcast_to(x[:, :1], x.shape), *rest)


@exercise.bug("same-filter", "Every channel meets filter 0.", INDICES)
def same_filter(right, x, weight, *rest):
    return right(x, np.broadcast_to(weight[:1], weight.shape), *rest)


@exercise.bug("flipped-kernel", "Your filter is upside down and mirrored.", "Which weight meets the window's top left?")
def flipped(right, x, weight, *rest):
    return right(x, weight[:, :, ::-1, ::-1], *rest)


@exercise.bug("overwrites-sum", "Only the last product of each window counts.", "Do you add to the sum, or replace it?")
def last_product(right, x, weight, *rest):
    last = np.zeros_like(weight)
    last[..., -1, -1] = weight[..., -1, -1]
    return right(x, last, *rest)


@exercise.bug("missing-bias", "The bias is never added.", "Which argument do you never read?")
def missing_bias(right, x, weight, bias, *rest):
    return right(x, weight, 0 * bias, *rest)


@exercise.bug("repeated-bias", "The bias is added for every weight.", "Which loops is that line inside?")
def repeated_bias(right, x, weight, bias, *rest):
    return right(x, weight, weight[0].size * bias, *rest)


@exercise.bug("stride-ignored", "Your window moves by 1, whatever the stride is.", "Where does window 1 start?")
def stride_ignored(right, x, weight, bias, stride, padding):
    rows, cols = right(x, weight, bias, stride, padding).shape[2:]
    return right(x, weight, bias, 1, padding)[:, :, :rows, :cols]


@exercise.bug("padding-wrong", "Your first window starts at row 0, column 0.", "Where does it start in the picture?")
def shifted(right, x, weight, bias, stride, padding):
    return right(padded(x, 2 * padding)[:, :, 2 * padding :, 2 * padding :], weight, bias, stride, 0)


@exercise.bug("padding-wrong", "Your padding holds pixels, not zeros.", "What is at row −1?", mode=["edge", "wrap"])
def not_zeros(right, x, weight, bias, stride, padding, mode):
    return right(padded(x, padding, mode), weight, bias, stride, 0)


@exercise.limit("stride-ignored", "Your kernel is right only when the stride is 1.", "Where does window 1 start?")
def no_stride(x, weight, bias, stride, padding):
    return stride == 1


@exercise.limit("padding-wrong", "Your kernel is right only with no padding.", "Where does the first window start?")
def no_padding(x, weight, bias, stride, padding):
    return padding == 0
