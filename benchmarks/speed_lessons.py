"""Does each answer of lessons 7 and 8 keep its tier, on an idle machine and beside busy loops?

The judge grades each answer once for every load, and its runners then stay loaded for all the repeats of the timing.
With --fresh every repeat is a grading of its own, which takes over ten times as long.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import jupytext
import nbformat

from kernellab_grader import judge

ROWS = """
@njit
def conv2d(x, weight, bias, stride, padding):
    batch, channels, height, width = x.shape
    padded = np.zeros((batch, channels, height + 2 * padding, width + 2 * padding), x.dtype)
    for image, channel, row, col in np.ndindex(x.shape):
        padded[image, channel, row + padding, col + padding] = x[image, channel, row, col]
    return np.ascontiguousarray(convolve_rows(padded, weight, bias)[:, :, ::stride, ::stride])
"""
VECTORS = """
@njit
def conv2d_relu(x, weight, bias):
    return relu(convolve_vectors(x, weight, bias))
"""
# The lesson, a name, the share that it must earn, and what is handed in for the last step if not the master's own.
ANSWERS = (
    ("07_speed", "contiguous rows", 0.5, ("conv2d", ROWS)),
    ("07_speed", "im2col and np.dot", 1, None),
    ("08_simd", "one vector of sums", 0.5, ("conv2d_relu", VECTORS)),
    ("08_simd", "a register tile", 1, None),
)
# It follows the master's own `question = ...`, and does as `Speed.ask` does, but for the loop.
REPEATED = """
import json, pathlib
from kernellab.questions import speed, steps, stopwatch, tiers
scale, answers = question.scale(speed.MASTER.get())
found = []
with stopwatch.readings(question.kernel, steps.exercise_for(question.exercise), 1, question.against, answers) as source:
    for _ in range({repeats}):
        try:
            found.append((steady := scale.steady_speed(source), tiers.share(question.tiers, steady)))
        except stopwatch.TimingError:
            found.append((None, None))
pathlib.Path({file!r}).write_text(json.dumps(found))
"""
Timing = tuple[float | None, float | None]  # the speed and the share, or None twice if it stayed unsteady


def grade(lesson: str, handed_in: tuple[str, str] | None, secret: str, test: str = "") -> Timing:
    """Grade the speed question alone. `test` takes the place of all that follows the question in its cell."""
    notebook = jupytext.read(Path(__file__).parents[1] / "solutions" / lesson / f"{lesson}.py")
    cells = {cell.metadata.nbgrader.grade_id: cell for cell in notebook.cells if "nbgrader" in cell.metadata}
    notebook.cells = [cell for name, cell in cells.items() if name == "test_speed" or not cell.metadata.nbgrader.grade]
    if test:
        cells["test_speed"].source = cells["test_speed"].source.partition("kl.score(")[0] + test
    master = nbformat.writes(notebook).encode()
    if handed_in:
        cells[handed_in[0]].source = handed_in[1]
    (outcome,) = judge.grade(judge.Job(lesson, master, nbformat.writes(notebook).encode(), secret)).outcomes
    return outcome.speed, None if outcome.points is None else outcome.points / outcome.max_points


def timings(lesson: str, handed_in: tuple[str, str] | None, repeats: int, fresh: bool) -> list[Timing]:
    if fresh:
        return [grade(lesson, handed_in, str(secret)) for secret in range(repeats)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "timings.json")
        grade(lesson, handed_in, "", REPEATED.format(repeats=repeats, file=str(file)))
        return json.loads(file.read_text(encoding="utf-8"))


@contextmanager
def busy_loops(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            # Linux shares the cores out by session, and each runner has its own. So must a loop, to be its equal.
            loop = subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True)
            stack.callback(stack.enter_context(loop).kill)
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--busy", type=int, nargs="+", default=[0, 4], help="numbers of busy loops")
    parser.add_argument("--jobs", type=int, help="gradings at once: by default 1 with no busy loop, and 4 with any")
    parser.add_argument("--fresh", action="store_true")
    options, lost = parser.parse_args(), 0
    for loops in options.busy:
        start, jobs = time.monotonic(), options.jobs or (len(ANSWERS) if loops else 1)
        with busy_loops(loops), ThreadPoolExecutor(jobs) as pool:
            results = pool.map(lambda answer: timings(answer[0], answer[3], options.repeats, options.fresh), ANSWERS)
            for (lesson, name, share, _), found in zip(ANSWERS, results, strict=True):
                shares, speeds = [earned for _, earned in found], [speed for speed, _ in found if speed]
                lost += len(shares) - shares.count(share)
                print(
                    f"{lesson:10}{name:19} keeps its tier {shares.count(share)} times of {len(shares)},",
                    f"{shares.count(None)} ungraded, {min(speeds, default=0):.2f}× to {max(speeds, default=0):.2f}×",
                    flush=True,
                )
        print(f"Those had {loops} busy loops, were graded {jobs} at once, and took {time.monotonic() - start:.0f} s.")
    sys.exit(1 if lost else 0)


if __name__ == "__main__":
    main()
