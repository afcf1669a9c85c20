"""Runs the master's set-up and test cells, with the student's names bound to handles and plain data."""

import ast
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode

from kernellab import runner
from kernellab.faults import Diagnosis
from kernellab.questions import speed
from kernellab.questions.points import award, verdict_in
from kernellab.questions.stopwatch import TimingError
from kernellab.runner.objects.remotes import place_of
from kernellab.system.cells import NoShell
from kernellab.system.statements import is_check
from kernellab_grader import hidden
from kernellab_grader.judge.answers import Missing
from kernellab_grader.judge.display import Display, shown
from kernellab_grader.judge.handles import Handle, RaisedError
from kernellab_grader.judge.job import CellOutcome
from kernellab_grader.judge.live import LiveNotebook
from kernellab_grader.judge.master_answers import MasterAnswers
from kernellab_grader.notebooks.master import MasterCell, Role
from kernellab_grader.notebooks.matching import Part
from kernellab_grader.notebooks.reading import clean
from kernellab_grader.records.status import Status

_FILE = "<master>"
_FAULTS = (runner.KernelError, RaisedError)
# No answer can raise these in the judge: what a student's function raises arrives as a fault.
_NEVER_THE_STUDENTS = (ImportError, MemoryError, OSError, SyntaxError, TimingError)


@dataclass
class Tested:
    outcome: CellOutcome
    outputs: list[NotebookNode]
    failure: BaseException | None = None  # the grader's own


