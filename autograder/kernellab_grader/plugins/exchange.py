"""`nbgrader release_feedback`, for a class in which some work came by another way than the exchange."""

from pathlib import Path

from nbgrader.exchange.default import ExchangeReleaseFeedback

from kernellab_grader.course.paths import EXCHANGE_FILES


class ReleaseFeedback(ExchangeReleaseFeedback):
    """nbgrader's own stops at the first such student, and the rest of the class gets nothing."""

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
