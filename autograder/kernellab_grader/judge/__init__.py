"""Grades one notebook: the student's cells run in a sandbox, and the master's tests in a process of their own."""

from kernellab_grader.judge.client import grade
from kernellab_grader.judge.job import CellOutcome, Job, JobLimits, Result

__all__ = ["CellOutcome", "Job", "JobLimits", "Result", "grade"]
