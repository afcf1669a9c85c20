"""`kernellab explain`: how one student's grades came about."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from kernellab_grader.records.dates import clock
from kernellab_grader.records.facts import Attempt
from kernellab_grader.records.grades import CellScore, Grade
from kernellab_grader.records.people import kind_of, value_of
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.standing import Standing
from kernellab_grader.records.totals import Total
from kernellab_grader.records.wording import points
from kernellab_grader.reports.history import history


def explanation(grades: Sequence[Grade], policy: Policy, total: Total | None = None) -> list[str]:
    person = grades[0].person
    others = [
        value_of(handle) + ("" if kind_of(handle) == "id" else f" ({kind_of(handle).replace('/', ', ')})")
        for handle in person.handles
        if value_of(handle) != person.id
    ]
    lines = [
        " ".join(filter(None, [person.id, person.name])) + (f", also known as {', '.join(others)}" if others else "")
    ]
    lines += policy.describe([grade.lesson for grade in grades])
    for grade in grades:
        lines += ["", _headline(grade), *(f"  {line}" for line in _details(grade, policy.zone))]
    lines += ["", *_total(total, policy)] if total else []
    # Students choose the names of their files, and a terminal would obey the control characters in them.
    return ["".join(char if char.isprintable() else " " for char in line) for line in lines]


def outcome(grade: Grade) -> str:
    """One line on where a grade stands."""
    return " ".join([f"{grade.student_id}, {_headline(grade)}.", *grade.holds])


def _total(total: Total, policy: Policy) -> Iterator[str]:
    amount = "none yet" if total.percent is None else f"{points(total.percent, 2)}%"
    yield f"Total: {amount}, {'not final' if total.waits_for else 'final'}"
    width = max(map(len, policy.weights), default=0)
    for lesson, weight in policy.weights.items():
        if lesson in total.percents:
            share = "dropped" if lesson in total.dropped else f"weight {weight:g}"
            yield f"  {lesson:{width}}  {points(total.percents[lesson], 2):>6}%  {share}"
        elif lesson in total.excused:
            yield f"  {lesson:{width}}  excused"
    if total.waits_for:
        yield f"  It waits for {', '.join(total.waits_for)}."


def _headline(grade: Grade) -> str:
    if grade.score is None:
        return f"{grade.lesson}: no score ({grade.status})"
    state = "not final" if grade.final_score is None else "final"
    return f"{grade.lesson}: {points(grade.score)} of {points(grade.max_score)}, {state}"


def _details(grade: Grade, zone: tzinfo) -> Iterator[str]:
    standing = grade.standing
    if standing.partners:
        group = f" (the group {standing.group})" if standing.group else ""
        yield f"With {', '.join(partner.id for partner in standing.partners)}{group}"
    if standing.counted:
        yield "Attempts"
        for number, attempt in enumerate(standing.attempts, start=1):
            yield f"{'→' if attempt is standing.counted else ' '} {number}. {attempt.file}"
            yield f"     {'; '.join(_about(attempt, standing, zone))}"
        yield f"  Attempt {standing.attempts.index(standing.counted) + 1} counts: {standing.why}."
    if grade.is_graded:
        yield f"Points (in Formgrader under {grade.key})"
        width = max((len(cell.cell) for cell in grade.cells), default=0)
        for cell in grade.cells:
            yield f"  {cell.cell:{width}}  {points(cell.score) or '?':>5} of {points(cell.max_score):4} {_origin(cell)}"
        yield f"  {'total':{width}}  {points(grade.raw_score):>5} of {points(grade.max_score)}"
        yield "Lateness"
        yield from (f"  {line}" for line in _lateness(grade, zone))
    changes = list(history(grade, zone))
    if grade.changes and grade.score is not None:
        changes.append(
            f"Score: {points(grade.unchanged_score) or 'none'} before the changes, {points(grade.score)} after."
        )
    for heading, texts in (
        ("Changes", changes),
        ("Waits for a person", [*grade.holds, *(["A written answer isn't marked."] if grade.unmarked else [])]),
        ("Comments", [f"{cell}: {mark.comment}" for cell, mark in grade.marks.items() if mark.comment]),
        ("You accepted", standing.accepted),
        ("Notes", [*grade.notes, *standing.remarks] if grade.is_graded else _without_points(grade)),
    ):
        yield from [heading, *(f"  {text}" for text in texts)] if texts else []


def _without_points(grade: Grade) -> list[str]:
    if grade.standing.counted is None:
        return [grade.reason, *grade.notes]
    return [grade.reason if grade.is_set_by_hand else grade.attention or grade.reason]


def _about(attempt: Attempt, standing: Standing, zone: tzinfo) -> Iterator[str]:
    if attempt.mend:
        yield "a mended copy"
    else:
        yield f"through {attempt.platform}" + (f", for {attempt.assignment}" if attempt.is_aside else "")
    if attempt.id in standing.from_partners:
        yield "from a partner"
    time = standing.times.get(attempt.id)
    yield f"at {clock(time.moment, zone)}, by {time.source}" if time else "time unknown"
    facts = {
        f"file number {attempt.number}": attempt.number,
        "marked LATE": attempt.marked_late,
        "another file of the same submission was taken": attempt.is_passed_over,
        str(attempt.problem): attempt.problem,
        f"SHA-256 {attempt.digest[:12]}": attempt.digest,
    }
    yield from (text for text, holds in facts.items() if holds)


def _origin(cell: CellScore) -> str:
    has_run = cell.is_automatic and cell.automatic_score is not None
    parts = [f"the test gave {points(cell.automatic_score)}"] if has_run else []
    parts += [f"diagnosis: {cell.diagnosis}"] if cell.diagnosis else []
    if cell.manual_score is not None:
        parts.append(f"marked {points(cell.manual_score)} by {cell.marked_by or 'hand'}")
    elif not cell.is_automatic:
        parts.append("not marked yet" if cell.score is None else "no response")
    parts += [f"extra credit {points(cell.extra_credit)}"] if cell.extra_credit else []
    return "; ".join(parts)


def _lateness(grade: Grade, zone: tzinfo) -> Iterator[str]:
    standing = grade.standing
    if standing.due is None:
        yield "There is no due date, so no penalty."
        return
    extension = f", with the extension from {standing.extended_by}" if standing.extended_by else ""
    yield f"Due {clock(standing.due, zone)}{extension}."
    days = standing.days_late
    if standing.submitted_at is None:
        yield "The platform didn't mark it late." if days == 0 else "Its time isn't known, so nothing is taken off."
        return
    verdict = f"{days} started day{'s' * (days > 1)} late" if days else "on time"
    yield f"Handed in {clock(standing.submitted_at, zone)}: {verdict}."
    if days:
        full = days * standing.late_penalty * (grade.max_score or 0) / 100
        capped = f", of which {points(grade.penalty)} can be taken" if full > grade.penalty else ""
        product = f"{days} × {standing.late_penalty:g}% × {points(grade.max_score)} points"
        yield f"Penalty: {product} = {points(full)}{capped}."
        yield f"Score: {points(grade.raw_score)} − {points(grade.penalty)} = {points(grade.unchanged_score)}."
