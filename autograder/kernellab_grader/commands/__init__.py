"""The instructor's commands. Each imports its work when it runs, so that `--help` and an idle `grade` are quick."""

from kernellab_grader.commands.authoring import bundle, gradescope, init, new, release
from kernellab_grader.commands.copying import copying
from kernellab_grader.commands.grading import accept, demo, explain, export, grade
from kernellab_grader.commands.marking import mark, merge
from kernellab_grader.commands.term import adjust, close, reopen
from kernellab_grader.course import quick_start  # noqa: F401

__all__ = [
    "accept",
    "adjust",
    "bundle",
    "close",
    "copying",
    "demo",
    "explain",
    "export",
    "grade",
    "gradescope",
    "init",
    "mark",
    "merge",
    "new",
    "release",
    "reopen",
]
