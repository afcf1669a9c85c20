"""The marking page: one file that needs no network, and holds no name, no test and nothing of the secret."""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from importlib.resources import files as package_files
from typing import Any

import jinja2
from nbgrader.api import Gradebook
from pygments.formatters import HtmlFormatter

from kernellab_grader.course import files, joining
from kernellab_grader.grading.marks import answers_of
from kernellab_grader.grading.term import Term
from kernellab_grader.marking.drawing import answers_html, masters_html, naming, question_html, without_names
from kernellab_grader.notebooks.master import read_master
from kernellab_grader.notebooks.questions import is_marked_by_hand, scheme_of
from kernellab_grader.records.edits import Edit, starting_items
from kernellab_grader.records.grades import Grade

Shown = dict[str, Any]  # a question with its answers, as the page's script reads it
_CODE_STYLES = ("default", "github-dark")


def gather(term: Term, gradebook: Gradebook, grades: Sequence[Grade]) -> list[Shown]:
    """The questions that a person marks in these grades' lessons. Each has its different answers, commonest first."""
    names, entries = naming({grade.person for grade in grades}, with_ids=False), term.store.entries()
    partners = defaultdict(list)
    for grade in grades:
        if grade.is_graded:
            partners[grade.key, grade.lesson].append(grade.person)
    questions = {
        (lesson, question["name"]): question | {"release": gradebook.find_assignment(lesson).id}
        for lesson in sorted({lesson for _, lesson in partners})
        for question in _questions(term, lesson)
    }

    alike = defaultdict(list)
    for where, people in partners.items():
        entry = entries[where]
        answers = answers_of(term, entry)
        for name, slip in entry.slips.items():
            if (entry.lesson, name) in questions and name in answers:
                alike[entry.lesson, name, slip.answer].append((entry, people, answers[name]))
            elif (entry.lesson, name) in questions:
                questions[entry.lesson, name]["blank"] += len(people)

    for (lesson, name, digest), found in sorted(alike.items(), key=lambda each: (-len(each[1]), each[0])):
        authors, answer = [person for _, people, _ in found for person in people], found[0][2]
        hide = partial(without_names, [names, naming(authors, with_ids=True)])
        typed: list[dict[str, Any]] = [
            asdict(each) | {"comment": hide(each.comment), "students": len(people), "is_stale": name in entry.reviews}
            for entry, people, _ in found
            if (each := entry.slips[name].typed).score is not None or each.comment
        ]
        questions[lesson, name]["answers"].append(
            {
                "id": digest,
                "html": answers_html(answer, hide),
                "doubt": answer.doubt,
                "students": len(authors),
                "typed": sorted(typed, key=lambda each: each["id"]),
            }
        )
    return list(questions.values())


def _questions(term: Term, lesson: str) -> Iterator[Shown]:
    if not term.course.is_saved(lesson):
        return
    folder = term.course.folder(lesson)
    for name, notebook in joining.split(lesson, json.loads(term.course.saved_master(lesson))).items():
        for index, cell in enumerate(cells := read_master(json.dumps(notebook).encode())):
            if is_marked_by_hand(cell) and cell.points:
                yield {
                    "lesson": lesson,
                    "name": joining.cell_name(lesson, name, cell.grade_id),
                    "out_of": cell.points,
                    "asked": question_html(cells[: index + 1], folder),
                    "scheme": masters_html(scheme_of(cell), cell, folder),
                    "items": starting_items(cell.points),
                    "answers": [],
                    "blank": 0,
                }


def marker_of(answer: str, markers: Sequence[str]) -> str:
    """Whose share the answer with this digest is. It stays theirs when other answers arrive or get their marks."""
    return max(markers, key=lambda marker: files.digest(marker, answer))


def render(questions: list[Shown], edits: Sequence[Edit], marker: str, markers: Sequence[str] = ()) -> str:
    """The page for one marker. With `markers`, among whom the answers are shared, it is a packet; else it is served."""
    wanted = {(question["lesson"], question["name"]) for question in questions}
    ids = [answer["id"] for question in questions for answer in question["answers"]]
    data = {
        "marker": marker,
        "is_served": not markers,
        "share": [each for each in ids if marker_of(each, markers or [marker]) == marker],
        "questions": questions,
        "edits": [asdict(edit) for edit in edits if (edit.lesson, edit.question) in wanted],
    }
    read = {
        path.name: path.read_text(encoding="utf-8") for path in (package_files(__package__) / "templates").iterdir()
    }
    script = "\n".join(read[name] for name in ("marks.js", "keeping.js", "view.js"))
    light, dark = ("\n".join(HtmlFormatter(style=style).get_token_style_defs(".code")) for style in _CODE_STYLES)
    return jinja2.Template(read["page.html"], autoescape=True).render(
        data=data,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=f"{read['page.css']}@media not (prefers-color-scheme: dark) {{{light}}}\n"
        f"@media (prefers-color-scheme: dark) {{{dark}}}",
    )
