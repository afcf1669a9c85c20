"""Which attempt counts, and when a grade must wait for a person."""

import json
import os

import pytest

from tests.grader import tiny
from tests.grader.classroom import LINEAR, POOLING, worksheet, write_tree

POLICY = {"due": "2027-03-05", "timezone": "Europe/Berlin", "late_penalty": 25}


@pytest.mark.parametrize("order", [(900, 500), (500, 900), (900, 500, 900, 500)])
def test_the_newer_attachment_counts_and_both_are_kept(room, order):
    work = {900: room.right, 500: room.wrong}
    for number in order:
        room.grade({f"sample01_101_{number}_01_linear.ipynb": work[number]})
    assert room.finals() == {"101": 4}
    assert room.course.submitted("101", LINEAR).read_bytes() == room.right

    room.run("accept", "101", lesson=LINEAR, attempt=1)
    assert room.finals() == {"101": 1}
    room.grade({"sample01_101_900_01_linear.ipynb": room.right})
    assert room.finals() == {"101": 1}
    room.grade({"sample01_101_950_01_linear.ipynb": room.right})
    assert room.finals() == {"101": 4}


@pytest.mark.parametrize("graded_between", [True, False])
@pytest.mark.parametrize("sent", ["01_linear.ipynb", "01_linear.pdf"])
def test_a_mended_copy_stays_and_counts_until_the_student_sends_more(room, sent, graded_between):
    download = room.zip({f"sample01_LATE_101_500_{sent}": room.wrong[:300]})
    room.grade(download, lesson=LINEAR, times="id,time\n101,2027-03-06 09:00\n", **POLICY)
    mended = write_tree(room.root, {"submitted/101/01_linear/01_linear.ipynb": room.right}) / "submitted/101/01_linear"
    if graded_between:
        room.grade()
    room.grade(download, lesson=LINEAR)
    assert (mended / "01_linear.ipynb").read_bytes() == room.right
    assert room.afresh().on_canvas() == {"101": "2.5"}

    room.grade({"sample01_101_900_01_linear.ipynb": room.wrong})
    assert room.finals() == {"101": 1}
    assert "a mended copy" in room.run("explain", "101")


def test_collected_work_is_not_overwritten_by_a_download(room):
    write_tree(room.root, {"submitted/101/01_linear/01_linear.ipynb": room.right})
    room.grade({"sample01_101_500_01_linear.ipynb": room.wrong})
    assert room.finals() == {"101": "waits"}
    assert "Nothing tells which" in room.rows()["101"]["attention"]


def test_the_exchange_collects_a_new_attempt(room):
    for day, work, score in (("01", room.wrong, 1), ("06", room.right, 2.5), ("02", room.wrong, 2.5)):
        stamp = f"2027-03-{day} 12:00:00.000000 UTC"
        write_tree(room.root / "submitted/s01/01_linear", {"01_linear.ipynb": work, "timestamp.txt": stamp})
        room.grade(**POLICY)
        assert room.finals() == {"s01": score}


def test_two_folders_with_no_times_wait_but_a_replaced_file_counts(room):
    first, second = (room.folder({"s01/01_linear/01_linear.ipynb": work}) for work in (room.wrong, room.right))
    room.grade(first)
    os.utime(write_tree(first, {"s01/01_linear/01_linear.ipynb": room.written}) / "s01/01_linear/01_linear.ipynb")
    assert room.grade(first)["s01"]["attention"] == ""
    room.grade(second)
    assert "Nothing tells which of 2" in room.rows()["s01"]["attention"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_moodles_attempts_go_by_the_worksheets_that_came_with_them(room, order):
    sent = [(room.wrong, "Monday, 1 March 2027, 9:00 AM"), (room.right, "Saturday, 6 March 2027, 9:00 AM")]
    for work, time in (sent[index] for index in order):
        sheet = worksheet({"number": 7, "student": 1, "time": time})
        room.grade({"Sample 01_7_assignsubmission_file/a.ipynb": work}, roster=sheet, **POLICY)
    assert room.finals() == {"s01@example.edu": 2.5}


def test_a_worksheet_that_is_newer_than_the_download_holds_the_grade(room):
    sheets = [worksheet({"number": 7, "student": 1, "time": f"{day} March 2027, 9:00 AM"}) for day in (1, 6)]
    room.grade({"Sample 01_7_assignsubmission_file/a.ipynb": room.wrong}, roster=sheets[0], **POLICY)
    assert "newer download" in room.export(roster=sheets[1])["s01@example.edu"]["attention"]
    room.grade({"Sample 01_7_assignsubmission_file/a.ipynb": room.right}, roster=sheets[1])
    assert room.finals() == {"s01@example.edu": 2.5}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_lesson_cannot_be_handed_in_through_a_later_one(room, order):
    later = {f"sample0{n}_10{n}_2{n}_02_pooling.ipynb": room.pooling for n in (1, 2, 3)}
    later |= {"sample01_101_31_01_linear.ipynb": room.right, "sample04_104_34_01_linear.ipynb": room.right}
    downloads = [{"sample01_101_11_01_linear.ipynb": room.wrong}, later]
    for index in order:
        room.grade(downloads[index])
    assert room.finals() == {"101": 1, "104": "waits"}
    assert "through the assignment of 02_pooling" in room.rows()["104"]["attention"]
    assert room.finals(POOLING)["104"] == "wrong-lesson"
    assert room.afresh().on_canvas() == {"101": "1"}


def test_a_download_of_two_lessons_in_equal_parts_is_refused(room):
    download = room.zip({"a_101_11_x.ipynb": room.right, "b_102_12_x.ipynb": room.pooling})
    assert "01_linear or of 02_pooling. Give --lesson" in room.refusal("grade", download)


def test_a_stale_checkpoint_never_beats_the_notebook(room):
    room.grade({"a_101_11_01_linear.ipynb": room.right, "a_101_12_01_linear-checkpoint.ipynb": room.wrong})
    assert room.finals() == {"101": 4}


def test_two_notebooks_in_one_submission_wait_for_a_choice(room):
    room.grade({"a_101_11_final.ipynb": room.right, "a_101_12_draft.ipynb": room.wrong})
    assert room.finals() == {"101": "waits"}
    assert "1. a_101_11_final.ipynb" in room.run("explain", "101")
    room.run("accept", "101", lesson=LINEAR, attempt=1)
    assert room.finals() == {"101": 4}


def test_the_untouched_notebook_is_no_zero_until_the_instructor_has_heard(room):
    download = room.zip({"a_101_11_01_linear.ipynb": room.blank, "b_102_12_01_linear.ipynb": room.blank})
    assert "wrong file" in room.grade(download)["101"]["attention"]
    assert room.on_canvas() is None
    room.run("accept", "101", lesson=LINEAR)
    room.grade(download)
    assert room.finals() == {"101": 0, "102": "waits"}


def test_work_that_the_judge_may_have_missed_waits_until_it_is_marked(room):
    notebook = json.loads(room.right)
    notebook["cells"][1]["source"] = "from my_module import total"
    download = room.zip({"a_101_11_01_linear.ipynb": json.dumps(notebook), "a_101_12_my_module.py": "total = sum"})
    assert "my_module" in room.grade(download)["101"]["attention"]
    room.mark("101", 1, "test_one")
    room.run("grade", download, "--force")
    assert room.finals() == {"101": "waits"}
    room.mark("101", 3, "test_many")
    room.export()
    assert room.finals() == {"101": 4}


def test_a_mark_waits_for_its_marker_when_the_answer_changes_and_only_then(room):
    room.grade({"a_101_11_01_linear.ipynb": room.written})
    room.mark("101", 2)
    room.grade({"a_101_12_01_linear.ipynb": room.written.replace(b"+= value", b"= value")})
    assert room.finals() == {"101": 3}
    room.grade({"a_101_13_01_linear.ipynb": room.written.replace(b"This sample", b"Another")})
    assert (room.finals(), room.afresh().on_canvas()) == ({"101": "waits"}, None)
    room.mark("101", 2)
    room.export()
    assert room.finals() == {"101": 6}


def test_an_override_waits_when_the_code_changes(room):
    room.grade({"a_101_11_01_linear.ipynb": room.wrong})
    room.mark("101", 2, "test_many")
    room.grade({"a_101_12_01_linear.ipynb": room.wrong.replace(b"running_total", b"last")})
    assert "test_many was marked, and the work has changed" in room.rows()["101"]["attention"]


def test_an_override_above_a_new_maximum_is_never_final(room):
    download = room.zip({"a_101_11_01_linear.ipynb": room.wrong})
    room.grade(download)
    room.mark("101", 2.5, "test_many")
    tiny.edit(room.course.master(LINEAR), '"points": 3', '"points": 2')
    room.grade(download)
    assert "its points have changed" in room.rows()["101"]["attention"]
    room.run("accept", "101", lesson=LINEAR)
    assert "2.5 out of 2" in room.rows()["101"]["attention"]
    room.mark("101", 1.5, "test_many")
    room.export()
    assert room.finals() == {"101": 2.5}


def test_one_notebook_is_graded(room):
    room.grade(write_tree(room.root.parent, {"my.ipynb": room.right}) / "my.ipynb")
    assert room.finals() == {"my": 4}
    page = (room.out / "feedback/my/01_linear/01_linear.html").read_text(encoding="utf-8")
    assert "No response." in page and "YOUR ANSWER HERE" not in page and "Marked by a person" not in page


def test_explain_answers_a_regrade_request(room):
    room.grade(
        {"sample01_101_500_01_linear.ipynb": room.wrong}, roster="id,name,email\n101,Sample 01,s01@example.edu\n"
    )
    sheets = {"times": "id,time\n101,2027-03-08 09:00\n", "extensions": "id,days\n101,1\n"}
    room.grade({"sample01_LATE_101_900_01_linear.ipynb": room.written}, **sheets, **POLICY)
    room.mark("101", 1.5)
    said = " ".join(room.run("explain", "s01@example.edu", lesson=LINEAR).split())
    for expected in (
        "01_linear: 2.5 of 6, final",
        "1. sample01_101_500_01_linear.ipynb",
        "Attempt 2 counts: it is the latest, by the platform's numbers.",
        "test_many 3 of 3 the test gave 3",
        "written 1.5 of 2 marked 1.5 by hand",
        "Due 2027-03-06 23:59 CET, with the extension",
        "Penalty: 2 × 25% × 6 points = 3.",
        "Score: 5.5 − 3 = 2.5.",
    ):
        assert expected in said
    assert "nothing is recorded for 's02'" in room.refusal("explain", "s02")


def test_any_attempt_can_be_chosen_and_an_older_download_changes_nothing(room):
    for number, work in ((500, room.right), (900, room.wrong)):
        room.grade({f"a_101_{number}_01_linear.ipynb": work})
    write_tree(room.root, {"submitted/101/01_linear/01_linear.ipynb": room.written})
    for attempt, score in ((2, 1), (3, "waits"), (1, 4)):
        room.run("accept", "101", lesson=LINEAR, attempt=attempt)
        assert room.finals() == {"101": score}
    room.grade({"a_101_700_01_linear.ipynb": room.wrong})
    assert room.finals() == {"101": 4}


def test_a_mend_counts_when_the_same_work_comes_a_second_way(room):
    for work in (room.wrong, room.right):
        write_tree(room.root, {"submitted/101/01_linear/01_linear.ipynb": work})
        room.grade()
    room.grade({"a_101_11_01_linear.ipynb": room.wrong})
    assert room.finals() == {"101": 4}


def test_a_replacement_with_an_older_date_waits(room):
    folder = room.folder({"a/01_linear/01_linear.ipynb": room.wrong})
    room.grade(folder)
    os.utime(
        write_tree(folder, {"a/01_linear/01_linear.ipynb": room.right}) / "a/01_linear/01_linear.ipynb", (0, 10**9)
    )
    assert "older date" in room.grade(folder)["a"]["attention"]


def test_restored_records_never_take_a_newer_copy_for_a_mend(room):
    room.grade({"a_101_11_01_linear.ipynb": room.wrong}, **POLICY)
    backup, late = room.course.records_file.read_bytes(), room.zip({"a_LATE_101_12_01_linear.ipynb": room.right})
    room.grade(late)
    room.course.records_file.write_bytes(backup)
    assert "older backup" in room.refusal("export")
    room.grade(late)
    assert room.finals() == {"101": "waits"}


@pytest.mark.parametrize("students", [1, 2])
def test_a_stale_lesson_option_is_refused_or_can_be_put_right(room, students):
    first, second = (
        {f"a_10{n}_{k}{n}_x.ipynb": work for n in range(students)} for k, work in ((1, room.right), (2, room.pooling))
    )
    room.grade(first)
    room.run("grade", room.zip(second), lesson=LINEAR, status=0 if students == 1 else 2)
    room.grade(second)
    assert set(room.finals().values()) == set(room.finals(POOLING).values()) == {4}


def test_anonymous_work_keeps_its_marks_when_it_gets_its_name(room):
    room.grade({"anon_aB3_11_01_linear.ipynb": room.written})
    room.mark("anon_aB3", 2)
    room.grade({"sample01_101_11_01_linear.ipynb": room.written})
    assert (room.finals(), room.afresh().on_canvas()) == ({"101": 6}, {"101": "6"})
