"""What a course's nbgrader_config.py calls."""

import os
import sysconfig
from pathlib import Path

from traitlets.config import Config

from kernellab.errors import KernellabError
from kernellab_grader import plugins
from kernellab_grader.places import RELEASE, SOURCE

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
    c.GenerateAssignment.preprocessors = ["kernellab_grader.course.plugins.Release"]
    c.Execute.timeout = CELL_SECONDS
    plugins.configure(c)

    # nbgrader runs `alembic` from PATH, which lacks it when the environment isn't activated.
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)
    if scripts not in path.split(os.pathsep):
        os.environ["PATH"] = path + os.pathsep + scripts
