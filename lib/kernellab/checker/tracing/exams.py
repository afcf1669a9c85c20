"""The switch that keeps lines out of reports."""

import threading

lines_hidden = threading.Event()


def hide_lines() -> None:
    """From now on, no report in this process points to a line of the kernel. For an exam's locked set-up cell.

    Grading runs that cell from the master, so it holds in feedback too. Nothing turns lines back on.
    """
    lines_hidden.set()
