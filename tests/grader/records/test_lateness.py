from datetime import timedelta

import pytest

from tests.grader import tiny
from tests.grader.classroom import LINEAR, POOLING, worksheet, zipped

# Clocks in New York go back on 7 November 2027, so the deadline is 03:59 UTC on the 6th, and two days on is 04:59.
POLICY = {"due": "2027-11-05 23:59", "timezone": "America/New_York", "late_penalty": 25}
STAMPS = {
    "last-second": ("2027-11-06 03:59:59.500000 UTC", 4),
    "just-late": ("2027-11-06 04:00:01 UTC", 2.5),
    "local": ("2027-11-07 00:30:00.000000 EDT", 1),
    "no-zone": ("2027-11-06 03:00:00", 4),
    "very-late": ("2027-12-01 00:00:00 UTC", 0),
    "extended": ("2027-11-08 04:30:00 UTC", 4),
    "overran": ("2027-11-08 05:30:00 UTC", 2.5),
    "garbled": ("soon", "waits"),
}
EXTENSIONS = "student_id,extension\nextended,2 days\noverran,2027-11-07\n"


@pytest.fixture
def late_class(room):
    files = {f"{name}/01_linear/01_linear.ipynb": room.right for name in STAMPS}
    files |= {f"{name}/01_linear/timestamp.txt": stamp for name, (stamp, _) in STAMPS.items()}
    room.grade(room.folder(files), extensions=EXTENSIONS, **POLICY)
    return room


@pytest.fixture
def late(room):
    """One student, who handed in 9 hours after the end of 5 November."""
    room.grade({"a_LATE_1_11_x.ipynb": room.right}, times="id,time\n1,2027-11-06 09:00\n", **POLICY)
    return room


def test_each_started_day_costs_a_share(late_class):
    assert late_class.finals() == {name: score for name, (_, score) in STAMPS.items()}
    rows = late_class.rows()
    assert rows["just-late"]["submitted_at"] == "2027-11-06 00:00:01-04:00"
    assert "timestamp.txt was ignored" in rows["garbled"]["notes"]
    with late_class.gradebook() as book:
        penalties = {one.student_id: one.late_submission_penalty for one in book.assignment_submissions(LINEAR)}
    assert penalties == {name: float(row["late_penalty"]) for name, row in rows.items()}


@pytest.mark.parametrize("lesson", ["all", LINEAR])
def test_a_second_sheet_changes_only_its_own_students(late_class, lesson):
    before = late_class.finals()
    late_class.export(extensions=f"name;lesson;hours\njust-late;{lesson};1,5\n")
    assert late_class.finals() == before | {"just-late": 4}
    late_class.export(extensions="id,days\nextended,0\noverran,\njust-late,-\n")
    assert late_class.finals() == before | {"just-late": 4, "extended": 0}
    late_class.export(due="none")
    assert set(late_class.finals().values()) == {4}


def test_late_on_canvas_waits_for_a_time_of_its_own(room):
    download = room.zip({"a_LATE_1_11_x.ipynb": room.right, "b_2_12_x.ipynb": room.right})
    assert "--times" in room.grade(download, **POLICY)["1"]["attention"]
    assert room.on_canvas() == {"2": "4"}
    times = "ID,Assignment,Submitted at\n1,01 Linear,2027-11-06 09:00\n"
    room.export(times=times)
    room.grade(download)
    assert room.finals() == {"1": 2.5, "2": 4}

    room.grade({"a_LATE_1_13_x.ipynb": room.right + b" "})
    assert room.finals()["1"] == "waits"
    assert "same time as another attempt" in room.export(times=times)["1"]["attention"]
    room.export(times="id,time\n1,2027-11-07 09:00\n")
    assert room.finals() == {"1": 1, "2": 4}


def test_a_students_own_timestamp_counts_for_nothing(room):
    forged = zipped({"01_linear.ipynb": room.right, "timestamp.txt": "2020-01-01 00:00:00 UTC"})
    room.grade({"a_LATE_1_11_x.zip": forged}, **POLICY)
    room.grade(room.folder({"a/01_linear/x.zip": forged}))
    assert room.finals() == {"1": "waits", "a": "waits"}


