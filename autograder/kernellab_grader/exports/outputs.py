"""Everything that `grade` and `export` write, but for the feedback pages themselves."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.exports.canvas import write_canvas
from kernellab_grader.exports.marks import Marks
from kernellab_grader.exports.moodle import write_moodle
from kernellab_grader.exports.report import write_report
from kernellab_grader.exports.rows import Row, build_rows
from kernellab_grader.exports.sheets import write_grades
from kernellab_grader.intake.dates import find_zone
from kernellab_grader.intake.lateness import Lateness
from kernellab_grader.intake.register import Register


@dataclass(frozen=True)
class Summary:
    rows: list[Row]
    files: list[Path]
    notices: list[str]


def write_all(
    out: Path,
    register: Register,
    marks: Iterable[Marks],
    lateness: Mapping[tuple[str, str], Lateness],
    max_scores: Mapping[str, float],
) -> Summary:
    rows = build_rows(register, marks, lateness, max_scores)
    try:
        files = [write_grades(out / "grades.csv", rows, find_zone(register.timezone))]
        uploads = [*write_canvas(out, register, rows), *write_moodle(out, register, rows)]
        if uploads:
            register.notices += _held_back(rows)
        notices = list(dict.fromkeys(register.notices))
        files += [write_report(out, register, rows, notices), *uploads]
    except OSError as error:
        raise KernellabError(f"can't write in {out}: {error.strerror}. Is a file there open elsewhere?") from error
    return Summary(rows, files, notices)


def _held_back(rows: list[Row]) -> Iterator[str]:
    if unmarked := sum(bool(row.unmarked) for row in rows):
        yield (
            f"Left out of the uploads until marked: {unmarked} of the scores. "
            "Mark written answers in Formgrader, then run kernellab export."
        )
    if undecided := sum(row.lateness.is_undecided for row in rows):
        yield (
            f"Left out of the uploads until it is known how late they are: {undecided} of the scores. "
            "Run kernellab export with --times and --due."
        )
