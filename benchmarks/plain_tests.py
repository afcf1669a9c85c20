"""What a plain test pays for using a student's objects from another process, beside the same test in one process.

python benchmarks/plain_tests.py

The time is CPU time, of the judge and the sandbox together.
"""

import json
import time
from typing import Any

from kernellab_grader import judge

ANSWER = """
import time
import numpy as np

tape = []

class Tensor:
    def __init__(self, data, back=None):
        self.data, self.grad, self.back = data, np.zeros_like(data), back
        tape.append(self)

    def __matmul__(self, other):
        def back(grad):
            self.grad += grad @ other.data.T
            other.grad += self.data.T @ grad
        return Tensor(self.data @ other.data, back)

    def square(self):
        return Tensor(self.data**2, lambda grad: np.add(self.grad, 2 * self.data * grad, out=self.grad))

    def backward(self):
        self.grad += 1
        while tape:
            (last := tape.pop()).back and last.back(last.grad)

class SGD:
    def __init__(self, weights):
        self.weights = weights

    def step(self):
        for weight in self.weights:
            weight.data -= 1e-5 * weight.grad
            weight.grad[:] = 0

def own_seconds():
    return time.process_time()
"""
SET_UP = "x, w = np.ones((64, 784)), Tensor(np.ones((784, 10)))\noptimiser = SGD([w])"
TESTS = {
    "read an attribute": ("w = Tensor(np.ones(3))", "w.back", 2000),
    "a step of training, 64 × 784 × 10": (SET_UP, "(Tensor(x) @ w).square().backward(); optimiser.step()", 200),
}
TIMED = """
import time
import numpy as np
{set_up}
started = time.process_time(), own_seconds()
for _ in range({times}):
    {step}
seconds = time.process_time() - started[0] + own_seconds() - started[1]
"""


def notebook(answer: str, tests: list[str]) -> bytes:
    roles: list[dict[str, Any]] = [{"solution": True}, *[{"grade": True, "points": 1}] * len(tests)]
    cells: list[dict[str, Any]] = [
        {"cell_type": "code", "source": source, "outputs": [], "execution_count": None}
        | {"metadata": {"nbgrader": {"grade_id": f"cell-{number}", **role}}}
        for number, (source, role) in enumerate(zip([answer, *tests], roles, strict=True))
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()


def main() -> None:
    tests = [TIMED.format(set_up=set_up, step=step, times=times) for set_up, step, times in TESTS.values()]
    master = notebook(ANSWER, [f"{test}print(seconds)" for test in tests])
    result = judge.grade(judge.Job("lesson", master, notebook(ANSWER, []), "secret"))
    assert result.notebook and all(result.points.values()), (result.traceback, result.outcomes)
    printed = [cell["outputs"][0]["text"] for cell in json.loads(result.notebook)["cells"][-len(tests) :]]
    for (name, (*_, times)), test, text in zip(TESTS.items(), tests, printed, strict=True):
        exec(ANSWER, names := dict[str, Any]())
        started = time.process_time()
        exec(test, names)
        across, alone = (1e3 * each / times for each in (float("".join(text)), time.process_time() - started))
        print(f"{name}: {across:.2f} ms in grading, {alone:.4f} ms in one process")


if __name__ == "__main__":
    main()
