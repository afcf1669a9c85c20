"""What `kernellab doctor` says about grading on this machine."""

import os
import stat
from itertools import takewhile
from pathlib import Path

from kernellab.cli.doctor import HealthCheck
from kernellab.errors import KernellabError
from kernellab_grader import sandbox
from kernellab_grader.authoring.scaffold import built_in_masters
from kernellab_grader.course.layout import Course


def findings() -> list[HealthCheck]:
    try:
        course = Course.find()
    except KernellabError:  # outside a course
        course = None
    return [_isolation(course), _solutions(course)] if "JUPYTERHUB_USER" in os.environ else [_isolation(course)]


def _isolation(course: Course | None) -> HealthCheck:
    settings = course.config.get("Judge", {}) if course else {}
    try:
        level = sandbox.choose(settings.get("isolation", "auto"))
    except KernellabError as error:
        return HealthCheck("isolation", False, str(error))
    stronger = takewhile(lambda other: other != level, sandbox.AUTOMATIC)
    passed_over = [f"Not {other}: {sandbox.obstacle(other) or f'{level} was chosen by name'}." for other in stronger]
    return HealthCheck("isolation", level != sandbox.Level.PROCESS, " ".join([sandbox.describe(level), *passed_over]))


def _solutions(course: Course | None) -> HealthCheck:
    """A hub's users often share one machine."""
    masters = list(built_in_masters().values())
    if course:
        masters += [path for lesson in course.lessons for path in (course.master(lesson), course.source(lesson))]
    if exposed := sorted({str(master.parents[1]) for master in masters if _anyone_can_read(master)}):
        detail = f"any user of this machine can read {' and '.join(exposed)}. Close each with: chmod o-rwx FOLDER"
        return HealthCheck("solutions", False, detail)
    return HealthCheck("solutions", True, "only their owner and group can read the masters")


def _anyone_can_read(file: Path) -> bool:
    reachable = file.is_file() and all(folder.stat().st_mode & stat.S_IXOTH for folder in file.resolve().parents)
    return reachable and bool(file.stat().st_mode & stat.S_IROTH)
