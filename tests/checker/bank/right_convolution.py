import numpy as np
from numba import njit, prange


@njit
def conv2d__guards(x, weight, bias, stride, padding):
    batch, channels, height, width = x.shape
    filters, _, kh, kw = weight.shape
    rows = (height + 2 * padding - kh) // stride + 1
    cols = (width + 2 * padding - kw) // stride + 1
    out = np.zeros((batch, filters, rows, cols), x.dtype)
    for n in range(batch):
        for f in range(filters):
            for i in range(rows):
                for j in range(cols):
                    total = 0.0
                    for c in range(channels):
                        for a in range(kh):
                            for b in range(kw):
                                row = i * stride + a - padding
                                col = j * stride + b - padding
                                if 0 <= row < height and 0 <= col < width:
                                    total += x[n, c, row, col] * weight[f, c, a, b]
                    out[n, f, i, j] = total + bias[f]
    return out


@njit
def pad(x, padding):
    batch, channels, height, width = x.shape
    padded = np.zeros((batch, channels, height + 2 * padding, width + 2 * padding), x.dtype)
    padded[:, :, padding : padding + height, padding : padding + width] = x
    return padded


@njit
def conv2d__im2col(x, weight, bias, stride, padding):
    x = pad(x, padding)
    filters, channels, kh, kw = weight.shape
    rows, cols = (x.shape[2] - kh) // stride + 1, (x.shape[3] - kw) // stride + 1
    out = np.empty((len(x), filters, rows, cols), x.dtype)
    patches = np.empty((channels * kh * kw, rows * cols), x.dtype)
    for n in range(len(x)):
        for c, a, b, i, j in np.ndindex(channels, kh, kw, rows, cols):
            patches[(c * kh + a) * kw + b, i * cols + j] = x[n, c, i * stride + a, j * stride + b]
        product = weight.reshape(filters, -1) @ patches + bias.reshape(-1, 1)
        out[n] = product.reshape(filters, rows, cols)
    return out


@njit(parallel=True, fastmath=True)
def convolve_into(out, x, weight, bias, stride):
    for f in prange(out.shape[1]):
        for n in range(out.shape[0]):
            for i in range(out.shape[2]):
                for j in range(out.shape[3]):
                    out[n, f, i, j] = bias[f]
                for c in range(weight.shape[1]):
                    for a in range(weight.shape[2]):
                        for b in range(weight.shape[3]):
                            for j in range(out.shape[3]):
                                out[n, f, i, j] += weight[f, c, a, b] * x[n, c, i * stride + a, j * stride + b]


def conv2d__wrapper(x, weight, bias, stride, padding):
    x = np.pad(x, ((0, 0), (0, 0), (padding, padding), (padding, padding)))
    rows, cols = (x.shape[2] - weight.shape[2]) // stride + 1, (x.shape[3] - weight.shape[3]) // stride + 1
    out = np.empty((len(x), len(weight), rows, cols), x.dtype)
    convolve_into(out, x, weight, bias, stride)
    return out


