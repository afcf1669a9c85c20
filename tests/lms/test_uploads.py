import csv
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernellab.errors import KernellabError
from kernellab_grader.exports.sheets import as_text
from tests.lms.classroom import WORK, read_csv

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Lab 1: Linear (8),Lab 2: Pooling (9),Current Score
,,,,,,Manual Posting,,
    Points Possible,,,,,5.00,20.00,10.00,(read only)
"Sample, 01",1,A01,s01,Main,4.00,,,80
"Sample, 02",2,A02,s02,Main,4.00,,,80
"Sample, 03",3,A03,s03,Main,4.00,,,80
"Sample, 04",4,A04,s04,Main,4.00,,,80
"Sample, 05",5,A05,s05,Main,4.00,,,80
"Sample, 06",6,A06,s06,Main,4.00,,,80
"Sample, 07",7,A07,s07,Main,4.00,EX,,80
"Student, Test",99,,abc,Main,,,,
"""
MARKS = {"2": {"unmarked": 1}, "3": {"status": "grader-error", "reason": "No disk.", "score": 3.0}, "6": {"score": 0.0}}
HEADERS = {
    "en": "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments",
    "de": "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar",
    "unlisted": "甲,乙,丙,丁,戊,己,庚,辛 (壬),辛 (癸),子",
}
WORDS = {
    "en": ("Participant ", "100.00", "Saturday, 6 March 2027, 9:00 AM", "70.00"),
    "de": ("Teilnehmer/in", "100,00", "Samstag, 6. März 2027, 09:00", "70,00"),
    "unlisted": ("参加者", "100.00", "2027年 03月 6日(土曜日) 09:00", "70.00"),
}


def test_canvas_gets_only_final_grades(room):
    files = {f"sample0{n}_{n}_1{n}_01_linear.ipynb": WORK for n in (1, 2, 3, 6, 7)} | {"sample04_4_14_x.pdf": b""}
    room.take_in(room.zip(files), rosters=(room.file(CANVAS),))
    rows = room.export(**MARKS)
    assert [(row["score"], row["status"], row["final"], row["unmarked_answers"]) for row in rows.values()] == [
        ("8", "ok", "yes", "0"),
        ("8", "ok", "no", "1"),
        ("", "grader-error", "no", ""),
        ("", "no-notebook", "no", ""),
        ("", "missing", "no", ""),
        ("0", "ok", "yes", "0"),
        ("8", "ok", "yes", "0"),
    ]
    assert (room.out / "canvas/gradebook.csv").read_text(encoding="utf-8").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab 1: Linear (8)",
        "Points Possible,,,,,20",
        '"Sample, 01",1,A01,s01,Main,16',
        '"Sample, 06",6,A06,s06,Main,0',
        '"Sample, 07",7,A07,s07,Main,EX',
    ]
    with zipfile.ZipFile(room.out / "canvas/01_linear-feedback.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            f"sample0{n}_{n}_1{n}_01_linear.html": f"feedback for {n}".encode() for n in (1, 6, 7)
        }


def test_work_from_the_exchange_reaches_canvas_by_login(room):
    room.take_in(room.folder({"s02/01_linear/01_linear.ipynb": WORK}), rosters=(room.file(CANVAS),))
    room.export()
    assert [(row["ID"], row["Lab 1: Linear (8)"]) for row in read_csv(room.out / "canvas/gradebook.csv")][1:] == [
        ("2", "16")
    ]


def test_anonymous_work_is_not_called_missing(room):
    room.take_in(room.zip({"anon_aB3xZ_78_01_linear.ipynb": WORK}), rosters=(room.file(CANVAS),))
    assert list(room.export()) == ["anon_aB3xZ"]
    assert [path.name for path in (room.out / "canvas").iterdir()] == ["01_linear-feedback.zip"]


def worksheet(language, numbers=(1, 2, 3, 4)):
    participant, maximum, time, _ = WORDS[language]
    rows = [
        f'{participant}{n},"Sample, 0{n}",s{n}@example.edu,-,,"{maximum}",+,"{time if n < 4 else "-"}",-,'
        for n in numbers
    ]
    return "\ufeff" + "\n".join([HEADERS[language], *rows])


MOODLE = {f"Sample_0{n}_{n}_assignsubmission_file/01_linear.ipynb": WORK for n in (1, 2, 3)}


@pytest.mark.parametrize("language", HEADERS)
def test_moodles_worksheet_comes_back_with_only_grades_changed(room, language):
    sheet, extensions = room.file(worksheet(language)), room.file("email,days\ns2@example.edu,1\n")
    policy = {"due": "2027-03-05", "timezone": "Europe/Berlin", "late_penalty": 10, "extensions": extensions}
    room.take_in(room.zip(MOODLE), rosters=(sheet,), **policy)
    rows = room.export(**MARKS)
    assert [(row["name"], row["days_late"], row["status"]) for row in rows.values()] == [
        ("Sample, 01", "1", "ok"),
        ("Sample, 02", "0", "ok"),
        ("Sample, 03", "", "grader-error"),
        ("Sample, 04", "", "missing"),
    ]
    expected = list(csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    expected[1][4] = WORDS[language][3]
    filled = (room.out / "moodle/01_linear-worksheet.csv").read_text(encoding="utf-8")
    assert list(csv.reader(filled.splitlines())) == expected
    with zipfile.ZipFile(room.out / "moodle/01_linear-feedback.zip") as archive:
        assert archive.namelist() == ["Sample 01_1_assignsubmission_file_/01_linear.html"]


def test_moodle_without_its_worksheet(room):
    room.take_in(room.zip(MOODLE))
    room.export(**MARKS)
    filled = read_csv(room.out / "moodle/01_linear-worksheet.csv")
    assert [(row["Identifier"], row["Grade"], row["Last modified (grade)"]) for row in filled] == [
        ("Participant 1", "8", "-"),
        ("Participant 2", "", "-"),
        ("Participant 3", "", "-"),
    ]


def test_another_assignments_worksheet_is_refused(room):
    with pytest.raises(KernellabError, match="another assignment"):
        room.take_in(room.zip(MOODLE), rosters=(room.file(worksheet("en", numbers=(8, 9))),))


def test_a_formula_in_a_name_stays_text_in_every_csv(room):
    room.take_in(room.zip({'=SUM(1,2)_1_assignsubmission_file/@x;=1+1,"y".ipynb': WORK}))
    room.export()
    for path in room.out.rglob("*.csv"):
        (row,) = read_csv(path)
        assert "'=SUM(1,2)" in row.values()
        assert not any(part.startswith(("=", "@")) for cell in row.values() for part in cell.split(";"))


@given(st.text("=+-@\t\r\n ;'a1", max_size=8))
def test_no_cell_starts_a_formula(cell):
    written = as_text(cell)
    assert written.replace("'", "") == cell.replace("'", "")
    assert not written.lstrip().startswith(tuple("=+-@")) or written in "+-" or written[1:].isdigit()


def test_a_maximum_that_cannot_be_read_is_said(room):
    room.take_in(room.zip({"a_1_11_x.ipynb": WORK}), rosters=(room.file(CANVAS.replace("20.00", "n/a")),))
    room.export()
    assert "Canvas's maximum for 01_linear isn't known, so its grades are unscaled, out of 10." in room.summary.notices


def test_a_note_typed_into_a_worksheet_leaves_it_a_worksheet(room):
    room.take_in(room.zip(MOODLE), rosters=(room.file(worksheet("de") + "\nchecked on Monday"),))
    assert room.time_of("1").day == 6
