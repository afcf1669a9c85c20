"""A download through the real commands, the sandbox and the gradebook, and back out."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

from kernellab_grader.authoring.scaffold import init
from tests.course.tiny import MASTER
from tests.lms.classroom import LINEAR, read_csv, zipped
from tests.lms.test_uploads import CANVAS, worksheet

pytestmark = pytest.mark.slow
POLICY = ["--due", "2027-03-05", "--timezone", "Europe/Berlin", "--late-penalty", "10"]


def run(course, program, *arguments):
    programs = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [programs / program, *arguments], cwd=course.root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def grades(course):
    return {row["student_id"]: row for row in read_csv(course.root / "out/grades.csv")}


@pytest.fixture
def course(tmp_path):
    (tmp_path / "master.py").write_text(MASTER, encoding="utf-8")
    return init(tmp_path / "course", {LINEAR: tmp_path / "master.py"})


def solved(course):
    """The handout, with the master's answers."""
    master, handout = (json.loads(path.read_bytes()) for path in (course.source(LINEAR), course.handout(LINEAR)))
    answers = {
        marks["grade_id"]: cell["source"]
        for cell in master["cells"]
        if (marks := cell["metadata"].get("nbgrader", {})).get("solution")
    }
    for cell in handout["cells"]:
        cell["source"] = answers.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), cell["source"])
    return json.dumps(handout, indent=1).encode()


def mark_written(course, key, score):
    with Gradebook(course.db_url) as book:
        grade = book.find_grade("written", LINEAR, LINEAR, key)
        grade.manual_score, grade.needs_manual_grade = score, False
        book.db.commit()


def test_a_damaged_canvas_download(course):
    work = solved(course)
    download = {
        "sample01_LATE_1_11_work.zip": zipped({"final (2).ipynb": work, "__MACOSX/._final (2).ipynb": b""}),
        "sample02_2_12_01_linear.ipynb": course.handout(LINEAR).read_bytes(),
        "sample03_3_13_mine.ipynb": work[: len(work) // 2],
        "sample04_4_14_01_linear.pdf": b"%PDF",
        "sample06_6_16_work.zip": b"PK",
    }
    (course.root / "in.zip").write_bytes(zipped(download))
    (course.root / "canvas.csv").write_text(CANVAS, encoding="utf-8-sig")
    command = ["grade", "in.zip", "--out", "out", "--roster", "canvas.csv", *POLICY]
    run(course, "kernellab", *command)
    rows = grades(course)
    assert [row["status"] for row in rows.values()] == [
        *["ok", "ok", "unreadable", "no-notebook", "missing", "unreadable", "missing"]
    ]
    automatic, maximum = float(rows["1"]["score"]), float(rows["1"]["max_score"])
    assert (automatic, rows["1"]["final"], rows["2"]["score"]) == (maximum - 2, "no", "0")
    assert "Nothing has changed" in run(course, "kernellab", *command)

    mark_written(course, "1", 2)
    (course.root / "times.csv").write_text("login;time\ns01;06.03.2027 09:00\n", encoding="utf-8")
    run(course, "kernellab", "export", "--out", "out", "--times", "times.csv")
    uploaded = {row["ID"]: row["Lab 1: Linear (8)"] for row in read_csv(course.root / "out/canvas/gradebook.csv")}
    assert uploaded == {"": "20", "1": "18", "2": "0"}
    with zipfile.ZipFile(course.root / "out/canvas/01_linear-feedback.zip") as archive:
        assert b"final (2).ipynb" in archive.read("sample01_LATE_1_11_01_linear.html")
        assert b"No notebook was handed in, only 01_linear.pdf" in archive.read("sample04_4_14_01_linear.html")
        assert b"has no grade yet" in archive.read("sample03_3_13_01_linear.html")


def test_a_moodle_download_costs_the_same_under_nbgrader(course):
    (course.root / "in.zip").write_bytes(zipped({"样本 01_1_assignsubmission_file/mine.ipynb": solved(course)}))
    (course.root / "sheet.csv").write_text(worksheet("de"), encoding="utf-8")
    run(course, "kernellab", "grade", "in.zip", "--out", "out", "--roster", "sheet.csv", *POLICY)
    row = grades(course)["1"]
    assert float(row["late_penalty"]) == pytest.approx(float(row["max_score"]) / 10)

    run(course, "nbgrader", "autograde", LINEAR, "--force")
    with Gradebook(course.db_url) as book:
        submission = book.find_submission(LINEAR, "1")
        assert submission.score - submission.late_submission_penalty == pytest.approx(float(row["score"]))

    mark_written(course, "1", 2)
    run(course, "kernellab", "export", "--out", "out")
    filled = read_csv(course.root / "out/moodle/01_linear-worksheet.csv")
    assert [row["Bewertung"] for row in filled] == ["90,00", "", "", ""]
