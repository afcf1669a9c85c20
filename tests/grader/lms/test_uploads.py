import csv
import io
import os
import time
import zipfile
from pathlib import Path

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernellab_grader.lms import platform, platforms
from kernellab_grader.lms.csvs import as_text
from tests.grader.classroom import LINEAR, POOLING, canvas_gradebook, read_csv, worksheet, zipped

HEADERS = {
    "en": "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments",
    "de": "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar",
    "unlisted": "甲,乙,丙,丁,戊,己,庚,辛 (壬),辛 (癸),子",
}
WORDS = {
    "en": ("Participant ", "60.00", "Saturday, 6 March 2027, 9:00 AM", "25.00"),
    "de": ("Teilnehmer/in", "60,00", "Samstag, 6. März 2027, 09:00", "25,00"),
    "unlisted": ("参加者", "60.00", "2027年 03月 6日(土曜日) 09:00", "25.00"),
}


def test_canvas_gets_only_final_grades_once_the_column_is_confirmed(room):
    work = {1: room.right, 2: room.written, 3: room.wrong[:400], 6: room.wrong, 7: room.right, 8: room.right}
    download = {f"sample0{n}_10{n}_1{n}_01_linear.ipynb": each for n, each in work.items()}
    columns = ["Linear algebra quiz (7)", "Lab 1 (8)"]
    roster = canvas_gradebook(*columns, students=range(1, 8), cells={7: ["", "EX"]})
    room.grade(download, roster=roster)
    assert room.on_canvas() is None
    assert "--column TITLE. It could be 'Linear algebra quiz (7)', 'Lab 1 (8)'" in room.said

    room.export(column="Lab 1", roster=roster)
    assert (room.out / "canvas/01_linear-gradebook.csv").read_text(encoding="utf-8").splitlines() == [
        "Student,ID,Section,Lab 1 (8)",
        "Points Possible,,,12",
        '"Sample, 01",101,,8',
        '"Sample, 06",106,,2',
    ]
    assert "give their section's export too: 108." in room.said  # who joined after the gradebook was exported


def test_two_columns_with_the_title_are_not_chosen_between(room):
    room.grade({"a_101_11_x.ipynb": room.right}, roster=canvas_gradebook("Lab 1 (7)", "Lab 1 (8)"), column="Lab 1")
    assert room.on_canvas() is None
    room.export(column="Lab 1 (8)")
    assert room.afresh().on_canvas() == {"101": "8"}


def test_each_lesson_has_its_own_file_with_no_empty_cell(room):
    room.grade({"a_101_11_x.ipynb": room.right}, roster=canvas_gradebook("01_linear (8)", "02 Pooling (9)"))
    room.grade({"b_102_22_x.ipynb": room.pooling})
    room.afresh()
    assert (room.on_canvas(), room.on_canvas(POOLING)) == ({"101": "8"}, {"102": "8"})


def test_a_grade_that_was_changed_on_canvas_stays_and_ours_can_change(room):
    download = {f"sample0{n}_10{n}_1{n}_x.ipynb": room.wrong for n in (1, 2, 3)}
    room.grade(download, roster=canvas_gradebook("01_linear (8)"))
    assert "fresh roster" not in room.said
    room.export()
    assert room.on_canvas() is None and "If you didn't import it, export a fresh roster" in room.said
    room.grade({"sample02_102_22_x.ipynb": room.right})
    assert room.on_canvas() is None and "wait for that: 102." in room.said
    room.export(roster=canvas_gradebook("01_linear (8)", cells={1: ["11.00"], 2: ["2.00"], 3: ["2.00"]}))
    assert room.on_canvas() == {"102": "8"}
    assert "left as a person changed them there" in room.said and "fresh roster" not in room.said


def test_a_grade_that_a_person_entered_is_replaced_only_by_name(room):
    blank, typed = canvas_gradebook("01_linear (8)"), canvas_gradebook("01_linear (8)", cells={1: ["3"], 2: ["EX"]})
    room.grade({"a_101_11_x.ipynb": room.right, "b_102_12_x.ipynb": room.right}, roster=blank)
    room.export(roster=typed)
    assert room.on_canvas() is None and "--replace STUDENT`: 101, 102." in room.said
    assert "needs --lesson" in room.refusal("export", roster=typed, replace="101")
    room.export(roster=typed, lesson=LINEAR, replace="s01")
    assert room.on_canvas() == {"101": "8"}
    assert "nothing is recorded for 'nobody'" in room.refusal("export", roster=typed, lesson=LINEAR, replace="nobody")
    assert room.on_canvas() == {"101": "8"}


