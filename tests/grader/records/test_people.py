import glob
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernellab_grader.records.facts import Mention, Sheet, SheetKind
from kernellab_grader.records.names import can_name_folder, new_key
from kernellab_grader.records.people import Directory
from tests.grader.classroom import LINEAR, POOLING, canvas_gradebook, worksheet

GROUPS = "name,canvas_user_id,login_id,group_name\n" + "".join(
    f'"Sample, 0{n}",10{n},s0{n},{group}\n' for n, group in enumerate(["team_1", "team_1", "7", "7", ""], start=1)
)


@given(st.lists(st.text(min_size=1) | st.text("aA[]_/. é\u0301", min_size=1, max_size=3), max_size=12))
def test_keys_are_safe_and_distinct(ids):
    keys = []
    for student_id in ids:
        keys.append(new_key(student_id, keys))
    assert len({key.casefold() for key in keys}) == len(ids)
    assert all(can_name_folder(key) and glob.escape(key) == key and "," not in key for key in keys)


ROW = st.lists(
    st.sampled_from([f"{kind}:{value}" for kind in ("id", "canvas") for value in "1234"]),
    min_size=1,
    max_size=3,
    unique_by=lambda handle: handle if handle.startswith("id") else "canvas",
)


@given(st.lists(st.lists(ROW, max_size=4, unique_by=lambda row: row[0]), min_size=1, max_size=3))
def test_two_rows_of_the_newest_roster_are_two_people_whatever_older_ones_said(rosters):
    sheets = [Sheet(SheetKind.ROSTER, "", tuple(Mention(tuple(row)) for row in rows)) for rows in rosters]
    directory = Directory([], sheets)
    assert len({directory.listed(row) for row in sheets[-1].rows}) == len(sheets[-1].rows)
    assert len({person.id for person in directory.people}) == len(directory.people)
    assert all(sum(handle.startswith("canvas") for handle in person.handles) <= 1 for person in directory.people)


def test_grades_keep_the_real_id(room):
    ids = ["id[1]", "id_1_", "样本 02", "Sample, 01", "नमूना", "عينة", "a*b", "sample", "Sample", "50%", "x" * 200]
    rows = room.grade({f"{name}/01_linear/01_linear.ipynb": room.right for name in ids})
    assert set(rows) == set(ids)
    assert {name for name, row in rows.items() if row["gradebook_id"] == name} >= {"样本 02", "नमूना", "id_1_"}
    assert (room.out / "feedback/id[1]/01_linear/01_linear.html").is_file()
    assert len({str(page).casefold() for page in room.out.glob("feedback/*/*/*.html")}) == len(ids)
    assert room.grade() == rows


def test_an_accent_is_the_same_from_a_mac(room):
    for form in ("NFD", "NFC"):
        room.grade({f"{unicodedata.normalize(form, 'échantillon')}/01_linear/x.ipynb": room.right})
    assert room.finals() == {"échantillon": 4}


@pytest.mark.parametrize("roster_first", [True, False])
def test_a_login_and_a_canvas_id_are_one_student(room, roster_first):
    roster = {"roster": canvas_gradebook("01_linear (8)", students=[1])}
    room.grade({"s01/01_linear/01_linear.ipynb": room.written}, **(roster if roster_first else {}))
    room.mark(next(iter(room.rows().values()))["gradebook_id"], 2)
    room.grade({"sample01_101_11_01_linear.ipynb": room.written}, **roster)
    assert (room.finals(), room.on_canvas()) == ({"101": 6}, {"101": "12"})
    assert [page.parts[-3] for page in room.out.glob("feedback/*/*/*.html")] == ["101"]


def test_a_students_number_that_is_anothers_canvas_id_joins_nobody(room):
    roster = canvas_gradebook("01_linear (8)", students=[1, 2]).replace("A02", "101")
    room.grade({"sample01_101_11_x.ipynb": room.right, "sample02_102_12_x.ipynb": room.wrong}, roster=roster)
    assert room.finals() == {"101": 4, "102": 1}
    assert "101 could be 101 (Sample, 01) or 102 (Sample, 02)" in room.refusal("export", extensions="id,days\n101,1\n")


def test_moodles_numbers_change_and_its_students_stay(room):
    for lesson, numbers in ((LINEAR, (1, 2)), (POOLING, (2, 1))):
        work = [room.notebooks[lesson, kind] for kind in ("right", "wrong")]
        download = {f"Sample 0{n + 1}_{numbers[n]}_assignsubmission_file/a.ipynb": work[n] for n in (0, 1)}
        room.grade(download, roster=worksheet(*({"number": numbers[n], "student": n + 1} for n in (0, 1))))
        assert room.on_moodle(lesson) == {str(numbers[0]): "40.00", str(numbers[1]): "10.00"}
    assert room.finals() == room.finals(POOLING) == {"s01@example.edu": 4, "s02@example.edu": 1}
    assert [row["gradebook_id"] for row in room.rows().values()] == [
        r["gradebook_id"] for r in room.rows(POOLING).values()
    ]


def test_moodles_numbers_join_nobody_without_worksheets(room):
    room.grade({"Sample 01_1_assignsubmission_file/a.ipynb": room.right})
    room.grade({"Sample 02_1_assignsubmission_file/a.ipynb": room.pooling})
    (first,), (second,) = room.rows().values(), room.rows(POOLING).values()
    assert (first["name"], second["name"]) == ("Sample 01", "Sample 02")
    assert first["student_id"] != second["student_id"] and first["gradebook_id"] != second["gradebook_id"]


def test_a_row_with_an_id_is_never_matched_by_name(room):
    download = {"sample02_LATE_102_12_x.ipynb": room.right}
    policy = {"due": "2027-03-05", "late_penalty": 25, "roster": canvas_gradebook(students=[2])}
    room.grade(download, times='id,name,time\n103,"Sample, 02",2027-03-01\n', **policy)
    assert room.finals() == {"102": "waits"} and "103 matches nobody" in room.said
    room.export(times='name,time\n"Sample, 02",2027-03-06\n', extensions='id,name,days\n103,"Sample, 02",5\n')
    assert room.finals() == {"102": 2.5}


def test_a_class_list_meets_a_download_by_name_only_where_it_has_no_ids(room):
    download = {"sampleone_1_11_x.ipynb": room.right}
    assert room.grade(download, roster="id,name\nu1,Sample One\n")["1"]["attention"] == "Not on the roster."
    rows = room.grade(download, roster="last_name,first_name\nSample,One\nSample,Two\n")
    assert [(student, row["status"]) for student, row in rows.items()] == [("1", "ok"), ("Sample, Two", "missing")]


@pytest.mark.parametrize("worksheet_first", [True, False])
def test_every_member_of_a_moodle_group_gets_the_grade_from_one_mark(room, worksheet_first):
    groups = ["Team A", "Team A", "Default group", "Default group"]
    sheet = worksheet(*({"number": n + 1, "student": n + 1, "Group": group} for n, group in enumerate(groups)))
    # The group's id is also the number of a participant who isn't in it.
    download = {
        "Team A_3_assignsubmission_file/a.ipynb": room.written,
        "Default group_assignsubmission_file/a.ipynb": room.wrong,
    }
    rows = room.grade(download, **({"roster": sheet} if worksheet_first else {}))
    room.mark(next(row["gradebook_id"] for row in rows.values() if row["unmarked_answers"] == "1"), 2)
    room.export(roster=sheet)
    assert room.on_moodle() == {"1": "60.00", "2": "60.00", "3": "10.00", "4": "10.00"}
    assert len(room.rows()) == 4
    assert list(room.feedback("moodle")) == [
        f"Sample 0{n}_{n}_assignsubmission_file_/01_linear.html" for n in (1, 2, 3, 4)
    ]


def test_every_member_of_a_canvas_group_gets_the_grade(room):
    download = {"team_1_102_9001_01_linear.ipynb": room.right, "7_103_9002_01_linear.ipynb": room.wrong}
    room.grade(download, roster=[canvas_gradebook("01_linear (8)", students=range(1, 6)), GROUPS])
    assert room.finals() == {"101": 4, "102": 4, "103": 1, "104": 1, "105": "missing"}
    assert room.on_canvas() == {"101": "8", "102": "8", "103": "2", "104": "2"}
    # Canvas takes the first two numbers for the user and the attachment.
    assert [[part for part in name.split("_") if part.isdigit()][:2] for name in room.feedback("canvas")] == [
        ["102", "9001"],
        ["103", "9002"],
    ]


def test_a_name_with_two_readings_is_nobodys_until_a_roster_settles_it(room):
    download = room.zip({"team_1_102_9001_01_linear.ipynb": room.right})
    (row,) = room.grade(download).values()
    assert row["status"] == "unknown-student" and "user 1 (team) or user 102 (team_1)" in row["attention"]
    room.grade(download, roster=GROUPS)
    assert room.finals() == {"101": 4, "102": 4, "103": "missing", "104": "missing", "105": "missing"}


def test_each_lesson_keeps_its_own_groups(room):
    swapped = GROUPS.replace("s02,team_1", "s02,7").replace("s04,7", "s04,team_1")
    for lesson, roster in ((LINEAR, GROUPS), (POOLING, swapped)):
        work = {"team_1_101_9001": "right", "7_103_9002": "wrong"}
        room.grade(
            {f"{name}{lesson[1]}_x.ipynb": room.notebooks[lesson, kind] for name, kind in work.items()}, roster=roster
        )
    assert [list(room.finals(lesson).values())[:4] for lesson in (LINEAR, POOLING)] == [[4, 4, 1, 1], [4, 1, 1, 4]]


def test_groups_that_were_given_for_no_lesson_must_agree(room):
    for roster in (GROUPS, GROUPS.replace("s05,", "s05,team_1")):
        room.run("export", roster=roster)
    assert "disagree" in room.grade({"team_1_101_9001_x.ipynb": room.right})["102"]["attention"]


def test_an_extension_outlasts_a_namesake_and_a_new_address(room):
    policy = {"due": "2027-03-05", "timezone": "UTC", "late_penalty": 25}
    sheet = worksheet(*({"number": n, "student": n, "time": "6 March 2027, 9:00 AM"} for n in (1, 2)))
    download = {f"Sample 0{n}_{n}_assignsubmission_file/a.ipynb": room.right for n in (1, 2)}
    room.grade(download, roster=sheet, extensions="name,email,days\nSample 01,,1\n,s02@example.edu,1\n", **policy)
    room.grade({"Sample 01_9_assignsubmission_file/a.ipynb": room.pooling})
    room.export(roster=sheet.replace("s02@", "new@"))
    assert room.finals() == {"s01@example.edu": 4, "new@example.edu": 4}
