import gc
import os
import shutil
import signal
from collections import defaultdict
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from kernellab_grader.course import quick_start  # noqa: F401

# Tests run on every core already, where the idle threads of BLAS and OpenMP would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# With PyTorch and Numba loaded, a search for garbage walks a million objects, so let it come less often.
gc.set_threshold(50_000)

# A shell's background job ignores Ctrl-C, which some tests press.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if turn := os.environ.get("KERNELLAB_TURN"):
        waiting = list(not_in_turn(items, int(turn)))
        config.hook.pytest_deselected(items=waiting)
        items[:] = [item for item in items if item not in waiting]
    # A file's tests share its fixtures, so they stay on one worker, unless they are marked to be spread.
    for item in items:
        if not item.get_closest_marker("spread"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


def pytest_collection_finish():
    gc.freeze()  # What is imported by now stays, so no search need walk it.


def not_in_turn(items, turn):
    """Of the samples of a test that is marked `takes_turns(n)`, every nth runs, and the next ones at the next turn."""
    places = defaultdict(count)
    for item in items:
        mark = item.get_closest_marker("takes_turns")
        if mark and (next(places[item.function]) - turn) % mark.args[0]:
            yield item


@pytest.fixture(scope="session")
def shared():
    """Third-party models and sample kernels, which the repository may not hold."""
    if "KERNELLAB_SHARED" not in os.environ:
        pytest.skip("KERNELLAB_SHARED names no folder of third-party models and sample kernels")
    return Path(os.environ["KERNELLAB_SHARED"])


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("KERNELLAB_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH or in KERNELLAB_CHROMIUM")
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        chromium = playwright.chromium.launch(executable_path=program, args=quiet)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(120_000)
    yield context.new_page()
    context.close()
