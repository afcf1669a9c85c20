"""Small masters, and submissions made from them."""

import copy
import json

from kernellab_grader import judge
from kernellab_grader.notebooks.master import read_master

SECRET = "a-secret-that-no-page-may-show"


def code(source, grade_id=None, tags=(), **nbgrader):
    cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": [], "execution_count": None}
    if tags:
        cell["metadata"]["tags"] = list(tags)
    if grade_id:
        flags = {"grade": False, "locked": False, "solution": False, "task": False}
        cell["metadata"]["nbgrader"] = {"grade_id": grade_id, "schema_version": 3, **flags, **nbgrader}
    return cell


def text(source, grade_id=None, **nbgrader):
    return {"cell_type": "markdown", "source": source, "metadata": code("", grade_id, **nbgrader)["metadata"]}


def setup(source, grade_id="setup"):
    return code(source, grade_id, locked=True)


def answer(name, body="return x", head=""):
    source = f"{head}def {name}(x):\n    ### BEGIN SOLUTION\n    {body}  # master's own\n    ### END SOLUTION"
    return code(source, name, solution=True)


def written(grade_id="written", points=2):
    source = "### BEGIN SOLUTION\nThe model answer.\n### END SOLUTION"
    return text(source, grade_id, solution=True, grade=True, points=points)


def check(grade_id, hidden, points=1, visible="", tags=()):
    source = f"{visible}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS".lstrip()
    return code(source, grade_id, tags, grade=True, locked=True, points=points)


def notebook(cells, **metadata):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = {"cells": cells, "metadata": {"kernelspec": kernel, **metadata}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, indent=1, ensure_ascii=False).encode()


def handed_in(master, **answers):
    """The lesson as it was handed out, with these cells written anew."""
    cells = copy.deepcopy(master)
    for cell, original in zip(cells, read_master(notebook(master)), strict=True):
        cell["source"] = answers.pop(original.grade_id, original.handed_out)
    assert not answers
    return cells


def find(cells, grade_id):
    return next(cell for cell in cells if cell["metadata"].get("nbgrader", {}).get("grade_id") == grade_id)


def job(master, submitted, **options):
    content = submitted if isinstance(submitted, bytes) else notebook(submitted)
    return judge.Job("lesson", notebook(master), content, SECRET, **options)


def grade(master, submitted, **options):
    return judge.grade(job(master, submitted, **options))


def outcome(result, grade_id):
    return next(outcome for outcome in result.outcomes if outcome.cell == grade_id)
