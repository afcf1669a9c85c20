"""Lets the judge's tests and a student's notebook use each other's values, though each has a process of its own.

Data is copied, and the copies are kept alike. Any other object stays where it is, behind a `Remote`.
"""
