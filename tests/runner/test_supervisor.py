"""The one meaning of a crash and of a hang, seen through a notebook's process."""

import sys

import pytest

from kernellab.runner import wire
from kernellab.runner.notebook import COMMAND, Notebook
from kernellab.runner.supervisor import Budget, Child, StoppedError

LEAVES_A_PROCESS = "import subprocess, sys; subprocess.Popen([sys.executable, '-S', '-c', 'input()']); sys.exit(3)"


@pytest.mark.parametrize(
    ("code", "slug", "says"),
    [
        ("while True: pass", "hang", "0.3 s of CPU time"),
        ("import time; time.sleep(99)", "hang", "waiting for 1 s"),
        ("import time; held = b'x' * (80 << 20); time.sleep(99)", "crash", "GiB of memory"),
        ("import os; os.write(1, bytes([255] * 8)); input()", "crash", "over the limit"),
        (LEAVES_A_PROCESS, "crash", "exit code 3"),
    ],
)
def test_a_child_is_stopped_with_its_cause(code, slug, says):
    child = Child([sys.executable, "-S", "-c", code], reply_bytes=1000)
    try:
        with pytest.raises(StoppedError, match=says) as caught:
            child.receive(Budget(cpu_seconds=0.3 if slug == "hang" else 9, idle_seconds=1, memory_bytes=64 << 20))
    finally:
        child.kill()
    assert caught.value.fault.slug == slug


def test_an_error_costs_one_statement_and_a_future_import_reaches_the_rest():
    python = "from __future__ import annotations\n1 / 0\ndef f(x: Unknown): return 7\nvalue = f(0)"
    notebook, budget = Notebook(COMMAND, 1 << 20), Budget(30, 30)
    try:
        notebook.greeting()
        reply = notebook.ask(budget, "run", python=python, filename="<cell>", statements=[0, 1, 2, 3], limit=0)
        kind, value = notebook.ask(budget, "export", name="value")["value"]
    finally:
        notebook.kill()
    assert reply["errors"] == ["line 2: ZeroDivisionError: division by zero"]
    assert (kind, wire.decode(value)) == ("data", 7)
