"""Writes course.zip: a term's grading by the kernellab of commit 37a8004, which must be the one that is installed.

It holds the course, the downloads and sheets that it was given, and the grades.csv that it wrote last.
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from kernellab_grader.course.demo import sample_notebook
from kernellab_grader.course.scaffold import init
from nbgrader.api import Gradebook
from tests.course.tiny import DROPS_SIGN, KEEPS_LAST, MASTER, RIGHT

GRADEBOOK = """\
Student,ID,SIS User ID,SIS Login ID,Section,sums (8)
    Points Possible,,,,,12.00
""" + "".join(f'"Sample, 0{n}",10{n},A0{n},s0{n},Main,\n' for n in range(1, 8))
WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,Last modified (submission),\
Last modified (grade)
Participant 11,Sample 11,s11@example.edu,Submitted for grading,,100.00,Yes,"Friday, 12 March 2027, 9:00 AM",-
Participant 12,Sample 12,s12@example.edu,Submitted for grading,,100.00,Yes,"Saturday, 13 March 2027, 9:00 AM",-
"""


def run(program, *arguments):
    programs = Path(sys.executable).parent
    subprocess.run([programs / program, *arguments], check=True, env=os.environ | {"PATH": f"{programs}:{os.defpath}"})


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content, encoding="utf-8")


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def mark(course, key, cell, points, comment=None):
    with Gradebook(course.db_url) as book:
        grade = book.find_grade(cell, "sums", "sums", key)
        grade.manual_score, grade.needs_manual_grade = points, False
        if comment:
            book.find_comment(cell, "sums", "sums", key).manual_comment = comment
        book.db.commit()


def teach(folder):
    write(folder / "sums.py", MASTER)
    course = init(folder / "course", {"sums": folder / "sums.py"})
    os.chdir(course.root)
    run("kernellab", "new", "square")
    run("kernellab", "release")

    right, wrong = (sample_notebook(course, "sums", edits) for edits in (RIGHT, KEEPS_LAST))
    canvas = {
        "sample01_101_9001_sums.ipynb": right,
        "sample02_LATE_102_9002_sums (1).ipynb": wrong,
        "sample03_LATE_103_9003_sums.ipynb": sample_notebook(course, "sums", DROPS_SIGN),
        "sample04_104_9004_sums.pdf": "%PDF",
        "sample05_105_9005_sums.ipynb": right[:300],
    }
    write_zip("../canvas.zip", canvas)
    write("../gradebook.csv", GRADEBOOK)
    write("../times.csv", "login,time\ns02,2027-03-07 09:00\ns03,2027-03-07 09:00\n")
    write("../extensions.csv", "id,days\n103,1\n107,3\n")
    policy = ["--due", "2027-03-05 23:59", "--timezone", "Europe/Berlin", "--late-penalty", "10"]
    sheets = ["--roster", "../gradebook.csv", "--times", "../times.csv", "--extensions", "../extensions.csv"]
    run("kernellab", "grade", "../canvas.zip", *policy, *sheets)

    write("submitted/105/sums/sums.ipynb", right)
    write("submitted/s06/sums/sums.ipynb", wrong)
    write("submitted/s06/sums/timestamp.txt", "2027-03-06 12:00:00.000000 UTC")
    run("kernellab", "grade")
    write("submitted/guest/sums/sums.ipynb", right.replace("running_total", "so_far"))
    write("submitted/guest/sums/timestamp.txt", "2027-03-01 12:00:00.000000 UTC")
    run("nbgrader", "autograde", "sums", "--student", "guest")

    answers = [sample_notebook(course, "square", edits) for edits in ([], [("] * x[", "] + x[")])]
    write_zip(
        "../moodle.zip", {f"Sample {n}_{n}_assignsubmission_file/square.ipynb": answers[n - 11] for n in (11, 12)}
    )
    write("../worksheet.csv", WORKSHEET)
    policy = ["--lesson", "square", "--due", "2027-03-11", "--late-penalty", "25"]
    run("kernellab", "grade", "../moodle.zip", "--roster", "../worksheet.csv", *policy)

    mark(course, "101", "written", 2, "Well put.")
    mark(course, "102", "written", 1.5, "Say *why*.")
    mark(course, "102", "test_many", 2)
    for key in ("105", "s06", "guest"):
        mark(course, key, "written", 1)
    run("kernellab", "export")


if __name__ == "__main__":
    out = Path(__file__).resolve().with_name("course.zip")
    with tempfile.TemporaryDirectory() as scratch:
        teach(Path(scratch))
        files = {
            path.relative_to(scratch).as_posix(): path for path in sorted(Path(scratch).rglob("*")) if path.is_file()
        }
        # The cache names this machine's folders, and the feedback pages are made again.
        kept = {
            name: path.read_bytes()
            for name, path in files.items()
            if "/cache/" not in name and "/feedback/" not in name
        }
        assert not any(json.dumps(scratch)[1:-1].encode() in data for data in kept.values())
        write_zip(out, kept)
