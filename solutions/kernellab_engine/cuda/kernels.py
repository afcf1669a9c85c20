"""One thread computes one output element at a time, and strides through the output, so that any grid is right.

Arrays are flat, and shapes come as tuples. `window` is (height, width, row step, column step, top padding,
left padding, row gap, column gap).
"""

from typing import Any

from numba import cuda

Array = Any
Ints = tuple[int, ...]


@cuda.jit(device=True)
def unravel(element: int, shape: Ints) -> Ints:
    _, channels, height, width = shape
    plane = element // (height * width)
    return plane // channels, plane % channels, element // width % height, element % width


@cuda.jit
def relu(out: Array, x: Array) -> None:
    for element in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[element] = 0 if x[element] < 0 else x[element]


@cuda.jit
def linear(out: Array, x: Array, weight: Array, bias: Array, inputs: int) -> None:
    for element in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        sample, output = element // bias.size, element % bias.size
        total = bias[output]
        for term in range(inputs):
            total += x[sample * inputs + term] * weight[output * inputs + term]
        out[element] = total


@cuda.jit
def conv2d(
    out: Array, x: Array, weight: Array, bias: Array, shape: Ints, x_shape: Ints, window: Ints, groups: int
) -> None:
    _, channels, height, width = x_shape
    rows, cols, row_step, col_step, top, left, row_gap, col_gap = window
    depth = channels // groups
    for element in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        image, out_channel, row, col = unravel(element, shape)
        first_plane = image * channels + out_channel // (bias.size // groups) * depth
        total = bias[out_channel]
        for channel in range(depth):
            for down in range(rows):
                in_row = row * row_step - top + down * row_gap
                pixels = ((first_plane + channel) * height + in_row) * width
                taps = ((out_channel * depth + channel) * rows + down) * cols
                for across in range(cols):
                    in_col = col * col_step - left + across * col_gap
                    if 0 <= in_row < height and 0 <= in_col < width:
                        total += x[pixels + in_col] * weight[taps + across]
        out[element] = total


@cuda.jit
def pool2d(out: Array, x: Array, shape: Ints, x_shape: Ints, window: Ints, mean: bool, start: Any) -> None:
    """`start` has the dtype of x. Padding neither wins a maximum nor counts in a mean."""
    _, channels, height, width = x_shape
    rows, cols, row_step, col_step, top, left, row_gap, col_gap = window
    for element in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        image, channel, row, col = unravel(element, shape)
        result, count = start, 0
        for down in range(rows):
            for across in range(cols):
                in_row, in_col = row * row_step - top + down * row_gap, col * col_step - left + across * col_gap
                if 0 <= in_row < height and 0 <= in_col < width:
                    value = x[((image * channels + channel) * height + in_row) * width + in_col]
                    result = result + value if mean else max(result, value)
                    count += 1
        out[element] = result / count if mean else result


@cuda.jit(device=True)
def offset(element: int, shape: Ints, strides: Ints) -> int:
    """Where an element of an array of this shape lies, in one that is read with these strides."""
    total = 0
    for axis in range(len(shape) - 1, -1, -1):
        total += element % shape[axis] * strides[axis]
        element //= shape[axis]
    return total


@cuda.jit
def transpose(out: Array, x: Array, shape: Ints, strides: Ints) -> None:
    for element in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[element] = x[offset(element, shape, strides)]


@cuda.jit
def binary(out: Array, a: Array, b: Array, shape: Ints, a_strides: Ints, b_strides: Ints, multiply: bool) -> None:
    for element in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        left, right = a[offset(element, shape, a_strides)], b[offset(element, shape, b_strides)]
        out[element] = left * right if multiply else left + right
