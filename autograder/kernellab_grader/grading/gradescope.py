"""What Gradescope's run_autograder runs: one submission in, results.json out."""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

from kernellab_grader import intake, judge
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.jobs import lesson_job
from kernellab_grader.records.status import Status


def run(root: Path, lesson: str, visibility: str) -> dict[str, Any]:
    course = Course.find(root / "source" / "course")
    job = lesson_job(course, lesson, private=[root / "source", root / "submission", root / "results"])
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
    tests = [
        {
            "name": outcome.exercise,
            "score": outcome.points,
            "max_score": outcome.max_points,
            "status": "passed" if outcome.points == outcome.max_points else "failed",
            "output": outcome.text,
            "output_format": "text",
            "visibility": visibility,
        }
        for outcome in result.outcomes
        if outcome.max_points
    ]
    return {
        "score": sum(outcome.points or 0 for outcome in result.outcomes),
        "output": "\n".join(["Your notebook was graded.", *usable[0].notes, *result.repairs]),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests + _figures(result.notebook, visibility),
        "leaderboard": [
            {"name": f"{outcome.exercise} speed", "value": round(outcome.speed, 3)}
            for outcome in result.outcomes
            if outcome.speed is not None
        ],
    }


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
    files.write(results, json.dumps(run(Path(folder), lesson_name, shown), indent=1))