class Tester:
    def __init__(self, master: list[MasterCell], display: Display, notebook: LiveNotebook) -> None:
        self.master, self.display, self.notebook, self.names = master, display, notebook, notebook.names
        self.names["get_ipython"] = NoShell
        self.missing: dict[str, Missing] = {}
        self.depend_on_student: set[str] = set()

    def run(self, parts: list[Part]) -> dict[Part, Tested]:
        """Run the master's cells, as far as its last test."""
        tests = {}
        last_test = max((index for index, part in enumerate(parts) if part.role is Role.TEST), default=-1)
        for part in parts[: last_test + 1]:
            if part.master and part.role is Role.ANSWER:
                self._import_as_in(part.master)
            elif part.master and part.role is Role.SETUP:
                self._set_up(part, part.master)
            elif part.master and part.role is Role.TEST:
                tests[part] = self._test(part, part.master)
        return tests

    @contextmanager
    def _bound(self, part: Part) -> Iterator[None]:
        """With the student's names: as their notebook handed them over, or as they are in the running one."""
        if part not in self.notebook.sides.live:
            values = self.notebook.answers.values.get(part, {})
            self.depend_on_student |= values.keys()
            for name, value in values.items():
                self.names.pop(name, None)
                self.missing.pop(name, None)
                (self.missing if isinstance(value, Missing) else self.names)[name] = value
            yield
            return
        self.depend_on_student |= self.notebook.sides.live[part].theirs.keys()
        error = None
        try:
            self.missing = self.notebook.enter(part)
            yield
        except BaseException as raised:
            error = raised
        if error := self.notebook.leave(part, error):
            raise error

    def _import_as_in(self, answer: MasterCell) -> None:
        """A test may use a module that the master imports only in an answer cell."""
        for statement in answer.code.statements:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._execute(statement)

    def _set_up(self, part: Part, cell: MasterCell) -> None:
        left = live.left_to_sandbox if (live := self.notebook.sides.live.get(part)) else ()
        with suppress(runner.KernelError), self.display.capture([]), self._bound(part):
            for statement in (each for each in self._statements(cell) if each not in left):
                try:
                    self._execute(statement)
                except Exception as error:
                    if not self._is_students(error, cell):
                        raise

    def _test(self, part: Part, cell: MasterCell) -> Tested:
        maximum, outputs, value = cell.points or 0.0, list[NotebookNode](), None

        def outcome(points: float | None, diagnosis: str | None, text: str, name: str = "", **more: Any) -> CellOutcome:
            return CellOutcome(cell.grade_id, name or cell.grade_id, points, maximum, diagnosis, text, **more)

        lent = speed.MASTER.set(MasterAnswers(self.master, cell, self.display, self.notebook))
        try:
            with self.display.capture(outputs), self._bound(part):
                for statement in self._statements(cell):
                    value = self._execute(statement)
                verdict = None if place_of(value) else verdict_in(value)  # a student's object could pose as one
                if verdict is None and value is not None and not maximum:
                    outputs.append(self.display.of(value))
                value = None if place_of(value) else value
        except Exception as error:
            if self._is_students(error, cell):
                diagnosis, text = self._explain(error, cell)
                name = error.name if type(error) is NameError else ""
                return Tested(outcome(0.0, diagnosis, text, name or ""), [*outputs, shown({"text/plain": text})])
            text = "The grader failed on this test, so a person must mark it." if maximum else "This couldn't be shown."
            failed = outcome(None if maximum else 0.0, Status.GRADER_ERROR, text)
            return Tested(failed, [shown({"text/plain": text})], error)
        finally:
            speed.MASTER.reset(lent)
            Handle.close_all()

        points = award(value, maximum)
        if verdict is None and points == maximum:
            return Tested(outcome(points, None, ""), outputs)
        if verdict is None:
            return Tested(outcome(points, Diagnosis.OTHER, "The test wasn't passed in full."), outputs)
        text = verdict.to_text()
        more = {"speed": getattr(verdict, "speed", None), "owner": getattr(verdict, "owner", "")}
        outputs.insert(0, shown({"text/plain": text, "text/html": verdict.to_html()}))
        return Tested(outcome(points, verdict.diagnosis, clean(text), verdict.exercise, **more), outputs)

    def _statements(self, cell: MasterCell) -> list[ast.stmt]:
        code = cell.code
        compile(code.python, _FILE, "exec")  # or a master with a syntax error would pass as an empty test
        if code.reads & self.depend_on_student:
            self.depend_on_student |= code.defines - code.imports
        lines = cell.hidden_lines
        if not (self.notebook.sides.has_questions and any(statement.lineno in lines for statement in code.statements)):
            return list(code.statements)
        # The hidden part decides the points, so the visible checks would only cost time.
        return [statement for statement in code.statements if statement.lineno in lines or not is_check(statement)]

    def _execute(self, statement: ast.stmt) -> object:
        self.notebook.before_statement()
        if isinstance(statement, ast.Expr):
            return eval(compile(ast.Expression(statement.value), _FILE, "eval"), self.names)
        exec(compile(ast.Module([statement], []), _FILE, "exec"), self.names)
        return None

    def _is_students(self, error: Exception, cell: MasterCell) -> bool:
        if isinstance(error, _FAULTS) or "_fault" in vars(error):
            return True
        if isinstance(error, FileNotFoundError) and not self.notebook.sides.has_questions:
            return True  # the student's code was to write it. The lost points wait for a person
        modules = {frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)}
        if isinstance(error, _NEVER_THE_STUDENTS) or any(name.startswith(runner.__name__) for name in modules):
            return False
        if isinstance(error, NameError):
            return error.name in self.depend_on_student
        if hidden.__name__ in modules:
            return False  # a question gives a verdict on any answer
        is_about_student = self.notebook.sides.is_about_student(cell) or cell.code.reads & self.depend_on_student
        return isinstance(error, AssertionError) or bool(is_about_student)

    def _explain(self, error: Exception, cell: MasterCell) -> tuple[str, str]:
        """A diagnosis and words for the student. Never a traceback, which would quote the hidden test."""
        if type(error) is NameError:
            if missing := self.missing.get(error.name or ""):
                return missing.slug, f"{error.name} couldn't be tested: {missing.message}."
            return Diagnosis.EXCEPTION, "This test needs the result of an earlier step, which failed."
        frames = traceback.walk_tb(error.__traceback__)
        line = next((line for frame, line in frames if frame.f_code.co_filename == _FILE), 0)
        if line in cell.hidden_lines or not line:
            where = "A hidden test failed."
        else:
            where = "This test failed: " + cell.source.split("\n")[line - 1].strip()
        message = clean(str(error)).strip()[: self.display.limit]
        if isinstance(error, _FAULTS):
            return error.fault.slug, f"{where}\n{message}"
        if isinstance(error, AssertionError):
            return Diagnosis.OTHER, f"{where}\n{message}".strip()
        return Diagnosis.EXCEPTION, f"{where}\n{type(error).__name__}: {message}"
