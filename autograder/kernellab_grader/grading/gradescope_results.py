"""The second half of Gradescope's run_autograder: grades the job on standard input, and writes results.json."""

import json
import pickle
import sys
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

from kernellab_grader import judge
from kernellab_grader.course import files
from kernellab_grader.records import owners
from kernellab_grader.records.people import Person
from kernellab_grader.records.status import Status

_PROVISIONAL = (
    "THIS SCORE IS NOT FINAL. The autograder couldn't be sure that it saw all of your work on the tests below, "
    "or that it is yours. Mend the cause and upload the notebook again, with all of your code in its answer cells, "
    "or ask the course staff to mark them."
)


def with_owners_doubted(result: judge.Result, metadata: Path) -> judge.Result:
    """`metadata` is submission_metadata.json, which names who uploaded the notebook, and their partners."""
    if not (owned := [outcome for outcome in result.outcomes if outcome.owner and outcome.points]):
        return result
    users = json.loads(metadata.read_bytes())["users"]
    authors = [Person(name=user.get("name") or "", email=user.get("email") or "") for user in users]
    doubts = {outcome.cell: reason for outcome in owned if (reason := owners.doubt(outcome.owner, authors, []))}
    return replace(result, doubts=result.doubts | doubts)


def as_results(result: judge.Result, notes: Sequence[str], visibility: str) -> dict[str, Any]:
    """The contents of results.json. `notes` say how the notebook was picked from the upload."""
    if result.status == Status.GRADER_ERROR:
        # With no results.json, Gradescope shows staff a failed run. It would record any score as the student's.
        raise SystemExit(f"The grader failed: {result.reason}\n{result.traceback}")
    if result.status != Status.OK or result.notebook is None:
        return refusal(result.reason)
    graded = [outcome for outcome in result.outcomes if outcome.max_points]
    # Gradescope's format has no way to hold a score back, so a doubt is told to the student and the staff.
    doubts = {outcome.exercise: result.doubts[outcome.cell] for outcome in graded if outcome.cell in result.doubts}
    opening = [_PROVISIONAL, *(f"- {name}: {doubt}" for name, doubt in doubts.items()), ""]
    return {
        "score": sum(outcome.points or 0 for outcome in graded),
        "output": "\n".join([*(opening if doubts else ["Your notebook was graded."]), *notes, *result.repairs]),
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


def _test(outcome: judge.CellOutcome, doubt: str | None, visibility: str) -> dict[str, Any]:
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


def refusal(reason: str) -> dict[str, Any]:
    """The results for an upload that the student must mend."""
    return {"score": 0, "output": f"Nothing was graded: {reason}", "output_format": "text", "tests": []}


def _figures(notebook: str, visibility: str) -> list[dict[str, Any]]:
    """The pictures that test cells drew. Gradescope shows an entry that has no score as a plain section."""
    figures = []
    for cell in json.loads(notebook)["cells"]:
        marks = cell["metadata"].get("nbgrader", {})
        if not marks.get("grade") or marks.get("solution"):
            continue
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if image := _as_image(data):
                figures.append(
                    {"name": marks["grade_id"], "output": image, "output_format": "html", "visibility": visibility}
                )
    return figures


def _as_image(data: dict[str, Any]) -> str:
    """HTML for an output that is a picture. kernellab's own plots are HTML already, which the judge has cleaned."""
    if "image/png" in data:
        picture, alt = escape("".join(data["image/png"]).strip()), escape("".join(data.get("text/plain", "")))
        return f'<img src="data:image/png;base64,{picture}" alt="{alt}">'
    html = "".join(data.get("text/html", ""))
    return html if "<img " in html else ""


if __name__ == "__main__":
    job, upload_notes = pickle.load(sys.stdin.buffer)
    results = Path(sys.argv[1])
    judged = with_owners_doubted(judge.grade(job), results.parents[1] / "submission_metadata.json")
    files.write(results, json.dumps(as_results(judged, upload_notes, sys.argv[2]), indent=1))
