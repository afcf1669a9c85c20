"""The master's own answers, which speed questions time beside the student's."""

import ast
import linecache
from contextlib import suppress
from typing import Any

from kernellab.system.cells import NoShell
from kernellab.system.statements import is_demonstration
from kernellab_grader.judge.display import Display
from kernellab_grader.judge.handles import Handle
from kernellab_grader.judge.live import LiveNotebook
from kernellab_grader.notebooks.master import MasterCell, Role
from kernellab_grader.notebooks.matching import Part
from kernellab_grader.notebooks.order import running_order
from kernellab_grader.sandbox import processes

_CELL_FILE = "<ipython-input-{}-master>"  # Numba's cache=True accepts only this form for code that has no file


class MasterAnswers:
    """For one test cell. The master's cells run only if it asks, in the judge, and apart from the tests' names."""

    def __init__(self, master: list[MasterCell], test: MasterCell, display: Display, notebook: LiveNotebook) -> None:
        self.cells, self.display, self.notebook = master[: master.index(test) + 1], display, notebook

    def answers(self) -> dict[str, Any]:
        names: dict[str, Any] = {"__name__": "__main__", "get_ipython": NoShell}
        parts = running_order([Part(cell.role, cell.is_code, cell.source, cell) for cell in self.cells])
        with self.display.capture([]):  # what they print must not reach the feedback
            for number, part in enumerate(parts):
                if part.role is not Role.TEST:
                    _run(part, _CELL_FILE.format(number), names)
        return {name: names[name] for cell in self.cells for name in cell.answer_names if callable(names.get(name))}

    def name_of(self, kernel: Any) -> str | None:
        given = (name for cell in self.cells for name in cell.answer_names)
        return next((name for name in given if self.notebook.names.get(name) is kernel), None)

    def clear_machine(self) -> None:
        Handle.close_all()
        self.notebook.run.close()
        processes.end_descendants()


def _run(part: Part, filename: str, names: dict[str, Any]) -> None:
    code = part.code
    linecache.cache[filename] = (len(code.python), None, code.python.splitlines(keepends=True), filename)
    for statement in code.statements:
        if not is_demonstration(statement):
            with suppress(Exception):  # as in the sandbox: if an answer needed it, timing that answer fails
                exec(compile(ast.Module([statement], []), filename, "exec"), names)
