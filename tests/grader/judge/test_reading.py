import json

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.utils import compute_checksum

from kernellab_grader.notebooks import autograded, reading
from kernellab_grader.notebooks.checksum import checksum
from kernellab_grader.notebooks.master import read_master
from kernellab_grader.notebooks.matching import WrongNotebookError, rebuild
from tests.grader.judge.kit import answer, check, code, notebook, text, written

SOURCE = "def naïve(x):\n    return x"
CLEAN = notebook([code(SOURCE, "naive", solution=True)])


def read(content):
    notes = []
    return reading.read(content, notes), " ".join(notes)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN, ""),
        (b"\xef\xbb\xbf" + CLEAN, ""),
        (CLEAN.decode().encode("utf-16"), ""),
        (CLEAN.decode().encode("cp1252"), ""),
        (CLEAN.replace(b"\n", b"\r\n").replace(b"\\n", b"\\r\\n"), ""),
        (CLEAN.replace(b'"python3"', b'"conda-env-ml-py"'), "conda-env-ml-py"),
    ],
    ids=["clean", "bom", "utf-16", "cp1252", "crlf", "kernel"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content, note):
    (cell,), notes = read(content)
    assert (cell.source, cell.grade_id, cell.is_code) == (SOURCE, "naive", True)
    assert note in notes if note else not notes


@settings(max_examples=100)
@given(st.text(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_unicode_is_never_taken_for_anything_else(words, encoding):
    assert reading.as_text(f"[{words}]".encode(encoding)) == f"[{words}]"


def test_windows_punctuation_is_read():
    assert reading.as_text(b"\x93Gr\xf6\xdfe\x94 \x805") == "“Größe” €5"


@given(
    st.text(),
    st.sampled_from(["code", "markdown"]),
    st.dictionaries(st.sampled_from(["grade", "solution", "locked", "task"]), st.booleans()),
    st.integers(0, 9) | st.floats(0, 9),
)
def test_the_checksum_is_nbgraders(source, cell_type, flags, points):
    marks = {"grade_id": "naïve", "points": points, **flags}
    cell = nbformat.from_dict({"source": source, "cell_type": cell_type, "metadata": {"nbgrader": marks}})
    assert checksum(source, cell_type, marks) == compute_checksum(cell)


def test_format_3_is_converted():
    old = nbformat.writes(nbformat.reads(CLEAN.decode(), 4), version=3)
    (cell,), notes = read(old.encode())
    assert (cell.source, cell.grade_id) == (SOURCE, "naive")
    assert "old format" in notes


def test_metadata_that_vs_code_moved_is_found():
    moved = code(SOURCE, "naive", solution=True)
    moved["metadata"] = {"custom": {"metadata": moved["metadata"]}, "vscode": {"languageId": "python"}}
    assert read(notebook([moved]))[0][0].grade_id == "naive"


def test_a_pasted_picture_is_kept_and_doesnt_count_as_text():
    picture = "data:image/png;base64," + "A" * 2 * reading.MAX_TEXT
    (cell,), _ = read(notebook([text(f"![working]({picture})")]))
    assert list(cell.pictures.values()) == [picture]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (CLEAN[:-40], "not valid JSON"),
        (b"%PDF-1.7 \xff", "a PDF"),
        (b"\n<!DOCTYPE html>", "a web page"),
        (b"[1, 2]", "not a notebook"),
        (b"[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_notebook_is_refused_with_the_reason(content, reason):
    with pytest.raises(reading.UnreadableError, match=reason):
        read(content)


@pytest.mark.parametrize("cells", [[code("1")] * (reading.MAX_CELLS + 1), [code("#" * (reading.MAX_TEXT + 1))]])
def test_limits(cells):
    with pytest.raises(reading.TooLargeError):
        read(notebook(cells))


KEYS = "cell_type source input metadata nbgrader grade_id tags custom attachments image/png".split()  # noqa: SIM905
WORDS = st.sampled_from(
    ["code", "markdown", "f", "written", "def f(x): return 1", "\ud800\0", "%%time\n!ls", "(" * 300]
)
JUNK = st.recursive(
    st.none() | st.integers() | st.text(max_size=20) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)
CELLS = st.fixed_dictionaries({"cell_type": WORDS, "source": WORDS | JUNK, "metadata": JUNK, "attachments": JUNK})


@settings(max_examples=60)
@given(st.lists(CELLS | JUNK, max_size=5))
def test_any_cells_give_a_valid_notebook_or_a_refusal(cells):
    master = read_master(notebook([answer("f"), written(), check("test_f", "assert f(1)")]))
    try:
        parts = rebuild(master, read(json.dumps({"cells": cells}).encode())[0], [])
    except WrongNotebookError:
        assert not any("def f" in str(cell.get("source")) for cell in cells if isinstance(cell, dict) and is_code(cell))
    else:
        written_out = nbformat.from_dict(json.loads(autograded.write(parts, {}, {}, []).encode()))
        nbformat.validate(written_out)
        MetadataValidator().validate_nb(written_out)


def is_code(cell):
    return cell.get("cell_type") == "code" and isinstance(cell.get("source"), str)
