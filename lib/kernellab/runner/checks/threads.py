"""Checked code is always offered two threads or more, so that work split by thread shows its races on any machine."""

import os

from kernellab.system.threads import cores

_single = False


def reserve() -> None:
    """Numba fixes its largest number of threads when it is imported, so call this before."""
    global _single
    _single = os.environ.get("NUMBA_NUM_THREADS", str(cores())) == "1"
    if _single:
        os.environ["NUMBA_NUM_THREADS"] = "2"


def allow(checking: bool) -> None:
    if _single:
        import numba

        numba.set_num_threads(2 if checking else 1)
