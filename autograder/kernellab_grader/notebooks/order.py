"""The order in which the sandbox runs a repaired notebook."""

import builtins
from collections import defaultdict

from kernellab_grader.notebooks.code import analyse
from kernellab_grader.notebooks.master import Role
from kernellab_grader.notebooks.matching import Part


def running_order(parts: list[Part]) -> list[Part]:
    """Top to bottom as far as the last code that earns points, without the demonstrations.

    Students run cells in any order. So a cell that needs a name which nothing has defined yet is preceded by the
    cell that defines it, even if that one comes later or is a demonstration. So is an import by the cells that write
    its module.
    """
    providers = {name: part for part in reversed(parts) if part.role is not Role.TEST for name in part.code.defines}
    writers = defaultdict(list)
    for part in parts:
        if part.code.file:
            writers[part.code.file.module].append(part)
    order: list[Part] = []
    started: set[Part] = set()
    known = set(dir(builtins))

    def add(part: Part, depth: int = 0) -> None:
        code = part.code
        if code.file and part in started:
            return
        started.add(part)
        known.update(code.defines)
        for module in sorted(analyse(code.file.text).modules if code.file else code.modules):
            # Once the first of a module's cells has run, the student's own order says when the others do.
            if module in writers and writers[module][0] not in started and depth < 50:
                for writer in writers[module]:
                    add(writer, depth + 1)
        if part.by_student and not part.is_demo and depth < 50:
            for name in sorted(code.reads):
                if name not in known and name in providers:
                    add(providers[name], depth + 1)
        order.append(part)

    for part in parts[: _end_of_work(parts)]:
        if part.role is Role.TEST:
            order.append(part)
        elif part.is_code and part.role is not Role.DEMO and not (part.is_demo and _only_shows(part)):
            add(part)
    return order


def _end_of_work(parts: list[Part]) -> int:
    """A marker needs the output of a manually graded cell too. The work for a task can be anywhere."""
    if any(part.master and part.master.nbgrader.get("task") for part in parts):
        return len(parts)
    graded = [part.is_code and part.master and part.master.points is not None for part in parts]
    return max((index + 1 for index, is_graded in enumerate(graded) if is_graded), default=0)


def _only_shows(part: Part) -> bool:
    """A changed demonstration still runs if the student imports or defines a function in it."""
    return not any(line.startswith(("def ", "import ", "from ")) for line in part.source.splitlines())
