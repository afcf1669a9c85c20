"""One step of gradient descent with momentum, as PyTorch's SGD takes it."""

from kernellab.exercises import Case, Exercise


def sgd_step(param, grad, velocity, rate, momentum):
    moving = momentum * velocity + grad
    return param - rate * moving, moving


def cases(draw):
    yield Case("from rest", draw.whole(1, 9, 3), draw.whole(1, 9, 3), draw.zeros(3), 0.5, 0.9)
    yield Case("from rest", *draw.signed(2, 67), draw.zeros(67), 0.01, 0.5)
    yield Case("moving", *draw.whole(1, 9, 3, 3), 0.1, 0.5)
    yield Case("moving", *draw.signed(3, 131), 0.01, 0.9)
    yield Case("other settings", *draw.signed(3, 5), 0.3, 0.0)
    yield Case("other settings", draw.signed(7), draw.sparse(7), draw.signed(7), 0.25, 0.7)


exercise = Exercise(sgd_step, cases, outputs={"param": ("index",), "velocity": ("index",)})


@exercise.bug("climbs", "Your step goes uphill.", hint="The gradient points to where the loss grows.")
def climbs(right, param, grad, velocity, rate, momentum):
    return right(param, grad, velocity, -rate, momentum)


@exercise.bug("stale-velocity", "The parameter moves by the old velocity.", hint="Which of the two is updated first?")
def stale_velocity(right, param, grad, velocity, rate, momentum):
    return param - rate * velocity, right(param, grad, velocity, rate, momentum)[1]


@exercise.bug("moves-by-gradient", "The parameter moves by the gradient alone.", hint="What is the velocity for?")
def moves_by_gradient(right, param, grad, velocity, rate, momentum):
    return param - rate * grad, right(param, grad, velocity, rate, momentum)[1]


@exercise.bug("velocity-not-updated", "You return the old velocity.", hint="The next step starts from what you return.")
def velocity_not_updated(right, param, grad, velocity, rate, momentum):
    return right(param, grad, velocity, rate, momentum)[0], velocity


@exercise.bug(
    "damped-gradient",
    "You scale the gradient by 1 − momentum, which makes the velocity a mean.",
    hint="Some books do. How much of the gradient joins the velocity in this lesson's formula?",
)
def damped_gradient(right, param, grad, velocity, rate, momentum):
    return right(param, (1 - momentum) * grad, velocity, rate, momentum)


@exercise.bug(
    "rate-in-velocity",
    "Your velocity has the learning rate in it.",
    hint="Some books put it there. In which of this lesson's two formulas does it stand?",
    sign=[1, -1],
)
def rate_in_velocity(right, param, grad, velocity, rate, momentum, sign):
    return right(param, sign * rate * grad, velocity, sign, momentum)