@njit
def conv2d__clipped_tiles(x, weight, bias, stride, padding):
    batch, channels, height, width = x.shape
    filters, _, kh, kw = weight.shape
    rows, cols = (height + 2 * padding - kh) // stride + 1, (width + 2 * padding - kw) // stride + 1
    out = np.zeros((batch, filters, rows, cols), x.dtype)
    for n, f, i in np.ndindex(batch, filters, rows):
        top = i * stride - padding
        for tile in range((cols + 15) // 16):
            for j in range(tile * 16, min(tile * 16 + 16, cols)):
                left = j * stride - padding
                total = bias[f]
                for c in range(channels):
                    for a in range(max(0, -top), min(kh, height - top)):
                        for b in range(max(0, -left), min(kw, width - left)):
                            total += x[n, c, top + a, left + b] * weight[f, c, a, b]
                out[n, f, i, j] = total
    return out


@njit
def sandwich(left, middle):
    """left @ middle @ left.T, in the dtype of the arguments."""
    half = np.zeros((len(left), middle.shape[1]), middle.dtype)
    for i, j, k in np.ndindex(len(left), middle.shape[1], len(middle)):
        half[i, j] += left[i, k] * middle[k, j]
    whole = np.zeros((len(left), len(left)), middle.dtype)
    for i, j, k in np.ndindex(len(left), len(left), middle.shape[1]):
        whole[i, j] += half[i, k] * left[j, k]
    return whole


@njit
def winograd(x, weight, bias, inputs, taps, outputs):
    batch, channels, height, width = x.shape
    out = np.empty((batch, len(weight), height - 2, width - 2), x.dtype)
    for n, f, i, j in np.ndindex(batch, len(weight), (height + 1) // 4, (width + 1) // 4):
        total = np.zeros((6, 6), x.dtype)
        for c in range(channels):
            tile = np.zeros((6, 6), x.dtype)
            for a, b in np.ndindex(min(6, height - 4 * i), min(6, width - 4 * j)):
                tile[a, b] = x[n, c, 4 * i + a, 4 * j + b]
            total += sandwich(inputs, tile) * sandwich(taps, weight[f, c])
        result = sandwich(outputs, total)
        for a, b in np.ndindex(min(4, height - 2 - 4 * i), min(4, width - 2 - 4 * j)):
            out[n, f, 4 * i + a, 4 * j + b] = result[a, b] + bias[f]
    return out


def conv2d__winograd(x, weight, bias, stride, padding):
    """F(4×4, 3×3), whose constants cost far more precision than those of F(2×2, 3×3)."""
    if stride != 1 or weight.shape[2:] != (3, 3):
        return conv2d__guards(x, weight, bias, stride, padding)
    inputs = [[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0]]
    inputs += [[0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1]]
    taps = [[1 / 4, 0, 0], [-1 / 6, -1 / 6, -1 / 6], [-1 / 6, 1 / 6, -1 / 6]]
    taps += [[1 / 24, 1 / 12, 1 / 6], [1 / 24, -1 / 12, 1 / 6], [0, 0, 1]]
    outputs = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
    return winograd(pad(x, padding), weight, bias, *(np.array(table, x.dtype) for table in (inputs, taps, outputs)))


@njit
def conv2d_backward__guards(grad, x, weight, stride, padding):
    batch, channels, height, width = x.shape
    filters, _, kh, kw = weight.shape
    dx = np.zeros_like(x)
    dweight = np.zeros_like(weight)
    dbias = np.zeros(filters, x.dtype)
    for n in range(batch):
        for f in range(filters):
            for i in range(grad.shape[2]):
                for j in range(grad.shape[3]):
                    g = grad[n, f, i, j]
                    dbias[f] += g
                    for c in range(channels):
                        for a in range(kh):
                            for b in range(kw):
                                row = i * stride + a - padding
                                col = j * stride + b - padding
                                if 0 <= row < height and 0 <= col < width:
                                    dx[n, c, row, col] += g * weight[f, c, a, b]
                                    dweight[f, c, a, b] += g * x[n, c, row, col]
    return dx, dweight, dbias


@njit
def conv2d_backward__padded(grad, x, weight, stride, padding):
    padded = pad(x, padding)
    dpadded, dweight, dbias = np.zeros_like(padded), np.zeros_like(weight), np.zeros(len(weight), x.dtype)
    for n, f, i, j in np.ndindex(grad.shape):
        dbias[f] += grad[n, f, i, j]
        for c, a, b in np.ndindex(weight.shape[1:]):
            dpadded[n, c, i * stride + a, j * stride + b] += grad[n, f, i, j] * weight[f, c, a, b]
            dweight[f, c, a, b] += grad[n, f, i, j] * padded[n, c, i * stride + a, j * stride + b]
    return dpadded[:, :, padding : padding + x.shape[2], padding : padding + x.shape[3]], dweight, dbias
