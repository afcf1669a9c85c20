"""Packs what the judge needs from a course. Every route to a grade starts here, so that they all agree."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernellab.errors import KernellabError
from kernellab_grader.judge import Job, Limits
from kernellab_grader.judge.job import SECRET_FILE

if TYPE_CHECKING:
    from nbgrader.coursedir import CourseDirectory


def make_job(coursedir: "CourseDirectory", lesson: str, submitted: bytes, notebook: str | None = None) -> Job:
    """`notebook` is the master's name, where an assignment has one that differs from its own."""
    root = Path(coursedir.root).resolve()
    source, release = root / coursedir.source_directory, root / coursedir.release_directory
    master = source / lesson / f"{notebook or lesson}.ipynb"
    if not master.is_file():
        raise KernellabError(f"{master}: there is no such master; run 'kernellab release' first")
    if not (root / SECRET_FILE).is_file():
        raise KernellabError(f"{root / SECRET_FILE}: the course's secret is missing; 'kernellab init' writes one")
    settings = coursedir.config.get("Judge", {})
    private = (root, source, root / coursedir.submitted_directory, root / coursedir.autograded_directory)
    return Job(
        lesson=lesson,
        master=master.read_bytes(),
        submitted=submitted,
        secret=(root / SECRET_FILE).read_text(encoding="utf-8-sig").strip(),
        limits=_limits(settings.get("limits", {})),
        isolation=settings.get("isolation", "auto"),
        exercises={file.name: file.read_bytes() for file in sorted(root.glob("exercises/[!.]*.py"))},
        files=_files(release / lesson),
        private_files=_files(master.parent, but=master.with_suffix(".py")),
        private_folders=tuple(map(str, private)),
    )


def _limits(settings: dict[str, Any]) -> Limits:
    kinds: dict[str, Any] = {limit.name: int if limit.type is int else float for limit in fields(Limits)}
    for name, value in settings.items():
        if name not in kinds:
            raise KernellabError(f"nbgrader_config.py: c.Judge.limits has no {name!r}; it has {', '.join(kinds)}")
        if not isinstance(value, int | float) or not kinds[name](min(value, 1e12)) > 0:
            raise KernellabError(f"nbgrader_config.py: c.Judge.limits[{name!r}] must be above zero, not {value!r}")
    return Limits(**{name: kinds[name](min(value, 1e12)) for name, value in settings.items()})


def _files(folder: Path, but: Path | None = None) -> dict[str, bytes]:
    found = {file.relative_to(folder): file for file in sorted(folder.rglob("*")) if file.is_file() and file != but}
    return {
        name.as_posix(): file.read_bytes()
        for name, file in found.items()
        if name.suffix != ".ipynb" and not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }
