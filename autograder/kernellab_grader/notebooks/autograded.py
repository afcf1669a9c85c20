"""Writes the autograded notebook, from which nbgrader reads the points and Formgrader shows the work.

It holds no hidden test and no solution, and nothing by the student but text. So it is safe in any viewer, and
as the source of any feedback.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode, v4

from kernellab_grader.course import files, joining
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks import FORMAT
from kernellab_grader.notebooks.checksum import checksum
from kernellab_grader.notebooks.markup import to_html, without_math
from kernellab_grader.notebooks.matching import Part

ALL_CODE = "*"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write(
    parts: list[Part],
    outputs: Mapping[Part, list[NotebookNode]],
    verdicts: Mapping[Part, dict[str, Any]],
    repairs: list[str],
) -> str:
    """The notebook as JSON. A part's verdict becomes its cell's "kernellab" metadata."""
    cells = [_cell(part, outputs.get(part, []), verdicts.get(part, {})) for part in parts]
    doubts = [f"Look at {part.label}. {verdict['doubt']}" for part, verdict in verdicts.items() if "doubt" in verdict]
    if doubts or repairs:
        listed = "**Notes from the grader**\n\n" + "".join(f"- {note}\n" for note in (*doubts, *repairs))
        cells.insert(0, v4.new_markdown_cell(inert(listed, {}), metadata={"kernellab": {"role": "notes"}}))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    metadata = {
        "kernelspec": _KERNEL,
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
        "kernellab": {"format": FORMAT, "repairs": repairs},
    }
    return nbformat.writes(v4.new_notebook(cells=cells, metadata=metadata))


def _cell(part: Part, outputs: list[NotebookNode], verdict: dict[str, Any]) -> NotebookNode:
    # Not nbformat's constructors, which validate every cell on its own.
    cell = NotebookNode(source=part.source, metadata=NotebookNode(kernellab={"role": str(part.role), **verdict}))
    if part.is_code:
        cell.update(cell_type="code", execution_count=None, outputs=outputs)
    elif part.by_student:
        cell.update(cell_type="markdown", source=inert(part.source, part.pictures))
    else:
        cell.update(cell_type="markdown", source=part.master.with_pictures(part.source) if part.master else part.source)
    if part.master and part.master.grade_id:
        cell.metadata.nbgrader = NotebookNode(part.master.nbgrader, cell_type=cell.cell_type)
        # nbgrader gives zero, and "No response.", to an answer that matches its checksum.
        unchanged = verdict.get("unanswered") or not part.by_student
        marks = cell.metadata.nbgrader
        marks.checksum = checksum(cell.source, cell.cell_type, marks) if unchanged else "0" * 32
    return cell


def inert(markdown: str, pictures: Mapping[str, str]) -> str:
    """One line of finished HTML, which a second Markdown renderer passes on as it is."""
    html = to_html(markdown, pictures).replace("\n", "&#10;").replace("$", "&#36;").replace("\\", "&#92;")
    return without_math(html)


def join(lesson: str, notebooks: Mapping[str, str]) -> str:
    """The lesson's graded notebooks as one, which is how they are stored."""
    if list(notebooks) == [lesson]:
        return notebooks[lesson]
    parsed = {name: json.loads(text) for name, text in notebooks.items()}
    joined = joining.join(lesson, parsed)
    repairs = [f"{name}: {note}" for name, each in parsed.items() for note in each["metadata"]["kernellab"]["repairs"]]
    joined["metadata"]["kernellab"].update(format=FORMAT, repairs=repairs)
    return json.dumps(joined)


def save(folder: Path, joined: str) -> None:
    """Put each notebook where Formgrader looks, in a student's folder for the lesson."""
    notebooks = joining.split(folder.name, json.loads(joined))
    for name, notebook in notebooks.items():
        files.write(folder / f"{name}.ipynb", joined if list(notebooks) == [folder.name] else json.dumps(notebook))
    for old in (path for path in folder.glob("*.ipynb") if path.stem not in notebooks):
        old.unlink()


def load(course: Course, key: str, lesson: str) -> str:
    """What `save` was given."""
    order = course.notebooks(lesson)
    paths = sorted(course.autograded(key, lesson).parent.glob("*.ipynb"))
    paths.sort(key=lambda path: order.index(path.stem) if path.stem in order else len(order))
    return join(lesson, {path.stem: path.read_text(encoding="utf-8") for path in paths})


def answers_in(notebook: str) -> dict[str, str]:
    """Digests of what the student wrote in each answer cell, and of all their code, on which a test's mark rests."""
    cells = json.loads(notebook)["cells"]
    own = [cell for cell in cells if cell["metadata"].get("kernellab", {}).get("role") in ("answer", "own")]
    named = {cell["metadata"].get("nbgrader", {}).get("grade_id"): cell["source"] for cell in own}
    code = ["".join(cell["source"]) for cell in own if cell["cell_type"] == "code"]
    return {name: files.digest(*source) for name, source in named.items() if name} | {ALL_CODE: files.digest(*code)}
