"""The exercises of lesson 13: golden against PyTorch, and cases that are fair on every seed."""

import numpy as np
import pytest
import torch
import torch.ao.quantization.fx._decomposed  # It registers the operator that torch_quantize calls.
from torch.ao.quantization import MinMaxObserver, PerChannelMinMaxObserver
from torch.nn import functional

from kernellab import exercises
from kernellab.checker.compare import Trial
from kernellab.exercises.common.exercise import widened
from kernellab.plots.int8_network import KERNELS
from kernellab.runner import Outcome


def calls(name):
    exercise = exercises.get(name)
    return [(case.args, exercise.expected(case.args)) for case in exercise.cases(1)]


def passes(exercise, case, result):
    return Trial(exercise, case, Outcome(result)).flaw is None


def torch_quantize(x, scale, zero_point):
    """The operator of PyTorch's exported int8 models."""
    return torch.ops.quantized_decomposed.quantize_per_tensor(x, scale, zero_point, -128, 127, torch.int8).numpy()


def test_quantize_is_pytorchs():
    for (x, scale, zero_point), (out,) in calls("quantize"):
        np.testing.assert_array_equal(out, torch_quantize(torch.tensor(x), scale, zero_point), strict=True)


def test_requantize_is_pytorchs_quantize_for_each_channel():
    for (sums, multipliers, zero_point), (out,) in calls("requantize"):
        for channel, multiplier in enumerate(multipliers.tolist()):
            theirs = torch_quantize(torch.tensor(sums[:, channel]).float(), 1 / multiplier, zero_point)
            np.testing.assert_array_equal(out[:, channel], theirs, strict=True)


def test_calibrate_is_pytorchs_observer():
    for (x,), (scale, zero_point) in calls("calibrate"):
        observer = MinMaxObserver(dtype=torch.qint8, eps=1e-30)
        observer(torch.tensor(x))
        their_scale, their_zero_point = observer.calculate_qparams()
        assert scale == pytest.approx(their_scale.item() if x.any() else 1, rel=1e-6, abs=0)
        assert zero_point == their_zero_point.item()


def test_quantize_weights_is_pytorchs_observer_for_each_channel():
    for (weight,), (integers, scales) in calls("quantize_weights"):
        observer = PerChannelMinMaxObserver(
            dtype=torch.qint8, qscheme=torch.per_channel_symmetric, quant_min=-127, quant_max=127, eps=1e-30
        )
        observer(torch.tensor(weight))
        theirs = observer.calculate_qparams()[0].numpy()
        np.testing.assert_allclose(scales, np.where(weight.any(axis=1), theirs, 1), rtol=1e-6)
        for row, scale, ours in zip(weight, theirs.tolist(), integers, strict=True):
            np.testing.assert_array_equal(ours, torch_quantize(torch.tensor(row), scale, 0), strict=True)


@pytest.mark.parametrize(("name", "layer"), [("int8_linear", functional.linear), ("int8_conv2d", functional.conv2d)])
def test_the_sums_are_pytorchs_in_int64(name, layer):
    for (*arrays, zero_point), rest, out in ((args[:4], args[4:], out) for args, (out,) in calls(name)):
        x, weight, bias = (torch.tensor(array).long() for array in arrays)
        assert out.dtype == np.int32
        np.testing.assert_array_equal(out, layer(x - zero_point, weight, bias, *rest).numpy())


def styles(real):
    """Right answers that compute in the dtype `real`, by division and by reciprocals."""

    def stored(steps, zero_point):
        return np.clip(np.rint(steps) + zero_point, -128, 127).astype(np.int8)

    def calibrate(x):
        low, high = real(min(x.min(), 0)), real(max(x.max(), 0))
        scale = (high - low) * real(1 / 255) or real(1)
        return scale, round(-128 - low / scale)

    def quantize_weights(weight):
        peaks = np.where(weight.any(axis=1), np.abs(weight).max(axis=1), 127).astype(real)
        return stored(weight * (127 / peaks)[:, None], 0), (peaks * real(1 / 127)).astype(np.float32)

    yield "quantize", lambda x, scale, zero_point: stored(x.astype(real) / real(scale), zero_point)
    yield "quantize", lambda x, scale, zero_point: stored(x.astype(real) * (1 / real(scale)), zero_point)
    yield "requantize", lambda sums, by, zero_point: stored(sums.astype(real) * by[:, None, None], zero_point)
    yield "requantize", lambda sums, by, zero_point: stored(sums.astype(real) / (1 / by)[:, None, None], zero_point)
    yield "calibrate", calibrate
    yield "quantize_weights", quantize_weights


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_a_right_answer_passes_in_either_precision(real):
    for name, kernel in styles(real):
        exercise = exercises.get(name)
        for seed in range(5):
            for case in exercise.cases(seed):
                assert passes(exercise, case, kernel(*case.args)), (name, seed, case)


@pytest.mark.parametrize("name", KERNELS)
def test_a_known_bug_fails_the_same_groups_on_every_seed(name):
    exercise = exercises.get(name)
    drawn = [exercise.cases(seed) for seed in range(2)]

    def fails(bug, case):
        with np.errstate(all="ignore"):
            try:
                result = bug.mutate(exercise.golden)(*widened(case.args))
            except ValueError:
                return True
        return not passes(exercise, case, (result[0], result[1].astype("f")) if name == "quantize_weights" else result)

    for bug in exercise.bugs:
        failed = {frozenset(case.group for case in cases if fails(bug, case)) for cases in drawn}
        assert len(failed) == 1 and all(failed), (bug.says, failed)
