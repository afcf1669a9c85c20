"""What became of a student's work on a lesson, in the words of grades.csv."""

from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    MISSING = "missing"
    EXCUSED = "excused"
    NO_NOTEBOOK = "no-notebook"
    WRONG_LESSON = "wrong-lesson"
    WRONG_NOTEBOOK = "wrong-notebook"
    UNREADABLE = "unreadable"
    TOO_LARGE = "too-large"
    UNKNOWN_STUDENT = "unknown-student"
    UNKNOWN_LESSON = "unknown-lesson"
    UNFINISHED = "unfinished"
    OUTDATED = "outdated"
    GRADER_ERROR = "grader-error"

    @property
    def is_files_fault(self) -> bool:
        """Then the student is the one who needs to hear."""
        return self in (self.NO_NOTEBOOK, self.WRONG_LESSON, self.WRONG_NOTEBOOK, self.UNREADABLE, self.TOO_LARGE)

    @property
    def needs_another_run(self) -> bool:
        return self in (self.UNFINISHED, self.OUTDATED, self.GRADER_ERROR)
