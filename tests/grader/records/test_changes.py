import re
from contextlib import chdir

import nbformat
import pytest
from nbgrader.apps import NbGraderAPI
from nbgrader.coursedir import CourseDirectory

from kernellab_grader.plugins.export import Export
from kernellab_grader.plugins.formgrader import MarkingSchemes
from tests.grader.classroom import LINEAR, canvas_gradebook, read_csv


@pytest.fixture
def graded(room):
    """101 has 1 point, which their partner 102 shares. 103 sent a PDF, and 104 nothing."""
    sheets = [canvas_gradebook("01_linear (8)", students=[1, 2, 3, 4]), "login,group\ns01,A\ns02,A\ns03,\ns04,\n"]
    room.grade({"a_101_11_x.ipynb": room.wrong, "c_103_13_x.pdf": b"%PDF"}, roster=sheets, group_size=2)
    return room


def adjust(room, *arguments, reason="Regrade request", status=0, **options):
    room.run("adjust", *arguments, lesson=LINEAR, reason=reason, by="marker-1", status=status, **options)
    return list(room.finals().values())


def page(room, student):
    return (room.out / f"feedback/{student}/01_linear/01_linear.html").read_text(encoding="utf-8")


def test_a_change_is_explained_survives_regrading_and_can_be_taken_back(graded):
    assert adjust(graded, "s02", "102", add=1.5) == [1, 2.5, "no-notebook", "missing"]
    assert adjust(graded, "s03", "s04", score=5, reason="Oral exam") == [1, 2.5, 5, 5]
    graded.run("grade", "--force")
    assert graded.afresh().on_canvas() == {"101": "2", "102": "5", "103": "10", "104": "10"}
    assert "<strong>2.5</strong>" in page(graded, 102) and "Regrade" not in page(graded, 102)
    assert "gave this 5 of 6" in page(graded, 103)
    line = r"\d{4}-\d\d-\d\d \d\d:\d\d \S+, marker-1 added 1.5 to the score. Reason: Regrade request"
    assert re.search(line, graded.run("explain", "s02"))

    assert adjust(graded, "s02", "s04", "--undo", reason="Wrong students") == [1, 1, 5, "missing"]
    assert "Regrade request (taken back)" in graded.run("explain", "s02") and "Wrong students" in graded.said


def test_a_change_is_not_carried_to_other_work(graded):
    adjust(graded, "s01", add=1)
    adjust(graded, "s04", score=0)
    graded.grade({"a_101_21_x.ipynb": graded.right, "d_104_24_x.ipynb": graded.right})
    assert [(row["score"], row["final"]) for row in graded.rows().values()][::3] == [("4", "no"), ("4", "no")]
    assert adjust(graded, "s01", add=1) == [5, 4, "no-notebook", "waits"]
    assert adjust(graded, "s04", "--undo") == [5, 4, "no-notebook", 4]


def test_a_cells_change_is_a_mark_that_formgrader_and_nbgrader_agree_on(graded, tmp_path):
    assert adjust(graded, "s01", "s02", cell="test_many", add=2)[:2] == [3, 3]
    assert adjust(graded, "s02", add=-0.5, reason="<b>Absent</b>")[:2] == [3, 2.5]
    assert "added 2 to test_many" in graded.run("explain", "s02") and "no reason" not in graded.said
    config = graded.course.config
    with graded.gradebook() as book:
        assert book.find_submission(LINEAR, "101").score == 3
        Export(config=config, to=str(tmp_path / "export.csv")).export(book)
    assert [(row["raw_score"], row["score"]) for row in read_csv(tmp_path / "export.csv")][:2] == [
        ("3", "3"),
        ("3", "2.5"),
    ]

    assert adjust(graded, "s01", add=1)[0] == 4
    with chdir(graded.root):
        assert NbGraderAPI(CourseDirectory(config=config), config=config).generate_feedback(LINEAR, "101")["success"]
    assert "<strong>4</strong>" in (graded.root / "feedback/101/01_linear/01_linear.html").read_text(encoding="utf-8")
    ids = {"submission_id": "", "student": "101", "assignment_id": LINEAR, "notebook_id": LINEAR}
    notebook, _ = MarkingSchemes(config=config).preprocess(nbformat.v4.new_notebook(), ids)
    assert "took 0.5 off the score. Reason: &lt;b&gt;Absent" in notebook.cells[0].source
    assert adjust(graded, "s02", "--undo", cell="test_many")[:2] == [2, 0.5]


def test_a_change_in_formgrader_is_shown_and_can_be_given_a_reason(graded):
    graded.mark("101", 2, cell="test_many")
    assert "test_many was set to 2. Reason: no reason given" in graded.run("explain", "s01")
    assert adjust(graded, "s01", cell="test_many", score=2)[0] == 3
    assert "no reason" not in graded.run("explain", "s01")
    graded.grade({"a_101_21_x.ipynb": graded.right})
    assert graded.finals()["101"] == "waits"
    assert adjust(graded, "s01", "--undo", cell="test_many")[0] == 4


def test_a_change_that_makes_no_sense_changes_nothing(graded):
    for arguments, options, said in [
        (["s01"], {"score": 55}, "from 0 to 6"),
        (["s01"], {"add": "nan"}, "at most"),
        (["s01"], {"add": 1, "reason": " "}, "say why"),
        (["s01"], {"add": 1, "cell": "test_mnay"}, "test_many"),
        (["s01", "--undo"], {}, "no change"),
        (["s01", "s04"], {"add": 1}, "no score"),
        (["s01", "s03"], {"add": 1, "cell": "test_many"}, "no graded cells"),
    ]:
        adjust(graded, *arguments, status=2, **options)
        assert said in graded.said
    assert graded.afresh().on_canvas() == {"101": "2", "102": "2"}
