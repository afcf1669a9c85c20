import glob
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernellab_grader import exports
from kernellab_grader.intake.ids import can_name_folder
from kernellab_grader.intake.register import Person, Register
from tests.lms.classroom import LINEAR, WORK, zipped


@given(st.lists(st.text(min_size=1) | st.text("aA[]_/. é\u0301", min_size=1, max_size=3), max_size=12))
def test_keys_are_safe_stable_and_distinct(ids):
    register = Register(Path("unused"))
    keys = register.enrol([Person(student_id) for student_id in ids])
    people = {unicodedata.normalize("NFC", student_id) for student_id in ids}
    assert len({key.casefold() for key in keys}) == len(people)
    assert all(can_name_folder(key) and glob.escape(key) == key and "," not in key for key in keys)
    assert register.enrol([Person(student_id) for student_id in reversed(ids)]) == keys[::-1]
    pages = {exports.feedback_path(Path("out"), register, key, LINEAR) for key in keys}
    assert len({str(page).casefold() for page in pages}) == len(people)
    assert all(len(page.parts) == 5 and ".." not in page.parts for page in pages)


def test_grades_keep_the_real_id(room):
    ids = ["id[1]", "id_1_", "样本 02", "Sample, 01", "नमूना", "عينة", "a*b", "sample", "Sample", "50%", "x" * 200]
    submissions = room.take_in(room.zip({f"{name}/01_linear/01_linear.ipynb": WORK for name in ids}))
    assert {one.student_id for one in submissions if one.key == one.student_id} >= {"样本 02", "नमूना", "id_1_"}
    assert set(room.export()) == set(ids)
    assert (room.out / "feedback/id[1]/01_linear/01_linear.html").is_file()


def test_an_accent_is_the_same_from_a_mac(room):
    keys = [
        room.take_in(room.zip({f"{unicodedata.normalize(form, 'échantillon')}/01_linear/x.ipynb": WORK}))[0].key
        for form in ("NFD", "NFC")
    ]
    assert keys == ["échantillon"] * 2


@pytest.mark.parametrize(
    ("name", "encoding", "given_encoding"),
    [
        ("样本 02", "utf-8", None),
        ("Stück 03", "cp850", None),
        ("échantillon", "cp437", None),
        ("样本学生", "gbk", None),
        ("образец", "cp866", None),
        ("サンプル表", "cp932", None),
        ("표본", "cp949", "cp949"),
    ],
)
def test_names_in_zips_that_do_not_say_their_encoding(room, name, encoding, given_encoding):
    raw = name.encode(encoding)
    data = zipped({f"{'Q' * len(raw)}/01_linear/x.ipynb": WORK}).replace(b"Q" * len(raw), raw)
    (only,) = room.take_in(room.file(data, ".zip"), encoding=given_encoding)
    assert (only.student_id, only.read()) == (name, WORK)
