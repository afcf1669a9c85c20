"""How many threads this process can keep busy. On a hub, a container's CPU quota is far below the host's cores."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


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
                quota, period = map(
                    int, " ".join((folder / name).read_text(encoding="utf-8") for name in files).split()
                )
                if quota > 0:
                    yield quota / period


def available_threads(root: Path = Path("/")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [cores, *cpu_quotas(root)]
    with suppress(KeyError, ValueError):
        limits.append(float(os.environ["CPU_LIMIT"]))  # JupyterHub's spawners set it
    return max(1, math.floor(min(limits)))


def follow_quota() -> None:
    """Caps the thread pools of libraries that are loaded from now on, unless the user has chosen a size."""
    threads = available_threads()
    if threads < (os.cpu_count() or 1):
        for name in ("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
            os.environ.setdefault(name, str(threads))
