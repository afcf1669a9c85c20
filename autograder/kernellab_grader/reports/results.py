"""The results folder: feedback pages, grades.csv, the uploads and the class report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader import sandbox
from kernellab_grader.copying.comparison import comparisons
from kernellab_grader.grading.term import Term
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.status import Status
from kernellab_grader.records.totals import totals
from kernellab_grader.records.wording import some
from kernellab_grader.reports.class_report import write_report
from kernellab_grader.reports.feedback.folder import FeedbackFolder
from kernellab_grader.reports.grades_csv import write_grades
from kernellab_grader.reports.totals_csv import write_totals
from kernellab_grader.reports.uploads import write_uploads


@dataclass(frozen=True)
class Results:
    lines: list[str]
    files: list[Path]
    is_lasting: bool  # False if the same command might give other results next time


def write_results(term: Term, grades: Sequence[Grade], out: Path) -> Results:
    if not grades:
        raise KernellabError(f"{term.course.root}: nothing has been graded yet. Run: kernellab grade DOWNLOAD")
    policy = list(term.policy.describe({grade.lesson for grade in grades if grade.max_score is not None}))
    feedback = FeedbackFolder(term.course, grades, out / "feedback")
    try:
        pages = feedback.write()
        table = write_grades(out / "grades.csv", grades, term.policy.zone)
        sums = write_totals(out / "totals.csv", totals(grades, term.policy), term.policy)
        uploads = write_uploads(term, grades, out, feedback.as_file)
        notices = list(dict.fromkeys([*term.notices, *_open_questions(term, grades)]))
        leads = {each.lesson: each.leads() for each in comparisons(term.course, grades)}
        report = write_report(out, grades, [*policy, *notices], feedback.page_of, leads)
        written = [table, sums, report, *(path for upload in uploads for path in upload.written)]
    except OSError as error:
        raise KernellabError(f"can't write in {out}: {error.strerror}. Is a file there open elsewhere?") from error

    lines = [
        *policy,
        *(sandbox.describe(sandbox.Level(level)) for level in sorted({g.isolation for g in grades} - {""})),
    ]
    lines += [*notices, *_summary(term, grades)]
    if pairs := sum(map(len, leads.values())):
        lines.append(f"Pairs worth a look for copying: {pairs}. They are leads, in report.html, and affect no grade.")
    lines += [f"Wrote {path}" for path in (*written, out / "feedback")]
    # A file of grades is to be imported once, so the next run must remove it, and not announce it again.
    may_change = any(each.has_scores for each in uploads) or any(grade.status.needs_another_run for grade in grades)
    return Results(lines, [*written, *pages], is_lasting=not may_change)


def _open_questions(term: Term, grades: Sequence[Grade]) -> Iterator[str]:
    for standing in (grade.standing for grade in grades):
        if standing.group and term.policy.of(standing.lesson).group_size is None:
            yield (
                "The roster has groups, but each student is graded alone so far. If they are partners, say how many "
                "may share a grade, once: kernellab export --group-size 2. If they are sections, give 1."
            )
        if standing.unknown_excused:
            names = some([repr(name) for name in standing.unknown_excused])
            yield f"{standing.lesson}: {term.policy.path.name} excuses {names}, which fits no student or several."


def _summary(term: Term, grades: Sequence[Grade]) -> list[str]:
    statuses = Counter(grade.status for grade in grades)
    final = sum(grade.final_score is not None for grade in grades)
    lines = [f"In the course: {', '.join(f'{count} {status}' for status, count in statuses.items())}. Final: {final}."]
    if unmarked := sum(bool(grade.unmarked) for grade in grades):
        left = Counter(grade.lesson for grade in grades if grade.unmarked)
        where = ", ".join(f"{count} in {lesson}" for lesson, count in left.items())
        lines.append(f"Not final until marked: {unmarked}. `kernellab mark` opens what is left: {where}.")
    if held := sum(bool(grade.holds) for grade in grades):
        lines.append(f"Not final until you have looked: {held}. Remove the cause, or see `kernellab accept --help`.")
    if flagged := sum(bool(grade.attention) for grade in grades):
        lines.append(f"Submissions that need a person: {flagged}. The top of report.html says why.")
    if Status.GRADER_ERROR in statuses:
        lines.append(
            f"The grader failed on some. The next run tries again; details are in {term.course.private / 'errors'}"
        )
    return lines
