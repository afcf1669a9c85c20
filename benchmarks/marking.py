"""Marks a class's written answers in Chromium, and counts the keys and the wait between answers.

python benchmarks/marking.py FOLDER [--students 250] [--picture docs/images/marking.png]

The question is lesson 2's. The answers are model-written: each joins one reply to either part, drawn with a fixed seed.
FOLDER keeps the graded course, so that only the first run has to make it.
"""

import argparse
import csv
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from playwright.sync_api import Page, sync_playwright

from kernellab_grader import judge
from kernellab_grader.authoring import scaffold
from kernellab_grader.commands import runs
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.course import files
from kernellab_grader.grading.options import Options
from kernellab_grader.judge.job import Job, Result
from kernellab_grader.notebooks import autograded, reading
from kernellab_grader.notebooks.handouts import WRITTEN_ANSWER
from kernellab_grader.notebooks.master import read_master
from kernellab_grader.notebooks.matching import rebuild
from kernellab_grader.records.status import Status

LESSON = "02_pooling"
# The marker's items, by the key that each gets. The page starts with 1, "Correct.", and 2, for no answer at all.
RUBRIC = {
    "3": ("Part 1: the reason is the ReLU before each pooling layer.", 1),
    "4": ("Part 2: a ReLU straight after the pooling hides the bug too.", 0.5),
    "5": ("Part 2: say what this means for test inputs.", 0.5),
    "6": ("Part 2: name a network that pools negative values.", 1),
}
# Each reply, with the key of the item that it deserves.
FIRST = {
    "Both pooling layers follow a ReLU, so every window is non-negative and starting at 0 changes nothing.": "",
    r"After a ReLU we have $x_i \ge 0$, so $\max(0, x_1, \dots, x_4) = \max(x_1, \dots, x_4)$.": "",
    "The ReLU has already clipped the negatives. An all-negative window never reaches `max_pool2d`.": "",
    "In the picture it goes conv → ReLU → pool, twice. Pooling only ever sees values that are **zero or more**.": "",
    "Their kernel really computes relu(maxpool(x)), and x has just been through a ReLU, so that is the same thing.": "",
    "ReLU comes first, so there is nothing negative to pool.": "",
    "The bug needs a window with only negative numbers, and the layer before it can't output any.": "",
    r"With $y = \mathrm{relu}(z)$ the smallest possible maximum is 0, which is exactly their starting value.": "",
    "I printed the minimum of the input to each pooling layer, and it is 0.0 because of the activation before it.": "",
    "Each pool gets rectified activations. The wrong branch is dead code in this network.": "",
    "MNIST pixels lie between 0 and 1, so the network has no negative numbers.": "3",
    "Softmax only cares about the biggest logit, so small errors in pooling wash out.": "3",
}
SECOND = {
    "Conv → pool → linear, with no activation. Tests must cover all that a kernel accepts, not one model's data.": "",
    "Put tanh in place of ReLU: a window of −0.9s should give −0.9. So test with inputs of both signs.": "",
    "A leaky ReLU before the pooling would show it. Passing on one data set proves little; add all-negative cases.": "",
    "Pool a normalised image (mean 0), and dark regions become 0. Tests should include such edge cases.": "",
    r"With batch norm before the pool, about $2^{-4}$ of the windows are all negative. Tests need signed data.": "",
    "Any net with no ReLU on either side of the pool. Test the function against its spec, not just end to end.": "",
    "With ELU,\n\n   ```python\n   max_pool2d(-np.ones((1, 1, 2, 2)), 2, 2)\n   ```\n   matters, so test it.": "",
    "Remove the ReLUs and it breaks. Real data doesn't reach every branch, so we should design inputs that do.": "",
    "A purely linear conv stack with pooling. Lesson: choose inputs that could make the code fail.": "",
    "If the activation were GELU the small negatives would be lost. Good tests cover the whole range of inputs.": "",
    "Swap the order, so that it is conv → pool → ReLU. Tests should have negative inputs.": "4",
    "A network that uses tanh instead of ReLU.": "5",
    "A bigger network, such as ResNet. We should test on more images.": "6",
}
OPENINGS = ("1. {}\n2. {}", "**Part 1.** {}\n\n**Part 2.** {}", "(1) {}\n\n(2) {}", "{}\n\n{}", "- {}\n- {}")
# From the key to the first moment after the frame that shows its effect.
TIMER = """window.waits = [];
addEventListener("keydown", ({key, timeStamp}) => requestAnimationFrame(() => setTimeout(() => {
  if (key === "Enter") waits.push(performance.now() - timeStamp);
  window.isDrawn = true;
})), true)"""


