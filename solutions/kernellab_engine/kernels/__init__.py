"""The compiled loops. They know nothing of shapes or layouts: every address comes from a table of offsets.

Each does the items `first` to `last` of its work, so that threads can share it.
"""
