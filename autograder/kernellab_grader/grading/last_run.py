"""Telling that a run would change nothing, before the seconds that importing nbgrader takes."""

import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from kernellab_grader.course import files
from kernellab_grader.course.contents import frame_files, is_litter
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONFIG

FILE = Path("cache", "last-run.json")


def remember(course: Course, request: str, written: Iterable[Path], lines: list[str]) -> None:
    paths = [str(path) for path in written]
    last = {"state": _state(course, request, paths), "written": paths, "lines": lines}
    files.write(course.private / FILE, json.dumps(last))


def recall(course: Course, request: str) -> list[str] | None:
    """What the last run said, if it was asked the same, and all that it read and wrote is as it left it."""
    if course.db_file is None:
        return None
    try:
        last = json.loads((course.private / FILE).read_text(encoding="utf-8"))
        return last["lines"] if last["state"] == _state(course, request, last["written"]) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _state(course: Course, request: str, written: list[str]) -> str:
    read = [course.root / CONFIG, course.policy_file, course.secret_file, *course.exercises]
    read += frame_files(course.root, course.config).values()
    read += [path for lesson in course.lessons for path in course.folder(lesson).rglob("*") if not is_litter(path)]
    if course.db_file:
        read += [course.db_file, Path(f"{course.db_file}-wal")]
    contents = [f"{path}:{files.digest(path.read_bytes())}" for path in sorted(read) if path.is_file()]

    own = [course.submitted_folder, course.root / "autograded", course.earlier_folder]
    outputs = sorted(
        [course.records_file, *map(Path, written), *(path for folder in own for path in folder.rglob("*"))]
    )
    stats = [f"{path}:{path.stat().st_size}:{path.stat().st_mtime_ns}" for path in outputs if path.is_file()]
    return files.digest(version("kernellab"), request, *contents, *stats)
