"""What a course's nbgrader_config.py calls."""

import os
import sysconfig
from pathlib import Path

from traitlets.config import Config

from kernellab.errors import KernellabError
from kernellab_grader.course.paths import RELEASE, SOURCE

FORMAT = 1
CELL_SECONDS = 600  # Validate's own 30 is too little for a cell that compiles four kernels on a slow laptop


def configure(c: Config, config_file: str, course_format: int) -> None:
    """Point nbgrader at the course that holds `config_file`, and give it kernellab's plugins."""
    if course_format != FORMAT:
        raise KernellabError(f"this course has format {course_format}, but this kernellab reads {FORMAT}. Upgrade it.")
    c.CourseDirectory.root = str(Path(config_file).resolve().parent)
    c.CourseDirectory.source_directory = SOURCE
    c.CourseDirectory.release_directory = RELEASE
    # nbgrader copies every other file beside a notebook, so masters would reach the release and the feedback.
    c.CourseDirectory.ignore = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback", "*.py"]
    c.GenerateAssignment.preprocessors = ["kernellab_grader.plugins.release.Release"]
    c.Execute.timeout = CELL_SECONDS
    # Classes are named by strings: nbgrader only logs an import error in its config, and would go on without them.
    c.Autograde.exporter_class = "kernellab_grader.plugins.autograde.JudgeExporter"
    c.Autograde.sanitize_preprocessors = []
    c.Autograde.autograde_preprocessors = [
        "nbgrader.preprocessors.SaveAutoGrades",
        "nbgrader.preprocessors.AssignLatePenalties",
        "nbgrader.preprocessors.CheckCellMetadata",
    ]
    c.AssignLatePenalties.plugin_class = "kernellab_grader.intake.late_plugin.PenaltyPerDay"
    c.GenerateFeedback.exporter_class = "kernellab_grader.plugins.feedback.FeedbackExporter"
    c.GenerateFeedback.preprocessors = []
    c.HTMLExporter.preprocessors = ["kernellab_grader.plugins.formgrader.MarkingSchemes"]
    c.ExchangeFactory.release_feedback = "kernellab_grader.plugins.exchange.ReleaseFeedback"

    # nbgrader runs `alembic` from PATH, which lacks it when the environment isn't activated.
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)
    if scripts not in path.split(os.pathsep):
        os.environ["PATH"] = path + os.pathsep + scripts
