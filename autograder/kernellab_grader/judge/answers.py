"""Runs the student's cells in the sandbox, and collects the values that the master's cells will ask for.

When a statement crashes or hangs, a new sandbox runs the notebook again without it.
"""

import contextlib
from dataclasses import asdict, dataclass, field
from typing import Any

from kernellab import nn
from kernellab.faults import Diagnosis, Fault
from kernellab.runner import wire
from kernellab.runner.notebook import CELL_FILE
from kernellab.runner.supervisor import StoppedError
from kernellab.system.statements import is_definition, is_demonstration
from kernellab_grader.judge.handles import Handle
from kernellab_grader.judge.job import JobLimits
from kernellab_grader.judge.notebook_client import NotebookClient
from kernellab_grader.notebooks.code import analyse
from kernellab_grader.notebooks.master import Role
from kernellab_grader.notebooks.matching import Part
from kernellab_grader.notebooks.order import running_order
from kernellab_grader.notebooks.reading import clean
from kernellab_grader.sandbox import Sandbox

# After so many crashes and hangs, only definitions run. After twice as many, the rest of the notebook is left.
MAX_STOPS = 6
_MAX_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class Missing(Fault):
    """Stands for a name that has no usable value."""

    is_judges_limit: bool = False  # the value may well be right


@dataclass
class CellRun:
    """What one of the student's cells did."""

    printed: str = ""
    errors: list[str] = field(default_factory=list)
    stops: list[Fault] = field(default_factory=list)  # from earlier sandboxes
    # Statements that may have worked on the student's machine, by index, with what happened to them here.
    unfinished: dict[int, str] = field(default_factory=dict)


@dataclass
class Answers:
    values: dict[Part, dict[str, Any]]  # the student's names, as they were when each set-up or test cell was reached
    runs: dict[Part, CellRun]


def collect(parts: list[Part], sandbox: Sandbox, limits: JobLimits, notes: list[str]) -> Answers:
    collector = _Collector(parts, limits)
    while collector.stops <= 2 * MAX_STOPS:
        with contextlib.closing(NotebookClient(sandbox, limits)) as client, contextlib.suppress(StoppedError):
            collector.run_notebook(client)
            break
    notes += collector.notes()
    left = Missing(Diagnosis.CRASH, "the notebook crashed or hung too often for it to be reached", is_judges_limit=True)
    values = {part: collector.values.get(part, dict.fromkeys(names, left)) for part, names in collector.wanted.items()}
    return Answers(values, collector.runs)


def _wanted_names(parts: list[Part]) -> dict[Part, dict[str, Part]]:
    """For each of the master's code cells: the names that are the student's there, and the answer that gives each.

    Only these ever enter the judge, so no student can replace `np`, `kl` or a test's own variable.
    """
    masters = [part for part in parts if part.master and part.role in (Role.SETUP, Role.TEST)]
    reads = {part: analyse(part.master.source).reads for part in masters if part.master}
    read_anywhere = frozenset().union(*reads.values())
    wanted, owners = {}, dict[str, Part]()
    for part in parts:
        if part.master and part.role is Role.ANSWER:
            owners |= dict.fromkeys(part.master.answer_names & read_anywhere, part)
        elif part.master and part in reads:
            wanted[part] = dict(owners) if part.role is Role.TEST or reads[part] & owners.keys() else {}
            for name in analyse(part.master.source).defines:
                owners.pop(name, None)
    return wanted


