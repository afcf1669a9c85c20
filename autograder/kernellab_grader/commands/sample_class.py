"""`kernellab demo`: a new course, and a sample class graded in it for real."""

import csv
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.authoring import scaffold
from kernellab_grader.commands.runs import grade
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONFIG
from kernellab_grader.grading.options import Options
from kernellab_grader.notebooks.handouts import answer_cells, answered, handout
from kernellab_grader.notebooks.pairs import as_json, read_master

LESSON = "03_convolution"
MARKER = ".kernellab-demo"

# Each student's description, and the edit that turns the solution into their work. None leaves the lesson untouched.
Edit = tuple[str, str]
FLIPPED: Edit = ("in_channel, down, across]", "in_channel, filter_height - 1 - down, filter_width - 1 - across]")
NO_STRIDE: Edit = (" * stride + ", " + ")
CLASS: dict[str, tuple[str, list[Edit] | None]] = {
    "sample-01": ("right", []),
    "sample-02": ("flips the filter", [FLIPPED]),
    "sample-03": ("forgets the stride", [NO_STRIDE]),
    "sample-04": ("untouched", None),
}


def sample_notebook(course: Course, lesson: str, edits: list[Edit] | None) -> str:
    """The handout as a student would hand it in, answered with the master's code after these edits."""
    master = read_master(course, lesson)
    notebook = handout(course, master)
    if edits is None:
        return as_json(notebook)
    notebook = answered(notebook, master)
    answers = answer_cells(notebook)
    for old, new in edits:
        if not any(old in cell.source for cell in answers):
            raise KernellabError(f"{course.master(lesson)} no longer has {old!r}, where a sample's bug goes")
        for cell in answers:
            cell.source = cell.source.replace(old, new)
    return as_json(notebook)


def demo(out: Path, jobs: int) -> list[str]:
    """Running it again uses the same course, and keeps what the user has marked or edited there."""
    out = out.resolve()
    if not (out / MARKER).exists():
        for name in ("course", "download", "feedback", "grades.csv", "report.html"):
            if (out / name).exists():
                raise KernellabError(f"{out / name} exists and isn't from the demo. Give --out another folder.")
        files.write(out / MARKER, "`kernellab demo` made this folder. You can delete it.\n")
    course = Course(out / "course") if (out / "course" / CONFIG).exists() else scaffold.init(out / "course")
    for student, (_, edits) in CLASS.items():
        if not (sample := out / "download" / student / LESSON / f"{LESSON}.ipynb").exists():
            files.write(sample, sample_notebook(course, LESSON, edits))
    lines = grade(course, out / "download", out, Options(), jobs)

    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["student_id"] in CLASS]
    lines.append("")
    for row in rows:
        score = f"{row['score']} of {row['max_score']}" if row["score"] else row["status"]
        lines.append(f"  {row['student_id']}  {score:>12}  {CLASS[row['student_id']][0]}")
    pages = [out / "feedback" / student / LESSON / f"{LESSON}.html" for student in CLASS]
    return [*lines, "", f"What a bug looks like: {pages[1]}", f"Open this feedback page: {pages[0]}"]