def test_every_grade_that_is_left_is_named_and_all_can_be_replaced(room):
    students = range(1, 13)
    cells = {n: ["0", "5"] for n in students}
    zeros = canvas_gradebook("01_linear (8)", "02_pooling (9)", students=students, cells=cells)
    room.grade({"a_101_99_x.ipynb": room.pooling})
    room.grade({f"a_10{n}_{n}_x.ipynb": room.written if n == 12 else room.right for n in students}, roster=zeros)
    finals = sorted(f"10{n}" for n in students[:-1])
    assert f"--replace STUDENT`: {', '.join(finals)}." in room.said
    room.run("export", "--replace-all", roster=zeros, lesson=LINEAR)
    assert (room.on_canvas(), room.on_canvas(POOLING)) == (dict.fromkeys(finals, "8"), None)
    assert "not replaced, since they have no final score: 1012." in room.said


def test_an_older_score_that_a_person_may_have_put_back_is_not_overwritten(room):
    older = canvas_gradebook("01_linear (8)", cells={1: ["8"]})
    room.grade({"a_101_11_x.ipynb": room.right}, roster=canvas_gradebook("01_linear (8)"))
    room.run("adjust", "101", lesson=LINEAR, add=1, reason="Bonus")
    room.export(roster=older)
    assert room.on_canvas() == {"101": "10"}
    room.export(roster=older)
    assert room.on_canvas() is None and "--not-imported`. If a person undid it" in room.said
    assert "needs --lesson" in room.refusal("export", "--not-imported", roster=older)
    room.run("export", "--not-imported", roster=older, lesson=POOLING)
    assert room.on_canvas() is None
    room.run("export", "--not-imported", roster=older, lesson=LINEAR)
    assert room.on_canvas() == {"101": "10"}


@pytest.mark.parametrize("undone", ["8", ""])
def test_a_score_that_was_seen_there_and_then_undone_stays_undone(room, undone):
    def roster(cell, other):
        return canvas_gradebook("01_linear (8)", cells={1: [cell], 2: [other]})

    room.grade({"a_101_11_x.ipynb": room.right}, roster=roster("", "1"))
    room.run("adjust", "101", lesson=LINEAR, add=1, reason="Bonus")
    room.export(roster=roster("8", "2"))
    room.export(roster=roster("10", "3"))
    room.run("export", "--not-imported", roster=roster(undone, "4"), lesson=LINEAR)
    assert room.on_canvas() is None and "--replace STUDENT`: 101." in room.said
    room.run("adjust", "101", lesson=LINEAR, add=1, reason="Another bonus")
    room.export(roster=roster(undone, "4"))
    assert room.on_canvas() == (None if undone else {"101": "12"})


def test_a_withdrawn_score_is_named_until_it_is_cleared(room):
    def roster(*cells):
        return canvas_gradebook("01_linear (8)", students=[1, 2], cells={1: cells[:1], 2: cells[1:]})

    room.grade({"a_101_11_x.ipynb": room.right}, roster=roster("", ""))
    room.run("close", LINEAR)
    room.export(roster=roster("", ""))
    room.run("reopen", LINEAR)
    assert "clear it there: 102." in room.said
    room.export(roster=roster("8", "0"))
    assert "clear it there: 102." in room.said
    room.export(roster=roster("8", ""))
    assert "clear it there" not in room.said
    room.grade({"a_102_12_x.ipynb": room.right}, roster=roster("8", ""))
    assert room.on_canvas() == {"102": "8"}


def test_a_blank_among_imported_scores_may_have_been_cleared(room):
    room.grade({f"a_10{n}_1{n}_x.ipynb": room.right for n in (1, 2)}, roster=canvas_gradebook("01_linear (8)"))
    room.export(roster=canvas_gradebook("01_linear (8)", cells={1: ["8"]}))
    assert room.on_canvas() is None and "`--replace STUDENT` instead: 102." in room.said


