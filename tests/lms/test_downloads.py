import json
import os
import tracemalloc
import zipfile
from pathlib import Path

import jupytext
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernellab.errors import KernellabError
from kernellab_grader.intake import files
from kernellab_grader.intake.recognition import Lessons
from tests.lms.classroom import BLANK, LINEAR, POOLING, WORK, Classroom, notebook, write_tree, zipped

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

    found = {names[int(one.student_id)]: one.problem or one.read() for one in submissions}
    assert found == {name: expected for name, (_, expected) in ODDITIES.items()}
    assert len(submissions) == len(ODDITIES)
    assert all(one.lesson == LINEAR and bool(one.problem) == bool(one.reason) for one in submissions)


def test_a_download_tells_its_own_lesson(room):
    source = room.zip({"a_1_11_x.ipynb": notebook(POOLING), "b_2_12_y.ipynb": b"{", "c_3_text.html": b"<p>"})
    found = [(one.student_id, one.lesson, one.problem) for one in room.take_in(source)]
    assert found == [("1", POOLING, None), ("2", POOLING, None), ("3", POOLING, "no-notebook")]
    assert "doesn't look like" in room.entry("2", POOLING).doubts[0]


def test_the_real_lessons_are_told_apart_when_renamed_and_cut_short():
    paths = [path for path in (Path(__file__).parents[2] / "solutions").glob("*/*.py") if path.stem == path.parent.name]
    masters = {path.stem: jupytext.read(path) for path in paths}
    lessons = Lessons(masters)
    assert len(masters) > 1
    for name, master in masters.items():
        data = json.dumps(master).encode()
        assert lessons.compare(data[: len(data) // 3], "final.ipynb").lesson(None) == name
        assert all(lessons.compare(data, f"{other}.ipynb").lesson(other) == name for other in masters)


def test_anonymous_canvas(room):
    source = room.zip({"anon_12345_77_01_linear.ipynb": WORK, "LATE_anon_aB3xZ_78_01_linear.ipynb": OTHER})
    assert [(one.student_id, one.read()) for one in room.take_in(source)] == [
        ("anon_12345", WORK),
        ("anon_aB3xZ", OTHER),
    ]
    assert [entry.marked_late for entry in room.register.entries.values()] == [False, True]


def test_a_name_with_numbers_in_a_students_folder_is_not_canvas(room):
    (only,) = room.take_in(room.folder({"sample-01/01_linear/hw_1_2_final.ipynb": WORK}))
    assert only.student_id == "sample-01"


def test_a_download_that_was_zipped_again(room):
    inner = zipped({"a_1_11_x.ipynb": WORK, "b_2_12_x.ipynb": OTHER})
    assert [one.read() for one in room.take_in(room.zip({"submissions.zip": inner}))] == [WORK, OTHER]


def test_students_folders_may_be_zipped_or_lack_the_lessons_folder(room):
    source = room.folder({"a/01_linear/x.ipynb": WORK, "b/x.ipynb": WORK, "c.zip": zipped({"x.ipynb": WORK})})
    (source / "d" / POOLING).mkdir(parents=True)
    found = [(one.student_id, one.lesson, one.problem) for one in room.take_in(source)]
    assert found == [("a", LINEAR, None), ("b", LINEAR, None), ("c", LINEAR, None), ("d", POOLING, "no-notebook")]


def test_a_notebook_of_nobodys_gets_a_row(room):
    submissions = room.take_in(room.zip({"a_1_11_x.ipynb": WORK, "b_2_12_x.ipynb": WORK, "emailed.ipynb": WORK}))
    assert (submissions[-1].student_id, submissions[-1].problem) == ("emailed.ipynb", "unknown-student")


def test_canvas_attempts_go_by_attachment_number(room):
    (only,) = room.take_in(room.zip({"a_1_99_01_linear.ipynb": OTHER, "a_1_100_01_linear-1.ipynb": WORK}))
    assert only.read() == WORK
    assert "several attempts" in only.notes[-1]
    assert not room.entry("1").doubts


def test_attempts_in_no_known_order_are_flagged(room):
    (only,) = room.take_in(room.folder({"a/01_linear/01_linear.ipynb": WORK, "a/01_linear/01_linear (1).ipynb": OTHER}))
    assert only.read() == WORK
    assert "01_linear (1).ipynb" in room.entry("a").doubts[0]


def test_an_old_lesson_cannot_be_handed_in_again_through_a_later_one(room):
    (first,) = room.take_in(room.zip({"a_1_11_x.ipynb": WORK}))
    pooling = notebook(POOLING)
    later = room.take_in(room.zip({"a_1_21_x.ipynb": OTHER, "b_2_22_x.ipynb": pooling, "c_3_23_x.ipynb": pooling}))
    assert room.entry("1").digest == first.digest
    assert (later[0].student_id, later[0].lesson, later[0].problem) == ("1", POOLING, "wrong-lesson")


def test_changed_content_changes_the_digest_with_no_timestamp(room):
    source = room.folder({"a/01_linear/01_linear.ipynb": WORK})
    (before,) = room.take_in(source)
    write_tree(source, {"a/01_linear/01_linear.ipynb": OTHER})
    assert room.take_in(source)[0].digest != before.digest
    with pytest.raises(KernellabError, match="changed during grading"):
        before.read()


def test_staging_leaves_originals_alone(room):
    originals = {"id[1]/01_linear/mine.ipynb": WORK, "id[1]/01_linear/timestamp.txt": b"2027-03-05 12:00:00 +0100"}
    source = room.folder(originals)
    (only,) = room.take_in(source)
    only.stage(source)
    only.stage(room.root / "submitted")
    assert {p.relative_to(source).as_posix(): p.read_bytes() for p in source.rglob("*.*")} == originals
    staged = room.root / "submitted" / only.key / LINEAR
    assert (staged / "01_linear.ipynb").read_bytes() == WORK
    assert (staged / "timestamp.txt").read_text() == "2027-03-05 11:00:00.000000 UTC"
    assert [(one.key, one.student_id) for one in room.take_in(room.root / "submitted")] == [(only.key, "id[1]")]


def test_links_and_pipes_are_never_opened(room):
    private = room.folder({"01_linear/01_linear.ipynb": WORK})
    source = room.folder({f"{name}/01_linear/notes.md": b"" for name in "ab"} | {"c/notes.md": b""})
    (source / "a/01_linear/01_linear.ipynb").symlink_to(private / "01_linear/01_linear.ipynb")
    os.mkfifo(source / "b/01_linear/01_linear.ipynb")
    (source / "c/01_linear").symlink_to(private / "01_linear")
    (source / "d").symlink_to(private)
    submissions = room.take_in(source, lesson=LINEAR)
    assert [one.student_id for one in submissions] == list("abcd")
    assert all(one.problem and "link" in one.reason.lower() for one in submissions)


def test_one_damaged_file_costs_only_its_student(room):
    data = bytearray(zipped({"a_1_11_01_linear.ipynb": WORK, "b_2_12_01_linear.ipynb": WORK}))
    data[90:94] = b"\xff\xff\xff\xff"
    assert [one.problem for one in room.take_in(room.file(bytes(data), ".zip"))] == ["unreadable", None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "whole zip"), (zipped({"a_1_2_x.ipynb": WORK})[:-40], "cut short"), (zipped({}), "no submissions")],
)
def test_a_useless_download_is_refused_and_nothing_is_saved(room, content, cause):
    with pytest.raises(KernellabError, match=cause):
        room.take_in(room.file(content, ".zip"))
    assert not room.register.path.exists()


@settings(max_examples=150)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_gives_rows_or_one_clear_error(tmp_path_factory, damage):
    data = bytearray(zipped({"a_1_11_x.ipynb": WORK, "b_2_12_x.zip": zipped({"x.ipynb": WORK})}))
    for place, byte in damage:
        data[int(place * len(data))] = byte
    room = Classroom(tmp_path_factory.mktemp("damage"))
    try:
        submissions = room.take_in(room.file(bytes(data), ".zip"))
    except KernellabError:
        return
    assert all(one.problem or one.read() == WORK for one in submissions)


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
    source = room.zip({f"s_{number}_1_x.ipynb": large for number in range(300)})
    sizes, peak = peak_memory(lambda: [len(one.read()) for one in room.take_in(source)])
    assert sum(sizes) > 57 * files.MIB
    assert peak < 6 * files.MIB
