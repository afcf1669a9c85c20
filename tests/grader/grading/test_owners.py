"""A notebook that answers another student's own question waits for a person."""

import json
import shutil

import pytest
from nbgrader.api import Gradebook

from kernellab_grader import judge
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.grading.gradescope_results import as_results, with_owners_doubted
from kernellab_grader.records.owners import doubt
from kernellab_grader.records.people import Person
from kernellab_grader.records.status import Status
from tests.grader import classroom, tiny

MASTER = f"""\
# %% {tiny.marks("my_name", solution=True)}
def my_name():
    ### BEGIN SOLUTION
    return "teacher"
    ### END SOLUTION


# %% {tiny.marks("test_own", 3)}
from kernellab.debugger.hunt import Located

Located("own", 1.0, None, "", "", my_name())
"""


def person(name, login="id:7", email=""):
    return [Person([login], login[3:], name, email)]


@pytest.mark.parametrize(
    ("owner", "authors"),
    [
        ("first sample", person("Sample, First")),
        ("fir sample", person("samplefirst")),
        ("zero", person("Zéro Sample")),
        ("fsample3", person("First Sample")),
        ("s01", person("First Sample", email="s01@example.edu")),
        ("second", [*person("First"), *person("Second")]),
        ("any name at all", person("")),
    ],
)
def test_a_name_as_people_type_it_is_their_own(owner, authors):
    assert doubt(owner, authors, []) == ""


def test_a_name_from_outside_the_class_waits():
    assert "doesn't seem to be" in doubt("example teacher", person("First Sample", email="s01@example.edu"), [])


def test_of_those_who_share_a_name_only_its_one_bearer_is_spared():
    first, second, namesake = person("First"), person("Second", "id:8"), person("First", "id:9")
    assert doubt("first", first, [second]) == ""
    assert "that of 7" in doubt("first", second, [first])
    assert doubt("first", first, [namesake]) and doubt("first", namesake, [first])


def test_gradescope_says_that_another_students_answer_is_not_final(tmp_path):
    outcome = judge.CellOutcome("test_own", "own", 3, 3, None, "", owner="first")
    result = judge.Result(Status.OK, notebook='{"cells": []}', outcomes=(outcome,))
    for name, waits in {"First Sample": False, "Second Sample": True}.items():
        (metadata := tmp_path / "metadata.json").write_text(json.dumps({"users": [{"id": 1, "name": name}]}))
        results = as_results(with_owners_doubted(result, metadata), [], "visible")
        assert (results["score"], "NOT FINAL" in results["output"]) == (3, waits)


def test_a_copy_keeps_its_points_and_waits_until_a_person_has_looked(tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "grade", classroom.grade_once)
    course = tiny.make_course(tmp_path, MASTER)
    notebook = sample_notebook(course, tiny.LESSON, [("teacher", "first")])

    def finals(*arguments):
        tiny.kernellab(course.root, *arguments)
        return {student: (row["score"], row["final"]) for student, row in tiny.rows(course.results_folder).items()}

    names = (f"{student}/{tiny.LESSON}/{tiny.LESSON}.ipynb" for student in ("first", "second"))
    download = classroom.write_tree(tmp_path / "download", dict.fromkeys(names, notebook))
    assert finals("grade", download) == {"first": ("3", "yes"), "second": ("3", "no")}
    assert "'first', as is that of first" in tiny.rows(course.results_folder)["second"]["attention"]
    (roster := tmp_path / "roster.csv").write_text("student_id,group\nfirst,a\nsecond,a\n")
    partnered = shutil.copytree(course.root, tmp_path / "partnered")
    tiny.kernellab(partnered, "export", "--lesson", tiny.LESSON, "--roster", roster, "--group-size", 2)
    assert [row["final"] for row in tiny.rows(partnered / "results").values()] == ["yes", "yes"]
    with Gradebook(course.db_url) as gradebook:
        grade = gradebook.find_grade("test_own", tiny.LESSON, tiny.LESSON, "second")
        grade.manual_score, grade.needs_manual_grade = 0, False
        gradebook.db.commit()
    assert finals("export") == {"first": ("3", "yes"), "second": ("0", "yes")}
