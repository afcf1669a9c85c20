from hypothesis import given
from hypothesis import strategies as st

from kernellab_grader.lms.fates import Cell, Fate, Shown
from kernellab_grader.records.facts import Written

SCORES = st.sampled_from([0.0, 4.0, 8.0])


@given(st.lists(st.tuples(st.none() | SCORES, SCORES, st.booleans()), max_size=12))
def test_an_import_never_replaces_a_persons_grade_and_is_held_back_only_with_cause(rounds):
    """In each round a person may type a grade, a roster is exported, and the file may be imported."""
    events, there, is_typed, is_troubled, last = [], None, False, False, None
    for day, (typed, score, is_imported) in enumerate(rounds):
        if typed not in (None, there, last):  # Nothing tells the last file's score from an import of it.
            there, is_typed, is_troubled = typed, True, True
        events.append(Shown(day, "" if there is None else f"{there:.2f}"))
        new = Written("101", day, score, score / 8)
        fate = Cell.after(events).fate(new, is_fresh=True, is_replaced=False, was_imported=None)
        if score == there:
            assert fate is Fate.THERE
        elif is_typed:
            assert fate in (Fate.CHANGED, Fate.UNCLEAR)
        elif not is_troubled:
            assert fate is Fate.WRITTEN
        if fate is Fate.WRITTEN:
            events.append(new)
            there, is_troubled, last = score if is_imported else there, is_troubled or not is_imported, score
