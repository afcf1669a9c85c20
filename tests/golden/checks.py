"""Three checks for any operator: against PyTorch, across implementations and layouts, and against its gradient."""

import inspect

import numpy as np
import torch
from hypothesis import given, settings

import kernellab_engine
from kernellab import golden


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def assert_close(got, expected, dtype=np.float64):
    for a, b in zip(as_tuple(got), as_tuple(expected), strict=True):
        assert np.shape(a) == np.shape(b)
        np.testing.assert_allclose(a, b, rtol=0, atol=100 * np.finfo(dtype).eps * np.abs(b).max(initial=1))


def each_array(change, values):
    return tuple(change(v) if isinstance(v, np.ndarray) and v.dtype.kind == "f" else v for v in values)


def assert_alike_everywhere(name, args):
    """Golden and the engine, in both dtypes and both layouts. The inputs stay as they were."""
    function, before = getattr(golden, name), each_array(np.copy, args)
    parameters = list(inspect.signature(function).parameters)
    for dtype in (np.float32, np.float64):
        typed = each_array(lambda x, dtype=dtype: x.astype(dtype, copy=False), args)
        expected = as_tuple(function(*typed))
        got = as_tuple(getattr(kernellab_engine, name)(*typed))
        assert_close(got, expected, dtype)
        assert all(a.dtype == dtype and a.flags.c_contiguous for a in (*got, *expected) if isinstance(a, np.ndarray))
    if "layout" in parameters:
        moved = [to_nhwc(x, name == "weight") for x, name in zip(args, parameters, strict=False)]
        wanted = tuple(to_nhwc(x, position == 1) for position, x in enumerate(expected))
        for module in (golden, kernellab_engine):
            assert_close(getattr(module, name)(*moved, layout="NHWC"), wanted)
    assert all(map(np.array_equal, args, before))


def to_nhwc(x, is_weight):
    return np.ascontiguousarray(x.transpose((2, 3, 1, 0) if is_weight else (0, 2, 3, 1))) if np.ndim(x) == 4 else x


def assert_gradients(name, args, backward_args, tensors, output):
    """The backward function agrees with autograd, and with finite differences along a random direction."""
    rng, forward = np.random.default_rng(0), getattr(golden, name)
    grad = rng.normal(size=output.shape) if output.ndim else np.ones(())
    output.backward(torch.from_numpy(grad))
    gradients = as_tuple(getattr(golden, f"{name}_backward")(*backward_args(grad, *args)))
    assert_close(gradients, tuple(tensor.grad.numpy() for tensor in tensors[: len(gradients)]))
    for position, gradient in enumerate(gradients):
        step = rng.normal(size=gradient.shape) * 1e-6
        ahead, behind = (forward(*args[:position], args[position] + s, *args[position + 1 :]) for s in (step, -step))
        np.testing.assert_allclose(np.sum((ahead - behind) * grad) / 2, np.sum(gradient * step), rtol=1e-5, atol=1e-11)
    assert_alike_everywhere(f"{name}_backward", backward_args(grad, *args))


def check_operator(name, arguments, reference=None, backward_args=None):
    """`reference` is the operator in PyTorch. `backward_args(grad, *args)` gives the backward function's arguments."""

    @given(arguments)
    @settings(max_examples=25)
    def check(args):
        assert_alike_everywhere(name, args)
        if reference:
            tensors = each_array(lambda x: torch.tensor(x, requires_grad=True), args)
            output = reference(*tensors)
            assert_close(getattr(golden, name)(*args), output.detach().numpy())
            if backward_args:
                assert_gradients(name, args, backward_args, tensors, output)

    check()