def read_only(job: Job) -> Result:
    """The judge's reading and writing. There is no code to run, so this spares the start of a sandbox for each."""
    parts = rebuild(read_master(job.master), reading.read(job.submitted, []), [])
    return Result(Status.OK, points={"written": None}, notebook=autograded.write(parts, {}, {}, []))


def make_class(folder: Path, students: int) -> dict[str, str]:
    """Grades the class unless that is done. Returns the keys that each student's answer deserves."""
    blocks = scaffold.built_in_masters()[LESSON].read_text(encoding="utf-8").split("# %%")
    index = next(index for index, block in enumerate(blocks) if '"grade_id": "written"' in block)
    files.write(folder / "master.py", "# %%".join(["", *blocks[index - 1 : index + 1]]))
    is_new = not (folder / "graded/results").exists()
    course = scaffold.init(folder / "graded", {LESSON: folder / "master.py"}) if is_new else None
    draw, deserved = random.Random(0), {}
    for student in (f"sample-{number:03}" for number in range(1, students + 1)):
        first, second = draw.choice(list(FIRST)), draw.choice(list(SECOND))
        deserved[student], answer = FIRST[first] + SECOND[second] or "1", draw.choice(OPENINGS).format(first, second)
        if course:
            notebook = sample_notebook(course, LESSON, [(WRITTEN_ANSWER, answer)])
            files.write(folder / "download" / student / LESSON / f"{LESSON}.ipynb", notebook)
    if course:
        with mock.patch.object(judge, "grade", read_only):
            runs.grade(course, folder / "download", course.results_folder, Options(), jobs=1)
    return deserved


def keys_for(text: str) -> str:
    """The marker's part: reading the answer on the page."""
    return "".join(key for reply, key in (FIRST | SECOND).items() if key and reply in text) or "1"


def mark_all(page: Page, picture: Path | None) -> tuple[int, int]:
    """Returns how many answers were shown, and how many keys they took, not counting the typing of the rubric."""
    for comment, off in RUBRIC.values():
        page.keyboard.type(f"n{comment}\n{off}\n")
    page.keyboard.type("".join(RUBRIC))  # a new item is given to the answer at hand
    page.evaluate(TIMER)
    answers = presses = 0
    while "All marked" not in page.inner_text("#left"):
        answers += 1
        for key in [*keys_for(page.inner_text("[aria-current] .prose")), "Enter"]:
            if picture and key == "Enter" and answers > 100 and page.inner_text("#score") == "1.5 of 2":
                page.screenshot(path=picture)
                picture = None
            page.evaluate("window.isDrawn = false")
            page.keyboard.press(key)
            page.wait_for_function("() => window.isDrawn")
            presses += 1
    return answers, presses


def main(folder: Path, students: int, picture: Path | None) -> None:
    deserved, course = make_class(folder, students), folder / "marked"
    shutil.rmtree(course, ignore_errors=True)
    shutil.copytree(folder / "graded", course)
    command = [sys.executable, "-m", "kernellab", "mark", "--as", "marker-1", "--no-browser", "--port", "0"]
    started = time.perf_counter()
    with (
        subprocess.Popen(command, cwd=course, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout
            address = server.stdout.readline().split()[-1]
            print(f"The page is ready after {time.perf_counter() - started:.1f} s.")
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            page = chromium.new_page(viewport={"width": 1360, "height": 720})
            page.goto(address)
            meter = page.context.new_cdp_session(page)
            meter.send("Performance.enable", {"timeDomain": "threadTicks"})
            answers, presses = mark_all(page, picture)
            used = {each["name"]: each["value"] for each in meter.send("Performance.getMetrics")["metrics"]}
            waits = sorted(page.evaluate("waits"))
            page.click("#finish")
            print(server.communicate()[0])
        finally:
            server.kill()

    with (course / "results/grades.csv").open(encoding="utf-8-sig", newline="") as table:
        finals = {row["student_id"]: float(row["score"]) for row in csv.DictReader(table) if row["final"] == "yes"}
    wanted = {student: 2 - sum(RUBRIC.get(key, ("", 0))[1] for key in keys) for student, keys in deserved.items()}
    print(f"{len(finals.items() & wanted.items())} of {students} grades are final, with the points that they deserve.")
    print(f"{presses} keys: {presses / students:.2f} a student, {presses / answers:.2f} for each of {answers} answers.")
    print(f"From Enter to the next answer: median {statistics.median(waits):.0f} ms, longest {waits[-1]:.0f} ms.")
    print(f"The page's CPU time, with these probes: {used['TaskDuration'] / presses * 1000:.0f} ms a key.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--students", type=int, default=250)
    parser.add_argument("--picture", type=Path)
    main(**vars(parser.parse_args()))
