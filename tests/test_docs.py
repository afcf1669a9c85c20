"""The manual's Python and its commands run, page by page, and its site has every public name."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from numba import njit
from PIL import Image

import kernellab as kl
import kernellab_engine
from kernellab import golden, nn
from kernellab.bench.peers import to_onnx
from kernellab_engine import loops
from kernellab_grader.authoring import scaffold
from kernellab_grader.commands import sample_class as demo
from kernellab_grader.course import files
from tests.cuda.lesson import python
from tests.grader.tiny import BIN, rows
from tests.lessons.masters import master
from tests.test_public_names import EXERCISES, NAMES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ELSEWHERE = {
    "architecture.md": "tests/grader/lms grades with its platform",
    "exercises.md": "tests/grader/authoring/test_manual.py follows it as a walk-through",
    "cluster.md": "it needs Slurm",
    "marking.md": "it configures nbgrader",
    "hub.md": "it configures a JupyterHub",
    "gpu.md": "it needs the simulator's process, and has a test of its own",
}


def examples(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    """Its lines that call kernellab. The others install, or start a server."""
    lines = "".join(examples(ROOT / page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("kernellab ") and not line.startswith("kernellab mark ")]


def shell(lines, folder, status=0):
    env = os.environ | {"HOME": str(folder), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", "\n".join(lines)], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def write_model(path):
    path.write_bytes(to_onnx(kl.datasets.course_cnn().model().graph([kl.datasets.mnist_test()[0][:20]])))


@pytest.fixture
def course(tmp_path):
    return scaffold.init(tmp_path / "course", {demo.LESSON: scaffold.built_in_masters()[demo.LESSON]})


def readers_names(folder):
    """What a page takes its reader to have at hand."""
    images, labels = (array[:20] for array in kl.datasets.mnist_test())
    cnn, rng = kl.datasets.course_cnn(), np.random.default_rng(0)
    write_model(folder / "net.onnx")
    Image.fromarray(images[0, :, :, 0]).save(folder / "cat.jpg")
    (folder / "classes.txt").write_text("\n".join("abcdefghij"), encoding="utf-8")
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


@pytest.mark.slow
def test_the_gpu_example_runs_on_the_simulator():
    # The course's CNN would take the simulator minutes, so the reader's `model` is a small one.
    prelude = """
import numpy as np, kernellab as kl, kernellab_engine
from kernellab import nn
model = nn.Softmax()(nn.Flatten()(nn.ReLU()(nn.Input2d("images", 3, 4, 2))))
images = np.random.default_rng(0).normal(size=(2, 3, 4, 2))
"""
    printed = python("\n".join([prelude, *examples(ROOT / "docs/gpu.md")]))
    assert printed.startswith("Every layer") and " cuda " in printed and " engine " in printed


@pytest.mark.slow
def test_the_first_commands_make_a_course_and_grade_it(tmp_path, course):
    guide, readme = commands("docs/instructor.md"), commands("README.md")[2:]  # tests/cli has the learner's
    assert readme[0].startswith("kernellab demo ") and guide[0] == "kernellab doctor"
    assert [line.split("#")[0].split() for line in readme[1:]] == [line.split("#")[0].split() for line in guide[1:4]]
    download = {"sample01_1_11_mine.ipynb": course.handout(demo.LESSON).read_bytes()}
    files.write(tmp_path / "my-course/submissions.zip", files.zip_bytes(download))
    shell(guide, tmp_path)
    assert (tmp_path / "my-course/course.zip").is_file()
    assert rows(tmp_path / "my-course/results")["1"]["status"] == "ok"


@pytest.mark.slow
def test_the_commands_that_release_a_lesson_run(course):
    shell(commands("docs/lessons.md"), course.root)
    assert (course.root / "course.zip").is_file()


def test_the_test_cell_that_is_shown_is_a_masters():
    (shown,) = (text for text in examples(ROOT / "docs/lessons.md", "text") if "HIDDEN TESTS" in text)
    assert shown.strip() in [cell.source for cell in master("01_linear").cells]


@pytest.mark.slow
def test_the_late_work_example_charges_for_what_the_extension_leaves(course):
    submitted = course.submitted("sample-01", demo.LESSON)
    files.write(submitted, course.handout(demo.LESSON).read_bytes())
    files.write(submitted.with_name("timestamp.txt"), "2027-03-08 12:00:00 UTC")
    files.write(course.root / "extensions.csv", *examples(ROOT / "docs/policy.md", "csv"))
    shell(commands("docs/policy.md"), course.root)
    assert rows(course.root / "results")["sample-01"]["days_late"] == "1"


@pytest.mark.slow
def test_the_debuggers_commands_say_what_its_page_says(tmp_path, course):
    files.write(tmp_path / f"{demo.LESSON}.ipynb", demo.sample_notebook(course, demo.LESSON, [demo.FLIPPED]))
    write_model(tmp_path / "net.onnx")
    on_notebook, on_engine = commands("docs/debugger.md")
    headline = shell([on_notebook], tmp_path, status=1).splitlines()[0]
    assert "First divergence" in headline and headline in (ROOT / "docs/debugger.md").read_text(encoding="utf-8")
    shell([on_engine], tmp_path)
    assert (tmp_path / "net.html").is_file()


def build_site(config, folder):
    return subprocess.run([BIN / "mkdocs", "build", "-f", config, "-d", folder], capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    built = build_site(ROOT / "mkdocs.yml", folder)
    assert built.returncode == 0, built.stderr
    return {page.stem: BeautifulSoup(page.read_bytes(), "html.parser") for page in folder.glob("*.html")}


def anchors(page):
    return {tag["id"] for tag in page.select("[id]")}


def test_the_reference_has_every_public_name(site):
    names = {f"{module}.{name}" for module in NAMES for name in NAMES[module].split()}
    assert names - anchors(site["reference"]) == set()
    assert set(EXERCISES.split()) - {code.text for code in site["reference"].select("td code")} == set()


def test_the_site_fetches_nothing(site):
    fetched = {tag.get("src", tag.get("href")) for page in site.values() for tag in page.select("[src], link")}
    assert fetched and [address for address in fetched if "//" in address] == []


def test_each_kind_of_broken_link_fails_the_build(tmp_path):
    links = ["gone.md", "index.md#gone", "#lost", "../README.md", "gone/"]
    files.write(tmp_path / "docs/index.md", "".join(f"[there]({link})\n" for link in links))
    files.write(tmp_path / "mkdocs.yml", f"INHERIT: {ROOT / 'mkdocs.yml'}\nnav: [index.md]\nplugins: []\n")
    built = build_site(tmp_path / "mkdocs.yml", tmp_path / "site")
    assert built.returncode == 1
    assert [link for link in links if not re.search(f"WARNING.*'{re.escape(link)}'", built.stderr)] == []


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_the_links_of_pages_outside_the_site_lead_somewhere(page, site):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", (ROOT / page).read_text(encoding="utf-8")):
        assert (ROOT / path).exists(), path
        assert not anchor or anchor in anchors(site[Path(path).stem]), anchor


def test_the_first_page_lists_every_other():
    index = (ROOT / "docs/index.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"]({page.name})" not in index] == ["index.md"]
