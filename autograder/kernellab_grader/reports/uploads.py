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
    written, sheets = [], sorted(term.store.sheets(), key=lambda sheet: sheet.saved)
    for lesson, group in groupby((grade for grade in grades if grade.max_score), key=lambda grade: grade.lesson):
        own, column = list(group), term.policy.of(lesson).column
        for platform in platforms():
            rosters = [sheet for sheet in sheets if sheet.platform == platform.name]
            given = [sheet for sheet in term.rosters_given if sheet.platform == platform.name]
            folder = out / platform.name
            upload = Upload(
                platform.name, lesson, column, own, rosters, given, feedback, folder, term.store, term.notices
            )
            platform.write_uploads(upload)
            written += upload.written
    return written
