"""nbgrader's own commands and Formgrader, on the same course as kernellab's."""

import csv
import json
import subprocess
import time

import pytest

from kernellab_grader.course import files
from tests.grader import tiny
from tests.grader.tiny import LESSON, NOT_ACTIVATED, edit, kernellab, nbgrader, program, scores, submit

pytestmark = pytest.mark.slow


def in_new_process(course, *arguments):
    return subprocess.run([*program("nbgrader"), *arguments], cwd=course.root, env=NOT_ACTIVATED).returncode


def test_nbgraders_route_and_kernellabs_agree(course, tmp_path):
    out = course.root / "results"
    submit(course, tmp_path / "download", "sample-01", tiny.RIGHT)
    kernellab(course.root, "grade", tmp_path / "download")
    tiny.mark_by_hand(course, "sample-01", 2, "Well put.")

    course.master(LESSON).with_name("staff.txt").write_text("for staff")
    course.master(LESSON).write_text(tiny.MASTER + tiny.ADDED_TEST)
    assert in_new_process(course, "generate_assignment", LESSON, "--force") == 0
    kernellab(course.root, "release", "--check")

    submit(course, course.root / "submitted", "sample-02", tiny.KEEPS_LAST)
    assert in_new_process(course, "autograde", LESSON, "--force") == 0
    assert in_new_process(course, "generate_feedback", LESSON) == 0
    assert in_new_process(course, "export") == 0
    assert [path.name for path in (course.root / "feedback/sample-02" / LESSON).iterdir()] == [f"{LESSON}.html"]
    expected = {"sample-01": 11, "sample-02": 6}
    with (course.root / "grades.csv").open(encoding="utf-8") as table:
        assert {row["student_id"]: float(row["score"]) for row in csv.DictReader(table)} == expected

    kernellab(course.root, "export")
    assert scores(out) == expected
    kernellab(course.root, "grade")
    assert scores(out) == expected


@pytest.mark.parametrize("grader", ["kernellab", "nbgrader"])
def test_feedback_goes_back_through_the_exchange(course, tmp_path, grader):
    handed_in = submit(course, course.root / "submitted", "sample-01", tiny.RIGHT)
    handed_in.with_name("timestamp.txt").write_text("2027-03-05 12:00:00.000000 UTC")
    handed_in.with_name("submission_secret.txt").write_text("ab" * 64)
    if grader == "kernellab":
        kernellab(course.root, "grade")
    else:
        nbgrader(course.root, "autograde", LESSON)

    exchange = tmp_path / "exchange"
    exchange.mkdir()
    nbgrader(course.root, "generate_feedback", LESSON)
    files.write(course.root / "feedback/sent-by-mail" / LESSON / f"{LESSON}.html", "has no place in the exchange")
    nbgrader(course.root, "release_feedback", LESSON, f"--Exchange.root={exchange}")
    [page] = exchange.glob("*/feedback/*.html")
    assert "sample-01" in page.read_text(encoding="utf-8")


def test_the_autograde_button_leaves_the_same_records(course, tmp_path):
    out, download = course.root / "results", tmp_path / "download"
    submit(course, download, "sample-01", tiny.KEEPS_LAST)
    (submit(course, download, "sample-02", tiny.RIGHT).parent / "timestamp.txt").write_text("2027-03-07 12:00 UTC")
    submit(course, download, "sample-03", tiny.RIGHT).write_text("not JSON")
    kernellab(course.root, "grade", download, "--due", "2027-03-05", "--late-penalty", "10", "--timezone", "UTC")
    for student in ("sample-01", "sample-02"):
        tiny.mark_by_hand(course, student, 2, "Well put.")
    edit(download / "sample-01" / LESSON / f"{LESSON}.ipynb", "This sample", "Another")
    kernellab(course.root, "grade", download)
    before = tiny.snapshot(out)
    assert "review it" in tiny.rows(out)["sample-01"]["attention"] and tiny.rows(out)["sample-02"]["final"] == "yes"

    nbgrader(course.root, "autograde", LESSON, "--force", status=1)  # for sample-03
    kernellab(course.root, "export")
    assert tiny.snapshot(out) == before
    nbgrader(course.root, "export")
    assert [(row["score"], row["final"]) for row in tiny.rows(course.root).values()] == [
        ("3", "no"),
        ("4.8", "yes"),
        ("", "no"),
    ]


@pytest.mark.parametrize("mistake", ["course.gone import", "course.config import ("])
def test_nbgrader_does_not_grade_unguarded_when_its_config_fails(course, tmp_path, mistake):
    trace = tmp_path / "ran"
    submit(course, course.root / "submitted", "sample-01", [("def total", f"open({str(trace)!r}, 'w')\ndef total")])
    edit(course.root / "nbgrader_config.py", "course.config import", mistake)
    assert in_new_process(course, "autograde", LESSON) != 0
    assert not trace.exists()


@pytest.fixture
def lab(course, tmp_path):
    home = tmp_path / "home"
    environment = NOT_ACTIVATED | {"HOME": str(home), "JUPYTER_RUNTIME_DIR": str(home)}
    command = [*program("jupyterlab"), "--no-browser", "--allow-root", "--ip=127.0.0.1", "--ServerApp.port=0"]
    with subprocess.Popen(command, cwd=course.root, env=environment) as server:
        try:
            while not (ready := [path for path in home.glob("jpserver-*.json") if path.stat().st_size]):
                assert server.poll() is None
                time.sleep(0.2)
            yield json.loads(ready[0].read_text())
        finally:
            server.terminate()


@pytest.mark.browser
def test_an_instructor_works_in_formgrader(page, course, lab, tmp_path):
    submit(course, tmp_path / "download", "sample-01", tiny.KEEPS_LAST)
    kernellab(course.root, "grade", tmp_path / "download")
    submit(course, course.root / "submitted", "sample-02", tiny.RIGHT)
    page.set_default_timeout(120_000)

    page.goto(f"{lab['url']}formgrader?token={lab['token']}")
    edit(course.source(LESSON), "# Sums", "# Totals")
    page.click("td.assign a")
    page.wait_for_selector("#success-modal")
    assert "Totals" in course.handout(LESSON).read_text() and "Totals" in course.master(LESSON).read_text()

    page.goto(f"{lab['url']}formgrader/manage_submissions/{LESSON}")
    assert page.locator("tr", has_text="sample-01").locator("td.status").inner_text() == "needs manual grading"
    page.locator("tr", has_text="sample-02").locator("td.autograde a").click()
    page.wait_for_selector("#success-modal")

    page.goto(f"{lab['url']}formgrader/gradebook/{LESSON}/{LESSON}")
    page.locator("tbody tr", has_text="1 / 6").get_by_text("Submission #").click()
    page.wait_for_load_state("networkidle")
    assert "not associative" in page.get_by_text("Marking scheme").locator("..").inner_text()
    page.get_by_role("link", name="written").click()
    assert page.evaluate("document.activeElement.id") == "written"
    for field, value, saved in [
        ("input#written", "1.5", "api/grade/"),
        ("#written-comment", "Say why.", "api/comment/"),
    ]:
        with page.expect_response(lambda response, saved=saved: saved in response.url):
            page.fill(field, value)
            page.locator(field).blur()
    page.screenshot(path=tmp_path / "formgrader.png", full_page=True)

    kernellab(course.root, "export")
    assert scores(course.root / "results") == {"sample-01": 2.5, "sample-02": 4}
    feedback = tiny.page(course.root / "results", "sample-01")
    assert "Say why." in feedback
    assert "not associative" not in feedback + course.autograded("sample-01", LESSON).read_text()
