"""A small course, and downloads of it as the platforms make them."""

import csv
import functools
import io
import json
import tempfile
import zipfile
from datetime import datetime
from pathlib import Path

from nbgrader.api import Gradebook
from sqlalchemy import make_url

from kernellab_grader import exports, intake
from kernellab_grader.grading.database import stamp_version

LINEAR, POOLING = "01_linear", "02_pooling"
MAX_SCORE = 10


def notebook(lesson, answer="return x"):
    text = [f"Step {step} of the lesson {lesson} explains one idea.\n" for step in range(8)]
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": text},
        {"cell_type": "code", "metadata": {"nbgrader": {"solution": True}}, "source": f"def f(x):\n    {answer}"},
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1).encode()


MASTERS = {lesson: json.loads(notebook(lesson)) for lesson in (LINEAR, POOLING)}
WORK = notebook(LINEAR)
BLANK = notebook(LINEAR, "raise NotImplementedError()")


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def write_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


@functools.cache
def empty_gradebook():
    with tempfile.TemporaryDirectory() as folder:
        url = make_url(f"sqlite:///{folder}/gradebook.db")
        stamp_version(url)
        with Gradebook(url) as book:
            for lesson in MASTERS:
                book.add_assignment(lesson)
                book.add_notebook(lesson, lesson)
                book.add_grade_cell("test", lesson, lesson, max_score=MAX_SCORE, cell_type="code")
        return Path(folder, "gradebook.db").read_bytes()


class Classroom:
    """Intake and exports around a real gradebook, with the marks given rather than earned."""

    def __init__(self, root):
        self.root, self.out, self._made = root, root / "out", 0

    def file(self, content, suffix=".csv"):
        self._made += 1
        path = self.root / f"file{self._made}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def zip(self, files):
        return self.file(zipped(files), ".zip")

    def folder(self, files):
        self._made += 1
        return write_tree(self.root / f"folder{self._made}", files)

    def take_in(self, source, **options):
        self.register = intake.Register.open(self.root)
        return intake.take_in(self.register, source, MASTERS, intake.Options(**options))

    def amend(self, **options):
        self.register = intake.Register.open(self.root)
        intake.amend(self.register, list(MASTERS), intake.Options(**options))

    def entry(self, key, lesson=LINEAR):
        return self.register.entries[key, lesson]

    def time_of(self, key):
        return datetime.fromisoformat(self.entry(key).submitted_at)

    def gradebook(self):
        path = self.root / "gradebook.db"
        if not path.exists():
            path.write_bytes(empty_gradebook())
        return Gradebook(f"sqlite:///{path}")

    def export(self, **marks_by_key):
        """Everyone earns 8 points, unless their key names other marks. Returns grades.csv by student."""
        marks = []
        with self.gradebook() as book:
            for (key, lesson), entry in self.register.entries.items():
                if entry.problem:
                    continue
                marks.append(exports.Marks(key, lesson, **{"score": 8.0, **marks_by_key.get(key, {})}))
                book.update_or_create_student(key)
                book.update_or_create_submission(lesson, key)
                book.find_grade("test", lesson, lesson, key).auto_score = marks[-1].score
                book.db.commit()
                page = exports.feedback_path(self.out, self.register, key, lesson)
                write_tree(page.parent, {page.name: f"feedback for {key}".encode()})
            lateness = intake.settle(book, self.register)
        self.summary = exports.write_all(self.out, self.register, marks, lateness, dict.fromkeys(MASTERS, MAX_SCORE))
        return {row["student_id"]: row for row in read_csv(self.out / "grades.csv")}
