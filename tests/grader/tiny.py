"""A lesson that needs no compiler, and what the tests do with it."""

import csv
import io
import json
import logging
import os
import sys
from contextlib import chdir, suppress
from pathlib import Path

import nbformat
import pytest
from click.testing import CliRunner
from jupyter_core.application import NoStart
from nbgrader.api import Gradebook
from nbgrader.apps import NbGraderApp

from kernellab.cli import main
from kernellab_grader.authoring import scaffold
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.course import files

LESSON = "sums"
BIN = Path(sys.executable).parent
NOT_ACTIVATED = {**os.environ, "PATH": os.defpath}


def marks(name, points=None, solution=False):
    fields = {"grade": points is not None, "grade_id": name, "locked": not solution, "solution": solution}
    fields |= {"schema_version": 3, "task": False} | ({} if points is None else {"points": points})
    return f"nbgrader={json.dumps(fields, sort_keys=True)}"


MASTER = f"""\
# %% [markdown]
# # Sums

# %% {marks("total", solution=True)}
def total(values):
    ### BEGIN SOLUTION
    running_total = 0
    for value in values:
        running_total += value
    return running_total
    ### END SOLUTION


# %% [markdown] {marks("written", 2, solution=True)}
# ### BEGIN SOLUTION
# Because addition of floating-point numbers is not associative.
# ### END SOLUTION

# %% {marks("test_one", 1)}
assert total([7]) == 7

# %% {marks("test_many", 3)}
assert total([1, 2]) == 3
### BEGIN HIDDEN TESTS
assert total([1009, 2003, 3001, 4001]) == 10014
### END HIDDEN TESTS
"""
ADDED_TEST = f"""
# %% {marks("test_negative", 5)}
assert total([-4]) == -4
"""

RIGHT, UNTOUCHED = [], None
KEEPS_LAST = [("+= value", "= value")]  # earns test_one alone
DROPS_SIGN = [("+= value", "+= abs(value)")]  # fails only ADDED_TEST


def make_course(folder, master=MASTER):
    files.write(folder / "master.py", master)
    return scaffold.init(folder / "course", {LESSON: folder / "master.py"})


def submit(course, folder, student, edits, name=f"{LESSON}.ipynb"):
    path = folder / student / LESSON / name
    files.write(path, sample_notebook(course, LESSON, edits))
    return path


def kernellab(where, *arguments, status=0):
    with chdir(where):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def nbgrader(where, *arguments, status=0):
    """nbgrader's own command, in this process, which has paid for the imports and has a warm judge. Returns its log."""
    app, log, ended = NbGraderApp.instance(), io.StringIO(), 0
    with chdir(where), pytest.MonkeyPatch.context() as patch, suppress(NoStart):  # which a subcommand raises when done
        patch.setattr(sys, "path", [*sys.path])  # it changes both
        patch.setattr(sys, "excepthook", sys.excepthook)
        try:
            app.initialize(list(arguments))
            app.init_logging(logging.StreamHandler, [log], color=False, subapps=True)
            app.start()
        except SystemExit as end:
            ended = end.code
        finally:
            app.reset()
    assert ended == status, log.getvalue()
    return log.getvalue()


def program(module):
    """As `python -m module`, without the seconds that jsonschema would spend on a parser that nothing here uses."""
    run = f"runpy.run_module({module!r}, run_name='__main__', alter_sys=True)"
    return [sys.executable, "-c", f"import runpy, kernellab_grader.course.quick_start; {run}"]


def refusal(where, *arguments):
    output = kernellab(where, *arguments, status=2)
    assert output.count("\n") == 1, output
    return output


def rows(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as table:
        return {row["student_id"]: row for row in csv.DictReader(table)}


def scores(out):
    return {student: float(row["score"]) if row["score"] else row["status"] for student, row in rows(out).items()}


def page(out, student):
    return (out / "feedback" / student / LESSON / f"{LESSON}.html").read_text(encoding="utf-8")


def mark_by_hand(course, student, points, comment, cell="written"):
    with Gradebook(course.db_url) as gradebook:
        grade = gradebook.find_grade(cell, LESSON, LESSON, student)
        grade.manual_score, grade.needs_manual_grade = points, False
        gradebook.find_comment(cell, LESSON, LESSON, student).manual_comment = comment
        gradebook.db.commit()


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def edit_notebook(path, change):
    notebook = nbformat.read(path, 4)
    change({cell.metadata.get("nbgrader", {}).get("grade_id", "prose"): cell for cell in notebook.cells})
    nbformat.write(notebook, path)


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
