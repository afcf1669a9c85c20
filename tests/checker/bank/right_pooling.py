import math

import numpy as np
from numba import njit, prange


@njit
def max_pool2d__loops(x, size, stride):
    batch, channels, height, width = x.shape
    rows = (height - size) // stride + 1
    cols = (width - size) // stride + 1
    out = np.zeros((batch, channels, rows, cols), x.dtype)
    for n in range(batch):
        for c in range(channels):
            for i in range(rows):
                for j in range(cols):
                    best = -np.inf
                    for a in range(size):
                        for b in range(size):
                            best = max(best, x[n, c, i * stride + a, j * stride + b])
                    out[n, c, i, j] = best
    return out


@njit(parallel=True, fastmath=True)
def max_pool2d__first_cell(x, size, stride):
    batch, channels, height, width = x.shape
    out = np.empty((batch, channels, (height - size) // stride + 1, (width - size) // stride + 1), x.dtype)
    for plane in prange(batch * channels):
        n, c = plane // channels, plane % channels
        for i in range(out.shape[2]):
            for j in range(out.shape[3]):
                best = x[n, c, i * stride, j * stride]
                for a in range(size):
                    for b in range(size):
                        if x[n, c, i * stride + a, j * stride + b] > best:
                            best = x[n, c, i * stride + a, j * stride + b]
                out[n, c, i, j] = best
    return out


@njit
def max_pool2d__separable(x, size, stride):
    batch, channels, height, width = x.shape
    rows, cols = (height - size) // stride + 1, (width - size) // stride + 1
    out = np.full((batch, channels, rows, cols), np.finfo(x.dtype).min, x.dtype)
    across = np.empty((height, cols), x.dtype)
    for n, c in np.ndindex(batch, channels):
        for row, j in np.ndindex(height, cols):
            across[row, j] = x[n, c, row, j * stride : j * stride + size].max()
        for i, j, a in np.ndindex(rows, cols, size):
            out[n, c, i, j] = max(out[n, c, i, j], across[i * stride + a, j])
    return out


@njit
def avg_pool2d__loops(x, size, stride):
    batch, channels, height, width = x.shape
    rows = (height - size) // stride + 1
    cols = (width - size) // stride + 1
    out = np.zeros((batch, channels, rows, cols), x.dtype)
    for n in range(batch):
        for c in range(channels):
            for i in range(rows):
                for j in range(cols):
                    total = 0.0
                    for a in range(size):
                        for b in range(size):
                            total += x[n, c, i * stride + a, j * stride + b]
                    out[n, c, i, j] = total / (size * size)
    return out


@njit
def avg_pool2d__summed_area(x, size, stride):
    batch, channels, height, width = x.shape
    out = np.empty((batch, channels, (height - size) // stride + 1, (width - size) // stride + 1), x.dtype)
    table = np.zeros((height + 1, width + 1), x.dtype)
    for n, c in np.ndindex(batch, channels):
        for row, col in np.ndindex(height, width):
            table[row + 1, col + 1] = x[n, c, row, col] + table[row, col + 1] + table[row + 1, col] - table[row, col]
        for i, j in np.ndindex(out.shape[2:]):
            top, left = i * stride, j * stride
            inside = table[top + size, left + size] - table[top, left + size] - table[top + size, left]
            out[n, c, i, j] = (inside + table[top, left]) / size**2
    return out


@njit(fastmath=True)
def avg_pool2d__shifted_slices(x, size, stride):
    rows, cols = (x.shape[-2] - size) // stride + 1, (x.shape[-1] - size) // stride + 1
    out = np.zeros((x.shape[0], x.shape[1], rows, cols), x.dtype)
    for a in range(size):
        for b in range(size):
            out += x[:, :, a : a + (rows - 1) * stride + 1 : stride, b : b + (cols - 1) * stride + 1 : stride]
    out *= 1 / (size * size)
    return out


@njit
def max_pool2d_backward__loops(grad, x, size, stride):
    dx = np.zeros_like(x)
    for n in range(grad.shape[0]):
        for c in range(grad.shape[1]):
            for i in range(grad.shape[2]):
                for j in range(grad.shape[3]):
                    best, down, across = -np.inf, 0, 0
                    for a in range(size):
                        for b in range(size):
                            value = x[n, c, i * stride + a, j * stride + b]
                            if value > best:
                                best, down, across = value, a, b
                    dx[n, c, i * stride + down, j * stride + across] += grad[n, c, i, j]
    return dx


@njit
def max_pool2d_backward__mask(grad, x, size, stride):
    dx = np.zeros(x.shape, x.dtype)
    for n, c, i, j in np.ndindex(grad.shape):
        top, left = i * stride, j * stride
        window = x[n, c, top : top + size, left : left + size]
        tied = window == window.max()
        dx[n, c, top : top + size, left : left + size] += tied / tied.sum() * grad[n, c, i, j]
    return dx


@njit
def resize_nearest__loops(x, scale_h, scale_w):
    batch, channels, height, width = x.shape
    out = np.zeros((batch, channels, int(height * scale_h), int(width * scale_w)), x.dtype)
    for n in range(batch):
        for c in range(channels):
            for i in range(out.shape[2]):
                for j in range(out.shape[3]):
                    row = min(int(i / scale_h), height - 1)
                    col = min(int(j / scale_w), width - 1)
                    out[n, c, i, j] = x[n, c, row, col]
    return out


@njit(fastmath=True)
def resize_nearest__reciprocal(x, scale_h, scale_w):
    rows = (np.arange(math.floor(x.shape[2] * scale_h)) * (1 / scale_h)).astype(np.int64)
    cols = (np.arange(math.floor(x.shape[3] * scale_w)) // scale_w).astype(np.int64)
    out = np.empty((x.shape[0], x.shape[1], len(rows), len(cols)), x.dtype)
    for n, c, i in np.ndindex(out.shape[:3]):
        out[n, c, i] = x[n, c, rows[i]][cols]
    return out


@njit
def resize_nearest_backward__loops(grad, in_h, in_w, scale_h, scale_w):
    dx = np.zeros((grad.shape[0], grad.shape[1], in_h, in_w), grad.dtype)
    for n in range(grad.shape[0]):
        for c in range(grad.shape[1]):
            for i in range(grad.shape[2]):
                for j in range(grad.shape[3]):
                    row = min(int(i / scale_h), in_h - 1)
                    col = min(int(j / scale_w), in_w - 1)
                    dx[n, c, row, col] += grad[n, c, i, j]
    return dx


@njit
def resize_nearest_backward__gather(grad, in_h, in_w, scale_h, scale_w):
    dx = np.empty((grad.shape[0], grad.shape[1], in_h, in_w), grad.dtype)
    for n, c, row, col in np.ndindex(dx.shape):
        top, bottom = math.ceil(row * scale_h), math.ceil((row + 1) * scale_h)
        dx[n, c, row, col] = grad[n, c, top:bottom, math.ceil(col * scale_w) : math.ceil((col + 1) * scale_w)].sum()
    return dx
