"""Puts a check's trials together as a report."""

from collections.abc import Sequence
from typing import Any

from kernellab.checker import html, scoring, text
from kernellab.checker.compare import Trial
from kernellab.checker.diagnose import diagnose, easiest
from kernellab.checker.results import CheckResult, FailingCase
from kernellab.checker.tracing.inquiry import inquire
from kernellab.exercises import Exercise
from kernellab.runner import Session


class Failure(FailingCase):
    """A failing case that shows itself as text."""

    def __repr__(self) -> str:
        return "\n".join(text.failure_lines(self))


class Report(CheckResult):
    """What `kl.check` returns: a result that shows itself as text or as HTML."""

    def to_text(self) -> str:
        return text.render(self)

    def to_html(self) -> str:
        return html.render(self)

    def _repr_html_(self) -> str:
        return html.render(self, stepper=True)

    __repr__ = to_text


def report_on(exercise: Exercise, trials: Sequence[Trial], cases: int, session: Session | None = None) -> Report:
    """`cases` counts those too that were never tried, after a crash for example. `session` traces the kernel."""
    known: dict[str, Any] = {
        "exercise": exercise.name,
        "function": exercise.function,
        "score": scoring.score(trials) if len(trials) == cases else 0.0,
        "cases_passed": sum(trial.flaw is None for trial in trials),
        "cases": cases,
        "groups": scoring.groups(trials) if len(trials) == cases else {},
    }
    finding = diagnose(exercise, trials)
    if finding is None:
        return Report(**known, printed=next((trial.outcome.printed for trial in trials if trial.outcome.printed), ""))
    diagnosis, showing = finding
    shown = easiest(showing)
    fault = shown.fault or next((trial.fault for trial in trials if trial.fault), None)
    suspect = shown.outcome.suspect
    fault = fault or (suspect if suspect and suspect.message == diagnosis.message else None)
    diagnosis, account, places = inquire(session, exercise, trials, shown, diagnosis, fault)
    return Report(
        **known,
        diagnosis=diagnosis.slug,
        says=diagnosis.message,
        hint=diagnosis.hint,
        failure=Failure(exercise, shown),
        fault=fault,
        account=account,
        places=places,
        printed=shown.outcome.printed,
    )
