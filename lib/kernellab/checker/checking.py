"""Run a kernel on an exercise's cases, in the runner."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from kernellab import exercises, runner
from kernellab.checker.compare import Flaw, Trial
from kernellab.checker.for_gpu import compile_to_ptx
from kernellab.checker.report import Report, report_on
from kernellab.exercises import Case, Exercise
from kernellab.faults import DID_NOT_RUN, FATAL, Diagnosis, Fault
from kernellab.runner.exams import lines_hidden

VISIBLE_SEED = 0
SPARE_BYTES = 8 << 20  # Results are kept, so one that is too large by more than this ends the check.

# A lesson asks about one kernel from several cells. A busy machine can cause a hang or a crash, so those expire.
REMEMBERED_REPORTS = 64
RETRY_SECONDS = 60
_reports: dict[tuple[Any, ...], tuple[float, Report]] = {}


def check(
    kernel: Callable[..., Any],
    exercise: str | PathLike[str] | Exercise,
    *,
    loops: bool = False,
    vectors: bool = False,
    seed: int = VISIBLE_SEED,
) -> Report:
    """Is `kernel` a right answer to `exercise` and, if not, why? It runs in another process, so it can do no harm.

    loops: ask for hand-written loops, and refuse NumPy calls such as np.dot and np.sum.
    vectors: ask for code that works on `kernellab.simd`'s vectors, and multiplies them if the exercise has a weight.
    seed: picks the values in the cases. Their shapes and groups are the same for every seed.

    Returns a Report, which is true if the kernel passed. Raises `runner.CheckerError` if the check itself fails.
    """
    exercise = exercises.get(exercise)
    packed = runner.pack(kernel)
    options = tuple(name for name, asked in {"loops": loops, "vectors": vectors}.items() if asked)
    key = (hashlib.sha256(packed.payload).digest(), exercise, loops, vectors, seed, lines_hidden.is_set())
    expires, report = _reports.pop(key, (0.0, None))
    if report is None or time.monotonic() > expires:
        cases = exercise.cases(seed)
        moves = loops and exercise.only_moves
        with runner.Session(packed, loops=loops, moves=moves, views=exercise.views, device=exercise.device) as session:
            trials = _with_safety_checks(session, exercise, cases)
            if vectors:
                trials = _with_vectors(session, exercise, trials)
            warnings: tuple[str, ...] = ()
            if not any(trial.flaw for trial in trials):
                if exercise.device != "cpu":
                    trials, warnings = compile_to_ptx(packed, exercise, trials)
                elif not exercise.is_step:
                    trials = _as_written(session, exercise, trials)
            report = replace(report_on(exercise, trials, len(cases), session), warnings=warnings, options=options)
            if loops and exercise.probe and report.score:
                report = replace(report, probed=replace(session.call(exercise.probe()), value=None))
        expires = time.monotonic() + RETRY_SECONDS if report.diagnosis in (Diagnosis.HANG, Diagnosis.CRASH) else np.inf
    _reports[key] = expires, report
    for oldest in list(_reports)[:-REMEMBERED_REPORTS]:
        _reports.pop(oldest, None)
    return replace(report, warnings=packed.warnings + report.warnings, kernel_name=packed.name)


def assert_kernel(
    kernel: Callable[..., Any],
    exercise: str | PathLike[str] | Exercise,
    *,
    loops: bool = False,
    vectors: bool = False,
    seed: int = VISIBLE_SEED,
) -> None:
    """`check` for pytest: raises AssertionError, with the report as its message, unless the kernel passes."""
    __tracebackhide__ = True
    report = check(kernel, exercise, loops=loops, vectors=vectors, seed=seed)
    if not report.passed:
        raise AssertionError(report.to_text())


def _with_safety_checks(session: runner.Session, exercise: Exercise, cases: Sequence[Case]) -> list[Trial]:
    trials, compiled = [], False
    untypable: dict[tuple[Any, ...], runner.Outcome] = {}
    for case in cases:
        outcome = untypable.get(_signature(case)) or session.call(case.args)
        trials.append(trial := Trial(exercise, case, outcome))
        compiled = compiled or not outcome.uncompiled or outcome.fault is not None
        too_large = _bytes(outcome.value) > _bytes(trial.expected) + SPARE_BYTES
        if too_large or (outcome.fault and outcome.fault.slug in FATAL):
            break
        if outcome.fault and outcome.fault.slug == Diagnosis.TYPING_ERROR:
            untypable[_signature(case)] = outcome
    # A right wrapper may have a shortcut for some cases, but not for all. Only a view needs no kernel.
    if not compiled and not all(trial.outcome.aliases for trial in trials):
        fault = Fault(Diagnosis.NOT_JITTED, "Your function never calls anything that Numba compiles.")
        return [Trial(exercise, cases[0], runner.Outcome(fault=fault))]
    return trials


def _with_vectors(session: runner.Session, exercise: Exercise, trials: list[Trial]) -> list[Trial]:
    """A ReLU on vectors after a convolution on single numbers is no convolution on vectors, hence the products."""
    if any(trial.fault and trial.fault.slug in DID_NOT_RUN for trial in trials):
        return trials
    if not session.vectors:
        message = "This exercise asks for vectors, and your function uses none."
    elif "weight" in exercise.parameters and not session.vector_products:
        message = "This exercise asks for vectors, and your function multiplies only single numbers."
    else:
        return trials
    return [Trial(exercise, trials[0].case, runner.Outcome(fault=Fault(Diagnosis.NO_VECTORS, message)))]


def _as_written(session: runner.Session, exercise: Exercise, trials: list[Trial]) -> list[Trial]:
    """The safety checks passed a serial copy. Now try the real thing, with its `parallel` and `fastmath`.

    Each signature costs a compile, which is most of the wait, so this takes only one: that of the last largest rank.
    """
    chosen = max((_signature(trial.case) for trial in reversed(trials)), key=lambda types: sum(t[1] for t in types))
    for number, case in enumerate(trial.case for trial in trials):
        if _signature(case) != chosen:
            continue
        outcome = session.call(case.args, checked=False)
        trial = Trial(exercise, case, outcome)
        if trial.flaw is Flaw.VALUES and session.parallel:
            message = "Your kernel is right when it runs serially, and wrong with parallel=True."
            trial = Trial(exercise, case, replace(outcome, fault=Fault(Diagnosis.RACE, message)))
        trials[number] = trial
        if trial.fault:  # The safety checks can't vouch for any of the other cases, then.
            return [trial]
    return trials


def _bytes(value: Any) -> int:
    return sum(map(_bytes, value)) if isinstance(value, tuple | list) else getattr(value, "nbytes", 8)


def _signature(case: Case) -> tuple[tuple[Any, int], ...]:
    """What Numba compiles once for."""
    return tuple((arg.dtype, arg.ndim) if isinstance(arg, np.ndarray) else (type(arg), 0) for arg in case.args)