def test_a_lesson_or_a_section_whose_import_is_unconfirmed_is_named(room):
    both = ["01_linear (8)", "02_pooling (9)"]
    room.grade({"a_101_21_x.ipynb": room.pooling})
    room.grade({f"a_10{n}_1{n}_x.ipynb": room.right for n in (1, 2)}, roster=canvas_gradebook(*both))
    room.export()
    assert "the last file of grades for 01_linear, 02_pooling." in room.said
    room.run("export", "--not-imported", roster=canvas_gradebook(*both, students=[1]), lesson=LINEAR)
    assert room.on_canvas() == {"101": "8"} and "give their section's export too: 102." in room.said


def test_grades_dont_follow_a_title_to_another_assignment(room):
    room.grade({"a_101_11_x.ipynb": room.right}, roster=canvas_gradebook("Lab 3 (8)"), column="Lab 3")
    room.export(roster=canvas_gradebook("Lab 3 (8)", cells={1: ["8"]}))
    renumbered = canvas_gradebook("Lab 2 (8)", "Lab 3 (9)")
    room.export(roster=renumbered)
    assert room.on_canvas() is None and "It could be 'Lab 2 (8)', 'Lab 3 (9)'" in room.said
    room.export(roster=renumbered, column="Lab 2")
    assert room.on_canvas() is None and "left as a person changed them there" in room.said
    room.export(roster=renumbered, column="Lab 3 (9)")
    assert room.on_canvas() == {"101": "8"}


def test_one_command_is_advised_for_all_of_canvass_lessons(room):
    room.run("export", roster=canvas_gradebook("01_linear (8)", "02 Pooling (9)"))
    room.grade({"a_101_11_x.ipynb": room.right})
    room.grade({"b_102_22_x.ipynb": room.pooling})
    assert room.said.count("`kernellab export --roster FILE`") == 2 and "--lesson" not in room.said


def test_grading_twice_before_importing_loses_no_row(room):
    roster = room.file(canvas_gradebook("01_linear (8)"))
    room.grade({"a_101_11_x.ipynb": room.right}, roster=roster)
    room.grade(late := room.zip({"b_102_12_x.ipynb": room.wrong}), roster=roster)
    assert room.on_canvas() is None and "wait for that: 102." in room.said and "If you didn't import it" in room.said
    os.utime(roster, (time.time(), time.time()))  # exported again, with the same rows and name
    room.grade(late, roster=roster)
    assert room.on_canvas() == {"101": "8", "102": "2"}


@pytest.mark.parametrize(("hours", "written"), [(-25, None), (-23, {"101": "8"}), (0.02, {"101": "8"})])
def test_a_roster_is_fresh_for_a_day_and_for_one_upload(room, hours, written):
    roster = room.file(canvas_gradebook("01_linear (8)"))
    os.utime(roster, (time.time(), time.time() + hours * 3600))
    room.grade({"a_101_11_x.ipynb": room.right}, roster=roster)
    assert room.on_canvas() == written and (f"{roster.name} isn't fresh" in room.said) == (not written)
    room.export(roster=roster)
    assert room.on_canvas() is None and "fresh roster" in room.said


def test_with_no_gradebook_there_is_one_upload_to_a_new_assignment(room):
    room.grade({"a_101_11_x.ipynb": room.right})
    assert read_csv(room.out / "canvas/01_linear-gradebook.csv")[-1]["01_linear from kernellab"] == "4"
    room.grade({"a_101_12_x.ipynb": room.wrong})
    assert room.on_canvas() is None and "wait for that: 101." in room.said
    room.run("export", "--not-imported", lesson=LINEAR)
    assert room.on_canvas() == {"101": "1"}
    room.grade({"a_101_13_x.ipynb": room.right})
    roster = canvas_gradebook("01_linear from kernellab (8)", cells={1: ["1"]}).replace("12.00", "6")
    room.export(roster=roster, column="01_linear from kernellab")
    assert room.on_canvas() == {"101": "4"}


def test_a_roster_from_the_future_is_refused(room):
    roster = room.file(canvas_gradebook("01_linear (8)"))
    os.utime(roster, (time.time(), time.time() + 3600))
    assert f"{roster.name}: its date is 60 minutes in the future" in room.refusal("export", roster=roster)


def test_the_same_command_again_doesnt_offer_its_file_again(room):
    download, roster = room.zip({"a_101_11_x.ipynb": room.right}), room.file(canvas_gradebook("01_linear (8)"))
    for written in ({"101": "8"}, None):
        room.grade(download, roster=roster)
        assert room.on_canvas() == written and ("import each file" in room.said) == bool(written)


