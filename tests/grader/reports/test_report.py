from dataclasses import replace

import pytest

from kernellab_grader.records.facts import Attempt
from kernellab_grader.records.grades import CellScore, Grade
from kernellab_grader.records.people import Person
from kernellab_grader.records.standing import Standing
from kernellab_grader.records.status import Status
from kernellab_grader.reports.class_report import write_report
from kernellab_grader.reports.statistics import LessonStatistics
from tests.grader.classroom import LINEAR

MARKUP = "<img src=x onerror=document.title='ran'>"


def grade(student, score, diagnosis=None, isolation="bubblewrap"):
    cells = (
        CellScore("a", "relu", True, 2, 2, speed=score / 4 if score > 2 else None),
        CellScore("b", "linear", True, score - 2, 8, diagnosis=diagnosis, report=f"Why: {MARKUP}"),
    )
    standing = Standing(Person(id=student), LINEAR, counted=Attempt(LINEAR, f"id:{student}", "folder", LINEAR, "file"))
    return Grade(standing, Status.OK, 10, key=student, cells=cells, isolation=isolation)


@pytest.mark.browser
def test_the_report_tells_the_class_and_runs_nothing(tmp_path, page):
    grades = [grade("a", 10), grade("b", 2, "missing-bias"), grade("c", 2, "hang", "process")]
    grades += [grade("id#[1]", 4, "missing-bias")]
    grades += [replace(grade(MARKUP, 0), status=Status.NO_NOTEBOOK, reason=f"There is only {MARKUP}.pdf", cells=())]
    (tmp_path / "id#[1].html").write_text("their feedback")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(write_report(tmp_path, grades, [], lambda each: tmp_path / f"{each.key}.html", {}).as_uri())

    assert len(requests) == 1
    assert page.locator("script, img").count() == 0
    assert page.locator(".histogram span").all_inner_texts() == ["", "", "2", "", "1", "", "", "", "", "1"]
    assert page.locator(".rate .number").all_inner_texts() == ["100% 4 of 4", "25% 1 of 4"]
    assert page.locator(".fault summary").first.inner_text() == "missing-bias · 2 students in linear"
    assert page.locator(".fault pre").first.inner_text() == f"Why: {MARKUP}"
    assert page.locator(".leaders .who").all_inner_texts() == ["a", "id#[1]"]
    assert page.locator(".leaders td:last-child").all_inner_texts() == ["2.5×", "1×"]
    assert f"only {MARKUP}.pdf" in page.locator("#attention").inner_text()
    assert "1 submission ran with no sandbox" in page.locator(".banner.bad").inner_text()
    assert "ommonest" not in page.locator("main").inner_text()
    page.locator(".everyone summary").click()
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate("[...document.querySelectorAll('html, .scroll')].every(e => e.scrollWidth <= e.clientWidth)")
    page.locator(".everyone a", has_text="id#[1]").click()
    assert page.locator("body").inner_text() == "their feedback"


def test_no_one_of_several_tied_diagnoses_is_the_commonest():
    tied = [grade("a", 2, "hang"), grade("b", 2, "race")]
    assert LessonStatistics(LINEAR, tied).pass_rates()[1].commonest is None
    assert LessonStatistics(LINEAR, [*tied, grade("c", 2, "race")]).pass_rates()[1].commonest == "race"
    many = [grade(str(number), 2, f"bug-{number}") for number in range(12)]
    assert len(LessonStatistics(LINEAR, many).common_faults()) == 12


def test_a_class_with_nothing_to_grade_has_a_report(room):
    room.grade(room.folder({"a/01_linear/x.pdf": b""}))
    assert "No notebook was handed in, only x.pdf." in (room.out / "report.html").read_text(encoding="utf-8")
