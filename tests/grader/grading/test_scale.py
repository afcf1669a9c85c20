"""Processes that really die: the coordinator, and a Dask worker."""

import os
import signal
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest

from tests.grader import tiny
from tests.grader.tiny import BIN, kernellab, refusal, scores, submit

pytestmark = pytest.mark.slow
EXPECTED = {f"sample-{number:02}": 4 if number % 2 else 1 for number in range(1, 7)}


@pytest.fixture
def download(course, tmp_path):
    for student, score in EXPECTED.items():
        own = [("running_total", f"total_{student[-2:]}")]  # identical notebooks are graded once
        submit(course, tmp_path / "download", student, (tiny.RIGHT if score == 4 else tiny.KEEPS_LAST) + own)
    return tmp_path / "download"


def finished(course):
    with closing(sqlite3.connect(course.records_file)) as records:
        is_made = records.execute("PRAGMA user_version").fetchone()[0]
        return is_made and records.execute("SELECT count(*) FROM judgements").fetchone()[0]


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_run_is_finished_by_the_next(course, download):
    with subprocess.Popen([BIN / "kernellab", "grade", download, "--jobs", "1"], cwd=course.root) as process:
        wait_until(lambda: finished(course) >= 2 or process.poll() is not None)
        process.kill()
    done = finished(course)
    assert 2 <= done < len(EXPECTED)
    assert f"Graded {len(EXPECTED) - done} " in kernellab(course.root, "grade", download, "--jobs", "2")
    assert scores(course.root / "results") == EXPECTED


def test_a_cluster_that_loses_a_worker_gives_the_same_grades(course, download, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        killed = []

        def kill_a_busy_worker():
            wait_until(lambda: finished(course) >= 1)
            victim = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
            killed.append(len(victim.processing))
            os.kill(victim.pid, signal.SIGKILL)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        kernellab(course.root, "grade", download, "--scheduler", cluster.scheduler_address)
    assert killed and killed[0] > 0
    assert scores(course.root / "results") == EXPECTED


def test_a_scheduler_that_is_not_there(course, download):
    dask = pytest.importorskip("dask")
    with socket.socket() as reserved, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert "no Dask scheduler" in refusal(course.root, "grade", download, "--scheduler", address)
