import pytest
from nbformat.v4 import new_notebook
from nbgrader.preprocessors import AssignLatePenalties
from traitlets.config import Config

from kernellab.errors import KernellabError
from tests.lms.classroom import LINEAR, POOLING, WORK, notebook, read_csv, zipped

# Clocks in New York go back on 7 November 2027, so the deadline is 03:59 UTC on the 6th, and two days on is 04:59.
POLICY = {"due": "2027-11-05 23:59", "timezone": "America/New_York", "late_penalty": 10}
STAMPS = {
    "last-second": ("2027-11-06 03:59:59.500000 UTC", "0", "8"),
    "just-late": ("2027-11-06 04:00:01 UTC", "1", "7"),
    "local": ("2027-11-07 00:30:00.000000 EDT", "2", "6"),
    "no-zone": ("2027-11-06 03:00:00", "0", "8"),
    "very-late": ("2027-12-01 00:00:00 UTC", "25", "0"),
    "extended": ("2027-11-08 04:30:00 UTC", "0", "8"),
    "overran": ("2027-11-08 05:30:00 UTC", "1", "7"),
    "garbled": ("soon", "", "8"),
}
EXTENSIONS = "student_id,extension\nextended,2 days\noverran,2027-11-07\n"


@pytest.fixture
def late_class(room):
    files = {f"{name}/01_linear/01_linear.ipynb": WORK for name in STAMPS}
    files |= {f"{name}/01_linear/timestamp.txt": stamp.encode() for name, (stamp, _, _) in STAMPS.items()}
    room.take_in(room.folder(files), extensions=room.file(EXTENSIONS), **POLICY)
    return room


def test_each_started_day_costs_a_share(late_class):
    rows = late_class.export()
    assert {name: (row["days_late"], row["score"]) for name, row in rows.items()} == {
        name: (days, score) for name, (_, days, score) in STAMPS.items()
    }
    assert rows["just-late"]["submitted_at"] == "2027-11-06 00:00:01-04:00"
    assert "timestamp.txt was ignored" in rows["garbled"]["attention"]


def test_nbgrader_gives_the_same_penalties(late_class):
    rows = late_class.export()
    with late_class.gradebook() as book:
        for submission in book.assignment_submissions(LINEAR):  # as when nbgrader is the first to see them
            submission.extension = submission.notebooks[0].late_submission_penalty = None
        book.db.commit()
    config = Config()
    config.CourseDirectory.root = str(late_class.root)
    config.AssignLatePenalties.plugin_class = "kernellab_grader.intake.late_plugin.PenaltyPerDay"
    where = {"notebook": LINEAR, "assignment": LINEAR, "db_url": f"sqlite:///{late_class.root / 'gradebook.db'}"}
    for name in STAMPS:
        AssignLatePenalties(config=config).preprocess(new_notebook(), {"nbgrader": where | {"student": name}})
    with late_class.gradebook() as book:
        penalties = {one.student_id: one.late_submission_penalty for one in book.assignment_submissions(LINEAR)}
    assert penalties == {name: float(row["late_penalty"]) for name, row in rows.items()}


def test_the_policy_is_remembered_and_can_change_without_grading(late_class):
    late_class.export()
    late_class.amend(extensions=late_class.file("name;hours\njust-late;1,5\n"))
    rows = late_class.export()
    assert (rows["just-late"]["score"], rows["extended"]["score"]) == ("8", "5")
    late_class.amend(due="none")
    assert {row["score"] for row in late_class.export().values()} == {"8"}


def test_late_on_canvas_waits_for_a_time(room):
    source = room.zip({"a_LATE_1_11_x.ipynb": WORK, "b_2_12_x.ipynb": WORK})
    room.take_in(source, **POLICY)
    rows = room.export()
    assert "LATE" in rows["1"]["attention"]
    assert (rows["1"]["score"], rows["1"]["final"], rows["2"]["attention"]) == ("8", "no", "")
    assert [row["ID"] for row in read_csv(room.out / "canvas/gradebook.csv")] == ["", "2"]
    (held,) = [notice for notice in room.summary.notices if "Left out" in notice]
    assert "--times" in held

    room.amend(times=room.file("ID,Assignment,Submitted at\n1,Lab 1,2027-11-06 09:00\n"))
    room.take_in(source)
    assert [room.export()["1"][column] for column in ("score", "final", "attention")] == ["7", "yes", ""]

    room.take_in(room.zip({"a_LATE_1_13_x.ipynb": notebook(LINEAR, "return 1")}))
    assert room.export()["1"]["final"] == "no"  # the time was the earlier attempt's


def test_a_students_own_timestamp_counts_for_nothing(room):
    forged = zipped({"01_linear.ipynb": WORK, "timestamp.txt": b"2020-01-01 00:00:00 UTC"})
    for source in (room.zip({"a_LATE_1_11_x.zip": forged}), room.folder({"a/01_linear/x.zip": forged})):
        assert room.take_in(source)[0].submitted_at is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"due": "2027-01-01"}, "which lesson"),
        ({"lesson": "03"}, "The lessons are"),
        ({"timezone": "Berlin"}, "not a time zone"),
        ({"encoding": "zip"}, "not an encoding"),
        ({"times": "id,lesson,time\na,01_linear,1/2/2027 9:00\n"}, "line 2.*--date-order"),
        ({"times": "id,lesson\na,01_linear\n"}, "column of times"),
        ({"extensions": "id,lesson,days\na,01_linear,-1\n"}, "line 2.*extension"),
        ({"extensions": "id,lesson,days\na,linaer,1\n"}, "line 2.*no lesson"),
        ({"extensions": "id,lesson,days\na,Linear and pooling,1\n"}, "line 2.*no lesson"),
    ],
)
def test_unclear_options_change_nothing(room, options, cause):
    room.take_in(room.folder({"a/01_linear/x.ipynb": WORK, "a/02_pooling/x.ipynb": notebook(POOLING)}))
    before = room.register.path.read_bytes()
    with pytest.raises(KernellabError, match=cause):
        room.amend(**{name: room.file(value) if "\n" in value else value for name, value in options.items()})
    assert room.register.path.read_bytes() == before


def test_an_extension_for_nobody_is_pointed_out(room):
    room.take_in(room.folder({"a/01_linear/x.ipynb": WORK}), extensions=room.file("id,days\nb,1\n"))
    assert any("line 2: b matches no one" in notice for notice in room.register.notices)


def test_a_repeated_run_leaves_the_register_as_it_was_and_still_says_the_due_date(room):
    source, times = room.zip({"a_LATE_1_11_x.ipynb": WORK}), room.file("id,time\n1,2027-11-06 09:00\n")
    room.take_in(source, times=times, **POLICY)
    room.export()
    before = room.register.path.read_bytes()
    with room.gradebook() as book:
        book.update_or_create_assignment(LINEAR, duedate="2030-01-01 00:00:00 UTC")
    room.take_in(source, times=times, **POLICY)
    assert room.register.path.read_bytes() == before
    assert room.export()["1"]["days_late"] == "1"


def test_a_mended_copy_keeps_its_time_and_goes_back_to_its_platform(room):
    room.take_in(
        room.zip({"a_LATE_1_11_x.pdf": b""}), lesson=LINEAR, times=room.file("id,time\n1,2027-11-07"), **POLICY
    )
    room.take_in(room.folder({"1/01_linear/01_linear.ipynb": WORK}))
    room.export()
    assert read_csv(room.out / "canvas/gradebook.csv")[1][LINEAR] == "6"
