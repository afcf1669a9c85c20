"""The account where students meet it: in JupyterLab, and on a feedback page."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from tests.grader import tiny
from tests.lab import open_in_lab

pytestmark = [pytest.mark.browser, pytest.mark.slow]

SET_UP = "import numpy as np\nfrom numba import njit\n\nimport kernellab as kl\n"
KERNEL = """@njit
def linear(x, weight, bias):
    ### BEGIN SOLUTION
    out = np.zeros((len(x), len(weight)), x.dtype)
    for sample, unit in np.ndindex(out.shape):
        total = bias[unit]
        for feature in range(x.shape[1]):
            total += x[sample, feature] * weight[unit, feature]
        out[sample, unit] = total
    return out
    ### END SOLUTION
"""
SLIP = "x[sample, feature]", "x[sample, 0]"
LINE = "total += x[sample, 0] * weight[unit, feature]"


def test_a_student_steps_through_the_wrong_cell(page, tmp_path):
    cells = [new_code_cell(SET_UP + KERNEL.replace(*SLIP)), new_code_cell('kl.check(linear, "linear")')]
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), tmp_path / "steps.ipynb")
    page.set_viewport_size({"width": 1280, "height": 1500})
    with open_in_lab(tmp_path / "steps.ipynb") as address:
        page.goto(address)
        page.get_by_text("| Idle").wait_for()
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        page.get_by_text("Step through your code").click()
        frame = page.locator(".kernellab-steps > input + div:visible")
        expect(frame).to_contain_text("total = bias[unit]")
        frame.get_by_text("Next").click()
        expect(frame).to_contain_text(LINE)
        expect(frame).to_contain_text("feature = 0")
        frame.get_by_text("Next").click()
        expect(frame).to_contain_text("feature = 1")
        page.screenshot(path=tmp_path / "stepper.png")


@pytest.mark.parametrize("exam", [False, True])
def test_feedback_has_the_still_picture_and_for_an_exam_no_line(page, tmp_path, exam):
    master = (
        f"# %% {tiny.marks('setup')}\n{SET_UP}{'kl.hide_lines()' * exam}\n\n"
        f"# %% {tiny.marks('linear', solution=True)}\n{KERNEL}\n\n"
        f"# %% {tiny.marks('test_linear', 4)}\nkl.score(kl.questions.Kernel(linear, 'linear'), points=4)\n"
    )
    course = tiny.make_course(tmp_path, master)
    # Deleting the call from one's own notebook doesn't bring the lines back.
    submitted = tiny.submit(course, tmp_path / "in", "sample-01", [SLIP])
    submitted.write_text(submitted.read_text(encoding="utf-8").replace("kl.hide_lines()", ""), encoding="utf-8")
    tiny.kernellab(course.root, "grade", tmp_path / "in")
    page.set_content(tiny.page(course.results_folder, "sample-01"))
    page.screenshot(path=tmp_path / "feedback.png", full_page=True)
    report = page.locator(".kernellab-report").first
    expect(report).to_contain_text("should be used, but isn't")
    assert (LINE in report.inner_text()) is not exam
    assert "Step" not in report.text_content()
