"""One step of Adam, as PyTorch takes it."""

import numpy as np

from kernellab.exercises import Case, Exercise


def adam_step(param, grad, mean, square, count, rate, beta1, beta2, epsilon):
    mean, square = mean + (1 - beta1) * (grad - mean), square + (1 - beta2) * (grad**2 - square)
    return param - rate * _direction(mean, square, 1 - beta1**count, 1 - beta2**count, epsilon), mean, square


def _direction(mean, square, first_share, second_share, epsilon):
    return mean / first_share / (np.sqrt(square / second_share) + epsilon)


def cases(draw):
    def later(length, scale=1):
        param, grad, mean = draw.signed(3, length)
        return param, scale * grad, scale * mean, scale**2 * draw.uniform(1, 9, length)

    yield Case("the first step", *draw.whole(1, 9, 2, 3), *draw.zeros(2, 3), 1, 0.5, 0.9, 0.99, 1e-8)
    yield Case("the first step", *draw.signed(2, 67), *draw.zeros(2, 67), 1, 0.1, 0.9, 0.999, 1e-8)
    yield Case("later steps", *later(3), 2, 0.5, 0.9, 0.99, 1e-8)
    yield Case("later steps", *later(131), 40, 0.1, 0.9, 0.999, 1e-8)
    # A pixel that is blank in every image gives its weights no gradient at all.
    yield Case("tiny gradients", draw.signed(6), draw.sparse(6), *draw.zeros(2, 6), 1, 0.1, 0.9, 0.999, 1e-8)
    yield Case("tiny gradients", *later(5, 1e-8), 3, 0.1, 0.9, 0.999, 1e-8)
    yield Case("other settings", *later(7), 5, 0.25, 0.6, 0.8, 0.01)


exercise = Exercise(adam_step, cases, outputs=dict.fromkeys(("param", "mean", "square"), ("index",)))


def _moved(direction):
    """The kernel whose running means are right, and which finds its direction from them in this way."""

    def mutant(right, param, grad, mean, square, count, rate, beta1, beta2, epsilon):
        _, mean, square = right(param, grad, mean, square, count, rate, beta1, beta2, epsilon)
        return param - rate * direction(mean, square, count, beta1, beta2, epsilon), mean, square

    return mutant


@exercise.bug(
    "no-correction", "You don't correct the running means for their start at zero.", hint="Where is count used?"
)
@_moved
def no_correction(mean, square, count, beta1, beta2, epsilon):
    return _direction(mean, square, 1, 1, epsilon)


@exercise.bug("count-ignored", "Every step gets the first step's correction.", hint="The correction fades. With what?")
@_moved
def count_ignored(mean, square, count, beta1, beta2, epsilon):
    return _direction(mean, square, 1 - beta1, 1 - beta2, epsilon)


@exercise.bug("count-off-by-one", "Your correction is that of the next step.", hint="What is count at the first step?")
@_moved
def count_off_by_one(mean, square, count, beta1, beta2, epsilon):
    return _direction(mean, square, 1 - beta1 ** (count + 1), 1 - beta2 ** (count + 1), epsilon)


@exercise.bug("epsilon-under-root", "You add epsilon before you take the root.", hint="Where does the root's bar end?")
@_moved
def epsilon_under_root(mean, square, count, beta1, beta2, epsilon):
    return _direction(mean, square + epsilon * (1 - beta2**count), 1 - beta1**count, 1 - beta2**count, 0)


@exercise.bug("no-root", "You divide by the mean square itself.", hint="Double every gradient. Should the step change?")
@_moved
def no_root(mean, square, count, beta1, beta2, epsilon):
    return mean / (1 - beta1**count) / (square / (1 - beta2**count) + epsilon)


@exercise.bug("correction-kept", "You return the corrected means.", hint="Would the next step correct them again?")
def correction_kept(right, param, grad, mean, square, count, rate, beta1, beta2, epsilon):
    param, mean, square = right(param, grad, mean, square, count, rate, beta1, beta2, epsilon)
    return param, mean / (1 - beta1**count), square / (1 - beta2**count)


@exercise.bug("climbs", "Your step goes uphill.", hint="The gradient points to where the loss grows.")
def climbs(right, param, grad, mean, square, count, rate, *settings):
    return right(param, grad, mean, square, count, -rate, *settings)
