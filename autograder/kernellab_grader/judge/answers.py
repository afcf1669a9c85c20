"""Runs the student's cells in the sandbox, and collects the values that the master's cells will ask for.

When a statement crashes or hangs, a new sandbox runs the notebook again without it.
"""

import contextlib
from collections.abc import Callable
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
from kernellab_grader.notebooks.code import functions_in
from kernellab_grader.notebooks.master import Role
from kernellab_grader.notebooks.matching import Part
from kernellab_grader.notebooks.order import running_order
from kernellab_grader.notebooks.reading import clean
from kernellab_grader.sandbox import Sandbox

# After so many crashes and hangs, only definitions run. After twice as many, the rest of the notebook is left.
MAX_STOPS = 6
_MAX_ERRORS_SHOWN = 5
_MAX_PICTURE_BYTES = 1 << 20


@dataclass(frozen=True)
class Missing(Fault):
    """Stands for a name that has no usable value."""

    is_judges_limit: bool = False  # the value may well be right


@dataclass
class CellRun:
    """What one of the student's cells did."""

    printed: str = ""
    figures: list[bytes] = field(default_factory=list)  # as PNG
    errors: list[str] = field(default_factory=list)
    stops: list[Fault] = field(default_factory=list)  # from earlier sandboxes
    # Statements that may have worked on the student's machine, by index, with what happened to them here.
    unfinished: dict[int, str] = field(default_factory=dict)


@dataclass
class Answers:
    values: dict[Part, dict[str, Any]]  # the student's names, as they were when each set-up or test cell was reached
    runs: dict[Part, CellRun]
    doubts: dict[Part, str] = field(default_factory=dict)  # why a test may fail in the judge alone


def collect(parts: list[Part], sandbox: Sandbox, limits: JobLimits, notes: list[str]) -> Answers:
    run = NotebookRun(parts, limits, lambda: NotebookClient(sandbox, limits))
    values, exported, position = dict[Part, dict[str, Any]](), dict[str, Any](), 0
    with contextlib.closing(run):
        for part, names in _wanted_names(parts).items():
            if part not in run.order:
                break
            earlier, position = position, run.order.index(part)
            if any(between.role is not Role.TEST for between in run.order[earlier:position]):
                exported.clear()
            position = max(earlier, position)  # a set-up cell that an answer needed has run early
            for name in sorted(names.keys() - exported.keys()):
                exported[name] = run.export(position, name, names[name])
            values[part] = {name: exported[name] for name in names}
        run.advance(len(run.order))
    notes += run.notes()
    return Answers(values, run.runs)


def _wanted_names(parts: list[Part]) -> dict[Part, dict[str, Part]]:
    """For each of the master's code cells: the names that are the student's there, and the answer that gives each.

    Only these ever enter the judge, so no student can replace `np`, `kl` or a test's own variable.
    """
    masters = {part: part.master.code for part in parts if part.master and part.role in (Role.SETUP, Role.TEST)}
    read_anywhere = {name for code in masters.values() for name in code.reads}
    wanted, owners = {}, dict[str, Part]()
    for part in parts:
        owners |= dict.fromkeys(part.answer_names & read_anywhere, part)
        if code := masters.get(part):
            wanted[part] = dict(owners) if part.role is Role.TEST or code.reads & owners.keys() else {}
            for name in code.defines:
                owners.pop(name, None)
    return wanted


