"""The class report: one page, with no script and nothing fetched."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

import jinja2

from kernellab_grader.copying.leads import Lead
from kernellab_grader.course import files
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.wording import points
from kernellab_grader.reports.html import load_template
from kernellab_grader.reports.statistics import LessonStatistics
from kernellab_grader.sandbox import Level


def write_report(
    out: Path,
    rows: Sequence[Grade],
    notices: list[str],
    page_of: Callable[[Grade], Path | None],
    leads: Mapping[str, Sequence[Lead]],
) -> Path:
    """`leads` are by lesson."""

    def feedback_link(row: Grade) -> str:
        return quote(page.relative_to(out).as_posix()) if (page := page_of(row)) else ""

    isolation = Counter(row.isolation for row in rows if row.is_graded)
    authors = defaultdict(list)
    for row in rows:
        authors[row.lesson, row.key].append(row)
    page = _template().render(
        rows=rows,
        lessons=[
            LessonStatistics(lesson, own)
            for lesson, group in groupby(rows, key=lambda row: row.lesson)
            if (own := list(group))[0].max_score is not None
        ],
        flagged=sorted((row for row in rows if row.attention), key=lambda row: row.is_graded),
        isolation=[(level, count, level not in ("", Level.PROCESS)) for level, count in isolation.most_common()],
        leads=leads,
        authors=authors,
        notices=notices,
        feedback_link=feedback_link,
    )
    files.write(out / "report.html", page.encode("utf-8", "replace"))
    return out / "report.html"


@functools.cache
def _template() -> jinja2.Template:
    return load_template("templates", "report.html.j2", points=lambda value: points(value, places=2) or "–")
