"""Taking over the grades that plain nbgrader gave. No notebook is run, and every score stays as it was."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from nbgrader import api

from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis
from kernellab_grader.course import files, joining
from kernellab_grader.course.contents import read_notebook
from kernellab_grader.course.layout import Course
from kernellab_grader.grading import batch, settling, submitted
from kernellab_grader.grading.adjusting import Adjustment, adjust
from kernellab_grader.grading.intake import download_reader
from kernellab_grader.grading.judgements import NBGRADER, Judgement, Rubrics, save_judgement
from kernellab_grader.grading.term import Term, open_term
from kernellab_grader.judge.display import shown, stream
from kernellab_grader.judge.job import CellOutcome, Job, Result
from kernellab_grader.notebooks import autograded, reading
from kernellab_grader.notebooks.master import Role, read_master
from kernellab_grader.notebooks.matching import Part, rebuild
from kernellab_grader.records.facts import Decision, Mention, Sheet, SheetKind
from kernellab_grader.records.gradebook import Submission, all_notebooks, cell_of, open_gradebook
from kernellab_grader.records.names import composed
from kernellab_grader.records.standing import Standing
from kernellab_grader.records.status import Status
from kernellab_grader.records.store import Entry, open_store
from kernellab_grader.records.wording import some


@dataclass(frozen=True)
class _Earlier:
    """One submission, as the gradebook had it."""

    points: dict[str, float | None]
    maxima: dict[str, float]
    unanswered: tuple[str, ...]
    score: float  # after the late penalty

    @classmethod
    def of(cls, submission: Submission) -> "_Earlier":
        return cls(
            {cell_of(grade): grade.auto_score for grade in submission.grades},
            {cell_of(grade): grade.max_score for grade in submission.grades},
            tuple(cell_of(comment) for comment in submission.comments if comment.auto_comment),
            max(0.0, sum(grade.score for grade in submission.grades) - (submission.late_submission_penalty or 0)),
        )


def inherit(course: Course, old_autograded: Path, late_penalty: float | None) -> list[str]:
    """For a course with nbgrader's gradebook and submitted/, and no records. Returns what to tell the instructor."""
    with open_store(course.records_file), open_gradebook(course):
        pass  # both must exist, or the course would seem to have lost one
    with open_term(course) as term, open_gradebook(course) as gradebook:
        term.policy.set("late_penalty", late_penalty)
        term.policy.save()
        with all_notebooks(gradebook) as found:
            earlier = {where: _Earlier.of(each) for where, each in found.items() if where[1] in course.lessons}
            orphans = sorted({lesson for _, lesson in found} - set(course.lessons))
            for (key, lesson), each in found.items():
                if (key, lesson) in earlier and not course.submitted(key, lesson).parent.exists():
                    _recover(course, key, lesson, old_autograded / key / lesson, each.assignment)
        batch.refresh_lessons(term, gradebook, course.lessons)
        _enrol(term, gradebook)
        submitted.take_in(term, download_reader(term))

        rubrics, kept = Rubrics(course), {}
        keys = {handle: key for key, handle in term.store.keys().items()}
        for standing in term.standings():
            key = keys.get(standing.counted.sender, "") if standing.counted else ""
            old, folder = earlier.get((key, standing.lesson)), old_autograded / key / standing.lesson
            if old and _take_over(term, gradebook, rubrics, standing, Entry(key, standing.lesson), old, folder):
                kept[key, standing.lesson] = old.score
        term.store.commit()

        for grade in settling.current_grades(term, gradebook):
            if (score := kept.get((grade.key, grade.lesson))) is not None and grade.standing.counted:
                term.store.add_decision(Decision(grade.standing.counted.id, holds=grade.standing.holds))
                if grade.score is not None and abs(score - grade.score) > 1e-9:
                    reason = "nbgrader had given another late penalty."
                    asked = Adjustment(reason, "nbgrader", added=score - grade.score, is_for_lateness=True)
                    adjust(term, gradebook, grade, asked)
        term.store.commit()

    lines = [f"Submissions that keep nbgrader's scores: {len(kept)}."] if earlier else []
    if again := [f"{key} in {lesson}" for key, lesson in sorted(earlier.keys() - kept.keys())]:
        lines.append(f"The work or its tests changed after grading, so `kernellab grade` will grade: {some(again)}.")
    if orphans:
        lines.append(f"These have no master, so their grades are in gradebook.db alone: {some(orphans)}.")
    return lines


def _enrol(term: Term, gradebook: api.Gradebook) -> None:
    rows = []
    for student in gradebook.students:
        handle, name = f"id:{composed(student.id)}", ", ".join(filter(None, [student.last_name, student.first_name]))
        term.store.add_key(student.id, handle)
        rows.append(Mention((handle,), name, student.email or ""))
    term.store.add_sheets([Sheet(SheetKind.ROSTER, "nbgrader's gradebook", tuple(rows))] if rows else [])


