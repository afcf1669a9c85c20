"""The judge's place in `nbgrader autograde`, which so leaves the same records as `kernellab grade`.

It is an exporter and not a preprocessor, because nbgrader gives up on a damaged file before any preprocessor runs.
"""

from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde

from kernellab.errors import KernellabError
from kernellab_grader import sandbox
from kernellab_grader.course.layout import Course
from kernellab_grader.grading import batch, settling, submitted
from kernellab_grader.grading.intake import download_reader
from kernellab_grader.grading.judgements import Rubrics
from kernellab_grader.grading.term import Term, open_term
from kernellab_grader.plugins.folders import keep_only
from kernellab_grader.records.gradebook import find_notebook, is_marked, open_gradebook
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.names import composed


class JudgeExporter(NotebookExporter):
    """nbgrader passes each notebook through twice: from submitted/ to autograded/, and from there to the gradebook."""

    parent: Autograde

    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        key, lesson = resources["nbgrader"]["student"], resources["nbgrader"]["assignment"]
        course = Course.find(Path(self.parent.coursedir.root))  # stops here if nbgrader_config.py is broken
        graded = course.autograded(key, lesson, resources["nbgrader"]["notebook"])
        if filename == self.parent.notebooks[0]:  # the lesson's other notebooks are graded with it
            keep_only(graded.parent, ".ipynb")
            with open_term(course) as term, open_gradebook(course) as gradebook:
                grade = _grade(term, gradebook, key, lesson)
            if not grade.is_graded:
                raise KernellabError(f"{filename} was not graded ({grade.status}): {grade.reason}")
            if grade.key != key:
                raise KernellabError(f"{filename} was graded, but this student's work is under the id {grade.key}")
            if grade.isolation == sandbox.Level.PROCESS:
                self.log.warning(sandbox.describe(sandbox.Level.PROCESS))
            for text in (*term.upgrade_notes, *term.policy.describe([lesson]), *term.notices):
                self.log.info(text)
            for text in (*grade.notes, *grade.holds):
                self.log.warning("%s: %s", key, text)
        return graded.read_text(encoding="utf-8"), {**resources, "output_extension": ".ipynb"}


def _grade(term: Term, gradebook: Gradebook, key: str, lesson: str) -> Grade:
    submitted.take_in(term, download_reader(term), lambda *folder: folder == (key, lesson))
    term.store.commit()
    standings = settling.current_standings(term, gradebook)
    entry, sender = term.store.entries().get((key, lesson)), term.store.keys().get(key, f"id:{composed(key)}")
    own = [
        standing
        for standing in standings
        if standing.lesson == lesson
        and any(attempt.id == entry.attempt if entry else attempt.sender == sender for attempt in standing.attempts)
    ]
    if not own or own[0].counted is None:
        raise KernellabError(f"{term.course.submitted(key, lesson)} is no submission of a lesson of this course")
    rubrics, attempt = Rubrics(term.course), own[0].counted
    batch.judge_all(
        term, rubrics, batch.pending(term, rubrics, [attempt], forced=[attempt.digest]), show_progress=False
    )
    (grade,) = settling.settle(term, gradebook, rubrics, standings, only=own[0])
    stray = find_notebook(gradebook, key, lesson) if grade.key != key else None
    if stray and not any(map(is_marked, stray.grades)):  # nbgrader has just made it
        gradebook.remove_submission(lesson, key)
    return grade
