"""The judge's place in `nbgrader autograde`.

It is an exporter and not a preprocessor, because nbgrader gives up on a damaged file before any preprocessor runs.
"""

from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde

from kernellab.errors import KernellabError
from kernellab_grader import judge, sandbox
from kernellab_grader.grading.packing import make_job
from kernellab_grader.plugins.folders import keep_only
from kernellab_grader.records.status import Status


class JudgeExporter(NotebookExporter):
    """nbgrader passes each notebook through twice: from submitted/ to autograded/, and from there to the gradebook."""

    parent: Autograde

    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        ids, coursedir = resources["nbgrader"], self.parent.coursedir
        autograded = Path(coursedir.format_path(coursedir.autograded_directory, ids["student"], ids["assignment"]))
        if Path(filename).parent == autograded:
            return super().from_filename(filename, resources, **options)

        keep_only(autograded, ".ipynb")
        result = self._grade(Path(filename), ids)
        if result.status != Status.OK:
            self._leave_for_a_person(ids)
            raise KernellabError(f"{filename} was not graded ({result.status}): {result.reason}\n{result.traceback}")
        if result.isolation == "process":
            self.log.warning(sandbox.describe(result.isolation))
        for repair in result.repairs:
            self.log.warning("%s: %s", ids["student"], repair)
        return result.notebook, {**resources, "output_extension": ".ipynb"}

    def _grade(self, file: Path, ids: dict[str, str]) -> judge.Result:
        if file.is_symlink():  # it could point at the master, or at a classmate's work
            return judge.Result(Status.UNREADABLE, "the file is a symbolic link")
        return judge.grade(make_job(self.parent.coursedir, ids["assignment"], file.read_bytes(), ids["notebook"]))

    def _leave_for_a_person(self, ids: dict[str, str]) -> None:
        """Neither a zero nor the points of an earlier submission may stand for work that wasn't graded."""
        with Gradebook(ids["db_url"]) as gradebook:
            for grade in gradebook.find_submission_notebook(ids["notebook"], ids["assignment"], ids["student"]).grades:
                grade.auto_score, grade.needs_manual_grade = None, True
            gradebook.db.commit()
