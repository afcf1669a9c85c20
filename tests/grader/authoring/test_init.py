import subprocess

import nbformat
import pytest
from nbgrader.api import Gradebook

from kernellab_grader.authoring import scaffold
from kernellab_grader.authoring.proof import prove
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from tests.grader.tiny import BIN, LESSON, MASTER, NOT_ACTIVATED, edit, kernellab, make_course, refusal, snapshot


def test_a_new_course_is_ready_to_grade_without_an_activated_environment(tmp_path):
    root = tmp_path / "课程 [autumn] 100%"
    subprocess.run([BIN / "kernellab", "init", root], env=NOT_ACTIVATED, check=True)
    course = Course.find(root / "assignments")
    assert course.lessons == list(scaffold.built_in_masters())
    assert course.secret_file.stat().st_mode & 0o077 == 0
    with Gradebook(course.db_url) as gradebook:
        assert [lesson.name for lesson in gradebook.assignments if lesson.max_score > 0] == course.lessons
    kernellab(root, "release", "--check")


def test_a_built_in_lesson_brings_its_exercises_and_comes_proven(tmp_path, monkeypatch):
    shipped, root = tmp_path / "shipped", tmp_path / "course"
    for path in (shipped / "exercises/double.py", shipped / "exercises/other.py", root / "exercises/mine.py"):
        files.write(path, "exercise = None\n")
    files.write(shipped / LESSON / f"{LESSON}.py", MASTER + '\n# %%\nname = "double"\n')
    monkeypatch.setattr(scaffold, "MASTERS", shipped)
    monkeypatch.setattr(scaffold, "SHIPPED", shipped)
    course = scaffold.init(root)
    assert [path.stem for path in course.exercises] == ["double", "mine"]
    assert 'unpack("double"' in "".join(cell.source for cell in nbformat.read(course.handout(LESSON), 4).cells)
    assert prove(course, [LESSON], jobs=1) == []
    edit(root / "exercises/double.py", "None", "0")
    assert "it must set" in prove(course, [LESSON], jobs=1)[0].failures[0]


def test_each_course_has_its_own_secret(tmp_path):
    assert make_course(tmp_path / "a").secret() != make_course(tmp_path / "b").secret()


def test_init_refuses_a_course_and_changes_nothing(course):
    before = snapshot(course.root)
    assert "never overwrites" in refusal(course.root, "init", ".")
    assert snapshot(course.root) == before


def test_init_keeps_the_files_that_a_folder_has(tmp_path):
    (tmp_path / "course").mkdir()
    for name in ("README.md", ".gitignore"):
        (tmp_path / "course" / name).write_text("mine")
    root = make_course(tmp_path).root
    assert (root / "README.md").read_text() == (root / ".gitignore").read_text() == "mine"


def test_a_failed_init_leaves_nothing_in_the_way(tmp_path):
    with pytest.raises(ValueError, match="SOLUTION"):
        make_course(tmp_path, master="# %%\n### END SOLUTION\n")
    assert make_course(tmp_path).lessons == [LESSON]


@pytest.mark.parametrize("command", ["release", "bundle a.zip", "grade .", "export", "gradescope sums a.zip"])
def test_outside_a_course(tmp_path, command):
    assert "kernellab init" in refusal(tmp_path, *command.split())


def test_mistakes_get_one_line(course):
    (course.root / "file").write_text("")
    assert "is a file" in refusal(course.root, "init", "file")
    assert "The lessons are: sums" in refusal(course.root, "release", "summs")
    assert "ends in .zip" in refusal(course.root, "bundle", "gradebook.db")
    assert "nowhere" in refusal(course.root, "grade", "nowhere")
    assert "is a file" in refusal(course.root, "export", "--out", "file")
    assert "assignments/" in refusal(course.root, "export", "--out", "assignments/x")
    assert "--jobs" in refusal(course.root, "grade", "--jobs", "0")
    assert "nothing has been graded" in refusal(course.root, "export")
    assert not (course.root / "results").exists()
    (course.root / "gradebook.db").write_text("not a database, but long enough to have a header")
    assert "gradebook.db: file is not a database" in refusal(course.root, "release", "--no-proof")


def test_a_newer_format_is_refused(course):
    edit(course.root / "nbgrader_config.py", "course_format=2", "course_format=3")
    assert "format 3" in refusal(course.root, "release")
