"""Reads a notebook as it really arrives, and lays the student's work out in the master's order. Nothing is run."""

FORMAT = 1  # of the "kernellab" metadata in an autograded notebook
