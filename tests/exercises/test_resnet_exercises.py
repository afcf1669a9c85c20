"""Lesson 12's golden functions, against PyTorch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from kernellab import exercises
from kernellab.checker.tracing.probing import expected_of


def batch_norm(x, scale, shift, mean, variance, epsilon):
    return functional.batch_norm(x, mean, variance, scale, shift, eps=epsilon or 1e-300)  # PyTorch refuses 0.


def fold(weight, bias, scale, shift, mean, variance, epsilon):
    return torch.nn.utils.fuse_conv_bn_weights(weight, bias, mean, variance, epsilon, scale, shift)


PEERS = {
    "add_relu": lambda main, shortcut: functional.relu(main + shortcut),
    "batch_norm2d": batch_norm,
    "channel_statistics": lambda x: torch.var_mean(x, dim=(0, 2, 3), correction=0)[::-1],
    "depthwise_conv2d": lambda x, *rest: functional.conv2d(x, *rest, groups=x.shape[1]),
    "fold_batch_norm": fold,
}


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("seed", range(3))
def test_pytorch_is_within_the_tolerance_of_golden_in_every_case(name, seed):
    exercise = exercises.get(name)
    for case in exercise.cases(seed):
        got = PEERS[name](*(torch.tensor(arg) if isinstance(arg, np.ndarray) else arg for arg in case.args))
        expected = exercise.expected(case.args)
        bounds = exercise.tolerance(case.args, expected)
        for theirs, ours, bound in zip(got if isinstance(got, tuple) else [got], expected, bounds, strict=True):
            assert theirs.shape == ours.shape and (abs(theirs.detach().numpy() - ours) <= bound).all(), case


def test_a_variance_of_zero_gives_no_trace_that_blames_every_element():
    one = np.ones(1)
    with pytest.raises(ValueError, match="no value near"):
        expected_of(exercises.get("batch_norm2d"), (np.ones((1, 1, 2, 3)), *[one] * 3, 0 * one, 1e-5), 0, (0, 0, 0, 0))
