"""Packs what the judge needs from a course. Every route to a grade starts here, so that they all agree."""

import json
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernellab.errors import KernellabError
from kernellab_grader.course.contents import Contents
from kernellab_grader.course.paths import CONTENTS, SECRET_FILE
from kernellab_grader.judge import Job, JobLimits
from kernellab_grader.notebooks.exercises import used_by

if TYPE_CHECKING:
    from nbgrader.coursedir import CourseDirectory


def make_job(
    coursedir: "CourseDirectory",
    lesson: str,
    submitted: bytes,
    *,
    master: bytes | None = None,
    secret: str | None = None,
) -> Job:
    """`master` and `secret` stand in for the course's files, for a lesson that is tried before anything is written."""
    root = Path(coursedir.root).resolve()
    source, release = root / coursedir.source_directory, root / coursedir.release_directory
    contents = Contents.of(source / lesson)
    paired = [path.with_suffix(".ipynb") for path in contents.masters.values()]
    for path in (path for path in paired if master is None and not path.is_file()):
        raise KernellabError(f"{path}: there is no such master; run 'kernellab release' first")
    if secret is None and not (root / SECRET_FILE).is_file():
        raise KernellabError(f"{root / SECRET_FILE}: the course's secret is missing; 'kernellab init' writes one")
    master = master or contents.saved(root, coursedir.config)
    helpers = _files(contents.folder, but=[*contents.masters.values(), contents.folder / CONTENTS])
    code = [
        _code(paired[0], master),
        *(data.decode("utf-8", "replace") for name, data in helpers.items() if name.endswith(".py")),
    ]
    handed_out = contents.handed_out()
    settings = coursedir.config.get("Judge", {})
    private = (root, source, root / coursedir.submitted_directory, root / coursedir.autograded_directory)
    return Job(
        lesson=lesson,
        master=master,
        submitted=submitted,
        secret=secret or (root / SECRET_FILE).read_text(encoding="utf-8-sig").strip(),
        limits=_limits(settings.get("limits", {})),
        isolation=settings.get("isolation", "auto"),
        exercises=used_by("\n".join(code), root),
        files=handed_out if contents.patterns else _files(release / lesson),
        private_files={name: data for name, data in helpers.items() if name not in handed_out},
        private_folders=tuple(map(str, private)),
    )


def _code(path: Path, master: bytes) -> str:
    try:
        return "\n".join("".join(cell["source"]) for cell in json.loads(master)["cells"] if cell["cell_type"] == "code")
    except (ValueError, KeyError, TypeError) as error:
        raise KernellabError(f"{path}: not a notebook that can be read: {error}") from error


def _limits(settings: dict[str, Any]) -> JobLimits:
    kinds: dict[str, Any] = {limit.name: int if limit.type is int else float for limit in fields(JobLimits)}
    for name, value in settings.items():
        if name not in kinds:
            raise KernellabError(f"nbgrader_config.py: c.Judge.limits has no {name!r}; it has {', '.join(kinds)}")
        if not isinstance(value, int | float) or not kinds[name](min(value, 1e12)) > 0:
            raise KernellabError(f"nbgrader_config.py: c.Judge.limits[{name!r}] must be above zero, not {value!r}")
    return JobLimits(**{name: kinds[name](min(value, 1e12)) for name, value in settings.items()})


def _files(folder: Path, but: Collection[Path] = ()) -> dict[str, bytes]:
    found = {file.relative_to(folder): file for file in sorted(folder.rglob("*")) if file.is_file() and file not in but}
    return {
        name.as_posix(): file.read_bytes()
        for name, file in found.items()
        if name.suffix != ".ipynb" and not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }
