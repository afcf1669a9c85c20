import json

import pytest

from kernellab_grader.records.names import group_key
from tests.grader.classroom import LINEAR, POOLING, canvas_gradebook, worksheet

POLICY = {"due": "2020-03-05", "timezone": "UTC", "late_penalty": 25}


def roster(*groups):
    return "login,group\n" + "".join(f"s0{n},{group}\n" for n, group in enumerate(groups, start=1))


def sent(student, notebook, day=5, lesson=LINEAR):
    folder = f"s0{student}/{lesson}"
    return {f"{folder}/{lesson}.ipynb": notebook, f"{folder}/timestamp.txt": f"2020-03-0{day} 12:00:00 UTC"}


def scores(room, lesson=LINEAR):
    return list(room.finals(lesson).values())


@pytest.mark.parametrize(
    ("one", "other", "is_same"), [("Team 01", "team_1", True), ("1.1", "11", False), ("★", "☆", False)]
)
def test_a_groups_name_may_be_typed_in_several_ways(one, other, is_same):
    assert group_key(one) and (group_key(one) == group_key(other)) == is_same


def test_groups_are_partners_only_once_the_policy_says_so(room):
    room.grade(sent(1, room.right) | sent(3, room.wrong), roster=roster("A", "a", "none", "none"))
    assert scores(room) == [4, "missing", 1, "missing"] and "--group-size 2" in room.said
    room.run("close", LINEAR)
    assert scores(room) == [4, "missing", 1, 0]
    room.export(group_size=2)
    assert scores(room) == [4, 4, 1, 0] and "--group-size" not in room.said
    assert "With s01 (the group A in" in room.run("explain", "s02")
    assert "You share this work with s01" in (room.out / "feedback/s02/01_linear/01_linear.html").read_text("utf-8")
    room.export(group_size=1, lesson=LINEAR)
    assert scores(room) == [4, 0, 1, 0]


def test_a_section_or_a_student_in_two_groups_shares_no_grade(room):
    sheet = roster("T1", "T1", "T1", "B", "B", "C") + "s04,C\n"
    room.grade(sent(1, room.right) | sent(5, room.right), roster=sheet, group_size=2)
    assert scores(room) == ["waits", "missing", "missing", "missing", "waits", "missing"]
    assert "has 3 students" in room.rows()["s01"]["attention"] and "two groups" in room.rows()["s06"]["attention"]


def test_the_groups_of_moodles_worksheet_are_never_partners(room):
    sheet = worksheet(*({"number": n, "student": n, "Group": "Monday"} for n in (1, 2)))
    room.grade({"Sample 01_1_assignsubmission_file/a.ipynb": room.right}, roster=sheet, group_size=2)
    assert room.on_moodle() == {"1": "40.00", "2": ""}


def test_when_both_hand_in_the_same_work_is_in_when_it_first_came_and_other_work_waits(room):
    saved_again = json.dumps(json.loads(room.right))
    download = sent(1, room.right, day=7) | sent(2, saved_again) | sent(3, room.right) | sent(4, room.wrong, day=4)
    room.grade(download, roster=roster(1, 1, 2, 2), group_size=2, **POLICY)
    assert scores(room) == [4, 4, "waits", "waits"] and "different work" in room.rows()["s04"]["attention"]
    room.run("accept", "s03", lesson=LINEAR, attempt=1)
    assert scores(room) == [4, 4, 1, 1]
    room.grade(sent(3, room.right, day=6))
    assert scores(room)[2:] == ["waits", "waits"]


def test_an_extension_for_one_partner_neither_penalises_nor_spares_the_other_unasked(room):
    extensions = "login,days\ns02,1\n"
    room.grade(sent(1, room.right, day=6), roster=roster(1, 1), group_size=2, extensions=extensions, **POLICY)
    assert scores(room) == ["waits", 4]
    room.run("accept", "s01", lesson=LINEAR)
    assert scores(room) == [2.5, 4]


def test_a_later_roster_changes_an_earlier_lesson_only_when_asked_to(room):
    first, second = sent(1, room.right) | sent(4, room.wrong), roster(1, 2, 1, 2)
    room.grade(first, roster=roster(1, 1, 2, 2), group_size=2)
    room.export(roster=second)
    assert scores(room) == [4, 4, 1, 1] and "01_linear has work already" in room.said
    room.grade(first, roster=second, lesson=LINEAR)
    room.grade(sent(1, room.pooling, lesson=POOLING))
    assert (scores(room), scores(room, POOLING)) == ([4, 4, 1, 1], [4, "missing", 4, "missing"])

    room.export(roster=roster(1, "", 2, 2), lesson=LINEAR)
    assert (scores(room), scores(room, POOLING)) == ([4, "missing", 1, 1], [4, "missing", 4, "missing"])
    assert "of s01, s02." in room.said


def test_one_mark_reaches_both_partners_on_canvas_and_feedback_each_who_sent_a_file(room):
    download = {"a_101_11_x.ipynb": room.written, "b_102_12_y.ipynb": room.written, "c_103_13_x.ipynb": room.right}
    sheets = [canvas_gradebook("01_linear (8)", students=[1, 2, 3, 4]), roster(1, 1, 2, 2)]
    room.mark(room.grade(download, roster=sheets, group_size=2)["102"]["gradebook_id"], 2)
    assert room.afresh().on_canvas() == {"101": "12", "102": "12", "103": "8", "104": "8"}
    assert list(room.feedback("canvas")) == list(download) and "by hand for their partners: 104." in room.said


def test_moodle_gives_a_partner_the_grade_the_feedback_and_the_senders_time(room):
    times = ["6 March 2020, 9:00 AM", "-"]
    sheet = worksheet(*({"number": n + 1, "student": n + 1, "time": time} for n, time in enumerate(times)))
    groups = "email,team\ns01@example.edu,A\ns02@example.edu,A\n"
    room.grade(
        {"Sample 01_1_assignsubmission_file/a.ipynb": room.right}, roster=[sheet, groups], group_size=2, **POLICY
    )
    assert room.on_moodle() == {"1": "25.00", "2": "25.00"} and len(room.feedback("moodle")) == 2
