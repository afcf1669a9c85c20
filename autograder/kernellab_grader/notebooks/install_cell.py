"""A handout's first cell, which installs kernellab on Colab and does nothing where it is installed."""

import inspect
import json
import re

from nbformat import NotebookNode, v4

_TITLE = "# @title On Colab, run this cell first. It installs kernellab.\n"  # Colab shows it as a heading
_TEXT = r'"(?:[^"\\\n]|\\.)*"'
_ANY_VERSION = re.compile(re.escape(_TITLE) + rf"def _install\(.*\n(?:(?: .*)?\n)*+_install\({_TEXT}, {_TEXT}\)")


def install_cell(lesson: str, address: str) -> NotebookNode:
    """`address` is where the bundle can be downloaded. If it is empty, the student is asked for the file."""
    arguments = json.dumps([lesson, address], ensure_ascii=False)[1:-1]
    source = f"{_TITLE}{inspect.getsource(_install)}\n\n_install({arguments})"
    folded = {"deletable": False, "editable": False, "cellView": "form", "jupyter": {"source_hidden": True}}
    return v4.new_code_cell(source, id="install", metadata=folded)


def is_install_cell(code: str) -> bool:
    """One to which a student has added code isn't."""
    return bool(_ANY_VERSION.fullmatch(code.strip()))


# The cell holds this function's text, so it may use nothing else from this file.
def _install(lesson: str, address: str) -> None:
    import importlib.util
    import sys

    if getattr(importlib.util.find_spec("kernellab"), "origin", None):
        return
    if "google.colab" not in sys.modules:
        raise RuntimeError(f"{sys.executable} has no kernellab. Start Jupyter as your course's README says.")

    import subprocess
    import tempfile
    import zipfile
    from collections.abc import Iterator
    from pathlib import Path
    from urllib.request import urlretrieve

    def package_in(path: Path) -> str | None:
        """A course's zip has a wheel, and kernellab's source is a package itself."""
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    if Path(name).match("wheels/kernellab-*.whl"):
                        return archive.extract(name, tempfile.mkdtemp())
                    if Path(name).match("lib/kernellab/__init__.py"):
                        return str(path.resolve())
        return None

    def candidates() -> Iterator[Path]:
        yield from sorted(Path().glob("*.zip"), key=lambda path: -path.stat().st_mtime)
        if address:
            try:
                yield Path(urlretrieve(address, Path(tempfile.mkdtemp(), "course.zip"))[0])
                print(f"{address} doesn't give the course's zip.")
            except OSError as error:
                print(f"{address} can't be downloaded: {error}")
        print("Choose your course's zip: the one that this notebook came in.")
        importlib.import_module("google.colab.files").upload()
        yield from Path().glob("*.zip")

    for path in candidates():
        if package := package_in(path):
            break
    else:
        raise RuntimeError("No zip with kernellab in it was uploaded. Run this cell again, and choose your course's.")

    pip = subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", package], capture_output=True, text=True)
    if pip.returncode:
        raise RuntimeError(f"pip couldn't install kernellab:\n{pip.stderr}")
    importlib.invalidate_caches()

    # The lesson's own files, where none of that name is here yet.
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            member.filename = f"/{member.filename}".partition(f"/{lesson}/")[2] if package.endswith(".whl") else ""
            if member.filename and not member.filename.endswith(".ipynb") and not Path(member.filename).exists():
                archive.extract(member)
    print("kernellab is installed. Go on with the next cell.")
