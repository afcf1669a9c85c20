"""Grades and feedback on their way out: grades.csv, Canvas, Moodle and the class report."""

from kernellab_grader.exports.feedback import feedback_path
from kernellab_grader.exports.marks import Marks, Question
from kernellab_grader.exports.outputs import Summary, write_all
from kernellab_grader.exports.rows import Row

__all__ = ["Marks", "Question", "Row", "Summary", "feedback_path", "write_all"]
