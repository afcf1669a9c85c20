"""The explorer as a widget, in a real JupyterLab."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from tests.debugger.test_explorer import checked, point
from tests.lab import open_in_lab

pytestmark = [pytest.mark.browser, pytest.mark.slow]

CELL = """import kernellab as kl
from kernellab.debugger import BugHunt
kl.explore(kl.datasets.course_cnn(), BugHunt("a hunt for the tests")["A"])"""


@pytest.fixture
def lab(tmp_path):
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [new_code_cell(CELL), new_code_cell("")]
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), tmp_path / "explore.ipynb")
    with open_in_lab(tmp_path / "explore.ipynb") as address:
        yield address


def test_choose_draw_and_point_in_jupyterlab(lab, page, tmp_path):
    sent = []
    page.on("websocket", lambda channel: "kernels" in channel.url and channel.on("framesent", lambda f: sent.append(f)))
    page.set_viewport_size({"width": 1400, "height": 1250})
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    page.locator(".kl-verdict code").wait_for()
    expect(checked(page, "Layer")).to_have_class("kl-wrong")
    golden_says = page.locator(".kl-scores > b").last

    page.get_by_role("radio", name="sample 1", exact=True).click()
    expect(golden_says).to_have_text("2")
    box = page.locator(".kl-chooser input")
    expect(box).to_have_value("1")
    box.press_sequentially("50")  # After the 1 that it holds, that is a sample beyond the last.
    box.press("Enter")
    expect(golden_says).to_have_text("9")
    expect(box).to_have_value("99")

    pad = page.locator(".kl-pad canvas").bounding_box()
    for step, (x, y) in enumerate([(0.2, 0.2), (0.75, 0.2), (0.4, 0.9)]):
        page.mouse.move(pad["x"] + x * pad["width"], pad["y"] + y * pad["height"], steps=3)
        if step == 0:
            page.mouse.down()
    page.mouse.up()
    expect(golden_says).to_have_text("7")
    page.screenshot(path=tmp_path / "light.png")

    # From here on, nothing may go to Python. Nor may JupyterLab take the arrow keys for itself.
    before = len(sent)
    assert before
    page.get_by_role("radio", name="c2, conv2d").click()
    page.get_by_role("radio", name="channel 3").click()
    point(page, 9, 4, 24, 24)
    expect(page.locator(".kl-verdict code")).to_have_text("c2[0, 3, 9, 4]")
    page.locator(".kl-maps").press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".kl-verdict code")).to_have_text("c2[0, 3, 11, 4]")
    assert len(sent) == before

    page.get_by_role("button", name="Clear", exact=True).click()
    expect(golden_says).to_have_text("9")
    page.locator(".kl-pad canvas").focus()
    for key in ["Space", *["ArrowDown"] * 5, "Space"]:
        page.keyboard.press(key)
    expect(golden_says).to_have_text("1")

    light = page.locator(".kl-explorer").evaluate("e => getComputedStyle(e).backgroundColor")
    page.evaluate("void jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
    expect(page.locator(".kl-explorer")).not_to_have_css("background-color", light)
    expect(page.locator("#jupyterlab-splash")).to_be_hidden()
    page.screenshot(path=tmp_path / "dark.png")

    page.locator(".kl-maps").press("Control+s")
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
    assert nbformat.read(tmp_path / "explore.ipynb", 4).cells[0].outputs

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.get_by_role("radio", name="sample 1", exact=True).click()
    expect(page.locator(".kl-status")).to_contain_text("run this cell again")
    expect(page.locator(".kl-explorer")).to_have_attribute("aria-busy", "false")