@pytest.mark.parametrize(
    ("sheet", "score"),
    [
        ({"extensions": "id,Due date,New due date\n1,2027-11-05,2027-11-06\n"}, 4),
        ({"extensions": "id,New due date,Due date\n1,2027-11-06,2027-11-05\n"}, 4),
        ({"times": "id,Submission date,Time\n1,2027-11-07,09:00\n", "extensions": "id,hours\n1,32\n"}, 2.5),
        ({"times": "id,Time,Date\n1,9:00 AM,7 Nov 2027\n", "extensions": "id,hours\n1,34\n"}, 4),
        ({"due": "2027-11-06 noon"}, 4),
        ({"due": "2027-11-06 8am"}, 2.5),
    ],
)
def test_sheets_and_dates_as_people_write_them(late, sheet, score):
    late.export(**sheet)
    assert late.finals() == {"1": score}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"due": "2027-01-01"}, "which lesson"),
        ({"lesson": "03"}, "The lessons are"),
        ({"timezone": "Berlin"}, "not a time zone"),
        ({"encoding": "zip"}, "not an encoding"),
        ({"lesson": LINEAR, "due": "2027-03-05 midnight"}, "start the day or end it"),
        ({"times": "id,lesson,time\na,01_linear,1/2/2027 9:00\n"}, "01 February or 02 January. Give --date-order"),
        ({"times": "id,lesson\na,01_linear\n"}, "column of times"),
        ({"times": "id,timestamp,submitted at\na,2027-01-01,2027-01-02\n"}, "'timestamp' or 'submitted at'"),
        ({"extensions": "id,deadline,due date\na,2027-01-01,2027-01-02\n"}, "'deadline' or 'due date'"),
        ({"extensions": "id,lesson,due date,days\na,all,2027-01-01,2\n"}, "or the one to extend by 2"),
        ({"extensions": "id,lesson,days\na,01_linear,-1\n"}, "line 2: can't read the extension"),
        ({"extensions": "id,lesson,days\na,Linear algebra,1\n"}, "line 2: there is no lesson"),
        ({"extensions": "id,lesson,days\na,Lab 1,1\n"}, "--column 'Lab 1'"),
    ],
)
def test_unclear_options_change_nothing(room, options, cause):
    room.grade({"a/01_linear/x.ipynb": room.right, "a/02_pooling/x.ipynb": room.pooling})
    before = tiny.snapshot(room.root)
    assert cause in room.refusal("export", late_penalty=5, **options)
    assert tiny.snapshot(room.root) == before


def test_the_flags_edit_the_file_and_every_run_prints_it(late):
    path = late.course.policy_file
    path.write_text(
        "# Agreed with the dean.\n" + path.read_text().replace("\nlate_penalty = 25", "\nlate_penalty = 50")
    )
    late.export(column="Lab 1", extensions="id,lesson,days\n2,lab 1,1\n")
    assert late.finals() == {"1": 1}
    assert "01_linear: due 2027-11-05 23:59 EDT, late penalty 50% a day, column 'Lab 1'" in late.said
    assert path.read_text().startswith("# Agreed with the dean.")
    late.grade(), late.grade()
    assert "Nothing has changed" in late.said and "late penalty 50% a day" in late.said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("late_penality = 10", "'late_penality' is none of"),
        ("late_penalty = 110", "from 0 to 100"),
        ("[lessons.1_linear]\ndue = 2027-03-05", "'1_linear' is none of: 01_linear"),
        ("[lessons.01_linear]\ndue = '03/04/2027'", "--date-order"),
        ("timezone = Berlin", "line 1"),
        ("lessons = 3", "a table"),
    ],
)
def test_a_mistake_in_the_policy_is_named(room, text, cause):
    room.course.policy_file.write_text(text)
    assert "policy.toml: " in room.refusal("export") and cause in room.said


def test_a_penalty_for_the_course_replaces_a_lessons_own(late):
    late.export(lesson=LINEAR, late_penalty=50)
    late.export(lesson=POOLING, late_penalty=5)
    assert late.finals() == {"1": 1}
    late.export(late_penalty=0)
    assert late.finals() == {"1": 4} and "01_linear no longer has its own" in late.said


def test_a_due_date_and_a_sheet_follow_a_zone_that_is_given_later(room):
    files = {"a/01_linear/x.ipynb": room.right, "a/01_linear/timestamp.txt": "2027-03-06 03:00:00 UTC"}
    room.grade(
        files | {"b/01_linear/x.ipynb": room.right},
        due="2027-03-05",
        late_penalty=25,
        times="id,time\nb,2027-03-05 23:00\n",
    )
    for zone, score in (("America/Chicago", 4), ("Asia/Tokyo", 2.5)):
        room.export(timezone=zone)
        assert room.finals() == {"a": score, "b": 4}


