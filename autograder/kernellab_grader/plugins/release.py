"""nbgrader plugins that make its own commands, and Formgrader's buttons, do what kernellab's commands do."""

import shutil
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, from_dict
from nbgrader.converters import NbGraderException
from nbgrader.preprocessors import NbGraderPreprocessor

from kernellab.errors import KernellabError
from kernellab_grader.authoring.overwriting import spare_work
from kernellab_grader.authoring.proof import reminders
from kernellab_grader.authoring.release import prepare, strays, students_files
from kernellab_grader.course import files, joining
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONTENTS, RELEASE
from kernellab_grader.grading.lessons import record_lesson
from kernellab_grader.notebooks.pairs import save_master
from kernellab_grader.records.gradebook import open_gradebook


class Release(NbGraderPreprocessor):
    """`nbgrader generate_assignment` as `kernellab release`."""

    def __init__(self, **kwargs: Any) -> None:
        """nbgrader deletes a lesson's folder before it calls any hook or step, but only after it has made the steps."""
        super().__init__(**kwargs)
        for source in map(Path, self.parent.parent.assignments):  # the exporter's parent is GenerateAssignment
            course, lesson = Course.find(source), source.name
            try:
                _, handouts = prepare(course, course.choose([lesson]))
                for note in spare_work(course, lesson, handouts[lesson]):
                    self.log.warning(note)
                if stray := next(strays(course, lesson), None):
                    raise KernellabError(f"{stray}. Generating would delete it, so move it away first.")
            except KernellabError as error:
                self.log.error(error)
                raise NbGraderException(str(error)) from None

    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> tuple[NotebookNode, dict[str, Any]]:
        course = Course.find(Path(resources["metadata"]["path"]))
        lesson, name = resources["nbgrader"]["assignment"], resources["nbgrader"]["notebook"]
        if name not in course.notebooks(lesson):
            raise KernellabError(f"{name}.ipynb is no notebook of {lesson}. List it in {CONTENTS}, or move it away.")
        masters, handouts = prepare(course, [lesson])
        with open_gradebook(course) as gradebook:
            record_lesson(gradebook, course, masters[lesson])
        for note in save_master(course, masters[lesson]):
            self.log.warning("%s: %s", lesson, note)
        # By now nbgrader has copied the instructor's helper files into the release.
        shutil.rmtree(course.handout(lesson).parent, ignore_errors=True)
        for path, content in students_files(course, lesson, handouts[lesson]).items():
            files.write(course.root / RELEASE / path, content)
        for reminder in reminders(course, [masters[lesson]]):
            self.log.warning(reminder)
        return from_dict(joining.split(lesson, handouts[lesson])[name]), resources
