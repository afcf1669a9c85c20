"""One small class, graded once. Each test changes a copy of it."""

import shutil
import sqlite3
import subprocess
import sys
import threading

import pytest
from filelock import FileLock
from nbconvert import HTMLExporter
from nbgrader.api import Gradebook

from kernellab_grader import judge
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.jobs import Pool, _in_thread
from tests.grader import tiny
from tests.grader.tiny import LESSON, edit, kernellab, mark_by_hand, page, refusal, rows, scores, snapshot, submit

FIRST = {"sample-01": 4, "sample-02": 1, "id[3]": 4, "sample-04": "unreadable"}


class Class:
    def __init__(self, folder):
        self.course, self.download = Course(folder / "course"), folder / "download"
        self.root, self.out = self.course.root, self.course.root / "results"

    def grade(self, *options):
        return kernellab(self.root, "grade", self.download, "--jobs", "1", *options)

    def export(self, *options):
        return kernellab(self.root, "export", *options)

    def add_test(self):
        self.course.master(LESSON).write_text(tiny.MASTER + tiny.ADDED_TEST)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    course, download = tiny.make_course(folder), folder / "download"
    submit(course, download, "sample-01", tiny.RIGHT)
    submit(course, download, "sample-02", tiny.KEEPS_LAST)
    submit(course, download, "id[3]", tiny.DROPS_SIGN, name="sums (1).ipynb")
    submit(course, download, "sample-04", tiny.RIGHT).write_text("not JSON")
    before = snapshot(download)
    assert "Graded 4 " in Class(folder).grade()
    assert snapshot(download) == before
    return folder


@pytest.fixture
def graded(original, tmp_path):
    return Class(shutil.copytree(original, tmp_path / "copy"))


def test_every_submission_has_a_row_and_a_page(graded):
    assert scores(graded.out) == FIRST
    assert {row["max_score"] for row in rows(graded.out).values()} == {"6"}
    assert "sums (1).ipynb" in page(graded.out, "id[3]")
    assert all(LESSON in page(graded.out, student) for student in FIRST)
    assert "10014" not in page(graded.out, "sample-02")
    assert rows(graded.out)["sample-04"]["attention"].startswith("The file ")
    assert "<p>The file " in page(graded.out, "sample-04")