class _Collector:
    def __init__(self, parts: list[Part], limits: JobLimits) -> None:
        self.limits, self.order, self.wanted = limits, running_order(parts), _wanted_names(parts)
        self.values: dict[Part, dict[str, Any]] = {}
        self.runs = {part: CellRun() for part in self.order}
        self.finished: set[tuple[Part, int]] = set()
        self.fatal: set[tuple[Part, int]] = set()
        self.unexportable: dict[str, Missing] = {}
        self.stops, self.spent, self.skipped_any = 0, 0.0, False

    def run_notebook(self, client: NotebookClient) -> None:
        exported: dict[str, Any] = {}
        student_has_run = False
        try:
            for number, part in enumerate(self.order):
                if part in self.wanted and part not in self.values:
                    for name in sorted(self.wanted[part].keys() - exported.keys()):
                        exported[name] = self.export(client, name, self.wanted[part][name])
                    self.values[part] = {name: exported[name] for name in self.wanted[part]}
                if part.role is Role.TEST:
                    continue
                exported.clear()
                self.run_cell(client, part, number)
                student_has_run |= part.by_student
                run = self.runs[part]
                if part.role is Role.SETUP and not student_has_run and (run.errors or run.stops):
                    problem = [*run.errors, *(stop.message for stop in run.stops)][0]
                    raise RuntimeError(f"a set-up cell fails in the sandbox: {problem}")
        except StoppedError:
            self.stops += 1
            raise
        finally:
            self.spent += client.spent

    def run_cell(self, client: NotebookClient, part: Part, number: int) -> None:
        code, run = analyse(part.source), self.runs[part]
        only_definitions = self.stops >= MAX_STOPS or self.spent + client.spent > self.limits.notebook_cpu_seconds
        chosen = []
        for index, statement in enumerate(code.statements):
            if (part, index) in self.fatal or is_demonstration(statement):
                continue
            may_run = (part, index) in self.finished or is_definition(statement)
            if only_definitions and part.by_student and not may_run:
                self.skipped_any = True
                run.unfinished[index] = f"line {statement.lineno} was left out, as the notebook had taken too long"
            else:
                chosen.append(index)
        limit = self.limits.output_characters
        request = {
            "python": code.python,
            "filename": CELL_FILE.format(number),
            "statements": chosen,
            "limit": limit + 1,
        }
        try:
            reply = client.request("write_file", **asdict(code.file)) if code.file else client.request("run", **request)
        except StoppedError as stop:
            if type(client.statement) is int and client.statement in chosen:
                self.fatal.add((part, client.statement))
                line = code.statements[client.statement].lineno
                run.stops.append(Fault(stop.fault.slug, f"line {line} {stop}, and was left out"))
                run.unfinished[client.statement] = run.stops[-1].message
            raise
        self.finished |= {(part, index) for index in chosen}
        run.printed, errors = _text(reply.get("printed"), limit + 1), reply.get("errors")
        run.errors = [_text(error, 2000) for error in errors[:_MAX_ERRORS_SHOWN]] if isinstance(errors, list) else []
        if isinstance(lacking := reply.get("lacking"), dict):
            failed = [index for index in chosen if str(index) in lacking]
            run.unfinished |= {index: f"it failed at {_text(lacking[str(index)], 200)}" for index in failed}

    def export(self, client: NotebookClient, name: str, answer: Part) -> Any:
        if name in self.unexportable:
            return self.unexportable[name]
        try:
            reply = client.request("export", name=name)
        except StoppedError as stop:
            self.unexportable[name] = Missing(stop.fault.slug, f"handing it over {stop}", is_judges_limit=True)
            raise
        if "value" in reply:
            try:
                return _rebuild(*reply["value"])
            except Exception:
                return Missing(Diagnosis.OTHER, "its value is damaged", is_judges_limit=True)
        if problem := _text(reply.get("problem"), 300):
            return Missing(
                Diagnosis.OTHER, f"its value is neither a function nor plain data ({problem})", is_judges_limit=True
            )
        run = self.runs[answer]
        if run.stops:
            return Missing(run.stops[0].slug, f"in its cell, {run.stops[0].message}")
        if run.errors and not answer.is_blank:
            return Missing(Diagnosis.EXCEPTION, f"its cell failed at {run.errors[0]}")
        return Missing(Diagnosis.NOT_IMPLEMENTED, "the notebook doesn't define it")

    def notes(self) -> list[str]:
        notes = []
        runs = {part: run for part, run in self.runs.items() if part.by_student}
        if any(analyse(part.source).has_magics for part in runs):
            notes.append("Lines that begin with % or !, such as %pip, were skipped.")
        for part, run in runs.items():
            notes += [f"In {part.label}, {stop.message}." for stop in run.stops]
            if run.errors and not part.is_blank:
                notes.append(f"There was an error in {part.label}. Grading went on without what failed.")
            if len(run.printed) > self.limits.output_characters:
                notes.append(f"The output of {part.label} was cut to {self.limits.output_characters:,} characters.")
        if self.skipped_any:
            notes.append("The notebook took too long or crashed too often, so after that only definitions were run.")
        return list(dict.fromkeys(notes))


def _rebuild(kind: str, encoded: bytes) -> Any:
    """A kernel stays opaque bytes, which only the sandboxed runner opens."""
    plain = wire.decode(encoded)
    if kind == "kernel":
        warnings = tuple(_text(warning, 500) for warning in plain["warnings"][:10])
        return Handle(_text(plain["name"], 100), bytes(memoryview(plain["payload"])), warnings)
    return nn.Expr.from_plain(plain) if kind == "network" else plain


def _text(value: object, limit: int) -> str:
    return clean(value[:limit]) if isinstance(value, str) else ""
