import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.copying import disguises
from benchmarks.copying.run import ALL, Trial, written_out
from kernellab_grader.copying.answers import AnswerText, Work
from kernellab_grader.copying.leads import find_leads
from kernellab_grader.copying.traits import Kind, traits_of

REMARK = "my flatmate swears that the window hops like a frog over the lily pads and never lands in the pond"


@pytest.fixture(scope="module")
def trial():
    return Trial("02_pooling", written_out("02_pooling"))


def works_of(trial, students):
    return [Work(str(number), trial.answers(student)) for number, student in enumerate(students)]


def test_a_disguised_copy_is_the_only_lead_among_independent_answers(trial):
    source = trial.students[14]  # divides by size, and not by its square
    assert trial.listed(trial.students) == set()
    copy = trial.copy(14, "code", ALL, random.Random(0))  # by student 4, who keeps their written answer
    (lead,) = find_leads(works_of(trial, [*trial.students[:4], copy, *trial.students[5:]]), trial.given)
    assert (lead.one, lead.other) == ("4", "14")
    assert lead.reason.startswith("statements that match apart from names and order")
    pieces = {name: other for name, _, _, other in lead.sides}["avg_pool2d"]
    assert "".join(text for text, _ in pieces) == trial.answers(source)[1].text
    marked = [text for text, is_marked in pieces if is_marked]
    assert "ans[a, b, i, j] = cur / size" in marked
    assert not any("def " in text or "Returns" in text for text in marked)


def test_a_comment_is_a_lead_unless_the_lesson_or_much_of_the_class_has_it(trial):
    def remarking(*numbers):
        return [
            student | {"max_pool2d": f"# {REMARK}\n" * (number in numbers) + student["max_pool2d"]}
            for number, student in enumerate(trial.students)
        ]

    assert trial.listed(remarking(0, 8)) == {frozenset((0, 8))}
    assert trial.listed(remarking(*range(14))) == set()
    assert find_leads(works_of(trial, remarking(0, 8)), [*trial.given, AnswerText("", False, REMARK)]) == []


def test_a_ring_is_linked_and_earlier_terms_are_not_compared_with_each_other(trial):
    works = works_of(trial, [*trial.students, *[trial.students[3]] * 3])
    old = (AnswerText("written", False, disguises.reworded(trial.students[11]["written"], random.Random(0))),)
    works += [
        Work("old", old, "spring"),
        *(Work(key, (AnswerText("written", False, REMARK),), "spring") for key in "ab"),
    ]
    leads = find_leads(works, trial.given)
    assert {key for lead in leads[:3] for key in (lead.one, lead.other)} == {"3", "20", "21", "22"}
    assert [(lead.one, lead.other, lead.term) for lead in leads[3:]] == [("11", "old", "spring")]


def test_swapped_indices_are_told_apart_under_any_names():
    def statements(body):
        return {trait for trait in traits_of(body, True) if trait[0] is Kind.STATEMENTS}

    right = "rows, cols = x.shape\nlast = x[rows - 1, cols - 1]"
    assert statements(right) == statements("h,w = y.shape\nz = y[h-1,\n  (w-1)]  # corner")
    assert statements(right) != statements("rows, cols = x.shape\nlast = x[cols - 1, rows - 1]")


@settings(max_examples=25)
@given(st.text(st.sampled_from("ab1 \n\t#\"'\\()[:=.%é漢")), st.booleans(), st.integers(2, 4))
def test_the_same_file_is_always_a_lead_and_its_text_is_shown_whole(text, is_code, size):
    works = [Work(str(number), (AnswerText("a", is_code, text),), digest="same") for number in range(size)]
    leads = find_leads(works, [])
    assert [lead.reason for lead in leads] == ["the same file, byte for byte"] * (size - 1)
    assert "".join(piece for piece, _ in leads[0].sides[0][2]) == text
