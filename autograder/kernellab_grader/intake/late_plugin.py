"""The course's late penalty, for `nbgrader autograde` and Formgrader."""

from pathlib import Path

from nbgrader.coursedir import CourseDirectory
from nbgrader.plugins import LateSubmissionPlugin

from kernellab_grader.intake.lateness import extensions_of, penalty
from kernellab_grader.intake.register import Register
from kernellab_grader.intake.rosters import ClassList


class PenaltyPerDay(LateSubmissionPlugin):
    """With no penalty set, this behaves as nbgrader's own plugin does."""

    def late_submission_penalty(self, student_id: str, score: float, total_seconds_late: float) -> float | None:
        preprocessor = self.parent
        course = getattr(preprocessor.parent, "coursedir", None) or CourseDirectory(config=self.config)
        register, lesson = Register.open(Path(course.root)), preprocessor.assignment_id
        submission = preprocessor.gradebook.find_submission(lesson, student_id)
        if lesson in register.extensions:
            class_list = ClassList(register, lesson, [student_id])
            submission.extension = extensions_of(register, submission.assignment, class_list).get(student_id)
        seconds_late, rate = submission.total_seconds_late, register.penalty(lesson)
        if not seconds_late:
            return None
        if rate is None:
            return super().late_submission_penalty(student_id, score, seconds_late)
        return penalty(score, submission.assignment.max_score, seconds_late, rate)
