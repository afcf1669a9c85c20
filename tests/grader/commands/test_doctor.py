import tempfile
from pathlib import Path

from kernellab_grader import doctor
from tests.grader.tiny import make_course


def test_the_level_that_the_course_names_is_the_one_reported(course, monkeypatch):
    with (course.root / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write('c.Judge.isolation = "process"\n')
    monkeypatch.chdir(course.root)
    assert "NOT isolated" in doctor.findings()[0].detail


def test_on_a_hub_a_course_that_anyone_can_read_is_a_problem(monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", "sample-ta")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own folders are closed to others
        home = Path(name)
        course = make_course(home)
        monkeypatch.chdir(course.root)
        for path in (home, *home.rglob("*")):
            path.chmod(0o755)
        *_, exposed = doctor.findings()
        course.root.chmod(0o750)
        *_, closed = doctor.findings()
    assert not exposed.ok and str(course.root / "solutions") in exposed.detail
    assert str(course.root) not in closed.detail
