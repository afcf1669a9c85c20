"""A lesson's masters. Each is a jupytext percent file with a notebook that is paired with it, or a notebook alone."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import jupytext
import nbformat
from jupytext.combine import combine_inputs_with_outputs
from nbformat import NotebookNode

from kernellab.errors import KernellabError
from kernellab_grader.course import files, joining
from kernellab_grader.course.contents import frame
from kernellab_grader.course.layout import Course

KERNELSPEC = {"display_name": "Python 3", "language": "python", "name": "python3"}
FORMAT = "py:percent"
POINTS = re.compile(r"(\bscore\(.*?\bpoints\s*=\s*)\d[\d.]*", re.DOTALL)
HEADING_POINTS = re.compile(r"^#+ +(.*\((\d+(?:\.\d+)?) points?\)) *$", re.MULTILINE)
# What editors and nbgrader add by themselves. It is not an edit.
INCIDENTAL = {"deletable", "editable", "slideshow", "lines_to_next_cell", "lines_to_end_of_cell_marker", "id", "vscode"}


@dataclass(frozen=True)
class _Pair:
    """One notebook of a lesson."""

    script: Path  # the .ipynb itself, if it is paired with nothing
    notebook: NotebookNode
    header: NotebookNode  # the percent file's own notebook metadata
    notes: list[str]
    displaced: Path | None = None  # a file whose edits lost to newer ones in its twin


@dataclass(frozen=True)
class Master:
    lesson: str
    notebook: NotebookNode  # all of its notebooks, joined
    pairs: dict[str, _Pair]

    @property
    def path(self) -> Path:
        """What a message calls it: the file, or the folder if there are several."""
        first, *rest = (pair.script for pair in self.pairs.values())
        return first.parent if rest else first


def read_master(course: Course, lesson: str) -> Master:
    """The lesson as last edited, in either file of each pair. Writes nothing."""
    pairs, framed = {}, {}
    header, footer = frame(course.root, course.config)
    for name, path in course.contents(lesson).masters.items():
        pairs[name] = _read_pair(course, path) if path.suffix == ".py" else _read_alone(path)
        cells = [_essential(cell) for cell in (*header, *pairs[name].notebook.cells, *footer)]
        _name_cells(cells)
        framed[name] = _notebook_of(cells)
    return Master(lesson, nbformat.from_dict(joining.join(lesson, framed)), pairs)


def save_master(course: Course, master: Master) -> list[str]:
    """Bring both files of each pair up to date. Returns what the instructor should know."""
    paired = [pair for pair in master.pairs.values() if pair.script.suffix == ".py"]
    return [note for pair in paired for note in _save_pair(course, pair)]


def as_files(lesson: str, joined: NotebookNode) -> dict[str, bytes]:
    """The file of each of its notebooks, by name."""
    return {name: as_json(nbformat.from_dict(each)).encode() for name, each in joining.split(lesson, joined).items()}


def _notebook_of(cells: list[NotebookNode]) -> NotebookNode:
    notebook = nbformat.v4.new_notebook(metadata=nbformat.from_dict({"kernelspec": KERNELSPEC}))
    notebook.cells = cells
    return notebook


def _read_alone(path: Path) -> _Pair:
    """A master that kernellab never rewrites."""
    notebook = _read(path, lambda text: nbformat.reads(text, 4))
    if (language := notebook.metadata.get("kernelspec", {}).get("language", "python")).lower() != "python":
        raise KernellabError(f"{path}: its language is {language}, and kernellab grades only Python")
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return _Pair(path, notebook, notebook.metadata, [])


def _read_pair(course: Course, script: Path) -> _Pair:
    paired = script.with_suffix(".ipynb")
    from_script = _read(script, read_script) if script.is_file() else None
    from_paired = _read(paired, _read_paired) if paired.is_file() else None
    notes, displaced = [], None

    chosen = from_script or from_paired
    assert chosen is not None
    if from_script and from_paired and _content(from_script) != _content(from_paired):
        base = _base(course, script)
        last = base.read_text(encoding="utf-8") if base.is_file() else None
        if _content(from_script) == last:
            chosen = from_paired
        elif _content(from_paired) != last:
            chosen = from_paired if paired.stat().st_mtime > script.stat().st_mtime else from_script
            displaced = script if chosen is from_paired else paired
        if chosen is from_paired:
            notes.append(f"kept the edits made in {paired.name}")

    cells = [_essential(cell) for cell in chosen.cells]
    for number, cell in enumerate(cells, start=1):
        # jupytext would make it a plain cell, whose points and locks are silently gone.
        if "incorrectly_encoded_metadata" in cell.metadata or "nbgrader=" in str(cell.metadata.get("title")):
            raise KernellabError(f"{script}: the metadata on the `# %%` line of cell {number} isn't valid JSON")
    if paired.is_file():
        _inline_pictures(cells, nbformat.reads(paired.read_text(encoding="utf-8-sig"), 4))
    _name_cells(cells)
    notes += [*_match_points(cells, script), *_stale_headings(cells)]
    notebook = _notebook_of(cells)
    header = from_script.metadata if from_script else notebook.metadata
    return _Pair(script, notebook, header, notes, displaced)


def _save_pair(course: Course, pair: _Pair) -> list[str]:
    script, paired = pair.script, pair.script.with_suffix(".ipynb")
    notes = list(pair.notes)
    if pair.displaced:
        notes.append(
            f"both files had edits, so the newer won. The older is kept as {keep_copy(course, pair.displaced)}"
        )

    content_now = _content(pair.notebook)
    if not script.is_file() or _content(_read(script, read_script)) != content_now:
        header = nbformat.from_dict(pair.header)
        header.get("jupytext", {}).pop("cell_metadata_filter", None)
        files.write(script, jupytext.writes(nbformat.from_dict({**pair.notebook, "metadata": header}), FORMAT))

    if not paired.is_file():
        files.write(paired, as_json(pair.notebook))
    elif _content(_read_paired(text := paired.read_text(encoding="utf-8-sig"))) != content_now:
        with_outputs = combine_inputs_with_outputs(nbformat.from_dict(pair.notebook), nbformat.reads(text, 4))
        _name_cells(with_outputs.cells)
        files.write(paired, as_json(with_outputs))
    # jupytext refuses to open a notebook that is much newer than its script.
    if paired.stat().st_mtime_ns > script.stat().st_mtime_ns:
        os.utime(paired, ns=(script.stat().st_atime_ns, script.stat().st_mtime_ns))
    files.write(_base(course, script), content_now)
    return notes


def keep_copy(course: Course, path: Path) -> Path:
    """Of a file that is about to be replaced. Returns where the copy is, from the course's folder."""
    content = path.read_bytes()
    files.write(copy := course.private / "replaced" / f"{files.digest(content)[:8]}-{path.name}", content)
    return copy.relative_to(course.root)


