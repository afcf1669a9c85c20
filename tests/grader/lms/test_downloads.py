import hashlib
import json
import os
import tracemalloc
import zipfile
from datetime import UTC
from pathlib import Path

import jupytext
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernellab.errors import KernellabError
from kernellab_grader.lms import files
from kernellab_grader.lms.download import DownloadReader
from kernellab_grader.lms.recognition import Lessons
from kernellab_grader.records.dates import DateReader
from kernellab_grader.records.people import value_of
from tests.grader.classroom import LINEAR, POOLING, Files, zipped


def notebook(lesson, answer="return x"):
    text = [f"Step {step} of the lesson {lesson} explains one idea.\n" for step in range(8)]
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": text},
        {"cell_type": "code", "metadata": {"nbgrader": {"solution": True}}, "source": f"def f(x):\n    {answer}"},
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1).encode()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Downloads(Files):
    def take_in(self, source, **options):
        lessons = Lessons({lesson: json.loads(notebook(lesson)) for lesson in (LINEAR, POOLING)})
        attempts = DownloadReader(lessons, sha256, DateReader(UTC), **options).read(source)
        return sorted((each for each in attempts if not each.is_passed_over), key=lambda each: (who(each), each.lesson))


def who(attempt):
    return value_of(attempt.sender)


@pytest.fixture
def room(tmp_path):
    return Downloads(tmp_path)


WORK, BLANK = notebook(LINEAR), notebook(LINEAR, "raise NotImplementedError()")
OTHER = notebook(LINEAR, "return 2 * x")
PDF = b"%PDF-1.7"

# What a student hands in, and the notebook to grade or the status of the row.
ODDITIES = {
    "plain": ({"01_linear.ipynb": WORK}, WORK),
    "renamed": ({"01_linear (1).ipynb": WORK}, WORK),
    "nameless": ({"Untitled.IPYNB": WORK}, WORK),
    "misnamed": ({"02_pooling.ipynb": WORK}, WORK),
    "as text": ({"01_linear.ipynb.txt": WORK}, WORK),
    "cut short": ({"mine.ipynb": WORK[:400]}, WORK[:400]),
    "garbage": ({"mine.ipynb": b"\x00\xff"}, b"\x00\xff"),
    "utf-16": ({"mine.ipynb": WORK.decode().encode("utf-16")}, WORK.decode().encode("utf-16")),
    "beside the blank": ({"01_linear.ipynb": BLANK, "01_linear-Copy1.ipynb": WORK}, WORK),
    "beside a scratchpad": ({"01_linear.ipynb": WORK[:400], "Untitled.ipynb": b'{"nbformat": 4}'}, WORK[:400]),
    "zipped on a Mac": (
        {
            "work.zip": zipped(
                {
                    "work/01_linear.ipynb": WORK,
                    "work/.ipynb_checkpoints/01_linear-checkpoint.ipynb": OTHER,
                    "__MACOSX/work/._01_linear.ipynb": b"\0\5",
                }
            )
        },
        WORK,
    ),
    "zip in a zip": ({"a.zip": zipped({"b.zip": zipped({"01_linear.ipynb": WORK})})}, WORK),
    "path out of the zip": ({"a.zip": zipped({"../../../other/01_linear.ipynb": WORK})}, WORK),
    "pdf": ({"01_linear.pdf": PDF}, "no-notebook"),
    "checkpoint only": ({"a.zip": zipped({".ipynb_checkpoints/01_linear-checkpoint.ipynb": WORK})}, "no-notebook"),
    "broken zip": ({"a.zip": zipped({"01_linear.ipynb": WORK})[:-30]}, "unreadable"),
    "too deep": ({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({"x": b""})})})})}, "too-large"),
    "wrong lesson": ({"01_linear.ipynb": notebook(POOLING)}, "wrong-lesson"),
}
LAYOUTS = {
    "folder": "{id}/01_linear/{file}",
    "wrapped folder": "submitted/{id}/01_linear/{file}",
    "canvas": "sample{id}_{id}_9{id}_{file}",
    "wrapped canvas": "submissions/sample{id}_LATE_{id}_9{id}_{file}",
    "moodle": "Sample {id}_{id}_assignsubmission_file/{file}",
    "older moodle": "Sample_{id}_{id}_assignsubmission_file_/{file}",
    "flat moodle": "样本 {id}_{id}_assignsubmission_file_{file}",
}


