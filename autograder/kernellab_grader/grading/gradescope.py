"""What Gradescope's run_autograder runs: one submission in, results.json out."""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

from kernellab.errors import KernellabError
from kernellab_grader import intake, judge, sandbox
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.jobs import lesson_job
from kernellab_grader.records.status import Status
from kernellab_grader.sandbox.users import close_private_files

_PROVISIONAL = (
    "THIS SCORE IS NOT FINAL. The autograder couldn't be sure that it saw all of your work on the tests below. "
    "Put all of your code in the notebook's answer cells and upload it again, or ask the course staff to mark them."
)


def run(root: Path, lesson: str, visibility: str) -> dict[str, Any]:
    course = Course.find(root / "source" / "course")
    (root / "results").mkdir(exist_ok=True)
    private = [root / name for name in ("source", "submission", "submission_metadata.json", "results")]
    job = lesson_job(course, lesson, private=private)
    job = replace(job, isolation=_isolation(root, job.private_folders))
    with tempfile.TemporaryDirectory() as scratch:
        download = Path(scratch, "download")
        shutil.copytree(root / "submission", download / "student" / lesson, symlinks=True)
        try:
            found = intake.take_in(
                intake.Register.open(Path(scratch)), download, {lesson: json.loads(job.master)}, intake.Options()
            )
        except ValueError:
            found = []
        usable = [submission for submission in found if not submission.problem]
        if not usable:
            return _refusal(f"your upload has no notebook that can be graded. Upload {lesson}.ipynb")
        result = judge.grade(replace(job, submitted=usable[0].read()))

    if result.status == Status.GRADER_ERROR:
        # With no results.json, Gradescope shows staff a failed run. It would record any score as the student's.
        raise SystemExit(f"The grader failed: {result.reason}\n{result.traceback}")
    if result.status != Status.OK or result.notebook is None:
        return _refusal(result.reason)
    graded = [outcome for outcome in result.outcomes if outcome.max_points]
    # Gradescope's format has no way to hold a score back, so a doubt is told to the student and the staff.
    doubts = {outcome.exercise: result.doubts[outcome.cell] for outcome in graded if outcome.cell in result.doubts}
    opening = [_PROVISIONAL, *(f"- {name}: {doubt}" for name, doubt in doubts.items()), ""]
    return {
        "score": sum(outcome.points or 0 for outcome in graded),
        "output": "\n".join(
            [*(opening if doubts else ["Your notebook was graded."]), *usable[0].notes, *result.repairs]
        ),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"needs_a_person": doubts, "isolation": result.isolation},
        "tests": [
            *(_test(outcome, result.doubts.get(outcome.cell), visibility) for outcome in graded),
            *_figures(result.notebook, visibility),
        ],
        "leaderboard": [
            {"name": f"{outcome.exercise} speed", "value": round(outcome.speed, 3)}
            for outcome in result.outcomes
            if outcome.speed is not None
        ],
    }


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


def _test(outcome: judge.Outcome, doubt: str | None, visibility: str) -> dict[str, Any]:
    entry = {
        "name": outcome.exercise,
        "score": outcome.points,
        "max_score": outcome.max_points,
        "status": "passed" if outcome.points == outcome.max_points else "failed",
        "output": outcome.text,
        "output_format": "text",
        "visibility": visibility,
    }
    if doubt:
        entry |= {"name": f"{outcome.exercise} (not final: needs a person)", "output": f"{doubt}\n\n{outcome.text}"}
    return entry


def _refusal(reason: str) -> dict[str, Any]:
    return {"score": 0, "output": f"Nothing was graded: {reason}", "output_format": "text", "tests": []}


def _figures(notebook: str, visibility: str) -> list[dict[str, Any]]:
    """The pictures that test cells drew. Gradescope shows an entry that has no score as a plain section."""
    figures = []
    for cell in json.loads(notebook)["cells"]:
        marks = cell["metadata"].get("nbgrader", {})
        if not marks.get("grade") or marks.get("solution"):
            continue
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "image/png" in data:
                picture, alt = escape("".join(data["image/png"]).strip()), escape("".join(data.get("text/plain", "")))
                image = f'<img src="data:image/png;base64,{picture}" alt="{alt}">'
                figures.append(
                    {"name": marks["grade_id"], "output": image, "output_format": "html", "visibility": visibility}
                )
    return figures


if __name__ == "__main__":
    folder, lesson_name, shown = sys.argv[1:]
    results = Path(folder, "results", "results.json")
    results.unlink(missing_ok=True)
    try:
        files.write(results, json.dumps(run(Path(folder), lesson_name, shown), indent=1))
    except KernellabError as error:
        raise SystemExit(f"Nothing was graded: {error}") from None
