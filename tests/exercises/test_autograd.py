"""Lesson 10's references, beside PyTorch."""

import numpy as np
import pytest
import torch

import kernellab as kl
from kernellab.exercises import Draw
from kernellab.golden.calculations import Calculation
from kernellab.questions.tensor_class import CASES, formulas


@pytest.mark.parametrize("step", CASES)
def test_every_cases_values_and_gradients_are_pytorchs(step):
    draw = Draw(7, float)
    for _, formula in formulas(step, draw):
        inputs = {name: torch.tensor(value, requires_grad=True) for name, value in formula.inputs.items()}
        exec(formula.text if "out =" in formula.text else f"out = {formula.text}", names := dict(inputs))
        weight = np.asarray(draw.signed(*formula.values[-1].shape))
        grads = torch.autograd.grad(names["out"], [*inputs.values()], torch.tensor(weight), materialize_grads=True)
        np.testing.assert_allclose(formula.values[-1], names["out"].detach(), rtol=1e-12)
        for index, grad in enumerate(grads):
            np.testing.assert_allclose(
                formula.gradient(index, weight), grad, atol=1e-12 * float(grad.abs().max()), rtol=0
            )


@pytest.mark.parametrize("text", ["", "a", "h = a", "a - a", "a * 2", "b.exp()", "a @ a.sum()", "a +", "import os"])
def test_a_formula_that_is_not_understood_is_refused_by_its_text(text):
    with pytest.raises(kl.KernellabError, match="can't be worked out"):
        Calculation(text, {"a": [1, 2]})


def stepped(kind, param, grad, state, **settings):
    """The parameter and its state after one step of PyTorch's optimiser."""
    param = torch.tensor(param)
    param.grad = torch.tensor(grad)
    optimiser = kind([param], **settings)
    optimiser.state[param] = {name: torch.tensor(value) for name, value in state.items()}
    optimiser.step()
    return [param, *(optimiser.state[param][name] for name in state if name != "step")]


def in_float64(name):
    exercise = kl.exercises.get(name)
    return [(case.args, exercise.golden(*case.args)) for case in exercise.cases(7) if case.args[0].dtype == float]


def test_sgd_step_is_pytorchs():
    for (param, grad, velocity, rate, momentum), golden in in_float64("sgd_step"):
        theirs = stepped(torch.optim.SGD, param, grad, {"momentum_buffer": velocity}, lr=rate, momentum=momentum)
        for got, expected in zip(golden, theirs if momentum else [theirs[0], grad], strict=True):
            np.testing.assert_allclose(got, expected, rtol=0, atol=1e-14)  # A parameter can land on 0.


def test_adam_step_is_pytorchs():
    for (param, grad, mean, square, count, rate, *betas, eps), golden in in_float64("adam_step"):
        state = {"step": count - 1.0, "exp_avg": mean, "exp_avg_sq": square}
        theirs = stepped(torch.optim.Adam, param, grad, state, lr=rate, betas=betas, eps=eps)
        for got, expected in zip(golden, theirs, strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-11)
