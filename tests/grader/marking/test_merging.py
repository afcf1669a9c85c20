"""From markers' files to the gradebook, the grades and the feedback."""

import json
from dataclasses import replace

import pytest

from kernellab.errors import KernellabError
from kernellab_grader.marking import merging
from kernellab_grader.records.store import Store, open_store
from tests.grader.classroom import LINEAR
from tests.grader.marking.kit import RIGHT, WRONG, edit, in_gradebook, item, mark, packet, saved, type_comment


@pytest.fixture
def marked(graded):
    """`same` is the answer of s01 and s02, and `lone` that of s03."""
    graded.data = packet(graded)
    graded.same, graded.lone = (answer["id"] for answer in graded.data["questions"][0]["answers"])
    graded.merge = lambda *edits: graded.run("merge", graded.file(saved(graded.data, *edits), ".json"))
    return graded


def typed_in(room):
    return next(each for answer in packet(room)["questions"][0]["answers"] for each in answer["typed"])


def test_a_mark_reaches_everyone_with_that_answer_and_follows_its_item(marked):
    vague = item("marker-1", "x", "Name the *rule* for $a+b$.", 0.5)
    edits = [vague, mark("marker-2", marked.same, ["x"])]
    assert "2 new edits" in marked.merge(*edits) and "1 in 01_linear" in marked.said
    assert marked.finals() == {"s01": 5.5, "s02": 5.5, "s03": "waits", "s04": 4}
    assert in_gradebook(marked, "s02") == (1.5, "Name the *rule* for $a+b$. (−0.5)", False)
    feedback = (marked.out / "feedback/s02/01_linear/01_linear.html").read_text(encoding="utf-8")
    assert "Name the <em>rule</em>" in feedback and "marker-2" not in feedback
    assert "marked 1.5 by marker-2" in marked.run("explain", "s01")

    type_comment(marked, "s01", "Name the *rule* for $a+b$. (−0.5)\n\nCome and see me.")
    assert "1 new edit." in marked.merge(*edits, item("marker-1", "x", "Which rule?", 1, vague))
    assert in_gradebook(marked, "s01") == (1, "Which rule? (−1)\n\nCome and see me.", False)
    assert "0 new edits" in marked.merge(*edits)
    assert marked.finals() == {"s01": 5, "s02": 5, "s03": "waits", "s04": 4}


def test_conflicts_hold_the_grade_until_somebody_has_seen_both_sides(marked):
    vague = item("marker-1", "x", "Vague.", 0.5)
    first, second = mark("marker-1", marked.same, [RIGHT]), mark("marker-2", marked.same, [WRONG])
    mild, harsh = item("marker-1", "x", "Vague.", 0.25, vague), item("marker-2", "x", "Vague.", 1, vague)
    marked.merge(vague, first, mild, mark("marker-1", marked.lone, ["x"]))
    assert marked.finals() == {"s01": 6, "s02": 6, "s03": 5.75, "s04": 4}
    marked.merge(second, harsh)
    marked.run("accept", "s01", "s03", lesson=LINEAR)
    assert marked.finals() == {"s01": "waits", "s02": "waits", "s03": "waits", "s04": 4}
    assert in_gradebook(marked, "s01") == (None, None, True)
    assert "different marks from marker-1 and marker-2" in marked.rows()["s01"]["attention"]
    assert "rubric items has different edits" in marked.rows()["s03"]["attention"]
    marked.merge(mark("marker-3", marked.same, [WRONG], first, second), item("marker-3", "x", "Vague.", 1, mild, harsh))
    assert marked.finals() == {"s01": 4, "s02": 4, "s03": 5, "s04": 4}


@pytest.mark.parametrize("is_typed_first", [True, False])
def test_a_marker_against_formgrader_is_a_conflict_whoever_came_last(marked, is_typed_first):
    steps = [lambda: marked.mark("s01", 1), lambda: marked.merge(mark("marker-1", marked.same, [RIGHT]))]
    for step in steps if is_typed_first else reversed(steps):
        step()
    assert "marker-1 gave 2, but Formgrader has 1" in marked.export()["s01"]["attention"]
    assert (marked.finals()["s01"], marked.finals()["s02"]) == ("waits", 6)
    assert in_gradebook(marked, "s01") == (1, None, True)

    subject = f"typed:{typed_in(marked)['id']}"
    marked.merge(drop := edit("marker-1", subject, {"keep": False}))
    assert in_gradebook(marked, "s01") == (2, "Correct.", False)
    if is_typed_first:  # the decision was about what had been typed then
        marked.mark("s01", 1)
        marked.export()
        assert marked.finals()["s01"] == "waits"
        return
    marked.merge(keep := edit("marker-2", subject, {"keep": True}))
    assert marked.finals()["s01"] == "waits"
    marked.merge(edit("marker-2", subject, {"keep": True}, drop, keep))
    assert (marked.finals()["s01"], marked.finals()["s02"]) == (5, 6)


