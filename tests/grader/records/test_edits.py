"""Which marks follow from a heap of edits."""

from hypothesis import given
from hypothesis import strategies as st

from kernellab_grader.records.edits import Given, Marking
from tests.grader.classroom import LINEAR
from tests.grader.marking.kit import RIGHT, WRONG, item, mark


def given_by(*edits, out_of=2):
    return Marking(edits).given(LINEAR, "written", "a", out_of)


def test_items_take_points_off_down_to_zero():
    vague = item("marker-1", "x", "Vague.", 0.5)
    assert given_by(vague, mark("marker-2", "a", ["x"], comment="See step 3.", off=0.25)) == Given(
        1.25, "Vague. (−0.5)\n\nSee step 3. (−0.25)", "marker-2"
    )
    assert given_by(vague, mark("marker-2", "a", [WRONG, "x"])).score == 0


def test_a_comment_alone_is_no_mark():
    assert given_by(mark("marker-1", "a", [], comment="Ask about this.")) == Given()


def test_markers_who_agree_are_both_named_and_one_who_withdrew_is_not():
    marks = [mark("marker-2", "a", [RIGHT]), mark("marker-1", "a", [RIGHT]), mark("marker-3", "a", [])]
    assert given_by(*marks) == Given(2, "Correct.", "marker-1 and marker-2")


def test_a_mark_waits_when_its_maximum_changed_or_its_item_is_missing():
    assert given_by(mark("marker-1", "a", [RIGHT]), out_of=3) == Given(
        hold="it was marked out of 2, and is now out of 3"
    )
    assert "hasn't been merged" in given_by(mark("marker-1", "a", ["x"])).hold


@given(st.data())
def test_only_a_marker_who_saw_the_others_settles_a_conflict(data):
    """Each marker changes their mind some times, and sees nothing of the others."""
    minds = data.draw(st.lists(st.lists(st.sampled_from([0, 0.5, 1]), min_size=1, max_size=3), min_size=1, max_size=3))
    edits, last = [], []
    for number, offs in enumerate(minds):
        earlier = []
        for off in offs:
            earlier = [mark(f"marker-{number}", "a", [], *earlier, off=off)]
            edits += earlier
        last += earlier
    arrived = data.draw(st.permutations(edits + edits[:2]))
    result, opinions = given_by(*arrived), {offs[-1] for offs in minds}
    assert result == given_by(*edits)
    assert (result.score, bool(result.hold)) == ((2 - minds[0][-1], False) if len(opinions) == 1 else (None, True))
    assert given_by(mark("marker-9", "a", [], *last, off=2), *arrived) == Given(0, "(−2)", "marker-9")
