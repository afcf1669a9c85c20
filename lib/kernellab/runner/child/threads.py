"""Checked code is always offered two threads or more, so that work split by thread shows its races on any machine."""

import os

import numba

_SINGLE = numba.config.NUMBA_NUM_THREADS == 1
if _SINGLE:
    os.environ["NUMBA_NUM_THREADS"] = "2"
    numba.config.reload_config()


def allow(checking: bool) -> None:
    if _SINGLE:
        numba.set_num_threads(2 if checking else 1)