def as_json(notebook: NotebookNode) -> str:
    return nbformat.v4.writes(notebook) + "\n"


def _base(course: Course, script: Path) -> Path:
    """Holds the digest of what the pair last agreed on, which tells which file was edited since."""
    lesson = script.parent.name
    return course.private / "paired" / (lesson if script.stem == lesson else f"{lesson}.{script.stem}")


def _read(path: Path, parse: Callable[[str], NotebookNode]) -> NotebookNode:
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except OSError:
        raise
    except Exception as error:  # jupytext, YAML and nbformat each have errors of their own
        raise KernellabError(f"{path}: not a notebook that can be read: {str(error).splitlines()[0]}") from error


@lru_cache  # jupytext is slow, and a release reads each master three times
def read_script(text: str) -> NotebookNode:
    """The notebook in a percent file. Copy it before changing it."""
    return jupytext.reads(text, FORMAT)


def _read_paired(text: str) -> NotebookNode:
    """By way of the percent format, so that what it can't express is not seen as an edit."""
    notebook = nbformat.reads(text, 4)
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNELSPEC})
    return read_script(jupytext.writes(notebook, FORMAT))


def _essential(cell: NotebookNode) -> NotebookNode:
    cell = nbformat.from_dict(cell)
    cell.metadata = nbformat.from_dict({k: v for k, v in cell.metadata.items() if k not in INCIDENTAL and v != []})
    if isinstance(marks := cell.metadata.get("nbgrader"), dict):
        marks.pop("checksum", None)
        marks.pop("cell_type", None)
    cell.source = cell.source.rstrip()
    return cell


def _content(notebook: NotebookNode) -> str:
    cells = [_essential(cell) for cell in notebook.cells]
    return files.digest(json.dumps([(cell.cell_type, cell.source, cell.metadata) for cell in cells], sort_keys=True))


def _inline_pictures(cells: list[NotebookNode], paired: NotebookNode) -> None:
    """A picture pasted in JupyterLab is an attachment, which a percent file has no place for."""
    for original in paired.cells:
        for name, formats in original.get("attachments", {}).items():
            kind, data = next(iter(formats.items()))
            for cell in cells:
                cell.source = cell.source.replace(f"(attachment:{name})", f"(data:{kind};base64,{data.strip()})")


def _name_cells(cells: list[NotebookNode]) -> None:
    """Ids that follow from the content, so that releasing twice gives the same bytes."""
    seen: Counter[str] = Counter()
    for cell in cells:
        name = cell_id(cell)
        seen[name] += 1
        cell.id = name if seen[name] == 1 else f"{name}-{seen[name]}"


def cell_id(cell: NotebookNode) -> str:
    return files.digest(str(grade_id(cell) or cell.source))[:8]


def grade_id(cell: NotebookNode) -> str | None:
    marks = cell.metadata.get("nbgrader")
    return marks.get("grade_id") if isinstance(marks, dict) else None


def _match_points(cells: list[NotebookNode], script: Path) -> list[str]:
    """Points live in the cell's metadata, where JupyterLab edits them. `points=` in the code follows."""
    notes = []
    for cell in cells:
        if cell.cell_type != "code" or not grade_id(cell) or not cell.metadata.nbgrader.get("grade"):
            continue
        points = cell.metadata.nbgrader.get("points")
        if isinstance(points, bool) or not isinstance(points, int | float) or not 0 <= points < float("inf"):
            raise KernellabError(f"{script}: cell {grade_id(cell)!r} has points {points!r}, not a number from 0 up")
        source = POINTS.sub(rf"\g<1>{points:.12g}", cell.source)
        if source != cell.source:
            cell.source = source
            notes.append(
                f"{grade_id(cell)} is worth {points:g} by its metadata, so its code now says points={points:g}"
            )
    return notes


def _stale_headings(cells: list[NotebookNode]) -> Iterator[str]:
    """Prose is the instructor's to change: the heading may count other cells too."""
    for question, answer in pairwise(cells):
        if question.cell_type == "markdown" and grade_id(answer) and answer.metadata.nbgrader.get("grade"):
            points = answer.metadata.nbgrader.get("points")
            for heading, said in HEADING_POINTS.findall(question.source)[-1:]:
                if float(said) != points:
                    yield f"Warning: {grade_id(answer)} is worth {points}, but the heading above it says {heading!r}"