def test_one_sections_export_drops_nobody_from_another(room):
    def roster(*students):
        text = canvas_gradebook("01_linear (8)", students=students)
        return text.replace("s03,Main", "s03,Evening").replace("s04,Main", "s04,Evening")

    room.grade({"a_101_11_x.ipynb": room.right}, roster=roster(1, 2, 3, 4))
    room.run("close", LINEAR)
    room.export(roster=roster(3, 4))
    assert room.finals() == {"101": 4, "102": 0, "103": 0, "104": 0} and "export too: 101, 102." in room.said
    room.export(roster=roster(3))
    assert list(room.finals()) == ["101", "102", "103"] and "no zeros for missing work: 104." in room.said


def test_a_score_that_went_to_another_assignment_isnt_taken_for_ours(room):
    room.grade({"a_101_11_x.ipynb": room.right})
    room.export(roster=canvas_gradebook("01_linear (8)", cells={1: ["4"]}))
    assert room.on_canvas() is None and "--replace STUDENT`: 101." in room.said


def test_not_imported_is_about_one_file(room):
    older = canvas_gradebook("01_linear (8)", cells={1: ["8"], 2: ["8"]})
    room.grade({f"a_10{n}_1{n}_x.ipynb": room.right for n in (1, 2)}, roster=canvas_gradebook("01_linear (8)"))
    for student in ("101", "102"):  # The first file may have been imported, and a person may have put 8 back.
        room.run("adjust", student, lesson=LINEAR, add=1, reason="Bonus")
        room.export(roster=older)
        assert room.on_canvas() == {student: "10"}
    room.run("export", "--not-imported", roster=older, lesson=LINEAR)
    assert room.on_canvas() == {"102": "10"} and "instead: 101." in room.said
    room.run("export", "--not-imported", roster=older.replace("s02,Main,8", "s02,Main,10"), lesson=LINEAR)
    assert room.on_canvas() == {"101": "10"}


def test_a_cleared_grade_stays_cleared_through_other_files_and_a_new_maximum(room):
    def roster(*cells):
        return canvas_gradebook("01_linear (8)", cells={n: [cell] for n, cell in enumerate(cells, start=1)})

    room.grade({f"a_10{n}_1{n}_x.ipynb": room.right for n in (1, 2)}, roster=roster())
    room.run("adjust", "102", lesson=LINEAR, add=1, reason="Bonus")
    room.export(roster=roster("", "8"))
    assert room.on_canvas() == {"102": "10"}
    room.export(roster=roster("", "10").replace("12.00", "24.00"))
    assert room.on_canvas() == {"102": "20"}


def test_a_grade_that_was_cleared_on_moodle_stays_cleared_when_the_worksheet_gains_a_column(room):
    first = {"number": 1, "student": 1}
    room.grade({"Sample 01_1_assignsubmission_file/a.ipynb": room.right}, roster=worksheet(first))
    room.export(roster=worksheet(first | {"grade": "40.00"}))
    room.export(roster=worksheet(first | {"Group": ""}))
    assert room.on_moodle() is None and "left as a person changed them there" in room.said


def test_work_from_the_exchange_reaches_canvas_by_login_or_is_named(room):
    download = {f"{login}/01_linear/01_linear.ipynb": room.right for login in ("s02", "newcomer")}
    room.grade(download, roster=canvas_gradebook("01_linear (8)"))
    assert room.on_canvas() == {"102": "8"}
    assert "give a newer one as --roster: newcomer." in room.said


def test_no_grade_is_written_out_of_an_unknown_maximum(room):
    room.grade({"a_101_11_x.ipynb": room.right}, roster=canvas_gradebook("01_linear (8)").replace("12.00", "n/a"))
    assert room.on_canvas() is None and "no Points Possible" in room.said


def test_anonymous_work_is_not_called_missing(room):
    rows = room.grade({"anon_aB3xZ_78_01_linear.ipynb": room.right}, roster=canvas_gradebook("01_linear (8)"))
    assert list(rows) == ["anon_aB3xZ"]
    assert [path.name for path in (room.out / "canvas").iterdir()] == ["01_linear-feedback.zip"]


