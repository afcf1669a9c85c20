"""Questions and answers as HTML that can neither run nor fetch anything, with the students' names taken out."""

import base64
import mimetypes
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from urllib.parse import unquote

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from kernellab_grader.notebooks.markup import sanitize, to_html
from kernellab_grader.notebooks.master import MasterCell, Role, linked_files
from kernellab_grader.notebooks.questions import Answer, Cell
from kernellab_grader.records.people import Person, kind_of, value_of

Hide = Callable[[str], str]


def masters_html(markdown: str, cell: MasterCell, folder: Path) -> str:
    """Text from a master's cell, with its attached pictures and those that lie in the lesson's `folder`."""
    pictures = {
        name: f"data:{kind};base64,{''.join(data)}"
        for name, bundle in cell.attachments.items()
        for kind, data in bundle.items()
    }
    for target, name in linked_files(markdown).items():
        kind = mimetypes.guess_type(name)[0] or ""
        if kind.startswith("image/") and ":" not in name and (folder / name).is_file():
            pictures[unquote(target)] = f"data:{kind};base64,{base64.b64encode((folder / name).read_bytes()).decode()}"
    return sanitize(to_html(markdown, pictures))


def question_html(cells: Sequence[MasterCell], folder: Path) -> str:
    """What students read on their way to a question, whose own cell is the last of `cells`. Tests are left out.

    All from the last stretch of text on is shown. What came earlier is folded, without its pictures, which are large.
    """

    def drawn(some: Sequence[MasterCell]) -> str:
        given = [cell for cell in some if cell.role not in (Role.ANSWER, Role.TEST)]
        return "".join(
            _code(cell.handed_out) if cell.is_code else masters_html(cell.handed_out, cell, folder) for cell in given
        )

    start = max((index for index, cell in enumerate(cells) if cell.role is Role.PROSE), default=0)
    while start and cells[start - 1].role is Role.PROSE and cells[start - 1].points is None:
        start -= 1
    earlier = re.sub(r"<img [^>]*>", "[picture]", drawn(cells[:start]))
    folded = f"<details><summary>Earlier in the notebook</summary>{earlier}</details>" if earlier else ""
    return sanitize(folded + drawn(cells[start:]))


def answers_html(answer: Answer, hide: Hide) -> str:
    html = "".join(part for cell in answer.cells for part in _cell(cell, hide))
    if answer.elsewhere:
        rest = "".join(part for cell in answer.elsewhere for part in _cell(cell, hide))
        html += f"<details{'' if html else ' open'}><summary>The rest of this student's work</summary>{rest}</details>"
    return sanitize(html or "<p><i>This student wrote nothing in the notebook.</i></p>")


def naming(people: Iterable[Person], *, with_ids: bool) -> re.Pattern[str]:
    """A pattern for these people's full names and addresses.

    It leaves out half a name, or a short id: it may be a word or a number of the answer, such as Max or 1024.
    """
    forms = set()
    for person in people:
        last, _, first = person.name.partition(",")
        orders = [words for text in (f"{last} {first}", f"{first} {last}") if len(words := text.split()) > 1]
        forms |= {r"[\s,]+".join(map(re.escape, words)) for words in orders}
        ids = [value_of(handle) for handle in person.handles if with_ids and kind_of(handle) == "id"]
        forms |= {re.escape(text) for text in (person.email, *ids) if len(text) > (5 if text.isdigit() else 3)}
    any_form = "|".join(sorted(forms, key=len, reverse=True)) or "(?!)"
    return re.compile(rf"(?<!\w)(?:{any_form})(?!\w)", re.IGNORECASE)


def without_names(patterns: Iterable[re.Pattern[str]], text: str) -> str:
    for pattern in patterns:
        text = pattern.sub("[name]", text)
    return text


def _code(source: str) -> str:
    return highlight(source, PythonLexer(), HtmlFormatter(cssclass="code"))


def _cell(cell: Cell, hide: Hide) -> Iterator[str]:
    source = "".join(cell["source"])
    if cell["cell_type"] != "code":  # the judge has made it HTML, in which a picture's name or a formula may tell too
        source = re.sub(r' (title|alt)="[^"]*"', "", source).replace("&#10;", "\n")
        yield re.sub(r"(?<=>)[^<]+", lambda text: hide(text[0]), source)
        return
    yield _code(hide(source))
    for output in cell["outputs"]:
        data = output.get("data", {})
        if kind := next((kind for kind in ("image/png", "image/jpeg") if kind in data), None):
            yield f'<img src="data:{kind};base64,{escape("".join(data[kind]))}">'
        else:
            text = "".join(output.get("text") or output.get("evalue") or data.get("text/plain", ""))
            yield f'<pre class="output">{escape(hide(text))}</pre>'