class NotebookRun:
    """Runs the cells in order, as far as it is asked to."""

    def __init__(self, parts: list[Part], limits: JobLimits, start: Callable[[], NotebookClient]) -> None:
        self.limits, self.order, self.start = limits, running_order(parts), start
        self.client: NotebookClient | None = None
        self.position = 0  # in the order, of the next cell to run
        self.is_second = False  # the notebook has already run once, in a sandbox that has golden
        self.shows = False  # the student's figures and last values too, as Jupyter would
        self.runs = {part: CellRun() for part in self.order}
        self.finished: set[tuple[Part, int]] = set()
        self.fatal: set[tuple[Part, int]] = set()
        self.unexportable: dict[str, Missing] = {}
        self.stops, self.spent, self.skipped_any = 0, 0.0, False

    def reach(self, part: Part) -> NotebookClient | None:
        """Run all that comes before a test cell, or before and including a set-up cell."""
        return self.advance(len(self.order) - self.order[::-1].index(part))

    def advance(self, position: int) -> NotebookClient | None:
        """None if the notebook has crashed or hung too often."""
        while self.stops <= 2 * MAX_STOPS:
            if self.client is None:
                self.client, self.position = self.start(), 0
            try:
                for number in range(self.position, position):
                    self._step(self.client, number)
                    self.position = number + 1
                return self.client
            except StoppedError:
                self.stops += 1
                self.close()
        return None

    def close(self) -> None:
        if self.client:
            self.spent += self.client.spent
            self.client.close()
        self.client = None

    def lacking(self) -> set[str]:
        """What set-up cells failed to define, as they may for want of golden."""
        set_up = [part for part in self.order[: self.position] if part.role is Role.SETUP and self.is_second]
        failed = [part for part in set_up if self.runs[part].errors]
        return {name for part in failed for name in part.code.defines - part.code.imports - functions_in(part.source)}

    def _step(self, client: NotebookClient, number: int) -> None:
        part = self.order[number]
        if part.role is Role.TEST:
            return
        self.run_cell(client, part, number)
        run = self.runs[part]
        has_failed = part.role is Role.SETUP and (run.errors or run.stops) and not self.is_second
        if has_failed and not any(earlier.by_student for earlier in self.order[:number]):
            problem = [*run.errors, *(stop.message for stop in run.stops)][0]
            raise RuntimeError(f"a set-up cell fails in the sandbox: {problem}")

    def run_cell(self, client: NotebookClient, part: Part, number: int) -> None:
        code, run = part.code, self.runs[part]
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
            "shows": self.shows and part.by_student,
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
        figures = reply.get("figures")
        run.figures = [each for each in figures[:10] if _is_picture(each)] if type(figures) is list else []
        if isinstance(lacking := reply.get("lacking"), dict):
            failed = [index for index in chosen if str(index) in lacking]
            run.unfinished |= {index: f"it failed at {_text(lacking[str(index)], 200)}" for index in failed}

    def export(self, position: int, name: str, answer: Part) -> Any:
        if name in self.unexportable:
            return self.unexportable[name]
        if not (client := self.advance(position)):
            return self.missing(answer)
        try:
            reply = client.request("export", name=name)
        except StoppedError as stop:
            self.unexportable[name] = Missing(stop.fault.slug, f"handing it over {stop}", is_judges_limit=True)
            self.stops += 1
            self.close()
            return self.unexportable[name]
        if "value" in reply:
            try:
                return _rebuild(*reply["value"])
            except Exception:
                return Missing(Diagnosis.OTHER, "its value is damaged", is_judges_limit=True)
        if problem := _text(reply.get("problem"), 300):
            reason = f"its value is neither a function nor plain data ({problem})"
            return Missing(Diagnosis.OTHER, reason, is_judges_limit=True)
        return self.missing(answer)

    def missing(self, answer: Part) -> Missing:
        """Why a name that this cell should have defined has no value."""
        if self.client is None:
            reason = "the notebook crashed or hung too often for it to be reached"
            return Missing(Diagnosis.CRASH, reason, is_judges_limit=True)
        run = self.runs[answer]
        if run.stops:
            return Missing(run.stops[0].slug, f"in its cell, {run.stops[0].message}")
        if run.errors and not answer.is_blank:
            return Missing(Diagnosis.EXCEPTION, f"its cell failed at {run.errors[0]}")
        return Missing(Diagnosis.NOT_IMPLEMENTED, "the notebook doesn't define it")

    def notes(self) -> list[str]:
        notes = []
        runs = {part: run for part, run in self.runs.items() if part.by_student}
        if any(part.code.has_magics for part in runs):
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


def _is_picture(data: object) -> bool:
    return type(data) is bytes and data.startswith(b"\x89PNG") and len(data) <= _MAX_PICTURE_BYTES


def _rebuild(kind: str, encoded: bytes) -> Any:
    """A kernel stays opaque bytes, which only the sandboxed runner opens."""
    plain = wire.decode(encoded)
    if kind == "kernel":
        warnings = tuple(_text(warning, 500) for warning in plain["warnings"][:10])
        return Handle(_text(plain["name"], 100), bytes(memoryview(plain["payload"])), warnings)
    return nn.Expr.from_plain(plain) if kind == "network" else plain


def _text(value: object, limit: int) -> str:
    return clean(value[:limit]) if type(value) is str else ""
