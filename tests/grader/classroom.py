"""A course of two small lessons, downloads of it as the platforms make them, and the real commands to grade them."""

import csv
import io
import os
import time
import zipfile
from dataclasses import replace

from nbgrader.api import Gradebook

from kernellab_grader import judge
from kernellab_grader.authoring import scaffold
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from tests.grader import tiny

LINEAR, POOLING = "01_linear", "02_pooling"
MAX_SCORE = 6
NO_WRITTEN_ANSWER = [("This sample answer waits for a person to mark it in Formgrader.", "YOUR ANSWER HERE")]
_results, _grade = {}, judge.grade


def grade_once(job):
    """The real judge, which is asked about each notebook only once in a run of the tests."""
    asked = repr(replace(job, private_folders=())), job.master, job.submitted
    if asked not in _results:
        _results[asked] = _grade(job)
    return _results[asked]


def make_course(folder):
    masters = {}
    for lesson in (LINEAR, POOLING):
        prose = "".join(f"# Step {step} of the lesson {lesson} explains one idea.\n" for step in range(8))
        files.write(masters.setdefault(lesson, folder / f"{lesson}.py"), tiny.MASTER.replace("# # Sums\n", prose))
    return scaffold.init(folder / "course", masters)


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def write_tree(root, members):
    for name, content in members.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def canvas_gradebook(*columns, students=(1, 2, 3), cells=None):
    """Student n has the Canvas id 10n and the login s0n. Each column is out of 12."""
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *columns],
        ["    Points Possible", *[""] * 4, *["12.00"] * len(columns)],
        *(
            [f"Sample, 0{n}", f"10{n}", f"A0{n}", f"s0{n}", "Main", *(cells or {}).get(n, [""] * len(columns))]
            for n in students
        ),
        ["Student, Test", "999", "", "abc", "Main", *[""] * len(columns)],
    ]
    return as_csv(rows)


def worksheet(*participants, maximum=("Maximum Grade", "60.00")):
    """Each is a dict with at least its `number` and `student`."""
    extra = [name for name in ("Due date", "Group") if any(name in each for each in participants)]
    header = ["Identifier", "Full name", "Email address", "Status", *extra, "Grade", maximum[0]]
    rows = [
        [
            *(f"Participant {each['number']}", f"Sample 0{each['student']}", f"s0{each['student']}@example.edu"),
            *(each.get("status", "Submitted for grading"), *(each.get(name, "") for name in extra)),
            *(each.get("grade", ""), maximum[1], each.get("time", "-"), "-"),
        ]
        for each in participants
    ]
    return as_csv([[*header, "Last modified (submission)", "Last modified (grade)"], *rows])


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


class Files:
    """Makes downloads and sheets in a folder."""

    def __init__(self, folder):
        self._folder, self._made = folder, 0

    def file(self, content, suffix=".csv"):
        self._made += 1
        name = f"file{self._made}{suffix}"
        path = write_tree(self._folder, {name: content}) / name
        os.utime(path, (time.time(), time.time()))  # the file system's own clock lags by a few milliseconds
        return path

    def zip(self, members):
        return self.file(zipped(members), ".zip")

    def folder(self, members):
        self._made += 1
        return write_tree(self._folder / f"folder{self._made}", members)


class Classroom(Files):
    """`right` earns 4 points and `wrong` 1. Neither has a written answer, so nothing waits for a marker."""

    def __init__(self, folder, notebooks):
        super().__init__(folder)
        self.course, self.notebooks = Course(folder / "course"), notebooks
        self.root, self.out = self.course.root, self.course.results_folder
        self.right, self.wrong, self.blank, self.written = (
            notebooks[LINEAR, kind] for kind in ("right", "wrong", "blank", "written")
        )
        self.pooling = notebooks[POOLING, "right"]
        self._roster = canvas_gradebook("01_linear (8)", students=[1]).replace("12.00", str(MAX_SCORE))

    def run(self, *arguments, status=0, **options):
        """An option whose value has a line break is a sheet with that content."""
        if "roster" in options:
            self._roster = options["roster"]
        for name, values in options.items():
            for value in values if isinstance(values, list) else [values]:
                is_sheet = isinstance(value, bytes) or "\n" in str(value)
                arguments += (f"--{name.replace('_', '-')}", self.file(value) if is_sheet else value)
        self.said = tiny.kernellab(self.root, *arguments, status=status)
        return self.said

    def grade(self, download=None, **options):
        source = [] if download is None else [self.zip(download) if isinstance(download, dict) else download]
        self.run("grade", *source, **options)
        return self.rows(options.get("lesson", LINEAR))

    def export(self, **options):
        self.run("export", **options)
        return self.rows(options.get("lesson", LINEAR))

    def afresh(self):
        """Export with the last roster made anew, as if nothing was imported. By default, it has 101 alone."""
        self.export(roster=self._roster)
        return self

    def refusal(self, *arguments, **options):
        return self.run(*arguments, status=2, **options)

    def rows(self, lesson=LINEAR):
        return {row["student_id"]: row for row in read_csv(self.out / "grades.csv") if row["assignment"] == lesson}

    def finals(self, lesson=LINEAR):
        """Each student's final score; "waits" for a score that isn't final; or else the status."""
        return {
            student: float(row["score"]) if row["final"] == "yes" else "waits" if row["score"] else row["status"]
            for student, row in self.rows(lesson).items()
        }

    def on_canvas(self, lesson=LINEAR):
        path = self.out / f"canvas/{lesson}-gradebook.csv"
        return {row["ID"]: list(row.values())[-1] for row in read_csv(path) if row["ID"]} if path.exists() else None

    def on_moodle(self, lesson=LINEAR):
        path = self.out / f"moodle/{lesson}-worksheet.csv"
        return {row["Identifier"].split()[-1]: row["Grade"] for row in read_csv(path)} if path.exists() else None

    def feedback(self, platform, lesson=LINEAR):
        with zipfile.ZipFile(self.out / f"{platform}/{lesson}-feedback.zip") as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def gradebook(self):
        return Gradebook(self.course.db_url)

    def mark(self, key, points, cell="written", lesson=LINEAR):
        """As Formgrader does. With the points that it has already, it is the Resolve button."""
        with self.gradebook() as book:
            grade = book.find_grade(cell, lesson, lesson, key)
            grade.manual_score, grade.needs_manual_grade = points, False
            book.db.commit()


def notebooks_of(course):
    kinds = {
        "right": NO_WRITTEN_ANSWER,
        "wrong": tiny.KEEPS_LAST + NO_WRITTEN_ANSWER,
        "blank": None,
        "written": [],
    }
    return {
        (lesson, kind): sample_notebook(course, lesson, edits).encode()
        for lesson in (LINEAR, POOLING)
        for kind, edits in kinds.items()
    }
