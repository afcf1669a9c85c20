"""What a lesson's folder holds: its masters, the files that students get, and the rest, which stays private."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from kernellab.errors import KernellabError
from kernellab_grader.course import joining
from kernellab_grader.course.paths import CONTENTS


def is_litter(path: Path) -> bool:
    return bool({".ipynb_checkpoints", "__pycache__", ".DS_Store"} & set(path.parts))


@dataclass(frozen=True)
class Contents:
    folder: Path
    masters: dict[str, Path]  # by notebook, in order. A .py has an .ipynb paired with it, and an .ipynb stands alone
    patterns: tuple[str, ...] = ()  # of the files that students get

    @classmethod
    def of(cls, folder: Path) -> "Contents":
        """A folder with no lesson.toml has one notebook, which bears its name, and students get nothing else."""
        path, usual = folder / CONTENTS, [f"{folder.name}.py"]
        try:
            said = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
        except ValueError as error:
            raise KernellabError(f"{path}: {error}") from error
        for key, value in said.items():
            if key not in ("notebooks", "files"):
                raise KernellabError(f"{path}: there is no setting {key!r}. It has notebooks and files.")
            if not isinstance(value, list) or not all(isinstance(each, str) and each for each in value):
                raise KernellabError(f'{path}: {key} must be a list of names, as in {key} = ["one", "two"]')
        names = said.get("notebooks") or usual
        masters = {Path(name).stem: folder / name for name in names}
        for master in masters.values() if said else ():
            is_there = master.is_file() or master.with_suffix(".ipynb").is_file()
            if master.parent != folder or master.suffix not in (".py", ".ipynb") or not is_there:
                raise KernellabError(f"{path}: {master.name} is no .py or .ipynb master in this folder")
        if len(masters) < len(names):
            raise KernellabError(f"{path}: two of the notebooks have the same name")
        return cls(folder, masters, tuple(said.get("files", ())))

    def others(self) -> list[Path]:
        """All that lies beside the masters."""
        own = {path for master in self.masters.values() for path in (master, master.with_suffix(".ipynb"))}
        paths = [path for path in sorted(self.folder.rglob("*")) if path.is_file() and path not in own]
        return [path for path in paths if not is_litter(path.relative_to(self.folder))]

    def handed_out(self) -> dict[str, bytes]:
        """The pictures, data and modules that students get, by relative path. A folder stands for all in it."""
        others, found = self.others() if self.patterns else [], set()
        for pattern in self.patterns:
            is_inside = not PurePosixPath(pattern).is_absolute() and PurePosixPath(pattern).parts
            named = {self.folder / pattern, *self.folder.glob(pattern)} if is_inside else set()
            if not (matches := [path for path in others if named & {path, *path.parents}]):
                raise KernellabError(f"{self.folder / CONTENTS}: {pattern!r} names no file here, other than a master")
            found |= {path for path in matches if path != self.folder / CONTENTS}
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in sorted(found)}

    def saved(self, root: Path, config: Mapping[str, Any]) -> bytes:
        """The masters as they were last saved in notebook form, joined, each inside the course's header and footer."""
        lesson, (header, footer) = self.folder.name, frame(root, config)
        paths = {name: master.with_suffix(".ipynb") for name, master in self.masters.items()}
        if list(paths) == [lesson] and not header + footer:
            return paths[lesson].read_bytes()
        notebooks = {name: read_notebook(path) for name, path in paths.items()}
        framed = {name: {**each, "cells": [*header, *each["cells"], *footer]} for name, each in notebooks.items()}
        return json.dumps(joining.join(lesson, framed)).encode()


def frame_files(root: Path, config: Mapping[str, Any]) -> dict[str, Path]:
    """The notebooks that nbgrader's settings name as the "header" and the "footer" of every handout."""
    settings = config.get("IncludeHeaderFooter", {})
    return {end: root / settings[end] for end in ("header", "footer") if settings.get(end)}


def frame(root: Path, config: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
    """The cells of the header, and of the footer."""
    cells = {end: read_notebook(path)["cells"] for end, path in frame_files(root, config).items()}
    return cells.get("header", []), cells.get("footer", [])


def read_notebook(path: Path) -> dict[str, Any]:
    """With each cell's source as one string."""
    try:
        notebook = json.loads(path.read_bytes())
        cells = [{**cell, "source": "".join(cell["source"])} for cell in notebook["cells"]]
        return {"metadata": {}, **notebook, "cells": cells}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise KernellabError(f"{path}: not a notebook that can be read: {error}") from error