def test_feedback_opens_under_the_name_that_canvas_gives_it(room):
    download = {
        "a_101_11_mine.ipynb": room.wrong,
        "b_102_12_work.zip": zipped({"final (2).ipynb": room.right}),
        "c_103_13_lab.pdf": b"%PDF",
        "d_104_14_cut.ipynb": room.right[:400],
        "e_105_15_lab.docx": b"PK",
    }
    room.grade(download)
    feedback = room.feedback("canvas")
    assert list(feedback) == list(download)[:4] and "attach its page by hand: 105" in room.said
    for name, said in (
        ("a_101_11_mine.ipynb", "test_many: 0 / 3".removeprefix("test_")),
        ("d_104_14_cut.ipynb", "no grade yet"),
    ):
        notebook = nbformat.reads(feedback[name].decode(), 4)
        nbformat.validate(notebook)
        assert said in notebook.cells[0].source and b"10014" not in feedback[name]
    assert b"final (2).ipynb" in zipfile.ZipFile(io.BytesIO(feedback["b_102_12_work.zip"])).read("01_linear.html")
    assert feedback["c_103_13_lab.pdf"].startswith(b"%PDF")


def translated(language, numbers=(1, 2, 3, 4)):
    participant, maximum, time, _ = WORDS[language]
    rows = [
        f'{participant}{n},"Sample, 0{n}",s{n}@example.edu,-,,"{maximum}",+,"{time if n < 4 else "-"}",-,'
        for n in numbers
    ]
    return "\ufeff" + "\n".join([HEADERS[language], *rows])


def moodle(room):
    work = {1: room.right, 2: room.written, 3: room.right[:400]}
    return {f"Sample_0{n}_{n}_assignsubmission_file/01_linear.ipynb": each for n, each in work.items()}


@pytest.mark.parametrize("language", HEADERS)
def test_moodles_worksheet_comes_back_with_only_grades_changed(room, language):
    policy = {"due": "2027-03-05", "timezone": "Europe/Berlin", "late_penalty": 25}
    sheet = translated(language)
    rows = room.grade(
        moodle(room), roster=sheet + "\nchecked on Monday", extensions="email,days\ns2@example.edu,1\n", **policy
    )
    assert [(row["name"], row["days_late"], row["status"]) for row in rows.values()] == [
        ("Sample, 01", "1", "ok"),
        ("Sample, 02", "0", "ok"),
        ("Sample, 03", "", "unreadable"),
        ("Sample, 04", "", "missing"),
    ]
    expected = list(csv.reader(sheet.removeprefix("\ufeff").splitlines()))
    expected[1][4] = WORDS[language][3]
    filled = (room.out / "moodle/01_linear-worksheet.csv").read_text(encoding="utf-8")
    assert list(csv.reader(filled.splitlines())) == expected
    assert list(room.feedback("moodle")) == [f"Sample, 0{n}_{n}_assignsubmission_file_/01_linear.html" for n in (1, 3)]


def test_moodle_gets_nothing_without_its_worksheet(room):
    room.grade(moodle(room))
    assert not list(room.out.glob("moodle/*")) and "grading worksheet as --roster" in room.said


def test_a_second_upload_to_moodle_asks_for_a_fresh_worksheet(room):
    first = {"number": 1, "student": 1}
    room.grade({"Sample 01_1_assignsubmission_file/a.ipynb": room.right}, roster=worksheet(first))
    room.mark("s01@example.edu", 2)
    room.export()
    assert room.on_moodle() is None and "fresh roster" in room.said
    room.export(roster=worksheet(first | {"grade": "40.00"}, {"number": 2, "student": 2, "grade": "7.00"}))
    assert room.on_moodle() == {"1": "60.00", "2": ""} and "fresh roster" not in room.said


def test_a_score_that_was_cut_to_moodles_maximum_can_change(room):
    first = {"number": 1, "student": 1}
    room.grade({"Sample 01_1_assignsubmission_file/a.ipynb": room.right}, roster=worksheet(first))
    room.run("adjust", "s01@example.edu", lesson=LINEAR, add=3, reason="Bonus")
    room.export(roster=worksheet(first))
    assert room.on_moodle() == {"1": "60.00"} and "refuses more: s01@example.edu." in room.said
    room.run("adjust", "s01@example.edu", lesson=LINEAR, score=5, reason="Oral exam")
    room.export(roster=worksheet(first | {"grade": "60.00"}))
    assert room.on_moodle() == {"1": "50.00"}


