"""Putting the marking page's marks into the gradebook, without overwriting what a person typed in Formgrader."""

from dataclasses import replace
from functools import cache

from nbgrader import api

from kernellab_grader.course import files
from kernellab_grader.grading.term import Term
from kernellab_grader.notebooks.questions import Answer, written_in
from kernellab_grader.records.changes import not_undone
from kernellab_grader.records.edits import Given, Marking, Slip, Typed, differ, names
from kernellab_grader.records.gradebook import Submission, cell_of, mark_of
from kernellab_grader.records.store import Entry
from kernellab_grader.records.wording import points


def answers_of(term: Term, entry: Entry) -> dict[str, Answer]:
    """By the names of their cells, those that need a marker in the work that this entry shows."""
    return written_in(entry.lesson, term.store.graded_notebook(entry.lesson, entry.digest) or "")


def show(term: Term, marking: Marking, notebook: Submission, entry: Entry) -> Entry:
    """Write the marks of one submission. Returns its entry, with a slip for each question that a person marks."""
    answers = cache(lambda: {name: answer.digest for name, answer in answers_of(term, entry).items()})
    comments = {cell_of(comment): comment for comment in notebook.comments}  # a test has none
    slips, reviews = {}, dict(entry.reviews)
    for grade in notebook.grades:
        name = cell_of(grade)
        before = entry.slips.get(name, Slip())
        if name not in comments or not (grade.max_score or before.out_of):
            continue
        answer = before.answer if before.graded == entry.graded else answers().get(name, "")
        written = files.digest(entry.digest, entry.answers.get(name, ""))
        if answer and before.answer and written == before.written:
            answer = before.answer  # text that the instructor has reworded since seems to be a cell of the student's
        now = replace(before, graded=entry.graded, written=written, out_of=grade.max_score)
        now = replace(now, answer=answer if grade.max_score else "")
        if (now.answer, now.out_of) != (before.answer, before.out_of):
            now = _with_typed(now, grade.id, before.score, before.comment)
        after = _decided(term, marking, entry, name, now)
        found = grade.manual_score, (comments[name].manual_comment or "").strip()
        # The gradebook has the new mark already if a run was killed before it could store the slip.
        if found not in ((before.score, before.comment), (after.score, after.comment)):
            after = _decided(term, marking, entry, name, _with_typed(now, grade.id, *found))
        if found != (after.score, after.comment):
            grade.manual_score, comments[name].manual_comment = after.score, after.comment or None

        # The page's marks are of this very answer, so they need no review. Extra credit is Formgrader's alone.
        if name in reviews and (after.given.by or found[0] != after.score):
            reviews[name] = [reviews[name][0], mark_of(grade)]
            if not grade.extra_credit:
                del reviews[name]
        is_unmarked = grade.auto_score is None and grade.manual_score is None
        grade.needs_manual_grade = bool(after.given.hold) or name in reviews or is_unmarked
        slips[name] = after
    return replace(entry, slips=slips, reviews=reviews)


def by_hand(grade: api.Grade, entry: Entry) -> tuple[float | None, float | None]:
    """A cell's manual score, unless the page gave it, and its extra credit."""
    given = entry.slips.get(cell_of(grade), Slip()).given
    return None if grade.manual_score == given.score else grade.manual_score, grade.extra_credit


def pinned(entry: Entry, question: str, score: float) -> Entry:
    """The entry, with this score as a person's own. In the gradebook it may not differ from the page's."""
    if (slip := entry.slips.get(question)) is None or slip.given.score != score:
        return entry
    typed = Typed(files.digest(slip.typed.id, entry.digest, slip.answer, repr(score))[:20], score, slip.typed.comment)
    return replace(entry, slips=entry.slips | {question: replace(slip, typed=typed)})


def holds(entry: Entry) -> list[str]:
    """Why the entry's grade must wait for a marker."""
    held = {name: slip.given.hold for name, slip in entry.slips.items() if slip.given.hold}
    return [f"{name}: {hold}. Settle it with `kernellab mark`." for name, hold in held.items()]


def _with_typed(slip: Slip, salt: str, score: float | None, comment: str) -> Slip:
    """Take what the page gave from what the gradebook has. The salt keeps the id from telling whose answer it is."""
    is_reworded = slip.given.comment not in comment or (slip.typed.is_reworded and slip.given.score is None)
    score = None if score == slip.given.score and not is_reworded else score
    comment = comment.replace(slip.given.comment, "", 1).strip()
    new_id = files.digest(slip.typed.id, salt, slip.answer, repr((slip.out_of, score)), comment)[:20]
    return replace(slip, typed=Typed(new_id, score, comment, is_reworded and score is not None))


def _adjuster(term: Term, entry: Entry, question: str, score: float) -> str:
    """Who gave this score with `kernellab adjust`, if anyone did."""
    changes = term.store.changes_to(entry.key, entry.lesson)
    scores = [each for each in not_undone(changes, question) if each.score is not None]
    return scores[-1].by if scores and (scores[-1].score, scores[-1].digest) == (score, entry.digest) else ""


def _decided(term: Term, marking: Marking, entry: Entry, question: str, slip: Slip) -> Slip:
    """The slip with what the gradebook should have. It depends on neither the order of edits nor that of runs."""
    if slip.typed.score is not None:
        slip = replace(slip, typed=replace(slip.typed, by=_adjuster(term, entry, question, slip.typed.score)))
    typed, given = slip.typed, marking.given(entry.lesson, question, slip.answer, slip.out_of)
    decisions = marking.live(entry.lesson, question, f"typed:{typed.id}")
    if differ(decisions):
        given = Given(hold=f"{names(decisions)} disagree on whether Formgrader's mark stands")
    elif decisions and decisions[0].value["keep"]:
        given = Given(by=f"hand in Formgrader, and kept by {names(decisions)}")
    elif decisions:
        typed = Typed()
    elif typed.by:  # a change with a reason is meant to overrule the markers
        given = Given()
    elif None not in (typed.score, given.score) and (typed.score != given.score or typed.is_reworded):
        other = "another comment" if typed.score == given.score else points(typed.score)
        given = Given(hold=f"{given.by} gave {points(given.score)}, but Formgrader has {other}")
    comment = "\n\n".join(filter(None, [given.comment, typed.comment]))
    if typed.score is None:
        return replace(slip, score=given.score, comment=comment, given=given)
    return replace(slip, score=typed.score, comment=comment, given=replace(given, score=None))
