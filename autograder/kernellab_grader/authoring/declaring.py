"""Making a lesson of a folder of nbgrader's notebooks, by writing its lesson.toml."""

import glob
import json
from collections.abc import Collection
from pathlib import Path

import tomlkit

from kernellab_grader.course import files
from kernellab_grader.course.contents import Contents, read_notebook
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONTENTS
from kernellab_grader.notebooks.master import linked_files


def notebooks_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.ipynb"))


def declare(folder: Path, handed_out: Collection[Path]) -> None:
    """Its notebooks become the lesson's. Of the other files, students get only these."""
    masters = notebooks_in(folder)
    private = set(Contents(folder, {path.stem: path for path in masters}).others()) - set(handed_out)
    mixed = {path.relative_to(folder).parts[0] for path in private}
    paths = [path.relative_to(folder) for path in handed_out]
    listed = sorted({path.as_posix() if path.parts[0] in mixed else path.parts[0] for path in paths})
    settings = {"notebooks": [path.name for path in masters], "files": list(map(glob.escape, listed))}
    heading = "# The lesson's notebooks, and the other files that students get. All else here stays private.\n"
    files.write(folder / CONTENTS, heading + tomlkit.dumps(settings))
    for name, text in {
        ".gitignore": "# These notebooks are masters, and are made from nothing else.\n!*.ipynb\n",
        "jupytext.toml": '# These notebooks are paired with no .py file.\nformats = "ipynb"\n',
    }.items():
        if not (folder / name).exists():
            files.write(folder / name, text)


def declare_named(course: Course, names: Collection[str]) -> list[str]:
    """For `kernellab release NAME`, where the folder is no lesson yet. Returns what to tell the instructor."""
    lines = []
    for folder in (course.folder(name) for name in names if not course.has_lesson(name) and Path(name).name == name):
        if not (masters := notebooks_in(folder)):
            continue
        cells = [cell for path in masters for cell in read_notebook(path)["cells"] if cell["cell_type"] == "markdown"]
        prose = [cell["source"] for cell in cells if not _may_hide(cell)]
        linked = {folder / path for text in prose for path in linked_files(text).values()}
        others = Contents(folder, {path.stem: path for path in masters}).others()
        declare(folder, [path for path in others if path in linked])
        lines.append(f"{folder.name} is now a lesson. Its {CONTENTS} lists what students get.")
        if private := [path.relative_to(folder).as_posix() for path in others if path not in linked]:
            lines.append(f"  These stay private unless you list them there: {', '.join(private[:20])}")
    return lines


def _may_hide(cell: dict) -> bool:
    """A picture in a solution or a marking scheme isn't for students."""
    return "BEGIN " in cell["source"] or '"solution": true' in json.dumps(cell["metadata"])
