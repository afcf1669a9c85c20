"""kernellab's feedback page, in `nbgrader generate_feedback`."""

from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateFeedback
from traitlets import default

from kernellab_grader.course.layout import Course
from kernellab_grader.grading.settling import current_grades
from kernellab_grader.grading.term import open_term
from kernellab_grader.notebooks import autograded
from kernellab_grader.plugins.folders import keep_only
from kernellab_grader.records.gradebook import Submission, marks_of, name_of, open_gradebook
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.timing import started_days
from kernellab_grader.reports.feedback.page import render
from kernellab_grader.reports.feedback.sections import Feedback


class FeedbackExporter(Exporter):
    parent: GenerateFeedback

    @default("file_extension")
    def _html(self) -> str:
        return ".html"

    @cached_property
    def _course(self) -> Course:
        return Course.find(Path(self.parent.coursedir.root))

    @cached_property
    def _grades(self) -> dict[tuple[str, str], Grade]:
        """By id in the gradebook and lesson. Of partners, it is the sender who fetches the page."""
        with open_term(self._course) as term, open_gradebook(self._course) as gradebook:
            grades = current_grades(term, gradebook)
        return {(grade.key, grade.lesson): grade for grade in grades if grade.person is grade.standing.sender}

    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        ids, coursedir = resources["nbgrader"], self.parent.coursedir
        keep_only(Path(coursedir.format_path(coursedir.feedback_directory, ids["student"], ids["assignment"])), ".html")
        grade = self._grades.get((ids["student"], ids["assignment"]))
        with Gradebook(ids["db_url"]) as gradebook:
            graded = Submission(gradebook.find_submission(ids["assignment"], ids["student"]).notebooks)
            # nbgrader wants a page for each notebook. Each is the whole lesson's, so that its total is the grade.
            feedback = Feedback(
                autograded.load(self._course, ids["student"], ids["assignment"]),
                student=ids["student"],
                lesson=ids["assignment"],
                name=name_of(graded.student),
                marks=marks_of(graded),
                late_penalty=graded.late_submission_penalty or 0,
                days_late=started_days(timedelta(seconds=graded.assignment.total_seconds_late)),
            )
        if grade:
            late = grade.standing.days_late or 0
            feedback = replace(feedback, late_penalty=grade.penalty, days_late=late, change=grade.change)
        return render(feedback), {**resources, "output_extension": ".html"}
