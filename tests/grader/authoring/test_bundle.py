import ast
import io
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from kernellab_grader.authoring import scaffold, wheels
from kernellab_grader.notebooks.pairs import read_master
from tests.grader.tiny import kernellab, refusal


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    course = scaffold.init(tmp_path_factory.mktemp("bundle"))
    course.master("01_linear").with_name("notes.txt").write_text("for staff")
    course.handout("01_linear").with_name("stray.py").write_text("for staff")
    kernellab(course.root, "bundle", "course.zip")
    return course, unzip((course.root / "course.zip").read_bytes())


def unzip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def wheel_of(members):
    (name,) = (name for name in members if name.endswith(".whl"))
    return name


def test_it_holds_the_handouts_and_the_means_to_install(bundled):
    course, members = bundled
    notebooks = {f"{lesson}/{lesson}.ipynb": course.handout(lesson).read_bytes() for lesson in course.lessons}
    others = {"README.md", "nbgrader_config.py", "requirements.txt", "environment.yml", wheel_of(members)}
    assert members.keys() == {*notebooks, *others}
    assert notebooks.items() <= members.items()
    environment = yaml.safe_load(members["environment.yml"])
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    assert {"jupyterlab>=4.2", "nbgrader<0.10,>=0.9.5"} < set(environment["dependencies"][:-1])
    assert b"kernellab[lab,nbgrader,pretrained]==" in members["requirements.txt"]
    assert environment["dependencies"][-1] == {"pip": [f"./{wheel_of(members)}"]}


def test_it_holds_no_solution_hidden_case_or_secret(bundled):
    course, members = bundled
    wheel = unzip(members[wheel_of(members)])
    assert {name.partition("/")[0] for name in wheel if ".dist-info" not in name} == {"kernellab"}
    everything = b"\n".join([*members.values(), *wheel.values()])
    solved = next(c for c in read_master(course, "03_convolution").notebook.cells if "def conv2d" in c.source)
    innermost = max(solved.source.splitlines(), key=lambda line: len(line) - len(line.lstrip())).strip()
    for secret in (course.secret(), innermost, "for staff", "hidden.score(", "BEGIN SOLUTION"):
        assert secret.encode() not in everything


def test_a_solution_in_the_library_stops_the_bundle(bundled, monkeypatch):
    course, _ = bundled
    monkeypatch.setattr(wheels, "_library", lambda: {"kernellab/oops.py": course.master("03_convolution").read_bytes()})
    assert "kernellab/oops.py would leak" in refusal(course.root, "bundle", "leaky.zip")
    assert not (course.root / "leaky.zip").exists()


def test_later_lessons_can_be_held_back(bundled):
    course, _ = bundled
    kernellab(course.root, "bundle", "first.zip", "--lesson", "01_linear")
    members = unzip((course.root / "first.zip").read_bytes())
    assert [name for name in members if name.endswith(".ipynb")] == ["01_linear/01_linear.ipynb"]


def test_the_library_imports_only_what_a_plain_install_brings():
    wheel = wheels.student_wheel()
    sources = [data for name, data in wheel.members.items() if name.endswith(".py")]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module}
    homes = packages_distributions()
    needed = {name.lower().replace("_", "-") for module in modules for name in homes.get(module.partition(".")[0], [])}
    assert "numba" in needed and needed - {"kernellab"} <= {each.name for each in wheel.needs([])}


def test_pip_installs_it_from_any_folder_with_no_index(bundled, tmp_path):
    course, _ = bundled
    zipfile.ZipFile(course.root / "course.zip").extractall(tmp_path / "bundle")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", "site"]
    subprocess.run([*pip, "-r", "bundle/requirements.txt"], cwd=tmp_path, check=True)
    script = "from kernellab import datasets; assert len(datasets.mnist_test()[1]) == 10000; print(datasets.FOLDER)"
    folder = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "site", text=True)
    assert Path(folder.strip()).resolve() == (tmp_path / "site/kernellab/data").resolve()