def test_a_scale_gets_no_numbers(room):
    sheet = worksheet({"number": 1, "student": 1}, maximum=("Scale", "Not yet competent\nCompetent"))
    room.grade({"Sample 01_1_assignsubmission_file/a.ipynb": room.right}, roster=sheet)
    assert room.on_moodle() is None and "has a scale" in room.said


@pytest.mark.parametrize("numbers", [(8, 9), (2, 1)])
def test_another_assignments_worksheet_is_refused(room, numbers):
    sheet = worksheet(*({"number": number, "student": n} for n, number in enumerate(numbers, start=1)))
    assert "another assignment" in room.refusal("grade", room.zip(moodle(room)), roster=sheet, lesson=LINEAR)


def test_a_formula_in_a_name_stays_text_in_every_csv(room):
    room.grade({'=SUM(1,2)_1_11_@x;=1+1,"y".ipynb': room.right})
    for path in (room.out / "grades.csv", room.out / "canvas/01_linear-gradebook.csv"):
        row = read_csv(path)[-1]
        assert "'=SUM(1,2)" in row.values()
        assert not any(part.startswith(("=", "@")) for cell in row.values() for part in cell.split(";"))


@given(st.text("=+-@\t\r\n ;'a1", max_size=8))
def test_no_cell_starts_a_formula(cell):
    written = as_text(cell)
    assert written.replace("'", "") == cell.replace("'", "")
    assert not written.lstrip().startswith(tuple("=+-@")) or written in "+-" or written[1:].isdigit()


def test_no_older_or_partial_export_uncovers_a_grade_that_was_entered(room):
    download = {f"sample0{n}_10{n}_1{n}_x.ipynb": room.right for n in (1, 2)}
    stale = canvas_gradebook("01_linear (8)")
    room.grade(download, roster=(first := room.file(stale)))
    room.export(roster=[canvas_gradebook("01_linear (8)", students=[n], cells={1: ["EX"]}) for n in (1, 2)])
    assert room.on_canvas() == {"102": "8"}
    assert f"is the same as the earlier {first.name}" in room.refusal("grade", room.zip(download), roster=stale)
    assert room.on_canvas() == {"102": "8"}
    room.grade(download, roster=first)
    assert room.on_canvas() is None and "--replace STUDENT`: 101." in room.said


def test_a_gradebook_that_is_as_it_once_was_is_still_read(room):
    download = room.zip({"a_101_11_x.ipynb": room.right})
    for cell, written in (("11.00", None), ("", {"101": "8"}), ("11.00", None)):
        room.run("grade", download, "--reverted", roster=canvas_gradebook("01_linear (8)", cells={1: [cell]}))
        assert room.on_canvas() == written


@pytest.mark.parametrize(
    ("changed", "maximum"),
    [({"status": "Submitted - Extension granted until: Monday, 8 March 2027, 11:59 PM"}, "60.00"), ({}, "10.00")],
)
def test_a_change_on_moodle_that_is_taken_back_needs_a_word_and_then_counts_no_more(room, changed, maximum):
    late = {"number": 1, "student": 1, "time": "Saturday, 6 March 2027, 9:00 AM"}
    download = {"Sample 01_1_assignsubmission_file/a.ipynb": room.written}
    room.grade(download, roster=worksheet(late), due="2027-03-05", late_penalty=25, timezone="UTC")
    room.export(roster=worksheet(late | changed, maximum=("Maximum Grade", maximum)))
    room.mark("s01@example.edu", 2)
    assert "add --reverted" in room.refusal("export", roster=worksheet(late))
    room.run("export", "--reverted", roster=worksheet(late))
    assert room.on_moodle() == {"1": "45.00"}
    room.export(roster=worksheet(late))
    assert room.on_moodle() == {"1": "45.00"}


def test_the_manuals_platform_is_one_new_file(room, tmp_path, monkeypatch, request):
    page = (Path(__file__).parents[3] / "docs/architecture.md").read_text(encoding="utf-8")
    (tmp_path / "slate.py").write_text(page.split("```python")[1].split("```")[0], encoding="utf-8")
    monkeypatch.setattr(platforms, "__path__", [*platforms.__path__, str(tmp_path)])
    platform.platforms.cache_clear()
    request.addfinalizer(platform.platforms.cache_clear)
    room.grade({"sample-01--mine.ipynb": room.right, "sample-02--mine.ipynb": room.written})
    assert read_csv(room.out / "slate/01_linear-scores.csv") == [{"login": "sample-01", "score": "4"}]
