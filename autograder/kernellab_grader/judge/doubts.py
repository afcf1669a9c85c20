"""Decides which lost points a person must look at: those of a test that depends on code the judge didn't see."""

import builtins
from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass

from kernellab.faults import Diagnosis
from kernellab_grader.judge import gaps
from kernellab_grader.judge.answers import Answers, Missing
from kernellab_grader.judge.job import CellOutcome
from kernellab_grader.judge.sides import with_needs
from kernellab_grader.notebooks.master import Role
from kernellab_grader.notebooks.matching import Part

# What a test's report says when a call failed for want of something that the student's machine may have had.
_FAILED_CALLS = {
    "ModuleNotFoundError": "it imports a module that the judge doesn't have",
    "FileNotFoundError": "it opens a file that the judge doesn't have",
    "(SIGKILL": "it was killed, as happens when the grading machine runs out of memory",
}
# In the student's own notebook, a plain test needs nothing to leave the process.
_FAILED_CROSSINGS = ("isn't plain data", "can't be sent to another process", "sent something that can't be read")


@dataclass(frozen=True)
class Review:
    doubts: dict[Part, str]  # one sentence each, for the marker
    unanswered: list[Part]  # blank, with no sign of the work anywhere else


def review(parts: list[Part], answers: Answers, outcomes: Mapping[Part, CellOutcome], files: Collection[str]) -> Review:
    """`outcomes` has the tests, and `files` the paths of what was handed out with the lesson."""
    found, uses = gaps.find(parts, answers.runs, files), _uses(parts)
    asked = _asked_by_tests(parts)
    doubts = {part: part.doubt for part in parts if part.doubt and part.master and part.master.points}
    for test, outcome in outcomes.items():
        if outcome.points is None or outcome.points == outcome.max_points:
            continue
        values = answers.values.get(test, {})
        missing = {name: value for name, value in values.items() if name in asked[test] and isinstance(value, Missing)}
        reasons = [
            *_unseen(with_needs(asked[test], uses), found, is_blank=outcome.diagnosis == Diagnosis.NOT_IMPLEMENTED),
            *(f"`{name}`: {value.message}" for name, value in missing.items() if value.is_judges_limit),
        ]
        reasons += [reason for sign, reason in _FAILED_CALLS.items() if sign in outcome.text]
        if any(sign in outcome.text for sign in _FAILED_CROSSINGS):
            reasons.append("the function or its result couldn't be passed between processes")
        reasons += [answers.doubts[test]] if test in answers.doubts else []
        if reasons:
            doubts[test] = f"The judge may have missed this work: {' '.join(reasons[0].split())}."

    blank = [part for part in parts if part.is_blank]
    return Review(doubts, [part for part in blank if not _unseen(part.answer_names, found, is_blank=True)])


def _unseen(names: Set[str], found: list[gaps.Gap], *, is_blank: bool) -> list[str]:
    relevant = [gap for gap in found if is_blank or not gap.only_if_blank]
    return [gap.reason for gap in relevant if names and (gap.names is None or gap.names & names)]


def _asked_by_tests(parts: list[Part]) -> dict[Part, set[str]]:
    """The student's names that each test reads, directly or through the master's own variables."""
    origins: dict[str, set[str]] = {}
    asked: dict[Part, set[str]] = defaultdict(set)
    for part in parts:
        origins |= {name: {name} for name in part.answer_names}
        if part.master and part.role in (Role.SETUP, Role.TEST):
            for code in part.master.code.by_statement.values():
                names = set[str]().union(*(origins.get(name, ()) for name in code.reads))
                origins |= dict.fromkeys(code.defines, names)
                asked[part] |= names
    return asked


def _uses(parts: list[Part]) -> dict[str, set[str]]:
    """For each name that the student defines, the names that its definitions read. Libraries are left out."""
    libraries = set(dir(builtins)).union(*(part.code.imports for part in parts if part.role is Role.SETUP))
    uses: dict[str, set[str]] = defaultdict(set)
    for code in (code for part in parts if part.by_student for code in part.code.by_statement.values()):
        for name in code.defines:
            uses[name] |= code.reads - libraries
    return uses
