"""Each platform's files for each lesson."""

from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from pathlib import Path

from kernellab_grader.grading.term import Term
from kernellab_grader.lms.platform import platforms
from kernellab_grader.lms.upload import Upload
from kernellab_grader.records.grades import Grade


def remove_uploads(out: Path, lessons: Collection[str]) -> None:
    for platform in platforms():
        for name in (f"{lesson}-{ending}" for lesson in lessons for ending in platform.uploads):
            (out / platform.name / name).unlink(missing_ok=True)


def write_uploads(
    term: Term, grades: Sequence[Grade], out: Path, feedback: Callable[[Grade, str], bytes | None]
) -> list[Path]:
    """`grades` are in the order of their lessons."""
    from kernellab_grader.grading.decisions import grades_of  # It loads nbgrader, which removing files doesn't need.

    options, sheets = term.options, sorted(term.store.sheets(), key=lambda sheet: sheet.saved)
    replaced = [grade for student in options.replace for grade in grades_of(term, grades, student, options.lesson)]
    written = []
    for lesson, group in groupby((grade for grade in grades if grade.max_score), key=lambda grade: grade.lesson):
        own = list(group)
        for platform in platforms():
            upload = Upload(
                platform.name,
                lesson,
                term.policy.of(lesson).column,
                own,
                rosters=[sheet for sheet in sheets if sheet.platform == platform.name],
                given=[sheet for sheet in term.rosters_given if sheet.platform == platform.name],
                feedback=feedback,
                folder=out / platform.name,
                store=term.store,
                notices=term.notices,
                replacing={grade.student_id for grade in replaced if grade.lesson == lesson},
                not_imported=options.not_imported,
            )
            platform.write_uploads(upload)
            written += upload.written
    return written
