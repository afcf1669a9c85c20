"""int8_linear(x, weight, bias, zero_point): a linear layer on int8, with exact sums in int32."""

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Exercise, Working


def int8_linear(x, weight, bias, zero_point):
    """x: int8, (batch, inputs). weight: int8, (outputs, inputs). bias: int32, (outputs,). Returns (batch, outputs)."""
    # float64 holds every sum that int32 can, exactly.
    return golden.linear(x.astype(np.float64) - zero_point, weight, bias).astype(np.int32)


def cases(draw):
    def layer(group, batch, inputs, outputs, zero_point, values=(-9, 9), weights=(-9, 9), most_bias=99):
        x, weight = draw.whole(*values, batch, inputs), draw.whole(*weights, outputs, inputs)
        return Case(group, x, weight, draw.rng.integers(most_bias // 2, most_bias, outputs, np.int32), zero_point)

    yield layer("products and bias", 1, 3, 2, 0, (1, 5), (1, 9))
    for shape in [(1, 4, 4), (3, 5, 2), (2, 1, 7), (35, 67, 37)]:
        yield layer("products and bias", *shape, 0)

    yield layer("zero point", 1, 3, 2, 2, (3, 7), (1, 9))
    for zero_point in (-100, -7, 31):
        yield layer("zero point", 3, 7, 4, zero_point)

    yield layer("whole range", 1, 2, 2, -128, (100, 127), (1, 9))
    for zero_point in (-128, 127):
        yield layer("whole range", 32, 8, 5, zero_point, (-128, 127))

    yield layer("large sums", 1, 3, 2, 0, (110, 127), (110, 127))
    yield layer("large sums", 3, 256, 10, -128, (-128, 127), (-127, 127), most_bias=1_000_000)
    yield layer("large sums", 5, 4099, 7, -128, (90, 127), (90, 127))


def explain(output, index, x, weight, bias, zero_point):
    sample, unit = index
    terms = [f"{int(value) - zero_point}·({factor})" for value, factor in zip(x[sample], weight[unit], strict=True)]
    shown = " + ".join(terms if len(terms) <= 8 else [*terms[:4], "…"])
    panels = {f"x[{sample}]": x[sample], f"weight[{unit}]": weight[unit]}
    return Working(panels, f"with {zero_point} taken from each x: {shown} + bias {bias[unit]}")


exercise = Exercise(int8_linear, cases, outputs={"out": ("sample", "output")}, explain=explain, dtypes=[np.int8])
WIDER = "Which dtype has each array or variable that holds a product or a sum?"


# The convolution has these bugs too, so each passes further arguments on.
@exercise.bug("narrow-sum", "Your sums overflow: they wrap around as {dtype} does.", WIDER, dtype=["int16", "int8"])
def narrow_sum(right, *args, dtype):
    return right(*args).astype(dtype).astype(np.int32)


@exercise.bug("narrow-sum", "Your large sums lose their last digits, as in float32.", WIDER)
def float_sum(right, *args):
    return right(*args).astype(np.float32).astype(np.int32)


@exercise.bug("wraps", "You keep x − zero_point in int8, where it wraps around.", "How large can that difference be?")
def narrow_difference(right, x, weight, bias, zero_point, *rest):
    return right((x.astype(np.int64) - zero_point).astype(np.int8), weight, bias, 0, *rest)


@exercise.bug("missing-zero-point", "You never subtract the zero point.", "What should an x that stands for 0 add?")
def no_zero_point(right, x, weight, bias, zero_point, *rest):
    return right(x, weight, bias, 0, *rest)


@exercise.bug("zero-point-sign", "You add the zero point to x.", "What should an x that stands for 0 add to a sum?")
def adds_zero_point(right, x, weight, bias, zero_point, *rest):
    return right(x, weight, bias, -zero_point, *rest)


@exercise.bug("weight-zero-point", "You subtract the zero point from the weights too.", "Whose zero point is it?")
def shifts_weights(right, x, weight, bias, zero_point, *rest):
    return right(x, weight.astype(np.int64) - zero_point, bias, zero_point, *rest)


@exercise.bug("missing-bias", "You never add the bias.", "Which of your arguments do you never read?")
def no_bias(right, x, weight, bias, *rest):
    return right(x, weight, 0 * bias, *rest)


@exercise.bug("repeated-bias", "You add the bias with every product.", "How often should one sum meet it?")
def repeated_bias(right, x, weight, bias, *rest):
    return right(x, weight, bias * weight[0].size, *rest)


@exercise.bug("saturates-sums", "You saturate the sums to int8's range.", "That comes later. What do you return here?")
def saturates(right, *args):
    return np.clip(right(*args), -128, 127)
