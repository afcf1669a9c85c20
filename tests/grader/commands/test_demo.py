import pytest

from kernellab_grader.authoring import scaffold
from kernellab_grader.commands import sample_class as demo
from tests.grader.tiny import kernellab, refusal, scores


def test_each_sample_is_different_work(tmp_path):
    course = scaffold.init(tmp_path, {demo.LESSON: scaffold.built_in_masters()[demo.LESSON]})
    notebooks = {demo.sample_notebook(course, demo.LESSON, edits) for _, edits in demo.CLASS.values()}
    assert len(notebooks) == 4
    assert not any("BEGIN" in notebook for notebook in notebooks)


def test_it_keeps_away_from_real_grades(tmp_path):
    (tmp_path / "grades.csv").write_text("real")
    assert "isn't from the demo" in refusal(tmp_path, "demo", "--out", ".")
    assert [path.name for path in tmp_path.iterdir()] == ["grades.csv"]


@pytest.mark.slow
def test_the_demo_twice(tmp_path):
    for _ in range(2):
        output = kernellab(tmp_path, "demo", "--out", "demo")
        right, flipped, strideless, untouched = scores(tmp_path / "demo").values()
        assert right == 10 and 0 < flipped < 10 and 0 < strideless < 10 and untouched == 0
        page = (tmp_path / output.partition("feedback page: ")[2].splitlines()[0]).read_text(encoding="utf-8")
        assert page.count("data:image/png") >= 2
    report = (tmp_path / "demo/report.html").read_text(encoding="utf-8")
    assert "flipped-kernel" in report and "stride-ignored" in report
