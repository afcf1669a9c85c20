"""nbgrader's gradebook, which holds the points and the marks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import sqlalchemy
from nbgrader.api import Grade, Gradebook, InvalidEntry, MissingEntry, Student, SubmittedAssignment, SubmittedNotebook
from nbgrader.dbutil import ALEMBIC_DIR
from sqlalchemy.orm import selectinload

from kernellab.errors import KernellabError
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


def find_notebook(gradebook: Gradebook, key: str, lesson: str) -> SubmittedNotebook | None:
    try:
        return gradebook.find_submission_notebook(lesson, lesson, key)
    except MissingEntry:
        return None


@contextmanager
def all_notebooks(gradebook: Gradebook, key: str | None = None) -> Iterator[dict[tuple[str, str], SubmittedNotebook]]:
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
    try:
        yield {(each.assignment.student_id, each.assignment.name): each for each in query}
    finally:
        session.expire_on_commit = True
        session.expire_all()


def score_of(grade: Grade) -> float | None:
    given = grade.auto_score if grade.manual_score is None else grade.manual_score
    return None if given is None else given + (grade.extra_credit or 0)


def marks_of(notebook: SubmittedNotebook) -> dict[str, Mark]:
    """By grade_id."""
    marks = {grade.name: Mark(score_of(grade)) for grade in notebook.grades}
    for comment in notebook.comments:
        score = marks.get(comment.name, Mark(None)).score
        marks[comment.name] = Mark(score, comment.manual_comment or "", bool(comment.auto_comment))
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
