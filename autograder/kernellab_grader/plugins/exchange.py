"""`nbgrader collect` and `nbgrader release_feedback`."""

from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.exchange.default import ExchangeCollect, ExchangeReleaseFeedback

from kernellab_grader.course.paths import EXCHANGE_FILES
from kernellab_grader.records.gradebook import show_name
from kernellab_grader.records.people import Person


class Collect(ExchangeCollect):
    """Formgrader calls a student "None, None" until the gradebook has a name, so their login stands in for it."""

    def copy_files(self) -> None:
        super().copy_files()
        with Gradebook(self.coursedir.db_url, self.coursedir.course_id) as gradebook:
            for record in self.src_records:
                show_name(gradebook.update_or_create_student(record["username"]), Person())
            gradebook.db.commit()


class ReleaseFeedback(ExchangeReleaseFeedback):
    """nbgrader's own stops at the first student whose work came by another way, and the rest get nothing."""

    def copy_files(self) -> None:
        coursedir = self.coursedir
        pages = Path(coursedir.root, coursedir.feedback_directory).glob(
            f"{coursedir.student_id or '*'}/{coursedir.assignment_id}/*.html"
        )
        outsiders = sorted({page.parents[1].name for page in pages if not _came_by_exchange(page)})
        if outsiders:
            self.log.warning(
                "These didn't submit through the exchange, so can't fetch feedback: %s", ", ".join(outsiders)
            )
        excluded = coursedir.student_id_exclude
        coursedir.student_id_exclude = ",".join([excluded, *outsiders])
        try:
            super().copy_files()
        finally:
            coursedir.student_id_exclude = excluded


def _came_by_exchange(page: Path) -> bool:
    return all(page.with_name(name).is_file() for name in EXCHANGE_FILES)
