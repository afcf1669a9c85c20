"""The way in: a class's download, its roster, its due dates and its times."""

from kernellab_grader.intake.amendments import amend
from kernellab_grader.intake.lateness import Lateness, settle
from kernellab_grader.intake.options import Options, options
from kernellab_grader.intake.register import Register
from kernellab_grader.intake.submissions import Submission, take_in

__all__ = ["Lateness", "Options", "Register", "Submission", "amend", "options", "settle", "take_in"]
