"""grades.csv: a row for each student and lesson."""

from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from kernellab_grader.lms.csvs import write_csv
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.wording import points


def write_grades(path: Path, grades: Sequence[Grade], zone: tzinfo) -> Path:
    def clock(moment: datetime | None) -> str:
        return moment.astimezone(zone).isoformat(sep=" ", timespec="seconds") if moment else ""

    def if_graded(cell: Callable[[Grade], str]) -> Callable[[Grade], str]:
        return lambda grade: cell(grade) if grade.is_graded else ""

    columns: dict[str, Callable[[Grade], str]] = {
        "student_id": lambda grade: grade.student_id,
        "assignment": lambda grade: grade.lesson,
        "score": lambda grade: points(grade.score),
        "max_score": lambda grade: points(grade.max_score),
        "status": lambda grade: grade.status,
        "name": lambda grade: grade.person.name,
        "email": lambda grade: grade.person.email,
        "final": lambda grade: "no" if grade.final_score is None else "yes",
        "unmarked_answers": if_graded(lambda grade: str(grade.unmarked)),
        "raw_score": lambda grade: points(grade.raw_score),
        "late_penalty": if_graded(lambda grade: points(grade.penalty)),
        "days_late": if_graded(lambda grade: points(grade.standing.days_late)),
        "submitted_at": if_graded(lambda grade: clock(grade.standing.submitted_at)),
        "due": if_graded(lambda grade: clock(grade.standing.due)),
        "attention": lambda grade: grade.attention,
        "notes": lambda grade: " ".join(grade.notes),
        "gradebook_id": lambda grade: grade.key,
        "file": lambda grade: grade.standing.counted.file if grade.standing.counted else "",
        "change": lambda grade: points(grade.change) if grade.changes else "",
        "partners": lambda grade: ", ".join(partner.id for partner in grade.standing.partners),
    }
    return write_csv(path, [list(columns), *([cell(grade) for cell in columns.values()] for grade in grades)])
