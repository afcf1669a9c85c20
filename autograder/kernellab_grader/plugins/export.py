"""`nbgrader export`, with kernellab's grades. nbgrader's own writes 0 for work that is missing or wasn't graded."""

from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from nbgrader.plugins import ExportPlugin

from kernellab_grader.course.layout import Course
from kernellab_grader.grading.settling import current_grades
from kernellab_grader.grading.term import open_term
from kernellab_grader.lms.csvs import write_csv
from kernellab_grader.records.gradebook import naive
from kernellab_grader.records.wording import points

HEADER = "assignment duedate timestamp student_id last_name first_name email raw_score late_submission_penalty score"


class Export(ExportPlugin):
    """nbgrader's columns, and then `final`. `score` has the instructor's changes, and `raw_score` is Formgrader's."""

    def export(self, gradebook: Gradebook) -> None:
        with open_term(Course.find(Path(CourseDirectory(config=self.config).root))) as term:
            grades = current_grades(term, gradebook)
        rows = [[*HEADER.split(), "max_score", "final"]]
        for grade in grades:
            is_wanted = not self.student or {grade.student_id, grade.key} & set(map(str, self.student))
            if is_wanted and (not self.assignment or grade.lesson in self.assignment):
                last, _, first = grade.person.name.partition(",")
                times = [str(naive(time) or "") for time in (grade.standing.due, grade.standing.submitted_at)]
                scores = map(points, (grade.raw_score, grade.penalty, grade.score, grade.max_score))
                final = "no" if grade.final_score is None else "yes"
                rows.append(
                    [grade.lesson, *times, grade.student_id, last, first.strip(), grade.person.email, *scores, final]
                )
        self.log.info("Exporting grades to %s", write_csv(Path(self.to or "grades.csv"), rows))
