"""nbgrader's gradebook, which holds the points and the marks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy
from nbgrader.api import (
    BaseCell,
    Comment,
    Grade,
    Gradebook,
    InvalidEntry,
    MissingEntry,
    Student,
    SubmittedAssignment,
    SubmittedNotebook,
)
from nbgrader.dbutil import ALEMBIC_DIR
from sqlalchemy.orm import selectinload

from kernellab.errors import KernellabError
from kernellab_grader.course.joining import cell_name
from kernellab_grader.course.layout import Course
from kernellab_grader.records.grades import Mark
from kernellab_grader.records.people import Person

PATIENCE_SECONDS = 120


@contextmanager
def open_gradebook(course: Course) -> Iterator[Gradebook]:
    """Makes it if it is new, and waits if someone else is writing to it."""
    patience = os.environ.get("KERNELLAB_GRADEBOOK_WAIT", str(PATIENCE_SECONDS))
    if course.db_file:
        url = sqlalchemy.URL.create("sqlite", database=str(course.db_file), query={"timeout": patience})
    else:
        url = sqlalchemy.make_url(course.db_url)
    try:
        stamp_version(url)
        with Gradebook(url, course.config.CourseDirectory.get("course_id") or "default_course") as gradebook:
            yield gradebook
    except (sqlalchemy.exc.DatabaseError, InvalidEntry) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        if "locked" in cause:
            cause = (
                f"still locked after {patience} s. Close what is writing to it and run this again: nothing is lost. "
                "On NFS, where locks are unreliable, set c.CourseDirectory.db_url to a local disk."
            )
        raise KernellabError(f"{course.db_file or url}: {cause}") from error


def stamp_version(url: sqlalchemy.URL) -> None:
    """nbgrader would stamp a new gradebook by running `alembic` from PATH, where it may not be."""
    engine = sqlalchemy.create_engine(url)
    try:
        with engine.begin() as connection:
            if set(sqlalchemy.inspect(connection).get_table_names()) - {"alembic_version"}:
                return
            from alembic.migration import MigrationContext
            from alembic.script import ScriptDirectory

            MigrationContext.configure(connection).stamp(ScriptDirectory(ALEMBIC_DIR), "head")
    finally:
        engine.dispose()


@dataclass
class Submission:
    """The gradebook's rows for one student's lesson, from all of its notebooks. `cell_of` gives a row's name."""

    notebooks: list[SubmittedNotebook]

    @property
    def assignment(self) -> SubmittedAssignment:
        return self.notebooks[0].assignment

    @property
    def student(self) -> Student:
        return self.assignment.student

    @property
    def grades(self) -> list[Grade]:
        return [grade for notebook in self.notebooks for grade in notebook.grades]

    @property
    def comments(self) -> list[Comment]:
        return [comment for notebook in self.notebooks for comment in notebook.comments]

    @property
    def answers(self) -> set[str]:
        return {cell_of(cell) for notebook in self.notebooks for cell in notebook.notebook.solution_cells}

    @property
    def tasks(self) -> set[str]:
        return {cell_of(cell) for notebook in self.notebooks for cell in notebook.notebook.task_cells}

    @property
    def late_submission_penalty(self) -> float | None:
        """nbgrader keeps one for each notebook, and adds them up."""
        return sum(notebook.late_submission_penalty or 0 for notebook in self.notebooks) or None

    @late_submission_penalty.setter
    def late_submission_penalty(self, points: float | None) -> None:
        for number, notebook in enumerate(sorted(self.notebooks, key=lambda each: each.name)):
            notebook.late_submission_penalty = None if number else points


def cell_of(row: Grade | Comment | BaseCell) -> str:
    """The name of its cell in the lesson, which for a lesson of one notebook is the grade_id."""
    notebook = row.notebook if isinstance(row, BaseCell) else row.notebook.notebook
    return cell_name(notebook.assignment.name, notebook.name, row.name)


def find_notebook(gradebook: Gradebook, key: str, lesson: str) -> Submission | None:
    try:
        notebooks = gradebook.find_submission(lesson, key).notebooks
    except MissingEntry:
        return None
    return Submission(notebooks) if notebooks else None


@contextmanager
def all_notebooks(gradebook: Gradebook, key: str | None = None) -> Iterator[dict[tuple[str, str], Submission]]:
    """Everyone's, or one id's, by id and lesson. They are read once, where nbgrader would query for each attribute."""
    session = gradebook.db()
    session.expire_on_commit = False
    query = session.query(SubmittedNotebook).options(
        selectinload(SubmittedNotebook.grades).undefer(Grade.max_score).selectinload(Grade.cell),
        selectinload(SubmittedNotebook.comments),
        selectinload(SubmittedNotebook.assignment).selectinload(SubmittedAssignment.student),
    )
    if key:
        query = query.join(SubmittedAssignment).filter(SubmittedAssignment.student_id == key)
    found: dict[tuple[str, str], Submission] = {}
    try:
        for each in query:
            found.setdefault((each.assignment.student_id, each.assignment.name), Submission([])).notebooks.append(each)
        yield found
    finally:
        session.expire_on_commit = True
        session.expire_all()


def score_of(grade: Grade) -> float | None:
    given = grade.auto_score if grade.manual_score is None else grade.manual_score
    return None if given is None else given + (grade.extra_credit or 0)


def marks_of(notebook: Submission) -> dict[str, Mark]:
    """By the names of the cells."""
    marks = {cell_of(grade): Mark(score_of(grade)) for grade in notebook.grades}
    for comment in notebook.comments:
        score = marks.get(cell_of(comment), Mark(None)).score
        marks[cell_of(comment)] = Mark(score, comment.manual_comment or "", bool(comment.auto_comment))
    return dict(sorted(marks.items()))


def name_of(student: Student) -> str:
    name = " ".join(filter(None, [student.first_name, student.last_name]))
    return "" if name == student.id else name


def is_marked(grade: Grade) -> bool:
    return grade.manual_score is not None or bool(grade.extra_credit)


def mark_of(grade: Grade) -> list[float | None]:
    return [grade.manual_score, grade.extra_credit]


def aware(moment: datetime | None) -> datetime | None:
    """The gradebook keeps times in UTC, with no zone."""
    return moment.replace(tzinfo=UTC) if moment else None


def naive(moment: datetime | None) -> datetime | None:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment else None


def show_name(student: Student, person: Person) -> None:
    """Show in Formgrader whose an id is. Names that the instructor entered there stay."""
    if not student.first_name and student.last_name in (None, "", student.id):
        # Formgrader puts names into its pages as they are, and nbgrader's export doesn't quote them.
        last, _, first = person.name.partition(",")
        student.last_name, student.first_name = _harmless(last) or student.id, _harmless(first)
    student.email = student.email or _harmless(person.email) or None


def _harmless(text: str) -> str:
    return " ".join(text.translate(dict.fromkeys(map(ord, '<>",'), " ")).split()).lstrip("=+-@ ")[:128]
