"""What to grade, the jobs that do it, and keeping nbgrader's gradebook and folders in step with the records."""
