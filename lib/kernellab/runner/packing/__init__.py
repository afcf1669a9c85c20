"""Turns a function, with all the student's code that it reaches, into bytes for the child."""
