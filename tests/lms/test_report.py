import pytest

from kernellab_grader.exports import Question
from tests.lms.classroom import WORK

MARKUP = "<img src=x onerror=document.title='ran'>"


def marks(score, diagnosis=None, isolation="bubblewrap"):
    questions = (
        Question("relu", 2, 2, speed=score / 4 if score > 2 else None),
        Question("linear", score - 2, 8, diagnosis, f"Why: {MARKUP}"),
    )
    return {"score": score, "questions": questions, "isolation": isolation}


@pytest.mark.browser
def test_the_report_tells_the_class_and_runs_nothing(room, page):
    files = {f"{name}/01_linear/01_linear.ipynb": WORK for name in ("a", "b", "c", "id#[1]")}
    room.take_in(room.zip(files | {f"{MARKUP}/01_linear/{MARKUP}.pdf": b""}), rosters=())
    odd = next(key for key in room.register.students if key.startswith("id"))
    room.export(
        **{odd: marks(4, "missing-bias")}, a=marks(10), b=marks(2, "missing-bias"), c=marks(2, "hang", "process")
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((room.out / "report.html").as_uri())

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
    page.locator(".everyone summary").click()
    page.locator(".everyone a", has_text="id#[1]").click()
    assert page.locator("body").inner_text() == f"feedback for {odd}"


def test_a_class_with_nothing_to_grade_has_a_report(room):
    room.take_in(room.folder({"a/01_linear/x.pdf": b""}))
    room.export()
    assert "No notebook was handed in, only x.pdf." in (room.out / "report.html").read_text(encoding="utf-8")
