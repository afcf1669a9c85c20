"""What `kernellab release` proves. These lessons need no compiler."""

import pytest

from kernellab import exercises, golden
from kernellab.checker.mutants import survivors
from kernellab_grader.authoring import scaffold
from kernellab_grader.authoring.proof import prove
from kernellab_grader.course import files
from tests.grader.tiny import LESSON, MASTER, edit, kernellab, make_course, marks

FAULTY = {
    "wrong": MASTER.replace("+= value", "= value"),
    "free": MASTER + f"\n# %% {marks('test_free', 2)}\nassert callable(total)\n",
    "broken": MASTER + f"\n# %% {marks('test_broken', 2)}\nimport no_such_module\n",
    "unloadable": MASTER + '\n# %% tags=["demo"]\nkl.check(total, "mine")\n',
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("proof"))
    for lesson, master in FAULTY.items():
        files.write(course.master(lesson), master)
    files.write(course.root / "exercises/mine.py", "exercise = 1")
    return course, kernellab(course.root, "release", status=1)


@pytest.mark.parametrize(
    ("lesson", "why"),
    [
        ("wrong", "The solution gets 0 of 3 points in 'test_many':\n    This test failed: assert total([1, 2]) == 3"),
        ("free", "The blank gets 2 of 2 points in 'test_free'"),
        ("broken", "The solution can't be graded: in the test 'test_broken': ModuleNotFoundError"),
        ("unloadable", "mine.py: it must set `exercise"),
    ],
)
def test_a_lesson_that_fails_is_not_released_and_is_told_why(released, lesson, why):
    course, said = released
    assert f"{lesson}: NOT released" in said and why in said
    assert not course.handout(lesson).exists() and not course.source(lesson).exists()


def test_the_sound_lesson_goes_out(released):
    _, said = released
    assert f"{LESSON}: proven" in said
    assert f"{LESSON}.ipynb: up to date" in said


def test_a_proof_is_remembered_until_what_is_graded_changes(released):
    course, _ = released
    edit(course.master(LESSON), "# Sums", "# Totals")
    assert "proven" not in kernellab(course.root, "release", LESSON)
    assert "proven" not in kernellab(course.root, "bundle", "a.zip", "--lesson", LESSON)
    edit(course.master(LESSON), "# Totals", "# Totals\n\n# %%\nimport no_such_module")
    assert f"{LESSON} has not been proven" in kernellab(course.root, "bundle", "a.zip", "--lesson", LESSON)
    assert "a set-up cell fails" in kernellab(course.root, "release", LESSON, status=1)
    assert "written" in kernellab(course.root, "release", LESSON, "--no-proof")


def test_a_shipped_lesson_comes_proven_unless_it_is_edited_or_all_are_forced(course, tmp_path, monkeypatch):
    monkeypatch.setattr("kernellab_grader.authoring.proof.built_in_masters", lambda: {LESSON: tmp_path / "master.py"})
    assert prove(course, [LESSON], jobs=1) == []
    assert f"{LESSON}: proven" in kernellab(course.root, "release", "--prove-all")
    edit(course.master(LESSON), "== 7", "== 8")
    assert "'test_one'" in kernellab(course.root, "release", status=1)


def test_every_real_shipped_lesson_comes_proven(tmp_path):
    course = scaffold.init(tmp_path)
    assert prove(course, course.lessons, jobs=1) == []


def test_bugs_and_assumptions_that_no_case_shows_survive():
    exercise = exercises.Exercise(abs, lambda draw: [exercises.Case("positive", draw.uniform(1, 2, 3))])
    exercise.bug("sign-kept", "")(lambda right, x: x)
    exercise.bug("doubled", "")(lambda right, x: 2 * x)
    exercise.limit("three-only", "")(lambda x: len(x) == 3)
    exercise.limit("four-only", "")(lambda x: len(x) == 4)
    assert [bug.slug for bug in survivors(exercise, seed=0)] == ["sign-kept", "three-only"]


# tests/checker covers the exercises that bear a golden function's name.
@pytest.mark.parametrize("name", [name for name in exercises.built_in() if not hasattr(golden, name)])
def test_an_exercise_that_borrows_anothers_bugs_lists_none_that_its_cases_miss(name):
    assert [bug.says for bug in survivors(exercises.get(name), seed=2**61 + 3)] == []