def _recover(course: Course, key: str, lesson: str, folder: Path, submission: api.SubmittedAssignment) -> None:
    """For a grade whose submitted files are gone: the graded notebooks without their hidden tests, or else a note."""
    note = {"cell_type": "markdown", "metadata": {}, "source": f"The course doesn't have the notebook of {key}."}
    notebooks = _graded(course, lesson, folder) or {course.notebooks(lesson)[0]: [note]}
    for name, cells in notebooks.items():
        own = [cell for cell in cells if not (marks := cell["metadata"].get("nbgrader")) or marks.get("solution")]
        content = {"cells": own, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        files.write(course.submitted(key, lesson, name), json.dumps(content))
    if submission.timestamp:
        files.write(course.submitted(key, lesson).with_name(submitted.TIMESTAMP), f"{submission.timestamp} UTC")


def _graded(course: Course, lesson: str, folder: Path) -> dict[str, list[dict]]:
    paths = {name: folder / f"{name}.ipynb" for name in course.notebooks(lesson)}
    return {name: read_notebook(path)["cells"] for name, path in paths.items() if path.is_file()}


def _take_over(
    term: Term,
    gradebook: api.Gradebook,
    rubrics: Rubrics,
    standing: Standing,
    entry: Entry,
    old: _Earlier,
    folder: Path,
) -> bool:
    """Whether the old scores are those of the attempt that counts, on today's tests. They then become its result."""
    attempt, lesson, job = standing.counted, standing.lesson, rubrics.job(standing.lesson)
    if attempt is None or attempt.problem:
        return False
    entry, graded = submitted.stage(term, entry, standing), _graded(term.course, lesson, folder)
    work = joining.unpack(lesson, term.store.read(attempt.digest))
    result = _as_result(job, work, graded, old)
    answers = autograded.answers_in(result.notebook or "")
    # An answer that isn't as it was graded has a digest of its own, so that its mark is reviewed.
    changed = _changed_answers(lesson, work, graded)
    answers |= dict.fromkeys([*changed, autograded.ALL_CODE] if changed else [], "earlier")
    digest = "earlier" if changed else attempt.digest
    term.store.set_entry(replace(entry, digest=digest, answers=answers, maxima=old.maxima, points=old.points))

    rows = Submission(gradebook.find_submission(lesson, entry.key).notebooks).grades
    has_same_tests = old.maxima == {cell_of(row): row.max_score for row in rows}
    if changed or not has_same_tests or any(outcome.points is None for outcome in result.outcomes):
        return False
    if (shared := Judgement.load(term.store, attempt)) is None:
        save_judgement(term.store, attempt, result, rubrics.digest(lesson, NBGRADER), NBGRADER)
        return True
    for row in rows:  # identical notebooks share one result, which a test that depends on chance may not have given
        if row.manual_score is None and row.auto_score != shared.result.points.get(cell_of(row)):
            row.manual_score = row.auto_score
    term.store.set_entry(replace(entry, digest=digest, answers=answers, maxima=old.maxima))
    return True


def _changed_answers(lesson: str, work: dict[str, bytes], graded: dict[str, list[dict]]) -> list[str]:
    changed = []
    for name, cells in graded.items():
        sent = {(cell.grade_id, cell.source.strip()) for cell in _cells(work.get(name, b""))}
        for marks, source in ((cell["metadata"].get("nbgrader", {}), cell["source"]) for cell in cells):
            if marks.get("solution") and (marks["grade_id"], reading.clean(source).strip()) not in sent:
                changed.append(joining.cell_name(lesson, name, marks["grade_id"]))
    return changed


def _cells(content: bytes) -> list[reading.Cell]:
    try:
        return reading.read(content, [])
    except KernellabError:
        return []


def _as_result(job: Job, work: dict[str, bytes], graded: dict[str, list[dict]], old: _Earlier) -> Result:
    """With the notebook that the judge would have written: no hidden test, and of the outputs only the student's."""
    notebooks, outcomes = {}, []
    for name, content in joining.split(job.lesson, json.loads(job.master)).items():
        master = read_master(json.dumps(content).encode(), job.files)
        try:
            parts = rebuild(master, _cells(work.get(name, b"")), [])
        except KernellabError:
            parts = [Part(cell.role, cell.is_code, cell.handed_out, cell) for cell in master]
        ran = {reading.clean(cell["source"]): cell.get("outputs", []) for cell in graded.get(name, [])}
        outputs = {part: _harmless(ran.get(part.source, []), job) for part in parts if part.by_student}
        verdicts: dict[Part, dict[str, object]] = {}
        for part, cell in ((part, part.master) for part in parts if part.master):
            called = joining.cell_name(job.lesson, name, cell.grade_id)
            if cell.role is Role.TEST:
                points, most = old.points.get(called), cell.points or 0
                diagnosis = None if points == most else Diagnosis.OTHER
                text = "" if points == most else "This test wasn't passed in full."
                outcomes.append(CellOutcome(called, called, points, most, diagnosis, text))
                verdicts[part] = {"exercise": cell.grade_id, "points": points, "diagnosis": diagnosis}
                outputs[part] = [shown({"text/plain": text})] if text else []
            elif called in old.unanswered or (name not in work and cell.grade_id):
                verdicts[part] = {"unanswered": True}
        notebooks[name] = autograded.write(parts, outputs, verdicts, [])
    notebook = autograded.join(job.lesson, notebooks)
    result = Result(Status.OK, "", old.points, old.unanswered, notebook=notebook, outcomes=tuple(outcomes))
    return replace(result, absent=tuple(name for name in notebooks if name not in work))


def _harmless(outputs: list[dict], job: Job) -> list:
    limit, kept = job.limits.output_characters, []
    for output in outputs:
        if "data" in output:
            data = {kind: "".join(output["data"].get(kind, "")) for kind in ("text/plain", "image/png")}
            kept.append(shown({kind: value for kind, value in data.items() if value}))
        else:
            kept.append(stream("".join(output.get("text", f"{output.get('ename')}: {output.get('evalue')}")), limit))
    return kept
