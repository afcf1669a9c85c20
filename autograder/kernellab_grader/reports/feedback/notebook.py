"""Feedback as a notebook, for a platform that gives it back under the name of the notebook that was handed in."""

import json
from collections.abc import Iterator
from typing import Any

from kernellab_grader.notebooks.autograded import inert
from kernellab_grader.records.wording import points, sentence
from kernellab_grader.reports.feedback import sections

Cell = dict[str, Any]


def as_notebook(feedback: sections.Feedback) -> str:
    """It says what `render` says on the page."""
    late_penalty, days_late, notice = feedback.late_penalty, feedback.days_late, feedback.notice
    heading = f"# {feedback.lesson}\n\nFeedback for {' · '.join(filter(None, [feedback.name, feedback.student]))}"
    if feedback.given:
        cells = [_text(f"{heading}\n\nYour instructor gave this {feedback.given}.")]
    elif feedback.notebook is None:
        cells = [_text(f"{heading}\n\nThis submission has no grade yet. {sentence(notice)} That is not a zero.")]
    else:
        found, repairs = sections.read(feedback.notebook, feedback.marks)
        scored, total, maximum = sections.tally(found, feedback)
        summary = [f"{section.title}: {_score(section)}" for section in scored]
        if late_penalty:
            summary.append(f"Late penalty, {days_late} day{'s' * (days_late > 1)}: −{points(late_penalty, 2)}")
        if feedback.change:
            summary.append(f"Changed by your instructor: {round(feedback.change, 2):+g}")
        listed = "".join(f"- {line}\n" for line in filter(None, [*summary, notice, *repairs]))
        cells = [_text(f"{heading}\n\n## {points(total, 2)} of {points(maximum, 2)}\n\n{listed}")]
        found.sort(key=lambda section: section.kind == "code")
        cells += [cell for section in found for cell in _cells(section)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return json.dumps(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}, indent=1
    )


def _cells(section: sections.Section) -> Iterator[Cell]:
    if section.max_score or section.score or (section.kind == "figure" and section.outputs):
        yield _text(f"### {section.title}" + (f": {_score(section)}" if section.kind != "figure" else ""))
    if section.kind == "written":
        yield _text("No response.") if section.is_unanswered else _html(section.source)
    elif section.kind == "code" or section.outputs:
        source, outputs = section.source if section.kind == "code" else "", section.outputs
        yield {"cell_type": "code", "metadata": {}, "execution_count": None, "source": source, "outputs": outputs}
    if section.comment:
        yield _text(f"**Comment from your marker**\n\n{section.comment}")


def _score(section: sections.Section) -> str:
    return f"{points(section.score, 2) or 'not marked yet'} / {points(section.max_score, 2)}"


def _text(markdown: str) -> Cell:
    return _html(inert(markdown, {}))


def _html(source: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": source}
