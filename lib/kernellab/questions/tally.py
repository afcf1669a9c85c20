"""What a saved notebook earns on its visible tests. Its code runs in a child, which may crash or hang."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernellab.errors import KernellabError
from kernellab.runner import wire
from kernellab.runner.notebook import CELL_FILE, Notebook
from kernellab.runner.supervisor import Budget, StoppedError
from kernellab.system.cells import as_python
from kernellab.system.statements import is_definition, is_demonstration

MAX_FILE_BYTES = 200 << 20
STATEMENT_SECONDS, TEST_SECONDS = 60, 900
MAX_RESTARTS = 10


@dataclass(frozen=True)
class GradedCell:
    number: int
    python: str  # empty unless it is code
    name: str
    points: float
    is_test: bool
    is_demo: bool


@dataclass(frozen=True)
class EarnedPoints:
    """`earned` is None where only a person or a hidden test can tell. `reason` explains anything short of `points`."""

    name: str
    earned: float | None
    points: float
    reason: str = ""


def read(path: Path) -> list[GradedCell]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise KernellabError(f"{path}: it is larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        return [_cell(number, cell) for number, cell in enumerate(json.loads(path.read_bytes())["cells"], 1)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise KernellabError(f"{path}: it can't be read as a notebook ({error})") from error


def _cell(number: int, cell: dict[str, Any]) -> GradedCell:
    metadata, is_code = cell.get("metadata") or {}, cell["cell_type"] == "code"
    grading = metadata.get("nbgrader") or {}
    return GradedCell(
        number,
        as_python("".join(cell["source"])) if is_code else "",
        grading.get("grade_id", ""),
        float(grading.get("points", 0)) if grading.get("grade") or grading.get("task") else 0.0,
        is_test=is_code and bool(grading.get("grade")) and not grading.get("solution"),
        is_demo="demo" in metadata.get("tags", ()),
    )


class Tally:
    """Iterate over it for the marks, as each is known. `problems` then has what went wrong outside the tests."""

    def __init__(self, cells: list[GradedCell], folder: Path) -> None:
        self.cells, self.folder = cells, folder
        self.problems: list[str] = []
        self._marked: set[int] = set()
        self._left_out: set[tuple[int, int]] = set()

    def __iter__(self) -> Iterator[EarnedPoints]:
        while waiting := [cell for cell in self.cells if cell.points and cell.number not in self._marked]:
            if len(self._left_out) > MAX_RESTARTS:
                raise KernellabError(f"the notebook crashed or hung too often. First, {self.problems[0]}")
            child = Notebook.in_folder(self.folder)
            try:
                child.greeting()
                child.ask(_budget(STATEMENT_SECONDS), "enter", folder=str(self.folder.resolve()), file=None)
                with suppress(StoppedError):  # It has been noted, and a new child goes on without its cause.
                    yield from self._run(child, self.cells[: waiting[-1].number])
            finally:
                child.kill()

    def _run(self, child: Notebook, cells: list[GradedCell]) -> Iterator[EarnedPoints]:
        for cell in cells:
            if not cell.is_test:
                self._prepare(child, cell)
            if not cell.points or cell.number in self._marked:
                continue
            self._marked.add(cell.number)
            if not cell.is_test:
                yield EarnedPoints(cell.name, None, cell.points, "A person marks this.")
                continue
            try:
                yield _test(child, cell)
            except StoppedError as stop:
                yield EarnedPoints(cell.name, 0, cell.points, f"The test {stop}.")
                raise

    def _prepare(self, child: Notebook, cell: GradedCell) -> None:
        """Run what a test may need. Checks and pictures would only take time."""
        chosen = [
            index
            for index, statement in enumerate(_statements(cell))
            if (is_definition(statement) if cell.is_demo else not is_demonstration(statement))
            and (cell.number, index) not in self._left_out
        ]
        try:
            errors = _execute(child, cell, cell.python, chosen, STATEMENT_SECONDS)
        except StoppedError as stop:
            index = child.statement if isinstance(child.statement, int) else -1 - len(self._left_out)
            self._left_out.add((cell.number, index))
            self.problems.append(f"cell {cell.number} {stop}, and that statement was left out")
            raise
        if cell.is_demo:  # Its errors come of the parts that were left out.
            return
        found = [f"cell {cell.number}, {error}" for error in errors if "NotImplementedError" not in error]
        self.problems += [problem for problem in found if problem not in self.problems]


def _test(child: Notebook, cell: GradedCell) -> EarnedPoints:
    statements = _statements(cell)
    last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else None
    errors = _execute(child, cell, cell.python, list(range(len(statements))), TEST_SECONDS)
    if not (errors or statements or last):
        return EarnedPoints(cell.name, None, cell.points, "This is tested only after you hand in.")
    if not errors:
        value = ast.unparse(last) if last else "None"
        asking = f"import kernellab.questions.points as _points; _mark = _points.explained(({value}), {cell.points})"
        errors = _execute(child, cell, "\n" * (last.lineno - 1 if last else 0) + asking, [0, 1], TEST_SECONDS)
    if errors:
        return EarnedPoints(cell.name, 0, cell.points, f"The test failed at {errors[0]}")
    earned, reason = wire.decode(child.ask(_budget(STATEMENT_SECONDS), "export", name="_mark")["value"][1])
    return EarnedPoints(cell.name, earned, cell.points, reason)


def _statements(cell: GradedCell) -> list[ast.stmt]:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):  # The child reports it.
        return ast.parse(cell.python).body
    return []


def _execute(child: Notebook, cell: GradedCell, python: str, statements: list[int], seconds: float) -> list[str]:
    code = {"python": python, "filename": CELL_FILE.format(cell.number), "statements": statements}
    errors: list[str] = child.ask(_budget(seconds), "run", limit=0, **code)["errors"]
    if failure := next((error for error in errors if "CheckerError" in error), None):
        raise KernellabError(f"{cell.name}: {failure}")  # That is no verdict, so it mustn't show as a zero.
    return errors


def _budget(seconds: float) -> Budget:
    return Budget(seconds, seconds)
