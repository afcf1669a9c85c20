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
) -> list[Upload]:
    """`grades` are in the order of their lessons."""
    from kernellab_grader.grading.decisions import grades_of  # It loads nbgrader, which removing files doesn't need.

    options, sheets = term.options, sorted(term.store.sheets(), key=lambda sheet: sheet.saved)
    replaced = [grade for student in options.replace for grade in grades_of(term, grades, student, options.lesson)]
    replacing = {grade.student_id for grade in (grades if options.replace_all else replaced)}
    uploads = []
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
                replacing=replacing if lesson == options.lesson else (),
                not_imported=options.not_imported and lesson == options.lesson,
            )
            platform.write_uploads(upload)
            uploads.append(upload)
    for platform in platforms():
        if lessons := [each.lesson for each in uploads if each.platform == platform.name and each.is_unconfirmed]:
            term.notices.append(
                f"{platform.name.title()}: no roster shows yet whether you imported the last file of grades for "
                f"{', '.join(lessons)}. It is removed, so that it can't be imported twice. If you didn't import it, "
                "export a fresh roster and run `kernellab export --lesson NAME --roster FILE --not-imported`."
            )
    return uploads