@pytest.mark.parametrize("packing", ["zip", "folder"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_oddity_in_every_layout(room, layout, packing):
    names = dict(enumerate(ODDITIES, 100))
    download = {
        LAYOUTS[layout].format(id=number, file=file): content
        for number, name in names.items()
        for file, content in ODDITIES[name][0].items()
    }
    source = getattr(room, packing)(download | {"__MACOSX/._junk.ipynb": b"", ".DS_Store": b""})
    submissions = room.take_in(source, lesson=LINEAR)

    found = {names[int(who(one))]: one.problem or one.digest for one in submissions}
    assert found == {
        name: sha256(expected) if isinstance(expected, bytes) else expected for name, (_, expected) in ODDITIES.items()
    }
    assert len(submissions) == len(ODDITIES)
    assert all(one.lesson == LINEAR and bool(one.problem) == bool(one.reason) for one in submissions)


def test_a_download_tells_its_own_lesson(room):
    source = room.zip({"a_1_11_x.ipynb": notebook(POOLING), "b_2_12_y.ipynb": b"{", "c_3_text.html": b"<p>"})
    found = [(who(one), one.lesson, one.problem) for one in room.take_in(source)]
    assert found == [("1", POOLING, None), ("2", POOLING, None), ("3", POOLING, "no-notebook")]
    assert "doesn't look like" in room.take_in(source)[1].doubts[0]


def test_the_real_lessons_are_told_apart_when_renamed_and_cut_short():
    paths = [path for path in (Path(__file__).parents[3] / "solutions").glob("*/*.py") if path.stem == path.parent.name]
    masters = {path.stem: jupytext.read(path) for path in paths}
    lessons = Lessons(masters)
    assert len(masters) > 1
    for name, master in masters.items():
        data = json.dumps(master).encode()
        assert lessons.compare(data[: len(data) // 3], "final.ipynb").lesson(None) == name
        assert all(lessons.compare(data, f"{other}.ipynb").lesson(other) == name for other in masters)


def test_anonymous_canvas(room):
    source = room.zip({"anon_12345_77_01_linear.ipynb": WORK, "LATE_anon_aB3xZ_78_01_linear.ipynb": OTHER})
    assert [(who(one), one.digest, one.marked_late) for one in room.take_in(source)] == [
        ("anon_12345", sha256(WORK), False),
        ("anon_aB3xZ", sha256(OTHER), True),
    ]


def test_a_name_with_numbers_in_a_students_folder_is_not_canvas(room):
    (only,) = room.take_in(room.folder({"sample-01/01_linear/hw_1_2_final.ipynb": WORK}))
    assert who(only) == "sample-01"


def test_a_download_that_was_zipped_again(room):
    inner = zipped({"a_1_11_x.ipynb": WORK, "b_2_12_x.ipynb": OTHER})
    assert [one.digest for one in room.take_in(room.zip({"submissions.zip": inner}))] == [sha256(WORK), sha256(OTHER)]


def test_students_folders_may_be_zipped_or_lack_the_lessons_folder(room):
    source = room.folder({"a/01_linear/x.ipynb": WORK, "b/x.ipynb": WORK, "c.zip": zipped({"x.ipynb": WORK})})
    (source / "d" / POOLING).mkdir(parents=True)
    found = [(who(one), one.lesson, one.problem) for one in room.take_in(source)]
    assert found == [("a", LINEAR, None), ("b", LINEAR, None), ("c", LINEAR, None), ("d", POOLING, "no-notebook")]


@pytest.mark.parametrize("wrapper", ["", "submitted/"])
@pytest.mark.parametrize("names", [["problem1"], ["problem1", "problem2"]])
def test_a_folder_that_holds_one_student(room, wrapper, names):
    (only,) = room.take_in(room.folder({f"{wrapper}sample-01/ps1/{name}.ipynb": WORK for name in names}))
    assert who(only) == "sample-01"


def test_a_group_or_a_file_whose_name_has_a_number_is_told_by_the_rest_of_the_download(room):
    names = ["a_101_9001_x.ipynb", "team_1_102_9002_x.ipynb", "b_103_9003_2_x.ipynb", "7_104_9004_x.ipynb"]
    found = room.take_in(room.zip(dict.fromkeys([*names, "team_2_LATE_105_9005_1_x.ipynb"], WORK)))
    assert [(who(one), one.number) for one in found] == [(f"10{n}", 9000 + n) for n in range(1, 6)]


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
    assert who(only) == name


def test_a_notebook_of_nobodys_gets_a_row(room):
    submissions = room.take_in(room.zip({"a_1_11_x.ipynb": WORK, "b_2_12_x.ipynb": WORK, "emailed.ipynb": WORK}))
    assert (who(submissions[-1]), submissions[-1].problem) == ("emailed.ipynb", "unknown-student")


def test_canvas_attempts_go_by_attachment_number(room):
    (only,) = room.take_in(room.zip({"a_1_99_01_linear.ipynb": OTHER, "a_1_100_01_linear-1.ipynb": WORK}))
    assert only.digest == sha256(WORK)
    assert "several notebooks" in only.notes[-1]
    assert not only.doubts


def test_attempts_in_no_known_order_are_flagged(room):
    (only,) = room.take_in(room.folder({"a/01_linear/01_linear.ipynb": WORK, "a/01_linear/01_linear (1).ipynb": OTHER}))
    assert only.digest == sha256(WORK)
    assert "01_linear (1).ipynb" in only.doubts[0]


def test_links_and_pipes_are_never_opened(room):
    private = room.folder({"01_linear/01_linear.ipynb": WORK})
    source = room.folder({f"{name}/01_linear/notes.md": b"" for name in "ab"} | {"c/notes.md": b""})
    (source / "a/01_linear/01_linear.ipynb").symlink_to(private / "01_linear/01_linear.ipynb")
    os.mkfifo(source / "b/01_linear/01_linear.ipynb")
    (source / "c/01_linear").symlink_to(private / "01_linear")
    (source / "d").symlink_to(private)
    submissions = room.take_in(source, lesson=LINEAR)
    assert [who(one) for one in submissions] == list("abcd")
    assert all(one.problem and "link" in one.reason.lower() for one in submissions)


def test_one_damaged_file_costs_only_its_student(room):
    data = bytearray(zipped({"a_1_11_01_linear.ipynb": WORK, "b_2_12_01_linear.ipynb": WORK}))
    data[90:94] = b"\xff\xff\xff\xff"
    assert [one.problem for one in room.take_in(room.file(bytes(data), ".zip"))] == ["unreadable", None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "whole zip"), (zipped({"a_1_2_x.ipynb": WORK})[:-40], "cut short"), (zipped({}), "no submissions")],
)
def test_a_useless_download_is_refused(room, content, cause):
    with pytest.raises(KernellabError, match=cause):
        room.take_in(room.file(content, ".zip"))


@settings(max_examples=150)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_gives_rows_or_one_clear_error(tmp_path_factory, damage):
    data = bytearray(zipped({"a_1_11_x.ipynb": WORK, "b_2_12_x.zip": zipped({"x.ipynb": WORK})}))
    for place, byte in damage:
        data[int(place * len(data))] = byte
    room = Downloads(tmp_path_factory.mktemp("damage"))
    try:
        submissions = room.take_in(room.file(bytes(data), ".zip"))
    except KernellabError:
        return
    assert all(one.problem or one.digest == sha256(WORK) for one in submissions)


def peak_memory(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_bombs_are_refused_without_being_inflated(room):
    bomb = bytes(files.MAX_NOTEBOOK_BYTES + 1)
    many = zipped({f"{number}.ipynb": b"" for number in range(500)})
    source = room.zip({"a_1_11_01_linear.ipynb": bomb, "b_2_12_x.zip": many, "c_3_13_x.ipynb": WORK})
    with zipfile.ZipFile(source, "a") as archive:
        archive.writestr("d_4_14_x.ipynb", WORK, zipfile.ZIP_LZMA)
    submissions, peak = peak_memory(lambda: room.take_in(source))
    assert [one.problem for one in submissions] == ["too-large", "too-large", None, "unreadable"]
    assert "limit is 50 MiB" in submissions[0].reason
    assert peak < 5 * files.MIB


def test_too_many_files_are_refused(room, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILES", 3)
    with pytest.raises(KernellabError, match="3 files at most"):
        room.take_in(room.zip({f"a_{number}_1_x.ipynb": WORK for number in range(4)}))


def test_memory_does_not_grow_with_the_notebooks(room):
    large = notebook(LINEAR, "#" * 200_000)
    source = room.zip({f"s_{number}_1_x.ipynb": large for number in range(1, 301)})
    attempts, peak = peak_memory(lambda: room.take_in(source))
    assert [one.digest for one in attempts] == [sha256(large)] * 300
    assert peak < 6 * files.MIB