def test_dates_that_are_set_in_formgrader_count(late):
    def set_due(due):
        with late.gradebook() as book:
            book.update_or_create_assignment(LINEAR, duedate=due)

    set_due("2027-11-05 04:00:00 UTC")
    late.export()
    assert late.finals() == {"1": 1} and "due = 2027-11-05 00:00:00" in late.course.policy_file.read_text()
    with late.gradebook() as book:
        book.find_submission(LINEAR, "1").extension = timedelta(days=1)
        book.db.commit()
    late.export(), late.export()
    assert late.finals() == {"1": 2.5}

    set_due("2030-01-01 00:00:00 UTC")
    tiny.edit(late.course.policy_file, "2027-11-05 00:00:00", "2027-11-04")
    assert "two new due dates" in late.refusal("export")
    late.export(due="2027-11-05")
    assert late.finals() == {"1": 4}


def test_moodles_own_due_dates_extensions_and_drafts_are_honoured(room):
    usual = {"time": "Sunday, 7 November 2027, 9:00 AM", "Due date": "Friday, 5 November 2027, 11:59 PM"}
    rows = [
        {},
        {"Due date": "Monday, 8 November 2027, 11:59 PM"},
        {"status": "Submitted for grading - Extension granted until: Saturday, 6 November 2027, 11:59 PM"},
        {"status": "Draft (not submitted)"},
    ]
    sheet = worksheet(*({"number": n, "student": n} | usual | row for n, row in enumerate(rows, start=1)))
    download = {f"Sample 0{n}_{n}_assignsubmission_file/a.ipynb": room.right for n in (1, 2, 3, 4)}
    room.grade(download, roster=sheet, timezone="America/New_York", late_penalty=25)
    assert list(room.finals().values()) == [1, 4, 2.5, "waits"]


def test_the_newest_worksheet_and_the_policy_both_move_moodles_dates(room):
    def grade(*rows, **options):
        sheet = worksheet(
            *({"number": n, "student": n, "time": "7 March 2027, 9:00"} | row for n, row in enumerate(rows, 1))
        )
        download = {f"Sample 0{n}_{n}_assignsubmission_file/a.ipynb": room.right for n in (1, 2, 3)}
        room.grade(download, roster=sheet, timezone="UTC", late_penalty=25, **options)
        return list(room.finals().values())

    until = [{"status": f"Submitted - Extension granted until: {day} March 2027, 23:59"} for day in (28, 6)]
    due = {day: {"Due date": f"{day} March 2027, 23:59"} for day in (5, 6, 8)}
    assert grade({"status": "Submitted - 1 day 9 hours late"}, {}, {}) == ["waits", 4, 4]
    assert grade(until[0], {}, {}, due="2027-03-05") == [4, 1, 1]
    assert grade(until[1], {}, {}) == [2.5, 1, 1]
    assert grade(due[8], due[8], due[5]) == [4, 4, 1]
    assert grade(due[6], due[6], due[5], due="2027-03-06") == [2.5, 2.5, 1]
    assert grade(until[1] | due[5], due[5], due[5], due="2027-03-10") == [4, 4, 4]


def test_an_old_sheet_of_times_makes_no_new_work_early(room):
    times = room.file("id,time\na,2027-11-05 20:00\n1,2027-11-05 20:00\n")
    for day, work in (("06", room.wrong), ("10", room.right)):
        room.grade(
            {"a/01_linear/x.ipynb": work, "a/01_linear/timestamp.txt": f"2027-11-{day} 12:00"}, times=times, **POLICY
        )
    room.grade({"a_LATE_1_11_x.ipynb": room.pooling}, times=times, **POLICY)
    assert (room.finals(), room.finals(POOLING)) == ({"a": "waits"}, {"1": "waits"})


def test_a_due_date_that_the_gradebook_loses_is_put_back(late):
    with late.gradebook() as book:
        book.update_or_create_assignment(LINEAR, duedate=None)
    late.export()
    assert late.finals() == {"1": 2.5} and "--due none" in late.said


def test_options_never_spoil_the_policy(room):
    room.course.policy_file.write_text("lessons.01_linear.due = 2027-03-05\ntimezone = 'UTC'\n")
    before = room.course.policy_file.read_text()
    assert "Set due there yourself" in room.refusal("export", lesson=POOLING, due="2027-03-12")
    assert room.course.policy_file.read_text() == before
    room.course.policy_file.write_text("[lessons.01_linear]\ncolumn = 'Lab 1 (8)'\n")
    assert "can't both have the column" in room.refusal("export", lesson=POOLING, column="Lab 1")
