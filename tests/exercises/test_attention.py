"""The exercises of lesson 14."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

from kernellab import exercises
from kernellab.checker.mutants import survivors
from kernellab.exercises.common import course_files
from kernellab.exercises.common.exercise import as_tuple, widened
from kernellab.exercises.common.kinds import misfit
from tests.checker import simulate


def cached_attention(q, k, v, keys, values):
    keys, values = torch.cat([keys, k[:, None]], 1), torch.cat([values, v[:, None]], 1)
    return functional.scaled_dot_product_attention(q[:, None], keys, values)[:, 0], keys, values


def causal_attention(q, k, v):
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


IN_TORCH = {
    "softmax": lambda x: x.softmax(1),
    "layer_norm": lambda x, scale, shift, epsilon: functional.layer_norm(x, scale.shape, scale, shift, epsilon),
    "attention_weights": lambda q, k: causal_attention(q, k, torch.eye(len(q), dtype=q.dtype)),
    "causal_attention": causal_attention,
    "cached_attention": cached_attention,
}
every_exercise = pytest.mark.parametrize("name", IN_TORCH)


def in_torch(name, args):
    tensors = [torch.from_numpy(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    return [output.numpy() for output in as_tuple(IN_TORCH[name](*tensors))]


def within_tolerance(exercise, args, outputs):
    expected = exercise.expected(args)
    triples = zip(outputs, expected, exercise.tolerance(args, expected), strict=True)
    return all((abs(got - right) <= allowed).all() for got, right, allowed in triples)


@every_exercise
@pytest.mark.parametrize("seed", range(3))
def test_golden_agrees_with_pytorch_which_also_passes_in_each_dtype(name, seed):
    exercise = exercises.get(name)
    for case in exercise.cases(seed):
        wide = widened(case.args)
        for got, expected in zip(exercise.expected(wide), in_torch(name, wide), strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-10, atol=1e-11)
        assert within_tolerance(exercise, case.args, in_torch(name, case.args)), case


@pytest.mark.parametrize("seed", range(10))
def test_other_honest_formulas_pass(seed):
    def log_sum_exp(x):
        return np.exp(x - np.logaddexp.reduce(x, axis=1, keepdims=True))

    def one_pass(x, scale, shift, epsilon):
        mean, square = (each.cumsum(axis=1)[:, -1:] / x.shape[1] for each in (x, x * x))
        return (x - mean) / np.sqrt(square - mean * mean + epsilon) * scale + shift

    def finite_mask(q, k):
        return log_sum_exp(q / q.shape[1] ** 0.5 @ k.T - 1e9 * (1 - np.tri(len(q), dtype=q.dtype)))

    for name, kernel in {"softmax": log_sum_exp, "layer_norm": one_pass, "attention_weights": finite_mask}.items():
        exercise = exercises.get(name)
        assert all(within_tolerance(exercise, case.args, [kernel(*case.args)]) for case in exercise.cases(seed))


@every_exercise
def test_each_known_bug_loses_points_and_is_named(name):
    exercise = exercises.get(name)
    assert [bug.says for seed in range(5) for bug in survivors(exercise, seed)] == []
    for bug in exercise.bugs:
        report = simulate.report(name, bug.mutate(exercise.golden))
        assert report.diagnosis == bug.slug and bug.says[1:] in report.to_text()


@every_exercise
def test_loading_warns_of_nothing(name):
    path = Path(f"exercises/{name}.py")
    with warnings.catch_warnings(action="error"):
        assert course_files.run(path, path.read_bytes() + b"# afresh").name == name


def test_softmax_and_layer_norm_can_run_a_models_layers():
    assert [misfit(exercises.get(name)) for name in ("softmax", "layer_norm")] == ["", ""]
