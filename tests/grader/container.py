"""Real caps on memory and processor time, as a container has them. It takes root, and version 1 of Linux's cgroups."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

PERIOD_MICROSECONDS = 100_000


def own_group(controller):
    """This process's group, if one can be made inside it."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = Path("/sys/fs/cgroup", controller + path)
            if controller in controllers.split(",") and os.access(group, os.W_OK):
                return group
    return None


def can_cap():
    return bool(own_group("memory") and own_group("cpu"))


@contextmanager
def caps(memory_mb, cores):
    """Gives the words to put before a command, and the memory's group, whose files say what the command uses."""
    memory, cpu = (own_group(controller) / f"kernellab-{os.getpid()}" for controller in ("memory", "cpu"))
    try:
        memory.mkdir()
        cpu.mkdir()
        (memory / "memory.limit_in_bytes").write_text(str(memory_mb << 20))
        (memory / "memory.swappiness").write_text("0")
        (cpu / "cpu.cfs_period_us").write_text(str(PERIOD_MICROSECONDS))
        (cpu / "cpu.cfs_quota_us").write_text(str(int(cores * PERIOD_MICROSECONDS)))
        enter = 'echo $$ > "$1/cgroup.procs" && echo $$ > "$2/cgroup.procs" && shift 2 && exec "$@"'
        yield ["sh", "-c", enter, "sh", memory, cpu], memory
    finally:
        for group in filter(Path.exists, (memory, cpu)):
            while left := (group / "cgroup.procs").read_text().split():
                subprocess.run(["kill", "-KILL", *left], check=False, capture_output=True)
                time.sleep(0.05)
            group.rmdir()
