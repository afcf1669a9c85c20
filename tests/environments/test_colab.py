"""A lesson on Colab's packages, from its first cell on. `make test-colab` builds the environment and runs this.

Colab's own `google.colab` isn't on PyPI. tests/environments/colab_kernel.py stands in for the parts that we meet.
"""

import json
import os
import subprocess
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from kernellab_grader.authoring import scaffold
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks.install_cell import install_cell
from tests.grader.tiny import kernellab

PYTHON = os.environ.get("KERNELLAB_COLAB_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="run it with `make test-colab`")

LESSON = "01_linear"
KERNEL = str(Path(__file__).with_name("colab_kernel.py"))
OVERRUN = """
@njit
def overrun(x):
    out = np.zeros(x.size, x.dtype)
    for index in range(x.size):
        out[index] = max(x.ravel()[index + 1], 0)
    return out.reshape(x.shape)

print(overrun.py_func.__code__.co_filename)
kl.check(overrun, "relu")
"""
EXPLORE = """
import sys
display(kl.explore(kl.datasets.course_mlp(), kl.Builder(relu=relu), kl.datasets.mnist_test()[0][:4]))
print(sys.modules["google.colab.output"]._widgets._installed_url)
"""


def installed():
    listing = "from importlib.metadata import *; print(*(f'{d.name}=={d.version}' for d in distributions()))"
    return set(subprocess.check_output([PYTHON, "-I", "-c", listing], text=True).lower().replace("_", "-").split())


def run(cells, folder, monkeypatch, upload=""):
    spec = {"argv": [PYTHON, "-P", KERNEL, "-f", "{connection_file}"], "display_name": "Colab", "language": "python"}
    files.write(folder.parent / "jupyter/kernels/colab/kernel.json", json.dumps(spec | {"env": {"UPLOAD": upload}}))
    monkeypatch.setenv("JUPYTER_PATH", str(folder.parent / "jupyter"))
    folder.mkdir(exist_ok=True)
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, kernel_name="colab", timeout=600, resources={"metadata": {"path": folder}}).execute()
    return notebook.cells


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """The instructor's link leads to a sign-in page, so the student uploads the zip. It also has two data files."""
    home = tmp_path_factory.mktemp("colab")
    course = scaffold.init(home / "course", {LESSON: scaffold.built_in_masters()[LESSON]})
    files.write(home / "site/course.zip", "<html>Sign in</html>")
    site = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=home / "site"))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write(f'c.Course.bundle_url = "http://127.0.0.1:{site.server_port}/course.zip"\n')
    kernellab(course.root, "bundle", home / "course.zip")
    with zipfile.ZipFile(home / "course.zip", "a") as bundle:
        bundle.writestr(f"{LESSON}/data/new.txt", "handed out")
        bundle.writestr(f"{LESSON}/edited.txt", "handed out")
    files.write(home / "content/edited.txt", "mine")

    before = installed()
    assert not any(name.startswith("kernellab==") for name in before), "build the environment anew"
    lesson = nbformat.reads(sample_notebook(Course(course.root), LESSON, []), 4).cells
    with pytest.MonkeyPatch.context() as patch:
        cells = [*lesson, new_code_cell(OVERRUN), new_code_cell(EXPLORE)]
        cells = run(cells, home / "content", patch, upload=str(home / "course.zip"))
    site.shutdown()
    return SimpleNamespace(cells=cells, before=before, folder=home / "content")


def test_installing_changes_none_of_colabs_packages(colab):
    lines = Path(__file__).with_name("colab.txt").read_text(encoding="utf-8").splitlines()
    assert colab.before == {line.split()[0] for line in lines if not line.startswith("#")}
    after = installed()
    assert colab.before <= after
    assert {name.partition("==")[0] for name in after - colab.before} == {"kernellab", "greenlet", "jedi"}


def test_the_first_cell_asks_for_the_zip_and_unpacks_only_missing_files(colab):
    said = "".join(output.text for output in colab.cells[0].outputs)
    assert "doesn't give the course's zip" in said and "kernellab is installed" in said
    found = {path.name: path for path in colab.folder.rglob("*.*")}
    assert found.keys() == {"course.zip", "new.txt", "edited.txt"}
    assert (colab.folder / "data/new.txt").read_text() == "handed out" and found["edited.txt"].read_text() == "mine"


def test_the_solved_lesson_earns_every_point_and_draws_its_pictures(colab):
    tests = [
        cell for cell in colab.cells if cell.cell_type == "code" and cell.metadata.get("nbgrader", {}).get("points")
    ]
    assert len(tests) >= 2
    for cell in tests:
        assert float(cell.outputs[-1].data["text/plain"]) == cell.metadata.nbgrader.points
    outputs = [output for cell in colab.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in str(output.get("data")) for output in outputs) >= 3
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []


def test_a_report_quotes_the_line_from_a_cell_that_has_no_file(colab):
    filename, report = colab.cells[-2].outputs
    assert filename.text.startswith("/tmp/ipython-input-")
    assert "out[index] = max(x.ravel()[index + 1], 0)" in report.data["text/plain"]


def test_the_explorer_asks_for_colabs_widget_manager(colab):
    shown, manager = colab.cells[-1].outputs
    assert "application/vnd.jupyter.widget-view+json" in shown.data and manager.text == "manager.js\n"


def test_after_a_restart_the_first_cell_does_nothing(colab, monkeypatch):
    (cell,) = run([install_cell(LESSON, "")], colab.folder.with_name("empty"), monkeypatch)
    assert cell.outputs == []
