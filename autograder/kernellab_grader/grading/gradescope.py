"""What Gradescope's run_autograder runs: finds the notebook, and makes the container safe for it."""

import hashlib
import json
import os
import pickle
import sys
import tempfile
from dataclasses import replace
from datetime import UTC
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader import sandbox
from kernellab_grader.course import files, quick_start  # noqa: F401
from kernellab_grader.course.layout import Course
from kernellab_grader.grading import gradescope_results
from kernellab_grader.grading.jobs import lesson_job
from kernellab_grader.lms.download import DownloadReader
from kernellab_grader.lms.files import walk
from kernellab_grader.lms.platform import Sent
from kernellab_grader.lms.platforms import folder
from kernellab_grader.lms.recognition import Lessons
from kernellab_grader.records.dates import DateReader
from kernellab_grader.sandbox.users import close_private_files


def run(root: Path, lesson: str, visibility: str) -> None:
    results = root / "results" / "results.json"
    results.unlink(missing_ok=True)
    course = Course.find(root / "source" / "course")
    results.parent.mkdir(exist_ok=True)
    private = [root / name for name in ("source", "submission", "submission_metadata.json", "results")]
    job = lesson_job(course, lesson, private=private)
    job = replace(job, isolation=_isolation(root, job.private_folders))
    found = _notebook(root / "submission", lesson, job.master)
    if found is None:
        wanted = " and ".join(f"{name}.ipynb" for name in course.notebooks(lesson))
        reason = f"your upload has no notebook that can be graded. Upload {wanted}"
        files.write(results, json.dumps(gradescope_results.refusal(reason)))
        return
    work = (replace(job, submitted=found[0]), found[1])

    # A new program takes this one's place. It needs none of nbgrader, whose memory the container can't spare.
    with tempfile.TemporaryFile() as file:
        pickle.dump(work, file)
        file.seek(0)
        os.dup2(file.fileno(), sys.stdin.fileno())
    os.execv(sys.executable, [sys.executable, "-P", "-m", gradescope_results.__name__, str(results), visibility])


def _notebook(upload: Path, lesson: str, master: bytes) -> tuple[bytes, tuple[str, ...]] | None:
    """The file to grade, and what to tell the student about that choice."""
    kept: dict[str, bytes] = {}

    def keep(data: bytes) -> str:
        kept[digest := hashlib.sha256(data).hexdigest()] = data
        return digest

    reader = DownloadReader(Lessons({lesson: json.loads(master)}), keep, DateReader(UTC), lesson)
    attempts = reader.attempts([Sent(file, "id:student", file.name) for file in walk(upload)], folder.platform, upload)
    usable = [attempt for attempt in attempts if not attempt.problem and not attempt.is_passed_over]
    return (kept[usable[0].digest], usable[0].notes) if usable else None


def _isolation(root: Path, private_folders: tuple[str, ...]) -> sandbox.Level:
    """A sandbox if one works, and else another user. The course's own setting was made for another machine."""
    levels = [*sandbox.AUTOMATIC, sandbox.Level.USER]
    if named := os.environ.get("KERNELLAB_ISOLATION"):
        levels = [level for level in levels if level == named]
    for level in levels:
        if level == sandbox.Level.USER and os.geteuid() == 0:
            root.chmod(root.stat().st_mode & ~0o022)  # or results/ could be swapped for another folder
            close_private_files(private_folders)
        if sandbox.obstacle(level) is None:
            return level
    reasons = "; ".join(f"{level}: {sandbox.obstacle(level)}" for level in levels) or f"{named!r} is no sandbox"
    raise KernellabError(f"student code can't be kept from the solutions here ({reasons})")


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]), *sys.argv[2:])
    except KernellabError as error:
        raise SystemExit(f"Nothing was graded: {error}") from None
