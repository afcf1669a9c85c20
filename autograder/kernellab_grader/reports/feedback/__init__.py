"""The page that a student gets back: one self-contained file, with no script in it."""

from kernellab_grader.reports.feedback.marks import Mark, from_gradebook, marks_of
from kernellab_grader.reports.feedback.page import render

__all__ = ["Mark", "from_gradebook", "marks_of", "render"]
