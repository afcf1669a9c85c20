"""Turns an exception into the student's line and one sentence."""

import re
import traceback
from dataclasses import replace

from kernellab.faults import UNWRITTEN, Diagnosis, Fault
from kernellab.numba_internals.checked import refusals, sites
from kernellab.runner.checks import findings
from kernellab.runner.forbidden import FORBIDDEN_MODULES, borrowed, within


def fault_for(error: BaseException) -> Fault:
    """The fault that an exception from the student's function stands for, with their line."""
    site = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        site = sites.of_frame(frame, line) or site
    if refusals.from_compiler(error):
        return refusals.typing_fault(error, site)
    # If the traceback ends on a call into compiled code, the monitor knows the line inside it.
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if "__name__" in frame.f_globals]
    if frames and frames[-1].f_code.co_name in ("run", "call") and not sites.of_frame(frames[-1]):
        site = findings.current_site() or site
    location = sites.location(site)

    text = " ".join(map(str, error.args)) if type(error) is ValueError else str(error)
    text = text.strip().partition("\n")[0][:300].replace("'Watched'", "'numpy.ndarray'")
    if isinstance(error, NotImplementedError):
        return replace(UNWRITTEN, **location)
    if type(error) is NameError and error.name:
        return Fault(Diagnosis.EXCEPTION, *refusals.undefined(error.name), **location)
    if isinstance(error, ImportError) and (library := within(error.name or "", FORBIDDEN_MODULES)):
        return borrowed(library, **location)
    if isinstance(error, MemoryError):
        message = "Your function asked for more memory than there is."
        return Fault(Diagnosis.EXCEPTION, message, "Print the shapes that you allocate.", **location)
    if isinstance(error, IndexError) and re.search("out of (bounds|range)", text):
        return Fault(Diagnosis.OUT_OF_BOUNDS, f"An index is too large: {text}.", **location)
    if isinstance(error, TypeError) and (unmatched := refusals.unmatched_signature(text)):
        return Fault(Diagnosis.TYPING_ERROR, *unmatched, **location)
    message = f"Your function raised {type(error).__name__}" + (f": {text}" if text else ".")
    return Fault(Diagnosis.EXCEPTION, message, **location)
