"""A student's first kernel, typed into a released lesson in a real JupyterLab."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.lab import open_in_lab
from tests.lessons.masters import SOLUTIONS

pytestmark = [pytest.mark.browser, pytest.mark.slow]

ANSWER = """@njit
def relu(x):
    values = x.ravel()
    out = np.zeros(x.size, dtype=x.dtype)
    for index in range({stop}):
        out[index] = max(values[index], 0)
    return out.reshape(x.shape)"""


def cell_with(page, text):
    """JupyterLab draws only the cells in view, so this one is scrolled to first."""
    page.evaluate(
        """text => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const index = notebook.widgets.findIndex(cell => cell.model.sharedModel.source.includes(text));
            return notebook.scrollToItem(index, 'center');
        }""",
        text,
    )
    return page.locator(".jp-CodeCell").filter(has=page.locator(".cm-content", has_text=text))


def run(page, text, typing=None):
    cell = cell_with(page, text)
    cell.locator(".cm-content").click()
    if typing:
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(typing)
    page.keyboard.press("ControlOrMeta+Enter")
    return cell.locator(".jp-OutputArea")


def test_a_student_reads_the_diagnosis_mends_the_kernel_and_earns_the_points(page, tmp_path):
    notebook = tmp_path / "01_linear.ipynb"
    shutil.copy(SOLUTIONS.parent / "assignments" / "01_linear" / notebook.name, notebook)
    with open_in_lab(notebook) as address:
        page.goto(address)
        page.get_by_text("| Idle").wait_for()
        run(page, "import kernellab as kl")

        run(page, "def relu(x)", typing=ANSWER.format(stop="x.size + 1"))
        report = run(page, "kl.check(relu,")
        expect(report).to_contain_text("Your code reads values[", timeout=120_000)
        expect(report).to_contain_text("out[index] = max(values[index], 0)")
        page.screenshot(path=tmp_path / "diagnosis.png")

        run(page, "def relu(x)", typing=ANSWER.format(stop="x.size"))
        expect(run(page, "kl.questions.Kernel(relu,")).to_contain_text("3 of 3", timeout=120_000)
