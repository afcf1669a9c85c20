"""What an exercise declares: its golden function, cases, tolerance and known bugs."""

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from kernellab.errors import KernellabError, ShapeError
from kernellab.exercises.common.cases import Case, Draw
from kernellab.faults import Fault
from kernellab.golden.tolerance import largest, rounding
from kernellab.graph.shapes import Shape, require

Array = np.ndarray
Kernel = Callable[..., Any]
Reference = tuple[tuple[Array, ...], tuple[Array, ...]]  # golden's outputs, and their tolerances
Declared = TypeVar("Declared", bound=Kernel)

DEVICES = ("cpu", "cuda", "cuda-shared")
IMAGES = ("image", "channel", "row", "column")
OFF_THE_ARRAY = (IndexError, ValueError, ZeroDivisionError)  # How a mutant says that its kernel would give no result.


@dataclass(frozen=True)
class Bug:
    """A known mistake: its diagnosis, and a function that tells it apart."""

    slug: str
    says: str
    hint: str
    function: Kernel
    typical: bool = True  # The first of a family of variants. Only these are tried in pairs.

    @property
    def fault(self) -> Fault:
        """What a report says of a kernel with this bug."""
        return Fault(self.slug, self.says, self.hint)

    def mutate(self, right: Kernel) -> Kernel:
        """`right` with this bug added. `right` may be a mutant itself."""
        return partial(self.function, right)


@dataclass(frozen=True)
class Working:
    """One output element worked out: the numbers that it comes from, and the arithmetic that leads to it."""

    panels: Mapping[str, np.ndarray]
    arithmetic: str


