"""What a course's nbgrader_config.py calls."""

import os
import sysconfig
from pathlib import Path

from traitlets.config import Config

from kernellab.errors import KernellabError
from kernellab_grader.course.paths import FORMAT, RELEASE, SOURCE

# nbgrader only logs an error in nbgrader_config.py, and would go on to run students' code with no sandbox. So these
# settings also stand in nbgrader_config.json, which it reads whatever becomes of the other file.
JUDGE_SETTINGS = {
    "exporter_class": "kernellab_grader.plugins.autograde.JudgeExporter",
    "sanitize_preprocessors": [],
    "autograde_preprocessors": [],
}
CELL_SECONDS = 600  # Validate's own 30 is too little for a cell that compiles four kernels on a slow laptop


def configure(c: Config, config_file: str, course_format: int) -> None:
    """Point nbgrader at the course that holds `config_file`, and give it kernellab's plugins."""
    if course_format not in range(1, FORMAT + 1):
        raise KernellabError(f"this course has format {course_format}, but this kernellab reads {FORMAT}. Upgrade it.")
    c.Course.format = course_format
    c.CourseDirectory.root = str(Path(config_file).resolve().parent)
    c.CourseDirectory.source_directory = SOURCE
    c.CourseDirectory.release_directory = RELEASE
    c.GenerateAssignment.preprocessors = ["kernellab_grader.plugins.release.Release"]
    c.Execute.timeout = CELL_SECONDS
    # Classes are named by strings: nbgrader only logs an import error in its config, and would go on without them.
    c.Autograde.update(JUDGE_SETTINGS)
    c.ExportApp.plugin_class = "kernellab_grader.plugins.export.Export"
    c.GenerateFeedback.exporter_class = "kernellab_grader.plugins.feedback.FeedbackExporter"
    c.GenerateFeedback.preprocessors = []
    c.HTMLExporter.preprocessors = ["kernellab_grader.plugins.formgrader.MarkingSchemes"]
    c.ExchangeFactory.collect = "kernellab_grader.plugins.exchange.Collect"
    c.ExchangeFactory.release_feedback = "kernellab_grader.plugins.exchange.ReleaseFeedback"

    # nbgrader runs `alembic` from PATH, which lacks it when the environment isn't activated.
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)
    if scripts not in path.split(os.pathsep):
        os.environ["PATH"] = path + os.pathsep + scripts
