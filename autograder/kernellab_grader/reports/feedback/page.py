"""Lays the sections out as HTML."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import jinja2
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from kernellab.faults import Diagnosis
from kernellab_grader.notebooks.markup import sanitize, to_html
from kernellab_grader.records.grades import Mark
from kernellab_grader.records.wording import sentence
from kernellab_grader.reports.feedback import sections

MAX_CODE_SHOWN = 20_000  # characters of one cell


def render(
    notebook: str | None,
    *,
    student: str,
    lesson: str,
    name: str = "",
    marks: Mapping[str, Mark] | None = None,
    late_penalty: float = 0,
    days_late: int = 0,
    notice: str = "",
) -> str:
    """The page for an autograded notebook. With no notebook, it only gives the notice of why there is no grade.

    Where `marks` has none for a cell, the page shows the judge's own points.
    """
    found, repairs = sections.read(notebook, marks or {}) if notebook is not None else ([], [])
    scored, total, maximum = sections.tally(found, late_penalty)
    scored.sort(key=lambda section: section.kind != "test")
    return _template().render(
        student=student,
        lesson=lesson,
        name=name,
        is_graded=notebook is not None,
        notice=notice,
        repairs=repairs,
        sections=found,
        scored=scored,
        late_penalty=late_penalty,
        days_late=days_late,
        total=total,
        maximum=maximum,
        reasons=list(_reasons(scored, late_penalty)),
        unnamed=Diagnosis.OTHER,
        code_style=Markup("\n".join(HtmlFormatter(style="default").get_token_style_defs(".code"))),
    )


def _reasons(scored: Sequence[sections.Section], late_penalty: float) -> Iterator[str]:
    """Where the points are that the total lacks."""

    def lacking(group: Iterable[sections.Section]) -> float:
        return round(sum(max((section.max_score or 0) - (section.score or 0), 0) for section in group), 2)

    marked = [section for section in scored if section.score is not None]
    tests, others = (
        [section for section in marked if (section.kind == "test") == is_test] for is_test in (True, False)
    )
    shortfalls = {
        "lost in the tests": lacking(tests),
        "lost for a question left blank": lacking(section for section in others if section.is_unanswered),
        "lost in marking by hand": lacking(section for section in others if not section.is_unanswered),
        "taken off for lateness": round(late_penalty, 2),
        "still to be marked": lacking(section for section in scored if section.score is None),
    }
    all_tests = [section for section in scored if section.kind == "test"]
    if all_tests and not lacking(all_tests) and any(shortfalls.values()):
        yield "full marks in the tests"
    yield from (f"{points:g} {reason}" for reason, points in shortfalls.items() if points)


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        points=lambda value: f"{round(value, 2):g}",
        markdown=lambda text: Markup(to_html(text, {})),
        sentence=sentence,
        sanitized=lambda html: Markup(sanitize(html)),
        python=_python,
    )
    return environment.get_template("page.html")


def _python(source: str) -> Markup:
    if len(source) > MAX_CODE_SHOWN:
        source = f"{source[:MAX_CODE_SHOWN]}\n# The rest of this cell isn't shown."
    return Markup(highlight(source, PythonLexer(stripnl=False), HtmlFormatter(cssclass="code", linenos="inline")))
