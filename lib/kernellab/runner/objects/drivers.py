"""What the questions of lesson 10 do with a student's class. This runs where the class is, and knows no right answer.

`terms` are a formula's, each as (method, parents). Tensors are told by their place among them, and strangers by -1.
"""

import sys
import traceback
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from kernellab.runner import wire

Terms = list[tuple[str, tuple[int, ...]]]
RECURSION_LIMIT = 1000  # Python's own, which a notebook may have raised
_LIBRARIES = ("kernellab", "numpy", "numba")


def drive(kinds: tuple[Any, ...], request: bytes) -> bytes:
    """Run one of `DRIVERS` on the classes. The reply has its value, or the error that it met and where."""
    name, *args = wire.decode(request)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(RECURSION_LIMIT)
    try:
        with np.errstate(all="ignore"):
            return wire.encode({"value": DRIVERS[name](*kinds, *args)})
    except Exception as error:
        places = [
            (line, frame.f_code.co_qualname.partition(".<")[0])
            for frame, line in traceback.walk_tb(error.__traceback__)
            if str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES
        ]
        return wire.encode({"error": (type(error).__name__, str(error), *(places[-1] if places else (None, None)))})
    finally:
        sys.setrecursionlimit(limit)


def record(kind: Any, data: np.ndarray) -> dict[str, bool]:
    """Whether each attribute of a new tensor is as the lesson asks."""
    leaf = kind(data.tolist())
    made = kind(data, (leaf,), abs)
    floats = [isinstance(each, np.ndarray) and each.dtype == float for each in (leaf.data, leaf.grad)]
    return {
        "data": floats[0] and np.array_equal(leaf.data, data),
        "grad": floats[1] and np.array_equal(leaf.grad, 0 * data) and leaf.grad is not made.grad,
        "parents": not leaf.parents and _places(made.parents, [leaf]) == [0],
        "rule": leaf.rule is None and made.rule is abs,
    }


def rule(kind: Any, inputs: list[np.ndarray], terms: Terms, grad: np.ndarray) -> tuple[Any, ...]:
    """One operation's data, its parents, what its rule returns, and whether its inputs and `grad` are as they were."""
    tensors = _compute([kind(data.copy()) for data in inputs], terms)
    if not isinstance(out := tensors[-1], kind) or not callable(out.rule):
        raise TypeError("the operation must return a Tensor that has a rule")
    returned = out.rule(given := grad.copy())
    is_bare = returned is None or isinstance(returned, np.ndarray | np.generic | float)
    untouched = all(map(np.array_equal, [grad, *inputs], [given, *(tensor.data for tensor in tensors)]))
    return _array(out.data), _places(out.parents, tensors), None if is_bare else [*map(_array, returned)], untouched


def tape(kind: Any, terms: Terms) -> list[int]:
    """The last term's tape. No operation runs, so a wrong one does no harm here."""
    tensors: list[Any] = []
    for _, parents in terms:
        tensors.append(kind(1.0, tuple(tensors[at] for at in parents), abs) if parents else kind(1.0))
    tensors[-1].tape()  # It must leave nothing behind that changes the next.
    if (found := tensors[-1].tape()) is None:
        raise TypeError("tape must return a list")
    return _places(found, tensors)


def backward(kind: Any, inputs: list[np.ndarray], terms: Terms, passes: int) -> tuple[Any, ...]:
    """Each term's data and gradient, and the terms whose rules the last pass called, in order."""
    leaves, called = [kind(data) for data in inputs], list[int]()

    def watched(index: int, real: Any) -> Any:
        def call(grad: Any) -> Any:
            called.append(index)
            return real(grad)

        return call

    for _ in range(passes):
        tensors = _compute(leaves, terms)
        for index in range(len(leaves), len(tensors)):
            tensors[index].rule = watched(index, tensors[index].rule)
        called.clear()
        tensors[-1].backward()
    return [_array(each.data) for each in tensors], [_array(each.grad) for each in tensors], called


def descend(
    kind: Any, tensor: Any, starts: list[np.ndarray], grads: list[list[np.ndarray]], settings: list[float]
) -> list[Any]:
    """Each parameter's data after some steps. Before each, gradients are added to `grad`, as a backward pass does."""
    params = [tensor(start) for start in starts]
    optimiser = kind(list(params), *settings)
    for step in grads:
        for param, grad in zip(params, step, strict=True):
            if param.grad is None:
                raise TypeError("a cleared grad must be zeros, since a backward pass adds to it")
            param.grad = param.grad + grad
        optimiser.step()
    return [_array(param.data) for param in params]


DRIVERS: dict[str, Any] = {driver.__name__: driver for driver in (record, rule, tape, backward, descend)}


def on_one_thread(function: Any, *args: Any) -> Any:
    """A small network's products are too short to share, and on a busy machine BLAS's threads would only spin."""
    with threadpool_limits(1, user_api="blas"):
        return function(*args)


def _compute(leaves: list[Any], terms: Terms) -> list[Any]:
    tensors = list(leaves)
    for method, (first, *others) in terms[len(leaves) :]:
        tensors.append(getattr(tensors[first], method)(*(tensors[at] for at in others)))
    return tensors


def _places(found: Any, tensors: list[Any]) -> list[int]:
    places = {id(tensor): index for index, tensor in enumerate(tensors)}
    return [places.get(id(tensor), -1) for tensor in found]


def _array(value: Any) -> np.ndarray:
    if hasattr(value, "parents"):
        raise TypeError("there is a Tensor where an array belongs")
    return np.array(value, float)
