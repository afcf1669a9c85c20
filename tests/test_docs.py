"""The manual's Python runs, page by page, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest
from numba import njit

import kernellab as kl
import kernellab_engine
from kernellab import golden, nn
from kernellab.bench.peers import to_onnx
from kernellab_engine import loops
from tests.lessons.masters import master

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ELSEWHERE = {
    "exercises.md": "tests/course follows it as a walk-through",
    "instructor.md": "it needs Slurm",
    "hub.md": "it configures a JupyterHub",
    "gpu.md": "it needs a GPU or the simulator's process",
}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def readers_names(folder):
    """What a page takes its reader to have at hand."""
    images, labels = (array[:20] for array in kl.datasets.mnist_test())
    cnn, rng = kl.datasets.course_cnn(), np.random.default_rng(0)
    (folder / "net.onnx").write_bytes(to_onnx(cnn.model().graph([images])))
    modules = {"kl": kl, "np": np, "nn": nn, "golden": golden, "kernellab_engine": kernellab_engine}
    networks = {"cnn": cnn, "model": cnn, "network": cnn, "images": images, "labels": labels}
    arrays = {"x": rng.random((1, 28, 28, 1)), "weight": rng.random((2, 28, 1, 1)), "bias": np.ones(2)}
    kernels = {"conv2d": loops.conv2d, "np": np, "njit": njit}
    exec(next(c.source for c in master("06_training").cells if "def conv2d_backward(" in c.source), kernels)
    return modules | networks | arrays | kernels | {"grad": rng.random((1, 2, 28, 1))}


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if examples(p) and p.name not in ELSEWHERE], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = readers_names(tmp_path)
    for number, source in enumerate(examples(page)):
        file = tmp_path / f"example{number}.py"
        file.write_text(source, encoding="utf-8")
        exec(compile(source, file, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
