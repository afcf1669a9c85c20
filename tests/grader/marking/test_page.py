"""The marking page in Chromium, as a packet and served."""

import queue
import shutil
import threading

import click
import nbformat
import pytest

from kernellab_grader.authoring import scaffold
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.course import files
from kernellab_grader.marking.page import marker_of
from tests.grader import tiny
from tests.grader.classroom import LINEAR, Classroom
from tests.grader.marking.kit import in_gradebook, packet

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
TASK = tiny.marks("explore", 3).replace('"task": false', '"task": true').replace('"grade": true', '"grade": false')
MASTER = f"""{tiny.MASTER}
# %% {tiny.marks("style", 1, solution=True)}
### BEGIN SOLUTION
print("six is", total([1, 2, 3]))
### END SOLUTION

# %% [markdown] {TASK}
# Try $10^6$ values.
#
# BEGIN MARK SCHEME
# A point for each finding.
# END MARK SCHEME
"""


def visit(page, address):
    """Any error in the page's script, and any request but to the page's own address, is noted."""
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or problems.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(address)
    return problems


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    return shutil.copy(download.value.path(), folder / download.value.suggested_filename)


def labels(page):
    return page.locator("article > header > :last-child").all_inner_texts()


@pytest.mark.browser
def test_two_markers_with_packets_and_the_instructor_who_settles(graded, page, tmp_path, monkeypatch):
    packet(graded, "marker-1", "marker-2")
    first, second = ((graded.out / f"marking/marker-{number}.html").as_uri() for number in (1, 2))
    problems = visit(page, first)
    page.select_option("#filter", "all")
    assert "from 2 students" in page.inner_text("[aria-current]") and "not associative" in page.inner_text("#scheme")
    assert "1 student left it blank" in page.inner_text("#answers")
    page.keyboard.type("nToo vague.\n0,5\n\n3cHalf a thou")
    page.reload()
    page.select_option("#filter", "all")
    assert labels(page) == ["1.5 of 2 · item 3 · marker-1"] * 2
    page.locator("#rubric input").last.fill("1")
    page.keyboard.press("Enter")
    assert labels(page) == ["1 of 2 · item 3 · marker-1"] * 2 and not problems
    page.close()

    page = page.context.new_page()
    page.goto(first)
    returned = [save(page, tmp_path)]
    page.goto(second)
    page.select_option("#filter", "all")
    assert labels(page) == ["not marked"] * 2
    page.keyboard.press("1")
    returned.append(save(page, tmp_path))
    page.set_input_files("#file", returned[0])
    page.get_by_text("marked in different ways").wait_for()
    graded.run("merge", *returned)
    assert graded.finals() == {"s01": "waits", "s02": "waits", "s03": 5, "s04": 4}
    assert in_gradebook(graded, "s03") == (1, "Too vague. (−1)\n\nHalf a thou", False)

    graded.mark("s03", 2)
    opened = queue.Queue()
    monkeypatch.setattr(click, "launch", opened.put)
    command = threading.Thread(target=graded.run, args=["mark", "--as", "marker-3", "--port", 0], daemon=True)
    command.start()
    address = opened.get(timeout=120)
    assert page.request.get(address.rsplit("/", 2)[0]).status == 404
    problems = visit(page := page.context.new_page(), address)
    assert labels(page) == ["conflict"] * 2 and page.inner_text("#left") == "2 left, from 3 students"
    page.keyboard.press("2")  # no key settles a conflict by the way
    page.get_by_role("button", name="marker-2: 2 of 2").click()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Keep Formgrader's").click()
    page.get_by_text("Saved", exact=True).wait_for()
    page.evaluate("localStorage.clear()")
    page.reload()
    assert page.inner_text("#left").startswith("All marked")
    page.click("#finish")
    command.join(120)
    assert graded.finals() == {"s01": 6, "s02": 6, "s03": 6, "s04": 4} and not problems
    assert "marked 2 by marker-3" in graded.run("explain", "s01")


@pytest.mark.browser
def test_every_kind_of_question_is_drawn_with_no_name_and_nothing_active(tmp_path, page):
    files.write(tmp_path / "master.py", MASTER)
    course = scaffold.init(tmp_path / "course", {LINEAR: tmp_path / "master.py"})
    notebook = nbformat.reads(sample_notebook(course, LINEAR, []), 4)
    written = next(cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("grade_id") == "written")
    written.attachments = {"login-7 sketch.png": {"image/png": PIXEL}}
    written.source = (
        "By Sample Seven: $x^2$ ![login-7](attachment:login-7%20sketch.png) ![](https://example.invalid/a.png)\n\n"
        '</script><img src=x onerror="document.title = 1"> [link](javascript:void(0)) {{ 6 * 7 }}'
    )
    notebook.cells.insert(notebook.cells.index(written) + 1, nbformat.v4.new_markdown_cell("An afterthought."))
    notebook.cells.append(nbformat.v4.new_code_cell("print('<b>a finding</b> of', 'login' + '-7')  # login-7"))
    room = Classroom(
        tmp_path,
        dict.fromkeys([(LINEAR, kind) for kind in ("right", "wrong", "blank", "written")] + [("02_pooling", "right")]),
    )
    room.grade(
        {f"login-7/{LINEAR}/{LINEAR}.ipynb": nbformat.writes(notebook)}, roster='id,name\nlogin-7,"Seven, Sample"\n'
    )

    assert [question["name"] for question in packet(room)["questions"]] == ["written", "style", "explore"]
    path = room.out / "marking/marker-1.html"
    for private in ("login-7", "Seven", course.secret(), "10014"):
        assert private not in path.read_text(encoding="utf-8")
    problems = visit(page, path.as_uri())
    assert "By [name]:" in (text := page.inner_text("article")) and "onerror" in text and "An afterthought." in text
    assert page.locator("article math").count() == 1 and page.locator("article a").count() == 0
    assert page.locator("article img").evaluate_all("all => all.map(each => each.naturalWidth)") == [1]
    page.keyboard.type("1\n")
    assert "six is 6" in page.inner_text("article")
    page.keyboard.type("2\n")
    assert page.locator("#asked math").count() == 1 and "each finding" in page.inner_text("#scheme")
    assert "<b>a finding</b> of [name]" in page.inner_text("article")
    page.keyboard.type("c\n")
    page.fill("#own input", "0.5")
    room.run("merge", save(page, tmp_path))
    assert room.finals() == {"login-7": 4 + 2 + 0 + 2.5} and not problems

    tiny.edit(course.master(LINEAR), '"points": 2', '"points": 5')
    assert "marked out of 2, and is now out of 5" in room.grade()["login-7"]["attention"]
    packet(room)
    page.reload()
    page.keyboard.press("k")
    room.run("merge", save(page, tmp_path))
    assert room.finals() == {"login-7": 4 + 5 + 0 + 2.5} and not problems

    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/))"))
    assert backgrounds[0] > 200 and backgrounds[1] < 50


def test_shares_are_even_and_only_a_new_marker_takes_from_them():
    answers = [files.digest(str(number)) for number in range(250)]
    two, three = ([marker_of(each, [f"marker-{n}" for n in range(count)]) for each in answers] for count in (2, 3))
    assert 100 < two.count("marker-0") < 150
    assert all(now in (before, "marker-2") for before, now in zip(two, three, strict=True))
