"""Puts the data, masters, exercises and handouts into the wheel. An editable install reads the checkout's."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeCourse(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        included = build_data["force_include"]
        for file in [*root.glob("datasets/*.npz"), root / "datasets/README.md"]:
            included[str(file)] = f"kernellab/data/{file.name}"
        for file in [*root.glob("solutions/[0-9]*/*.py"), *root.glob("exercises/*.py")]:
            included[str(file)] = f"kernellab_grader/masters/{file.parent.name}/{file.name}"
        for file in root.glob("assignments/*/**/*"):
            name = file.relative_to(root / "assignments")
            if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
                included[str(file)] = f"kernellab/handouts/{name.as_posix()}"
