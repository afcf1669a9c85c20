"""kernellab's feedback page, in `nbgrader generate_feedback`."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateFeedback
from traitlets import default

from kernellab_grader.plugins.folders import keep_only
from kernellab_grader.records.gradebook import marks_of, name_of
from kernellab_grader.records.timing import started_days
from kernellab_grader.reports.feedback.page import render
from kernellab_grader.reports.feedback.sections import Feedback


class FeedbackExporter(Exporter):
    parent: GenerateFeedback

    @default("file_extension")
    def _html(self) -> str:
        return ".html"

    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        ids, coursedir = resources["nbgrader"], self.parent.coursedir
        keep_only(Path(coursedir.format_path(coursedir.feedback_directory, ids["student"], ids["assignment"])), ".html")
        with Gradebook(ids["db_url"]) as gradebook:
            graded = gradebook.find_submission_notebook(ids["notebook"], ids["assignment"], ids["student"])
            feedback = Feedback(
                Path(filename).read_text(encoding="utf-8"),
                student=ids["student"],
                lesson=ids["notebook"],
                name=name_of(graded.student),
                marks=marks_of(graded),
                late_penalty=graded.late_submission_penalty or 0,
                days_late=started_days(timedelta(seconds=graded.assignment.total_seconds_late)),
            )
        return render(feedback), {**resources, "output_extension": ".html"}
