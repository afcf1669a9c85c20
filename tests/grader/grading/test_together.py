"""Where two of the term's features meet, or its commands come in an unusual order."""

from kernellab_grader import judge
from kernellab_grader.records.status import Status
from tests.grader import tiny
from tests.grader.classroom import LINEAR, canvas_gradebook, grade_once
from tests.grader.marking.kit import RIGHT, item, mark, packet, saved


def adjust(room, student, *arguments, reason="Regrade request", **options):
    room.run("adjust", student, *arguments, lesson=LINEAR, reason=reason, **options)


def folders(notebook, *students):
    return {f"{student}/01_linear/01_linear.ipynb": notebook for student in students}


def test_marks_outlast_a_rewording_of_the_text_below_the_answer(room):
    hint = "# ### END SOLUTION\n\n# %% [markdown]\n# Next come the tets.\n"
    tiny.edit(room.course.master(LINEAR), "# ### END SOLUTION\n\n# %% nb", f"{hint}\n# %% nb")
    room.run("release", LINEAR, "--no-proof")
    room.grade(folders(tiny.sample_notebook(room.course, LINEAR, []), "s01"))
    data = packet(room)
    tiny.edit(room.course.master(LINEAR), "tets", "tests")
    tiny.edit(room.course.master(LINEAR), "[7]) == 7", "[8]) == 8")
    room.grade()
    (answer,) = data["questions"][0]["answers"]
    assert packet(room)["questions"][0]["answers"][0]["id"] == answer["id"]
    room.run("merge", room.file(saved(data, mark("marker-1", answer["id"], [RIGHT]))))
    assert room.finals() == {"s01": 6}


def test_changes_to_an_answer_that_the_page_has_marked(room):
    room.grade(folders(room.written, "s01", "s02", "s03"))
    data, vague = packet(room), item("marker-1", "x", "Vague.", 0.5)
    room.run("merge", room.file(saved(data, vague, mark("marker-1", data["questions"][0]["answers"][0]["id"], ["x"]))))
    adjust(room, "s01", cell="written", score=2)
    adjust(room, "s01", "--undo", cell="written")
    adjust(room, "s02", cell="written", add=0.25)
    adjust(room, "s03", cell="written", score=1.5)  # as the page has it for now
    room.run("merge", room.file(saved(data, item("marker-1", "x", "Vague.", 1, vague))))
    assert room.finals() == {"s01": 5, "s02": 5.25, "s03": 5.5}
    assert "Formgrader since" not in room.run("explain", "s02")
    adjust(room, "s02", "s03", "--undo", cell="written")
    assert room.finals() == {"s01": 5, "s02": 5, "s03": 5}


def test_points_by_hand_are_not_lost_when_a_partners_copy_comes_to_count(room):
    sheets = [canvas_gradebook("01_linear (8)", students=[1, 2]), "login,group\ns01,A\ns02,A\n"]
    room.grade({"one_101_1_x.ipynb": room.wrong, "two_102_2_x.ipynb": room.wrong}, roster=sheets, group_size=2)
    adjust(room, "s01", cell="test_many", score=2)
    rows = room.grade({"one_101_3_x.ipynb": room.wrong})
    assert "test_many got 2 by hand under 101" in rows["102"]["attention"] and room.afresh().on_canvas() is None
    adjust(room, "s01", cell="test_many", score=2)
    assert room.finals() == {"101": 3, "102": 3}


def test_each_change_to_other_work_waits_and_none_counts_twice(room):
    room.grade({"one_101_1_x.ipynb": room.wrong})
    adjust(room, "101", add=-1, reason="Absent")
    adjust(room, "101", add=0.5)
    room.grade({"one_101_2_x.ipynb": room.right})
    adjust(room, "101", add=0.5)
    assert "--add -1` was for other work (Absent)" in room.said and room.finals() == {"101": "waits"}
    adjust(room, "101", add=-1)
    assert room.finals() == {"101": 3.5}
    room.run("accept", "101", lesson=LINEAR, attempt=1)
    adjust(room, "101", add=0.5)
    adjust(room, "101", add=-1)
    assert room.finals() == {"101": 0.5}


def test_a_change_that_was_taken_back_is_taken_back_on_the_platform(room):
    room.grade({"one_101_1_x.ipynb": room.right}, roster=canvas_gradebook("01_linear (8)", students=[1]))
    room.export(roster=canvas_gradebook("01_linear (8)", students=[1], cells={1: ["8"]}))
    assert room.on_canvas() is None
    adjust(room, "101", add=1)
    assert room.afresh().on_canvas() == {"101": "10"}
    adjust(room, "101", "--undo")
    assert "wait for that: 101." in room.said
    room.export(roster=canvas_gradebook("01_linear (8)", students=[1], cells={1: ["10"]}))
    assert room.on_canvas() == {"101": "8"}


def test_copies_are_found_once_the_grader_no_longer_fails(room, monkeypatch):
    monkeypatch.setattr(judge, "grade", lambda job: judge.Result(Status.GRADER_ERROR, "no sandbox"))
    room.run("grade", download := room.zip(folders(room.written, "s01", "s02")), "--jobs", 1)
    monkeypatch.setattr(judge, "grade", grade_once)
    assert "Pairs worth a look for copying: 1." in room.run("grade", download)
