"""Grades and feedback on their way out: grades.csv, Canvas, Moodle and the class report."""

from kernellab_grader.exports.marks import Marks, Question

__all__ = ["Marks", "Question"]
