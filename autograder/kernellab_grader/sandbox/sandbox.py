"""Turns a command into the same command, confined."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernellab_grader.sandbox.folders import write_files
from kernellab_grader.sandbox.levels import Level
from kernellab_grader.sandbox.users import NOTEBOOK_USER, RUNNER_USER
from kernellab_grader.sandbox.view import View, view

_LAUNCHER = Path(__file__).with_name("launcher.py")


@dataclass(frozen=True)
class Sandbox:
    level: Level
    scratch: Path  # every command gets an empty folder of its own in here
    memory_mb: int = 4096
    disk_mb: int = 256
    private_folders: tuple[str, ...] = ()
    answers: bool = True  # whether golden, the exercises and the checker can be imported
    files: Mapping[str, bytes] = field(default_factory=dict)  # put into that folder, by relative path

    def wrap(self, command: Sequence[str]) -> list[str]:
        """The confined command keeps its open files, and of the environment only the settings of libraries."""
        seen = view(self.private_folders, answers=self.answers)
        home = Path(tempfile.mkdtemp(dir=self.scratch)).resolve()
        write_files(home, self.files)
        plan = {
            "home": str(home),
            "memory_mb": self.memory_mb,
            "disk_mb": self.disk_mb,
            "import_path": os.pathsep.join(map(str, seen.import_path)),
            "landlock": _landlock_rules(seen) if self.level == Level.LANDLOCK else None,
            "user": self._user_rules(seen) if self.level == Level.USER else None,
        }
        # Beside the folder and not in it, because it names what is hidden.
        plan_file = home.with_suffix(".json")
        plan_file.write_text(json.dumps(plan), encoding="utf-8")
        prefix = _bubblewrap(seen, home) if self.level == Level.BUBBLEWRAP else []
        return [sys.executable, "-I", "-S", str(_LAUNCHER), str(plan_file), *prefix, *command]

    def _user_rules(self, seen: View) -> dict[str, object]:
        self.scratch.chmod(0o711)  # on the way to the user's own folder
        return {"user": NOTEBOOK_USER if self.answers else RUNNER_USER, "private": list(map(str, seen.private))}


def _bubblewrap(seen: View, home: Path) -> list[str]:
    options: list[object] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--proc", "/proc", "--dev", "/dev", "--bind", home, "/dev/shm"]
    for path in seen.readable:
        options += ["--ro-bind", path, path]
    for link, target in seen.links.items():
        options += ["--symlink", target, link]
    for path in seen.hidden:
        options += ["--tmpfs", path, "--remount-ro", path] if path.is_dir() else ["--ro-bind", os.devnull, path]
    options += ["--bind", home, home, "--chdir", home, "--remount-ro", "/dev", "--remount-ro", "/"]
    return [shutil.which("bwrap") or "bwrap", *map(str, options), "--"]


def _landlock_rules(seen: View) -> dict[str, list[str]]:
    """Landlock can only allow. So a folder with something hidden in it is allowed child by child."""
    readable, pending = [], list(seen.readable)
    while pending:
        path = pending.pop()
        if path in seen.hidden or path.is_symlink():
            continue
        if any(hidden.is_relative_to(path) for hidden in seen.hidden):
            pending += path.iterdir()
        else:
            readable.append(str(path))
    # Python lists a folder to import from it.
    return {"readable": readable, "listable": [str(path) for path in (*seen.readable, *seen.import_path)]}
