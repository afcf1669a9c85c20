"""Which levels of isolation work on this machine, and which one to use."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.sandbox.levels import AUTOMATIC, Level
from kernellab_grader.sandbox.sandbox import Sandbox


def choose(wanted: str = "auto") -> Level:
    """The level to use. It raises KernellabError, and never settles for less, if that level doesn't work."""
    if wanted == "auto":
        wanted = os.environ.get("KERNELLAB_ISOLATION") or "auto"
    if wanted == "auto":
        return _strongest()
    if wanted not in list(Level):
        raise KernellabError(f"there is no isolation level {wanted!r}; choose auto, {', '.join(Level)}")
    if reason := obstacle(Level(wanted)):
        raise KernellabError(f"the isolation level '{wanted}' doesn't work on this machine: {reason}")
    return Level(wanted)


def _strongest() -> Level:
    for level in AUTOMATIC:
        if obstacle(level) is None:
            return level
    reasons = "; ".join(f"{level}: {obstacle(level)}" for level in AUTOMATIC)
    raise KernellabError(
        f"no sandbox works on this machine ({reasons}), so nothing can be graded. Grade on Linux with bubblewrap "
        "installed. Or, to let student code reach your files, the masters and the grades, add "
        'c.Judge.isolation = "process" to nbgrader_config.py, or set KERNELLAB_ISOLATION=process'
    )


@functools.cache
def obstacle(level: Level) -> str | None:
    """Why a level doesn't work here, found by trying it. None if it works."""
    if level == Level.PROCESS:
        return None
    if sys.platform != "linux":
        return "it needs Linux"
    if level == Level.BUBBLEWRAP and not shutil.which("bwrap"):
        return "bwrap is not on PATH"
    if level == Level.USER and os.geteuid() != 0:
        return "it needs root"
    with tempfile.TemporaryDirectory(prefix="kernellab-") as scratch:
        command = Sandbox(level, Path(scratch)).wrap([sys.executable, "-c", "import kernellab"])
        attempt = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if attempt.returncode == 0:
        return None
    return (attempt.stderr.strip().splitlines() or [f"exit status {attempt.returncode}"])[-1]
