"""A course that the kernellab of commit 37a8004 really wrote. format_1/make.py says what is in it."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest

from kernellab_grader.course.layout import Course
from tests.grader import tiny
from tests.grader.classroom import Classroom, read_csv

KEPT = ["score", "max_score", "status", "final", "unmarked_answers", "raw_score", "late_penalty", "days_late"]
KEPT += ["submitted_at", "due", "name", "email"]


class OldCourse(Classroom):
    def __init__(self, folder):
        with zipfile.ZipFile(Path(__file__).with_name("format_1") / "course.zip") as archive:
            archive.extractall(folder)
        self._folder, self._made, self.course = folder, 0, Course(folder / "course")
        self.root, self.out = self.course.root, self.course.results_folder
        self.before = self.grades()

    def grades(self):
        rows = read_csv(self.out / "grades.csv")
        return {(row["gradebook_id"] or row["student_id"], row["assignment"]): [row[c] for c in KEPT] for row in rows}


@pytest.fixture
def old(tmp_path):
    return OldCourse(tmp_path)


def test_it_migrates_whole_after_a_backup(old):
    files = tiny.snapshot(old.root)
    old.export()
    assert "now in format 2" in old.said
    assert old.grades() == old.before and len(old.before) == 10
    assert "Say <em>why</em>." in tiny.page(old.out, "102")
    assert old.on_canvas("sums") is old.on_moodle("square") is None  # format 1's uploads may have been imported
    assert not (old.out / "canvas/gradebook.csv").exists()

    backup = tiny.snapshot(old.course.private / "backup-format-1")
    needed = [name for name in files if name.parts[0] in ("submitted", "autograded") or "graded" in name.parts]
    for name in [*needed, Path(".kernellab/register.json"), Path("nbgrader_config.py")]:
        assert backup[name] == files[name]
    assert backup[Path("gradebook.db")]
    for name in ("exercises/square.py", "solutions/sums/sums.py", ".kernellab/secret"):
        assert (old.root / name).read_bytes() == files[Path(name)]
    assert "course_format=2" in (old.root / "nbgrader_config.py").read_text()
    assert "format 2" not in old.run("export", roster=["../gradebook.csv", "../worksheet.csv"])
    assert old.on_canvas("sums") == {"101": "12", "102": "6.6", "105": "10", "106": "2.8"}
    assert old.on_moodle("square") == {"11": "75.00", "12": "0.00"}


def test_its_downloads_given_again_change_nothing(old):
    old.run("grade", "../canvas.zip", roster="../gradebook.csv")
    assert "Graded 1 " in old.said  # the one that nbgrader had graded
    old.run("grade", "../moodle.zip", roster="../worksheet.csv")
    assert "Graded 0 " in old.said
    assert old.grades() == old.before


def test_grading_it_anew_keeps_its_marks_and_runs_its_own_exercise(old):
    old.run("grade", "--force")
    assert "Graded 8 " in old.said
    assert old.grades() == old.before


def test_an_extension_for_work_still_to_come_is_kept(old):
    work = old.course.submitted("101", "sums").read_bytes()
    old.grade({"sample07_LATE_107_9007_sums.ipynb": work}, times="id,time\n107,2027-03-08 09:00\n")
    assert old.rows("sums")["107"]["days_late"] == "0"


@pytest.mark.parametrize("steps", range(5))
def test_a_migration_that_is_stopped_is_finished_by_the_next_command(old, monkeypatch, steps):
    left, replace = iter(range(steps)), os.replace

    def or_stop(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        replace(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", or_stop)
        old.run("export", status=1)
    old.export()
    assert old.grades() == old.before


def test_it_migrates_when_a_colleague_has_committed_the_new_settings(old):
    tiny.edit(old.root / "nbgrader_config.py", "course_format=1", "course_format=2")
    old.export()
    assert old.grades() == old.before


@pytest.mark.parametrize("lost", [".kernellab", ".kernellab/register.json", "gradebook.db"])
def test_one_that_has_lost_a_file_stops(old, lost):
    shutil.move(old.root / lost, old.root.parent / "lost")
    assert "Restore it" in old.refusal("export")
    assert not old.course.records_file.exists() and not (old.out / "canvas/gradebook.csv").exists()
