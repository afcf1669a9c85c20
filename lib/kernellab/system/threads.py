"""How many threads this process can keep busy. On a hub, a container's CPU quota is far below the host's cores."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def cpu_quotas(root: Path) -> Iterator[float]:
    """The quota, in cores, of this process's control group and of each group above it."""
    try:
        memberships = (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines()
    except OSError:
        return
    for line in memberships:
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            with suppress(OSError, ValueError):  # no such file, or "max"
                text = " ".join((folder / name).read_text(encoding="utf-8") for name in files)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield quota / period


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_threads(root: Path = Path("/")) -> int:
    limits = [cores(), *cpu_quotas(root)]
    with suppress(KeyError, ValueError):
        limits.append(float(os.environ["CPU_LIMIT"]))  # JupyterHub's spawners set it
    return max(1, math.floor(min(limits)))


def follow_quota() -> None:
    """Caps Numba's and BLAS's threads, which would count the host's cores. The user's own choice stands."""
    threads = available_threads()
    if threads >= cores():
        return
    if not any(name in os.environ for name in BLAS_VARIABLES):
        os.environ.update(dict.fromkeys(BLAS_VARIABLES, str(threads)))
        if "numpy" in sys.modules:
            import_module("threadpoolctl").threadpool_limits(threads, user_api="blas")
    if "NUMBA_NUM_THREADS" in os.environ:
        return
    if numba := sys.modules.get("numba"):  # it has read its variables already
        numba.set_num_threads(threads)
    else:
        os.environ["NUMBA_NUM_THREADS"] = str(threads)
