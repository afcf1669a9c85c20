"""Opening nbgrader's gradebook: making it if it is new, and waiting if someone else is writing to it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy
from nbgrader.api import Gradebook, InvalidEntry
from nbgrader.dbutil import ALEMBIC_DIR

from kernellab.errors import KernellabError
from kernellab_grader.course.layout import Course

PATIENCE_SECONDS = 120


@contextmanager
def open_gradebook(course: Course) -> Iterator[Gradebook]:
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
