"""The rules on imports that import-linter can't state. Its own are in pyproject.toml."""

import ast
import graphlib
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
FOLDERS = ("lib/kernellab", "solutions/kernellab_engine", "autograder/kernellab_grader")
PACKAGES = [Path(folder).name for folder in FOLDERS]
INTERNAL = re.compile(
    r"llvmlite\b|numba\.(core|cpython|experimental|extending|np|parfors|stencils|_|cuda\.(sim|disp|_))"
)


def dotted_names(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield ast.unparse(node)


def test_one_folder_imports_numbas_internals():
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*.py")]
    users = {file for file in files if any(map(INTERNAL.match, dotted_names(file)))}
    assert users and users <= set((ROOT / "lib/kernellab/numba_internals").rglob("*.py"))


@pytest.mark.parametrize("package", PACKAGES)
def test_no_files_import_each_other(package):
    """import-linter compares siblings, and so misses a cycle through a package's __init__.py."""
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules


def test_every_package_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for extra, lines in project["optional-dependencies"].items() if extra != "test" for line in lines]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"] + extras}
    graph = grimp.build_graph(*PACKAGES, include_external_packages=True, cache_dir=None)
    imported = {module.partition(".")[0] for module in graph.modules} - {*PACKAGES, *sys.stdlib_module_names}
    providers = packages_distributions()
    assert [name for name in imported if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))] == []