def test_an_unchanged_run_imports_nothing_slow(graded):
    assert "Graded 0 " in graded.grade()
    script = (
        "import sys; from kernellab.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "assert not {'nbgrader', 'numpy', 'jupytext', 'sqlalchemy'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, "grade", graded.download]
    assert "Nothing has changed" in subprocess.check_output(command, cwd=graded.root, text=True)


def test_an_unchanged_run_notices_new_marks_and_lost_files(graded):
    graded.grade()
    mark_by_hand(graded.course, "sample-01", 2, "Well put.")
    assert "Graded 0 " in graded.grade()
    assert scores(graded.out)["sample-01"] == 6
    shutil.rmtree(graded.out / "feedback")
    assert "Graded 0 " in graded.grade()
    assert "Well put." in page(graded.out, "sample-01")


def test_prose_and_comments_on_it_cause_no_regrade(graded):
    edit(graded.course.master(LESSON), "# Sums", "# Totals")
    assert "Graded 0 " in graded.grade()


def test_a_resubmission_with_no_timestamp_is_regraded_alone_and_keeps_its_marks(graded):
    mark_by_hand(graded.course, "sample-02", 1.5, "Nearly <b>there</b>.")
    edit(submit(graded.course, graded.download, "sample-02", tiny.RIGHT), "This sample answer", "A new answer")
    assert "Graded 1 " in graded.grade()
    assert scores(graded.out) == FIRST | {"sample-02": 5.5}
    assert "Nearly &lt;b&gt;there" in page(graded.out, "sample-02")
    assert "review it" in rows(graded.out)["sample-02"]["attention"]
    assert rows(graded.out)["sample-02"]["final"] == "no"


def test_a_mark_out_of_another_maximum_needs_a_person(graded):
    mark_by_hand(graded.course, "sample-01", 2, "Well put.")
    edit(graded.course.master(LESSON), '"points": 2', '"points": 1')
    kernellab(graded.root, "release", "--no-proof")
    graded.grade()
    assert "need a person: 2." in graded.export()  # and the unreadable one
    assert "review it" in rows(graded.out)["sample-01"]["attention"]


def test_only_formgrader_is_shown_the_marking_scheme(graded):
    exporter, path = HTMLExporter(config=graded.course.config), graded.course.autograded("sample-01", LESSON)
    where = {"assignment_id": LESSON, "notebook_id": LESSON}
    assert "not associative" not in exporter.from_filename(path, resources=where)[0]
    assert "not associative" in exporter.from_filename(path, resources=where | {"submission_id": "1"})[0]


def test_a_damaged_resubmission_does_not_keep_the_old_score(graded):
    submit(graded.course, graded.download, "sample-01", tiny.RIGHT).write_text("not JSON")
    graded.grade()
    assert scores(graded.out)["sample-01"] == "unreadable"
    with Gradebook(graded.course.db_url) as gradebook:
        assert gradebook.find_grade("test_many", LESSON, LESSON, "sample-01").auto_score is None


def test_a_crash_during_force_gives_the_new_scores(graded, tmp_path):
    graded.download = tmp_path / "again"
    submit(graded.course, graded.download, "sample-01", [("running_total += value", "import os; os._exit(1)")])
    graded.grade("--force")
    assert scores(graded.out) == FIRST | {"sample-01": 0}
    assert "Graded 1 " in graded.grade("--force")


def test_a_test_added_later_regrades_everyone_and_keeps_manual_grades(graded, tmp_path):
    mark_by_hand(graded.course, "sample-01", 2, "Well put.")
    graded.add_test()
    kernellab(graded.root, "release", "--no-proof")
    graded.export()
    assert scores(graded.out)["sample-01"] == "outdated"

    graded.download = tmp_path / "latecomer"
    submit(graded.course, graded.download, "sample-05", tiny.UNTOUCHED)
    assert "sums has not been proven" in graded.grade()
    assert scores(graded.out) == {
        "sample-01": 11,
        "sample-02": 6,
        "id[3]": 4,
        "sample-04": "unreadable",
        "sample-05": 0,
    }
    assert "Well put." in page(graded.out, "sample-01")
    assert rows(graded.out)["sample-01"]["final"] == "yes"


def test_changed_points_are_not_exported_before_a_regrade(graded):
    edit(graded.course.master(LESSON), '"points": 3', '"points": 1')
    kernellab(graded.root, "release", "--no-proof")
    graded.export()
    assert scores(graded.out)["sample-01"] == "outdated"


def test_export_says_when_a_test_was_mended_since_grading(graded):
    mark_by_hand(graded.course, "sample-01", 2, "Well put.")
    assert "Final: 1." in graded.export()
    edit(graded.course.master(LESSON), "total([7]) == 7", "total([8]) == 8")
    kernellab(graded.root, "release", "--no-proof")
    assert "Final: 0." in graded.export()
    assert "sums has changed since" in rows(graded.out)["sample-01"]["attention"]


def test_removing_a_marked_cell_needs_consent(graded):
    mark_by_hand(graded.course, "sample-01", 2, "Well put.")
    edit(graded.course.master(LESSON), '"written"', '"essay"')
    assert "--drop-marks" in refusal(graded.root, "release", "--no-proof")
    graded.export()
    assert scores(graded.out)["sample-01"] == 6
    kernellab(graded.root, "release", "--no-proof", "--drop-marks")
    graded.export()
    assert scores(graded.out)["sample-01"] == 4


def test_a_late_penalty_reaches_the_row_and_the_gradebook_without_a_regrade(graded):
    (graded.download / "sample-01" / LESSON / "timestamp.txt").write_text("2030-01-03 06:00:00 UTC")
    (roster := graded.root / "roster.csv").write_text("id,name\nsample-01,Sample One\n")
    assert "Graded 0 " in graded.grade("--due", "2030-01-01 12:00", "--late-penalty", "25", "--roster", roster)
    assert scores(graded.out)["sample-01"] == 4 - 2 * 0.25 * 6
    assert all(text in page(graded.out, "sample-01") for text in ("Late penalty, 2 days", "Sample One"))
    assert graded.course.autograded("sample-01", LESSON).with_name("timestamp.txt").exists()
    with Gradebook(graded.course.db_url) as gradebook:
        assert gradebook.find_submission(LESSON, "sample-01").late_submission_penalty == 3


def test_a_failure_of_the_grader_is_no_zero_and_is_tried_again(graded, monkeypatch):
    submit(graded.course, graded.download, "sample-02", [("running_total", "mended")])
    with monkeypatch.context() as patch:
        patch.setattr(judge, "grade", lambda job: 1 / 0)
        assert "The grader failed" in graded.grade()
    assert scores(graded.out)["sample-02"] == "grader-error"
    assert "ZeroDivisionError" not in page(graded.out, "sample-02")
    assert "Graded 1 " in graded.grade()
    assert scores(graded.out)["sample-02"] == 4


@pytest.mark.parametrize("step", ["batch.record_lesson", "batch.open_pool", "submitted.stage", "scores.replace"])
def test_an_interrupted_run_exports_no_old_score_and_is_finished_by_the_next(graded, monkeypatch, step):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    submit(graded.course, graded.download, "sample-02", [("running_total", "mended")])
    with monkeypatch.context() as patch:
        patch.setattr(f"kernellab_grader.grading.{step}", interrupt)
        kernellab(graded.root, "grade", graded.download, status=1)
    graded.export()
    assert scores(graded.out)["sample-02"] in ("unfinished", 4)
    graded.grade()
    assert scores(graded.out) == FIRST | {"sample-02": 4}


def test_a_locked_gradebook_is_waited_for_or_named(graded, monkeypatch):
    other = sqlite3.connect(graded.course.db_file, check_same_thread=False)
    other.execute("BEGIN EXCLUSIVE")
    with monkeypatch.context() as patch:
        patch.setenv("KERNELLAB_GRADEBOOK_WAIT", "0.1")
        assert "still locked" in refusal(graded.root, "export")
    threading.Timer(6, other.close).start()  # longer than SQLite waits by itself
    graded.export("--out", "elsewhere")
    assert scores(graded.root / "elsewhere") == FIRST


def test_two_runs_do_not_share_a_course(graded):
    with FileLock(graded.course.private / "lock"):
        assert "another" in refusal(graded.root, "grade", graded.download)


def test_only_a_few_jobs_are_in_memory_at_once(monkeypatch):
    monkeypatch.setattr(judge, "grade", lambda job: judge.Result("ok", job.lesson))
    made = []

    def jobs():
        for number in range(300):
            made.append(number)
            yield number, judge.Job(str(number), b"", b"", "")

    seen = []
    for number, result in Pool(_in_thread, lambda: 3).run(jobs()):
        seen.append(number)
        assert result.reason == str(number) and len(made) - len(seen) < 2 * 3
    assert sorted(seen) == list(range(300))
