"""The class report: one page, with no script and nothing fetched."""

from collections import Counter
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

import jinja2

from kernellab_grader.course import files
from kernellab_grader.exports.feedback import feedback_path
from kernellab_grader.exports.rows import Row
from kernellab_grader.exports.sheets import points
from kernellab_grader.exports.statistics import LessonStatistics
from kernellab_grader.intake.register import Register

_SANDBOXES = {"bubblewrap", "landlock"}


def write_report(out: Path, register: Register, rows: list[Row], notices: list[str]) -> Path:
    def feedback_link(row: Row) -> str:
        page = feedback_path(out, register, row.key, row.lesson) if row.marks else None
        return quote(page.relative_to(out).as_posix()) if page and page.is_file() else ""

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["points"] = lambda value: points(value, places=2) or "–"
    isolation = Counter(row.marks.isolation for row in rows if row.marks)
    page = environment.get_template("report.html.j2").render(
        rows=rows,
        lessons=[
            LessonStatistics(lesson, own)
            for lesson, group in groupby(rows, key=lambda row: row.lesson)
            if (own := list(group))[0].max_score is not None
        ],
        flagged=sorted((row for row in rows if row.attention), key=lambda row: row.status == "ok"),
        isolation=[(level, count, level.lower() in _SANDBOXES) for level, count in isolation.most_common()],
        notices=notices,
        feedback_link=feedback_link,
    )
    files.write(out / "report.html", page.encode("utf-8", "replace"))
    return out / "report.html"