def test_a_comment_that_was_reworded_in_formgrader_waits_but_a_change_with_a_reason_stands(marked):
    marked.merge(mark("marker-1", marked.lone, [RIGHT]))
    type_comment(marked, "s03", "Nearly right.")
    for _ in range(2):
        assert "Formgrader has another comment" in marked.export()["s03"]["attention"]
        assert in_gradebook(marked, "s03") == (2, "Nearly right.", True)
    marked.run("adjust", "s03", lesson=LINEAR, cell="written", score=1.5, reason="Regrade request.")
    assert marked.finals()["s03"] == 5.5


def test_a_mark_belongs_to_the_text(marked):
    def hand_in(number, notebook):
        marked.grade({f"a_105_{number}_01_linear.ipynb": notebook})
        return marked.finals()["105"], in_gradebook(marked, "105")

    marked.merge(mark("marker-1", marked.same, [RIGHT]))
    assert hand_in(1, marked.written) == (6, (2, "Correct.", False))
    assert hand_in(2, marked.other) == ("waits", (None, None, True))
    marked.merge(mark("marker-1", marked.lone, [], off=1.5))
    assert marked.finals()["105"] == 4.5
    assert hand_in(3, marked.right) == (4, (None, None, False))


def test_partners_share_one_answer_and_one_mark(room):
    room.grade({"s01/01_linear/01_linear.ipynb": room.written}, roster="id,group\ns01,A\ns02,A\n", group_size=2)
    (answer,) = (data := packet(room))["questions"][0]["answers"]
    room.run("merge", room.file(saved(data, mark("marker-1", answer["id"], [RIGHT]))))
    assert answer["students"] == 2 and room.finals() == {"s01": 6, "s02": 6}


def test_a_run_that_is_killed_after_writing_the_gradebook_is_finished_by_the_next(marked, monkeypatch):
    def die_once_marked(store, entry, set_entry=Store.set_entry):
        if entry.slips and entry.slips["written"].score:
            raise KernellabError("killed")
        set_entry(store, entry)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "set_entry", die_once_marked)
        marked.refusal("merge", marked.file(saved(marked.data, right := mark("marker-1", marked.lone, [RIGHT]))))
    assert in_gradebook(marked, "s03")[0] == 2
    marked.export()
    marked.merge(mark("marker-1", marked.lone, [], right, off=1))
    assert in_gradebook(marked, "s03") == (1, "(−1)", False)


DATA = {"questions": [{"lesson": LINEAR, "release": "this term"}]}
GOOD = mark("marker-1", "a", [RIGHT], comment="Très bien.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<!doctype html>", "a web page"),
        (saved(DATA, GOOD)[:-9], "only part of one"),
        ("[" * 100_000, "not a file of marks"),
        (json.dumps({"cells": []}), "not a file of marks"),
        (saved(DATA, mark("marker-1", "a", [], off=float("nan"))), "not a file of marks"),
        (saved(DATA, mark("marker-1", "a", [], comment="\ud800")), "not a file of marks"),
        (saved(DATA, mark("marker-1", "a", [], off=-5)), r"edits\[0\].value.off"),
        (saved(DATA, GOOD).replace("this term", "last term"), "another course or term"),
        (saved(DATA, replace(GOOD, by="marker-2")), "changed outside the page"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_by_name(tmp_path, content, cause):
    with open_store(tmp_path / "records.db") as store:
        assert merging.merge(store, saved(DATA, GOOD).encode("utf-16"), "good.json", {LINEAR: "this term"}) == 1
        with pytest.raises(KernellabError, match=rf"^bad\.json: .*{cause}"):
            merging.merge(store, content.encode(), "bad.json", {LINEAR: "this term"})
        assert store.edits() == [GOOD]
