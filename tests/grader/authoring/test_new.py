"""`kernellab new`, and how an exercise's file is found and carried."""

import nbformat
import pytest

from kernellab import KernellabError, exercises
from kernellab_grader.course import files
from kernellab_grader.grading.jobs import lesson_job, rubric_digest
from kernellab_grader.notebooks.exercises import is_carrier
from tests.grader.tiny import LESSON, edit, kernellab, refusal, snapshot


@pytest.fixture
def squares(course):
    kernellab(course.root, "new", "squares")
    return course.root / "exercises/squares.py"


def carried(course, lesson):
    kernellab(course.root, "release", "--no-proof")
    return [cell.source for cell in nbformat.read(course.handout(lesson), 4).cells if is_carrier(cell.source)]


@pytest.mark.slow
def test_the_scaffold_is_proven_as_it_is_written(course, squares):
    assert "squares: proven. Automatic points: 10. Known bugs caught: 1." in kernellab(
        course.root, "release", "squares"
    )


def test_a_name_that_is_taken_or_unusable_is_refused_and_nothing_is_written(course, squares):
    before = snapshot(course.root)
    for name in ("squares", LESSON, "relu", "class", "cases", "2x", "leaky-relu", "../up", "_x", "", "x" * 61):
        refusal(course.root, "new", name)
    for lesson in (LESSON, "../up", "a b", ".x"):
        assert lesson in refusal(course.root, "new", "cubes", "--lesson", lesson)
    assert snapshot(course.root) == before


def test_inside_the_course_the_file_is_found_and_an_edit_counts_at_once(course, squares, monkeypatch):
    (old_copy,) = carried(course, "squares")
    monkeypatch.chdir(course.master("squares").parent)
    assert exercises.get("squares") is exercises.get("squares") and exercises.get("squares").golden(3) == 9
    edit(squares, "np.square(x)", "x**3")
    exec(old_copy, {})
    assert exercises.get("squares").golden(3) == 27
    edit(squares, "x**3", "y**3")
    with pytest.raises(KernellabError, match=r"squares\.py: NameError.*line 10"):
        exercises.get("squares")


def test_a_notebook_carries_what_its_exercise_builds_on_and_no_more(course, squares, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # As a student is, it is in no course. The repository is one.
    for name in ("base", "unused"):
        files.write(squares.with_stem(name), squares.read_text(encoding="utf-8").replace("squares", name))
    edit(squares, "import numpy as np", "import numpy as np\nimport kernellab as kl\nbase = kl.exercises.get('base')")
    assert carried(course, LESSON) == []
    exec(*carried(course, "squares"), {})
    assert set(exercises.names()) - set(exercises.built_in()) == {"base", "squares"}


def test_a_file_saved_on_windows_is_the_same_exercise(course, squares):
    clean = carried(course, "squares")
    squares.write_bytes(b"\xef\xbb\xbf" + squares.read_bytes().replace(b"\n", b"\r\n"))
    assert carried(course, "squares") == clean


def test_an_edit_outdates_the_release_and_the_grades_of_its_own_lessons_alone(course, squares):
    carried(course, "squares")
    before = {lesson: rubric_digest(lesson_job(course, lesson)) for lesson in course.lessons}
    edit(squares, "67, 131", "68, 131")
    assert [lesson for lesson in before if rubric_digest(lesson_job(course, lesson)) != before[lesson]] == ["squares"]
    assert "squares.ipynb differs" in kernellab(course.root, "release", "--check", status=1)


def test_a_file_that_holds_the_solution_or_is_huge_is_not_released(course, squares):
    original = squares.read_text(encoding="utf-8")
    files.write(squares, original + course.master("squares").read_text(encoding="utf-8"))
    assert "squares.py would leak" in refusal(course.root, "release")
    files.write(squares, original + "#" * 100_000)
    assert "squares.py: an exercise may have 100,000 bytes" in refusal(course.root, "release")
