import numba
import numpy as np
from numba import njit, prange


@njit
def relu__loop(x):
    flat = x.ravel()
    out = np.zeros(flat.size, x.dtype)
    for i in range(flat.size):
        if flat[i] > 0:
            out[i] = flat[i]
    return out.reshape(x.shape)


@njit
def relu__copy(x):
    out = x.copy()
    for index in np.ndindex(x.shape):
        if out[index] < 0:
            out[index] = 0
    return out


@njit(fastmath=True)
def relu__arithmetic(x):
    return (x + np.abs(x)) / x.dtype.type(2)


@numba.vectorize(["float32(float32)", "float64(float64)"])
def relu__ufunc(value):
    return value if value > 0 else 0


@njit(parallel=True)
def relu_chunks(source, target):
    for chunk in prange((source.size + 255) // 256):
        for i in range(chunk * 256, min(chunk * 256 + 256, source.size)):
            target[i] = max(source[i], 0)


def relu__chunks(x):
    out = np.empty_like(x)
    relu_chunks(x.reshape(-1), out.reshape(-1))
    return out


@njit
def linear__loops(x, weight, bias):
    batch, inputs = x.shape
    outputs = weight.shape[0]
    out = np.zeros((batch, outputs), x.dtype)
    for n in range(batch):
        for o in range(outputs):
            total = 0.0
            for i in range(inputs):
                total += x[n, i] * weight[o, i]
            out[n, o] = total + bias[o]
    return out


@njit
def linear__dot(x, weight, bias):
    return np.dot(x, weight.T) + bias


@njit(["f4[:, ::1](f4[:, ::1], f4[:, ::1], f4[::1])", "f8[:, ::1](f8[:, ::1], f8[:, ::1], f8[::1])"])
def linear__signatures(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for n in range(len(x)):
        out[n] = bias
        for i in range(x.shape[-1] - 1, -1, -1):
            out[n] += x[n, i] * weight[:, i]
    return out


@njit(parallel=True)
def linear__reduction(x, weight, bias):
    out = np.empty((x.shape[0], weight.shape[0]), x.dtype)
    for n in range(x.shape[0]):
        for o in range(weight.shape[0]):
            total = 0.0
            for i in prange(x.shape[1]):
                total += x[n, i] * weight[o, i]
            out[n, o] = total + bias[o]
    return out


@njit(fastmath=True)
def linear__unrolled(x, weight, bias):
    inputs = x.shape[1]
    out = np.empty((x.shape[0], weight.shape[0]), x.dtype)
    for n, o in np.ndindex(out.shape):
        lanes = np.zeros(4, x.dtype)
        for i in range(0, inputs - 3, 4):
            for lane in range(4):
                lanes[lane] += x[n, i + lane] * weight[o, i + lane]
        for i in range(inputs - inputs % 4, inputs):
            lanes[0] += x[n, i] * weight[o, i]
        out[n, o] = lanes.sum() + bias[o]
    return out


@njit(parallel=True)
def linear__tiles(x, weight, bias):
    batch, inputs = x.shape
    outputs = weight.shape[0]
    out = np.zeros((batch, outputs), x.dtype)
    for tile in prange((batch + 31) // 32):
        for first in range(0, inputs, 64):
            for n in range(tile * 32, min(tile * 32 + 32, batch)):
                for o in range(outputs):
                    total = bias[o] if first == 0 else 0.0
                    for i in range(first, min(first + 64, inputs)):
                        total += x[n, i] * weight[o, i]
                    out[n, o] += total
    return out


@njit
def linear_backward__loops(grad, x, weight):
    dx = np.zeros_like(x)
    dweight = np.zeros_like(weight)
    dbias = np.zeros(weight.shape[0], x.dtype)
    for n in range(x.shape[0]):
        for o in range(weight.shape[0]):
            dbias[o] += grad[n, o]
            for i in range(x.shape[1]):
                dx[n, i] += grad[n, o] * weight[o, i]
                dweight[o, i] += grad[n, o] * x[n, i]
    return dx, dweight, dbias


@njit
def linear_backward__dot(grad, x, weight):
    return grad @ weight, grad.T @ x, grad.sum(axis=0)
