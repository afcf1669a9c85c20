import io
from datetime import UTC, date, datetime

import openpyxl
import pytest

from kernellab.errors import KernellabError
from kernellab_grader.lms.rosters import read_roster
from kernellab_grader.lms.tables import read_table
from kernellab_grader.records.dates import DateReader
from kernellab_grader.records.facts import Attempt
from kernellab_grader.records.people import Directory
from tests.grader.classroom import LINEAR, Files

ROSTER = 'student_id,name,email\n007,"Échantillon, 01",s1@example.edu\ns2,"Sample, 02",s2@example.edu\n'
SEMICOLONS = ROSTER.replace('"', "").replace(",", ";").replace("; ", ", ")


def workbook(*rows, far_cell=None):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if far_cell:
        book.active[far_cell] = "stray"
    book.create_sheet("Notes")
    book.save(saved)
    return saved.getvalue()


SAVED = {
    "workbook": workbook(
        ["Class list"],
        [],
        ["student_id", "name", "email"],
        [7, "Échantillon, 01", "s1@example.edu"],
        ["s2", "Sample, 02", "s2@example.edu"],
    ),
    "plain": ROSTER.encode(),
    "byte order mark": ROSTER.encode("utf-8-sig"),
    "Windows": ROSTER.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": ROSTER.replace("\n", "\r").encode("mac_roman"),
    "Unicode text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "semicolons": ("sep=;\n" + SEMICOLONS).encode(),
    "title and padding": ("Class list, spring\n,,,\n" + ROSTER.replace("\n", ",,\n\n") + "Total,2\n").encode(),
    "other headings": ROSTER.replace("student_id,name,email", " Student ID , Full Name ,E-mail").encode(),
    "id kept as text": ROSTER.replace("007", '="007"').encode(),
    "zeros dropped": ROSTER.replace("007", "7").encode(),
}


@pytest.fixture
def room(tmp_path):
    return Files(tmp_path)


def read(path, encoding=None):
    return read_roster(read_table(path, encoding, []), DateReader(UTC))


@pytest.mark.parametrize("saved", SAVED)
def test_rosters_as_spreadsheets_save_them(room, saved):
    directory = Directory([Attempt(LINEAR, "id:007", "folder", LINEAR, "")], [read(room.file(SAVED[saved]))])
    assert [(person.id, person.name, person.email) for person in directory.people] == [
        ("007", "Échantillon, 01", "s1@example.edu"),
        ("s2", "Sample, 02", "s2@example.edu"),
    ]


@pytest.mark.parametrize(
    ("name", "encoding", "given"),
    [
        ("样本学生", "gbk", None),
        ("Образец", "cp1251", None),
        ("Próbka Ł", "cp1250", "cp1250"),
        ("Ł", "utf-8", "cp1250"),
    ],
)
def test_rosters_in_other_scripts(room, name, encoding, given):
    assert read(room.file(f"id,name\n1,{name}\n".encode(encoding)), given).rows[0].name == name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no header row"),
        ("id,name\n", "no students"),
        ("id,name\n1,Sample, 01\n", "line 2: more cells"),
        ('id,name\n1,"Sample\n2,Other\n', "never closed"),
        ("id,name\n1.23457E+11,Sample\n", "line 2: a spreadsheet rounded"),
        ("PK\x03\x04", "Save the sheet as CSV"),
        (workbook(), "empty"),
        (SAVED["workbook"][:-40], "damaged"),
        (workbook(["id"], far_cell="A200000"), "100,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "workbook",
)
def test_a_bad_roster_is_refused_by_name(room, content, cause):
    roster = room.file(content)
    with pytest.raises(KernellabError, match=f"{roster.name}.*{cause}"):
        read(roster)


def test_a_workbook_keeps_long_ids_and_bare_dates_and_says_which_sheet_was_read(room):
    rows = [123456789012.0, date(2027, 3, 4)], ["s2", datetime(2027, 3, 4)], ["s3", datetime(2027, 3, 4, 17, 30)]
    table = read_table(room.file(workbook(["id", "due"], *rows)), None, notices := [])
    assert table.rows == [["123456789012", "2027-03-04"], ["s2", "2027-03-04 00:00:00"], ["s3", "2027-03-04 17:30:00"]]
    assert "only the sheet 'Sheet'" in notices[0]
