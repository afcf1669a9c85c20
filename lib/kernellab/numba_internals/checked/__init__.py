"""Compiles a copy of the student's code that tells a monitor of every access to an array."""
