"""The three levels of isolation, and which of them work on this machine."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.sandbox.sandbox import Sandbox

_DESCRIPTIONS = {
    "bubblewrap": "Student code is isolated with bubblewrap.",
    "landlock": "Student code is isolated with Landlock.",
    "process": (
        "Student code is NOT isolated: it runs in separate processes with limits, but it can reach your files "
        "and the network. Grade on Linux with bubblewrap or Landlock to prevent that."
    ),
}
LEVELS = tuple(_DESCRIPTIONS)


def describe(level: str) -> str:
    return _DESCRIPTIONS[level]


def choose(wanted: str = "auto") -> str:
    """The level to use. One that was asked for by name is never replaced by a weaker one."""
    if wanted == "auto":
        wanted = os.environ.get("KERNELLAB_ISOLATION") or "auto"
    if wanted == "auto":
        return next(level for level in LEVELS if obstacle(level) is None)
    if wanted not in LEVELS:
        raise KernellabError(f"there is no isolation level {wanted!r}; choose auto, {', '.join(LEVELS)}")
    if reason := obstacle(wanted):
        raise KernellabError(f"the isolation level {wanted!r} doesn't work on this machine: {reason}")
    return wanted


@functools.cache
def obstacle(level: str) -> str | None:
    """Why a level doesn't work here, found by trying it. None if it works."""
    if level == "process":
        return None
    if sys.platform != "linux":
        return "it needs Linux"
    if level == "bubblewrap" and not shutil.which("bwrap"):
        return "bwrap is not on PATH"
    with tempfile.TemporaryDirectory(prefix="kernellab-") as scratch:
        command = Sandbox(level, Path(scratch)).wrap([sys.executable, "-c", "import kernellab"])
        trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if trial.returncode == 0:
        return None
    return (trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
