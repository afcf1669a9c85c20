import io
from datetime import date, datetime

import openpyxl
import pytest

from kernellab.errors import KernellabError
from kernellab_grader.intake.tables import read_table
from tests.lms.classroom import WORK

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


@pytest.mark.parametrize("saved", SAVED)
def test_rosters_as_spreadsheets_save_them(room, saved):
    room.take_in(room.folder({"007/01_linear/01_linear.ipynb": WORK}), rosters=(room.file(SAVED[saved]),))
    found = [
        (row["student_id"], row["name"], row["email"], row["score"], row["status"]) for row in room.export().values()
    ]
    assert found == [
        ("007", "Échantillon, 01", "s1@example.edu", "8", "ok"),
        ("s2", "Sample, 02", "s2@example.edu", "", "missing"),
    ]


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
        room.take_in(room.folder({"a/01_linear/x.ipynb": WORK}), rosters=(roster,))
    assert not room.register.path.exists()


def test_a_workbook_keeps_long_ids_and_bare_dates_and_says_which_sheet_was_read(room):
    rows = [123456789012.0, date(2027, 3, 4)], ["s2", datetime(2027, 3, 4)], ["s3", datetime(2027, 3, 4, 17, 30)]
    table = read_table(room.file(workbook(["id", "due"], *rows)), None, notices := [])
    assert table.rows == [["123456789012", "2027-03-04"], ["s2", "2027-03-04 00:00:00"], ["s3", "2027-03-04 17:30:00"]]
    assert "only the sheet 'Sheet'" in notices[0]


def test_a_hand_made_roster_meets_a_download_by_name_unless_two_share_it(room):
    roster = room.file("id,last_name,first_name\nu1,Sample,One\nu2,Sample,Twin\nu3,Sample,Twin\n")
    room.take_in(room.zip({"sampleone_1_11_x.ipynb": WORK, "sampletwin_2_12_x.ipynb": WORK}), rosters=(roster,))
    rows = room.export()
    assert (rows["1"]["name"], rows["1"]["attention"]) == ("Sample, One", "")
    assert rows["2"]["attention"] == "Not on the roster."
    assert [name for name, row in rows.items() if row["status"] == "missing"] == ["u2", "u3"]


def test_a_damaged_register_is_named(room):
    room.take_in(room.folder({"a/01_linear/x.ipynb": WORK}))
    room.register.path.write_text('{"format": 99}')
    with pytest.raises(KernellabError, match=r"register\.json.*another version"):
        room.amend()
