"""Lays the sections out as HTML."""

import functools
from collections.abc import Iterable, Iterator, Sequence

import jinja2
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from kernellab.faults import Diagnosis
from kernellab_grader.notebooks.markup import sanitize, to_html
from kernellab_grader.records.wording import sentence
from kernellab_grader.reports.feedback import sections
from kernellab_grader.reports.html import load_template

MAX_CODE_SHOWN = 20_000  # characters of one cell


def render(feedback: sections.Feedback) -> str:
    """The whole page."""
    found, repairs = sections.read(feedback.notebook, feedback.marks) if feedback.notebook is not None else ([], [])
    scored, total, maximum = sections.tally(found, feedback)
    scored.sort(key=lambda section: section.kind != "test")
    return _template().render(
        vars(feedback),
        is_graded=feedback.notebook is not None,
        repairs=repairs,
        sections=found,
        scored=scored,
        total=total,
        maximum=maximum,
        reasons=list(_reasons(scored, feedback)),
        unnamed=Diagnosis.OTHER,
    )


def _reasons(scored: Sequence[sections.Section], feedback: sections.Feedback) -> Iterator[str]:
    """Where the points are that the total lacks."""

    def lacking(group: Iterable[sections.Section]) -> float:
        return round(sum(max((section.max_score or 0) - (section.score or 0), 0) for section in group), 2)

    marked = [section for section in scored if section.score is not None]
    tests = [section for section in marked if section.kind == "test"]
    others = [section for section in marked if section.kind != "test"]
    shortfalls = {
        "lost in the tests": lacking(tests),
        "lost for a question left blank": lacking(section for section in others if section.is_unanswered),
        "lost in marking by hand": lacking(section for section in others if not section.is_unanswered),
        "taken off for lateness": round(feedback.late_penalty, 2),
        f"{'added' if feedback.change > 0 else 'taken off'} by your instructor": round(abs(feedback.change), 2),
        "still to be marked": lacking(section for section in scored if section.score is None),
    }
    all_tests = [section for section in scored if section.kind == "test"]
    if all_tests and not lacking(all_tests) and any(shortfalls.values()):
        yield "full marks in the tests"
    yield from (f"{points:g} {reason}" for reason, points in shortfalls.items() if points)


@functools.cache
def _template() -> jinja2.Template:
    return load_template(
        "feedback/templates",
        "page.html",
        points=lambda value: f"{round(value, 2):g}",
        markdown=lambda text: Markup(to_html(text, {})),
        sentence=sentence,
        sanitized=lambda html: Markup(sanitize(html)),
        python=_python,
        code_style=lambda name: Markup("\n".join(HtmlFormatter(style=name).get_token_style_defs(".code"))),
    )


def _python(source: str) -> Markup:
    if len(source) > MAX_CODE_SHOWN:
        source = f"{source[:MAX_CODE_SHOWN]}\n# The rest of this cell isn't shown."
    return Markup(highlight(source, PythonLexer(stripnl=False), HtmlFormatter(cssclass="code", linenos="inline")))
