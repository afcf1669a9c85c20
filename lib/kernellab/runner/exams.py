"""The switch that keeps lines out of reports."""

import re
import threading
from dataclasses import replace

from kernellab.faults import Fault

lines_hidden = threading.Event()


def hide_lines() -> None:
    """From now on, no check in this process points to a line of the kernel. For an exam's locked set-up cell.

    Grading runs that cell from the master, so it holds in feedback too. Nothing turns lines back on.
    """
    lines_hidden.set()


def as_shown(fault: Fault | None) -> Fault | None:
    """`fault`, without its line if lines are hidden."""
    if fault is None or not lines_hidden.is_set():
        return fault
    message = re.sub(r" on line \d+", "", fault.message)  # A race names the other access.
    return replace(fault, message=message, line=None, source=None, function=None)