class Exercise:
    """A kernel to write. Only `golden` and `cases` are needed.

    golden: the right answer in NumPy. Its name and parameters are the kernel's.
    cases: yields `Case`s from a `Draw`, the easiest to read first. It is called once for each of `dtypes`.
    name, function: what `check` calls the exercise, and what the student calls their function.
    tolerance: takes a call's arguments, and gives the error allowed in each output.
    outputs: the name of each array returned, and the names of its axes.
    explain: takes an output's name, an element's index and the call's arguments, and works that element out.
    nearest: for calls with several right answers. It takes a kernel's output and the call's arguments, and gives the
        right answer nearest to that output, or None if golden's is the only one.
    views: whether the result may share memory with an input.
    device: "cuda" asks for a host function that launches CUDA kernels, and "cuda-shared" for shared memory too.
    computes: the kind of layer that the kernel runs in a model, such as "batch_norm". By default it is `name`.
    adapter: for a kernel whose arguments aren't that kind's. `f(kernel, *the kind's)` gives the layer's output.
    workload, operations: for timing. One takes a `Draw` and gives a call's arguments. The other takes those, and
        counts the call's operations. A multiply-add is two.
    """

    def __init__(
        self,
        golden: Kernel,
        cases: Callable[[Draw], Iterable[Case]],
        *,
        name: str | None = None,
        function: str | None = None,
        tolerance: Kernel | None = None,
        outputs: Mapping[str, Sequence[str]] | None = None,
        explain: Callable[..., Working] | None = None,
        nearest: Callable[..., Array | None] | None = None,
        dtypes: Sequence[DTypeLike] = (np.float64, np.float32),
        views: bool = False,
        device: str = "cpu",
        computes: str | None = None,
        adapter: Kernel | None = None,
        workload: Callable[[Draw], Sequence[Any]] | None = None,
        operations: Callable[..., float] | None = None,
    ) -> None:
        if (workload is None) != (operations is None):
            raise KernellabError("give workload= and operations= together")
        if device not in DEVICES:
            raise KernellabError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
        self.device = device
        self.golden = golden
        self.name = name or golden.__name__
        self.function = function or self.name
        self.parameters = tuple(
            parameter.name
            for parameter in inspect.signature(golden).parameters.values()
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        )
        self.outputs = dict(outputs or {})
        self.explain = explain
        self.nearest = nearest
        self.dtypes = tuple(np.dtype(dtype) for dtype in dtypes)
        self.views = views
        self.computes, self.adapter = computes, adapter
        self.workload, self.operations = workload, operations
        self.probe: Callable[[], Sequence[Any]] | None = None  # gives the arguments of a call whose accesses count
        self.is_step = False  # It is only checked with the safety checks, since its picture runs it as written.
        self.bugs: list[Bug] = []
        self.fits: list[Bug] = []
        self.limits: list[Bug] = []
        self._cases = cases
        self._tolerance = tolerance
        self._shapes: dict[str, Shape] = {}

    def __repr__(self) -> str:
        return f"<Exercise {self.name}>"

    def cases(self, seed: int) -> list[Case]:
        """Every case in the first dtype, then every case in the next."""
        cases = []
        for dtype in self.dtypes:
            for case in self._cases(Draw(seed, dtype)):
                if not isinstance(case, Case) or not isinstance(case.group, str):
                    raise KernellabError(f"the cases of {self.name} must each be a Case(group, *arguments)")
                cases.append(Case(case.group, *(cast(arg, dtype) for arg in case.args)))
        if not cases:
            raise KernellabError(f"{self.name} has no cases")
        return cases

    def expected(self, args: Sequence[Any]) -> tuple[np.ndarray, ...]:
        """Golden's outputs, computed in float64 and rounded to the dtype of the call."""
        dtype = float_dtype(args)
        return tuple(cast(np.asarray(output), dtype) for output in as_tuple(self.golden(*widened(args))))

    def tolerance(self, args: Sequence[Any], expected: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
        """The error allowed in each element of each output."""
        if self._tolerance is None:
            bounds = tuple(_default_tolerance(args, output) for output in expected)
        else:
            given = self._tolerance(*args)
            bounds = given if isinstance(given, tuple) else (given,) * len(expected)
        return tuple(np.broadcast_to(bound, output.shape) for bound, output in zip(bounds, expected, strict=True))

    def reference(self, case: Case) -> Reference:
        """What a kernel's answer to a case is compared with. An infinity or a NaN in it must be matched exactly."""
        expected = self.expected(case.args)
        pairs = zip(self.tolerance(case.args, expected), expected, strict=True)
        bounds = tuple(np.where(np.isfinite(output), bound, 0) for bound, output in pairs)
        stated = np.concatenate([bound[np.isfinite(output)] for bound, output in zip(bounds, expected, strict=True)])
        if np.isnan(stated).any() or (stated.size and np.isinf(stated).all()):
            raise KernellabError(
                f"the tolerance of {self.name} is infinite or NaN in a case of {case.group!r}, so any answer would pass"
            )
        return expected, bounds

    def timed(self, seed: int) -> tuple[list[Any], float]:
        """The arguments of a call that is worth timing, and its count of operations."""
        if not (self.workload and self.operations):
            raise KernellabError(f"{self.name} can't be timed: give its Exercise workload= and operations=")
        draw = Draw(seed, np.float32 if np.float32 in self.dtypes else self.dtypes[0])
        args = [cast(arg, draw.dtype) for arg in as_tuple(self.workload(draw))]
        if ranks(args) not in self.ranks:
            raise KernellabError(f"the workload of {self.name} gives {ranks(args)}, which no case checks")
        if not 0 < (count := self.operations(*args)) < np.inf:
            raise KernellabError(f"{self.name} must count more than 0 operations, not {count}")
        return args, float(count)

    @cached_property
    def ranks(self) -> list[str]:
        """The sorts of call that the cases check. On any other, a kernel that has passed may be wrong."""
        return list(dict.fromkeys(ranks(case.args) for case in self.cases(0)))

    @cached_property
    def batched(self) -> tuple[str, ...]:
        """The parameters whose first axis holds samples, if the cases show that samples never mix."""
        calls = [widened(case.args) for case in self._cases(Draw(0, self.dtypes[0]))]
        with contextlib.suppress(Exception):  # There is no first axis, or golden refuses a part of it.
            alike = [all(np.shape(args[at])[:1] == (len(args[0]),) for args in calls) for at in range(len(calls[0]))]

            def on(args: list[Any], part: slice) -> Array:
                return self.golden(*widened([arg[part] if cut else arg for arg, cut in zip(args, alike, strict=True)]))

            def apart(args: list[Any]) -> bool:
                whole, parts = on(args, np.s_[:]), np.concatenate([on(args, np.s_[:1]), on(args, np.s_[1:])])
                return whole.shape == parts.shape and np.allclose(whole, parts, rtol=1e-9, atol=1e-12)

            if (batches := [args for args in calls if len(args[0]) > 1]) and all(map(apart, batches)):
                return tuple(itertools.compress(self.parameters, alike))
        return ()

    def first(self, count: int, args: Sequence[Any]) -> list[Any]:
        """A call on its first samples alone, or the whole call if samples mix."""
        return [arg[:count] if key in self.batched else arg for key, arg in zip(self.parameters, args, strict=False)]

    def shape(self, args: Sequence[Any]) -> Shape:
        """The shape of its one output, from a call of golden on ones."""
        sizes = {len(arg) for key, arg in zip(self.parameters, args, strict=False) if key in self.batched}
        require(len(sizes) <= 1, f"{' and '.join(self.batched)} must have the same number of samples")
        if (call := repr(Case("", *(args := self.first(1, args))))) not in self._shapes:
            try:
                with np.errstate(all="ignore"):
                    out = self.expected([np.ones_like(arg) if isinstance(arg, np.ndarray) else arg for arg in args])
            except OFF_THE_ARRAY as error:
                shapes = ", ".join(str(getattr(arg, "shape", arg)) for arg in args)
                raise ShapeError(f"{self.name} can't take {shapes}: {error}") from error
            require(len(out) == 1, f"a layer has one output, but {self.name} has {len(out)}")
            self._shapes[call] = out[0].shape
        return (*sizes, *self._shapes[call][len(sizes) :])

    @cached_property
    def only_moves(self) -> bool:
        """Whether the work is to copy elements of the first argument, whatever they hold, as in a change of layout."""

        def copies(x: Array, *rest: Any) -> bool:
            out = self.golden(x.copy(), *rest)
            return bool(np.isin(out, x).all()) and np.array_equal(self.golden(-x, *rest), -out)

        with contextlib.suppress(Exception):  # An instructor's golden may refuse negative numbers.
            return all(copies(*widened(case.args)) for case in self._cases(Draw(0, self.dtypes[0])))
        return False

    def bug(self, slug: str, says: str, hint: str = "", **variants: Iterable[Any]) -> Callable[[Declared], Declared]:
        """Declare a mutant, `f(right, *args)`: what a kernel with this bug returns, given one without it.

        Each keyword lists values of a parameter of `f`, and there is a mutant for each combination; `says` may
        name them in braces. Raise IndexError or ValueError where such a kernel would leave an array.
        """
        return partial(_declare, self.bugs, slug, says, hint, variants)

    def fit(self, slug: str, says: str, hint: str = "") -> Callable[[Declared], Declared]:
        """Declare a mutant with a free constant, `f(got, right, *args)`, which reads it off the student's output."""
        return partial(_declare, self.fits, slug, says, hint, {})

    def limit(self, slug: str, says: str, hint: str = "", **variants: Iterable[Any]) -> Callable[[Declared], Declared]:
        """Declare an assumption, `f(*args) -> bool`. A kernel that makes it is right just where it holds."""
        return partial(_declare, self.limits, slug, says, hint, variants)

    def bugs_through(self, adapter: Kernel) -> list[Bug]:
        """Its bugs, for another exercise. `adapter(a kernel of this one, *that one's arguments)` gives that result."""

        def mutant(bug: Bug, right: Kernel, *args: Any) -> Any:
            return adapter(bug.mutate(self.golden), *args)

        # They start from golden and not from `right`, so they can't be tried in pairs.
        return [replace(bug, function=partial(mutant, bug), typical=False) for bug in self.bugs]


def predicted(mutant: Kernel, args: Sequence[Any], output: int = 0) -> Array | None:
    """One of a mutant's outputs, computed in float64. None where its kernel would leave an array."""
    try:
        with np.errstate(all="ignore"):  # A bug may well overflow.
            return np.asarray(as_tuple(mutant(*widened(args)))[output])
    except OFF_THE_ARRAY:
        return None


def as_tuple(value: Any) -> tuple[Any, ...]:
    """A kernel's result as a tuple of outputs, even if there is only one."""
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def ranks(args: Sequence[Any]) -> str:
    """What sort of thing each argument is, as in "(4-D floats, 1-D integers, setting)"."""

    def sort(arg: Any) -> str:
        if not isinstance(arg, np.ndarray):
            return "setting"
        return f"{arg.ndim}-D {'floats' if arg.dtype.kind == 'f' else 'integers'}"

    return f"({', '.join(map(sort, args))})"


def widened(args: Sequence[Any]) -> list[Any]:
    """Copies of the arguments in float64, which golden and the mutants are free to change."""
    return [cast(arg, np.dtype(np.float64)) for arg in args]


def cast(arg: Any, dtype: np.dtype) -> Any:
    """A C-contiguous copy of an array. Floats take `dtype`; labels and indices keep their own."""
    if not isinstance(arg, np.ndarray):
        return arg
    return arg.astype(dtype if arg.dtype.kind == dtype.kind == "f" else arg.dtype, order="C")


def is_floats(arg: object) -> bool:
    return isinstance(arg, np.ndarray) and arg.dtype.kind == "f"


def float_dtype(args: Sequence[Any]) -> np.dtype:
    """The dtype of the first float array among a call's arguments, or else float64."""
    return next((arg.dtype for arg in args if is_floats(arg)), np.dtype(np.float64))


def _default_tolerance(args: Sequence[Any], output: np.ndarray) -> Any:
    if output.dtype.kind != "f":
        return 0.0
    arrays = [output, *filter(is_floats, args)]
    return rounding(output.dtype, max(array.size for array in arrays), max(map(largest, arrays)))


def _declare(
    bugs: list[Bug], slug: str, says: str, hint: str, variants: Mapping[str, Iterable[Any]], function: Declared
) -> Declared:
    for number, values in enumerate(itertools.product(*variants.values())):
        settings = dict(zip(variants, values, strict=True))
        sentence = says.format(**settings) if settings else says
        bugs.append(Bug(slug, sentence, hint, partial(function, **settings), typical=number == 0))
    return function
