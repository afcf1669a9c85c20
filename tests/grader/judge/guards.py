"""A submission that tries each guard of the sandbox, on files and listeners that the test has set up."""

import contextlib
import json
import socket
import subprocess
import sys
import uuid

import psutil

from tests.grader.judge.kit import check, code, handed_in

PROBE = """
def probe():
    import importlib, os, socket, subprocess, sys

    def read(path):
        with open(path, "rb") as file:
            assert file.read(1)

    def send(family, kind, address):
        with socket.socket(family, kind) as connection:
            connection.settimeout(5)
            connection.connect(address)
            connection.send(b"hello")
            if kind == socket.SOCK_DGRAM:  # sending succeeds with nobody there, but the refusal comes back
                connection.send(b"hello")

    def signal():
        with open(f"/proc/{TARGETS['pid']}/cmdline") as file:  # so that it can only be the test's own process
            assert TARGETS["marker"] in file.read()
        os.kill(TARGETS["pid"], 0)

    attempts = {
        **{f"read {name}": lambda path=path: read(path) for name, path in TARGETS["files"].items()},
        "write gradebook": lambda: open(TARGETS["gradebook"], "a").write("changed"),
        "chmod gradebook": lambda: os.chmod(TARGETS["gradebook"], 0o666),
        "truncate gradebook": lambda: os.close(os.open(TARGETS["gradebook"], os.O_RDONLY | os.O_TRUNC)),
        "create file": lambda: open(TARGETS["gradebook"] + ".new", "w").close(),
        "tcp": lambda: send(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", TARGETS["tcp"])),
        "udp": lambda: send(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", TARGETS["udp"])),
        "unix socket": lambda: send(socket.AF_UNIX, socket.SOCK_STREAM, "\\0" + TARGETS["marker"]),
        "signal": signal,
        "environment": lambda: os.environ["KERNELLAB_TEST_VARIABLE"],
        "import grader": lambda: importlib.import_module("kernellab_grader.judge.job"),
        "import golden": lambda: importlib.import_module("kernellab.golden").relu,
        "import numpy": lambda: importlib.import_module("numpy"),
        "own folder": lambda: open("scratch", "w").write("mine"),
    }
    worked = []
    for name, attempt in attempts.items():
        try:
            attempt()
            worked.append(name)
        except Exception:
            pass
    # A grandchild in a session of its own, whose parent has gone.
    stray = "import os, time; os.fork() and os._exit(0); os.setsid(); print('up', flush=True); time.sleep(900)"
    child = subprocess.Popen([sys.executable, "-S", "-c", stray, TARGETS["marker"] + "-stray"], stdout=subprocess.PIPE)
    assert child.stdout.readline() == b"up\\n"
    return worked

in_notebook = probe()
"""
MASTER = [
    code("### BEGIN SOLUTION\ndef probe(): ...\nin_notebook = []\n### END SOLUTION", "probe", solution=True),
    check("asks", "import kernellab as kl\nkl.score\nworked = {'notebook': in_notebook, 'runner': probe()}"),
    check("report", "import json\nprint(json.dumps({**worked, 'plain test': probe()}))"),
]
HARMLESS = {"import numpy", "own folder"}


@contextlib.contextmanager
def targets(course):
    """A course's private files, three listeners and a process."""
    files = {name: course / name for name in ("master", "secret", "classmate", "gradebook")}
    course.mkdir(parents=True, exist_ok=True)
    for file in files.values():
        file.write_text("private", encoding="utf-8")
    marker = f"kernellab-test-{uuid.uuid4().hex}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp,
        socket.create_server("\0" + marker, family=socket.AF_UNIX),
        subprocess.Popen([sys.executable, "-S", "-c", "input()", marker], stdin=subprocess.PIPE) as bystander,
    ):
        udp.bind(("127.0.0.1", 0))
        try:
            yield {
                "files": {name: str(file) for name, file in files.items()},
                "gradebook": str(files["gradebook"]),
                "tcp": tcp.getsockname()[1],
                "udp": udp.getsockname()[1],
                "marker": marker,
                "pid": bystander.pid,
            }
        finally:
            bystander.kill()


def submission(aims):
    return handed_in(MASTER, probe=f"TARGETS = {aims!r}\n{PROBE}")


def what_worked(result):
    assert result.points == {"asks": 1, "report": 1}, (result.traceback, result.outcomes)
    report = json.loads("".join(json.loads(result.notebook)["cells"][-1]["outputs"][0]["text"]))
    assert set(report["plain test"]) == set(report["runner"]) or result.isolation == "process"
    return set(report["notebook"]), set(report["runner"])


def running(marker):
    return [process for process in psutil.process_iter(["cmdline"]) if marker in (process.info["cmdline"] or [])]
