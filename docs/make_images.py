"""Draws the manual's pictures again. It needs the extra `test` and Chromium.

python docs/make_images.py [diagnosis] [explorer] [speed]
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numba import njit
from playwright.sync_api import Page, sync_playwright

import kernellab as kl
from kernellab.debugger import BugHunt
from kernellab.debugger.explorer.page import write_page
from kernellab.debugger.explorer.recording import Recorder

IMAGES = Path(__file__).with_name("images")


@njit
def max_pool2d(x: np.ndarray, size: int, stride: int) -> np.ndarray:
    batch, channels, height, width = x.shape
    out = np.empty((batch, channels, (height - size) // stride + 1, (width - size) // stride + 1), x.dtype)
    for image, channel, row, col in np.ndindex(out.shape):
        best = 0.0
        for down, across in np.ndindex(size, size):
            best = max(best, x[image, channel, row * stride + down, col * stride + across])
        out[image, channel, row, col] = best
    return out


@contextmanager
def browser_page(width: int) -> Iterator[Page]:
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium.new_page(viewport={"width": width, "height": 900}, device_scale_factor=1.5)


def diagnosis() -> None:
    report = kl.check(max_pool2d, "max_pool2d")
    with browser_page(800) as page:
        page.set_content(f'<!doctype html><body style="font: 14px sans-serif; margin: 0">{report.to_html()}')
        page.locator("body").screenshot(path=IMAGES / "diagnosis.png")


def explorer() -> None:
    cnn, builder, images = kl.datasets.course_cnn(), BugHunt("the manual")["A"], kl.datasets.mnist_test()[0][:8]
    with tempfile.TemporaryDirectory() as folder, browser_page(1180) as page:
        file = Path(folder, "explorer.html")
        write_page(file, "the course CNN", Recorder(cnn.model(), builder, [images], kl.diff(cnn, builder, images)))
        page.goto(file.as_uri())
        page.locator(".kl-verdict code").wait_for()
        page.locator("#explorer").screenshot(path=IMAGES / "explorer.png")


def speed() -> None:
    work = ["cnn", "resnet18", "resnet50", "mobilenet", "minilm", "training", "--rounds", "25", "--layers"]
    subprocess.run([sys.executable, "-m", "kernellab", "bench", *work, "--plot", IMAGES / "speed.png"], check=True)


if __name__ == "__main__":
    pictures = {draw.__name__: draw for draw in (diagnosis, explorer, speed)}
    for name in sys.argv[1:] or pictures:
        pictures[name]()
