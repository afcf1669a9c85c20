"""Wheels made from the installed package, so that a bundle needs no checkout, no build tools and no network."""

import base64
import hashlib
from dataclasses import dataclass
from importlib import metadata

from packaging.requirements import Requirement

from kernellab import datasets
from kernellab_grader.course import files
from kernellab_grader.course.paths import package_folder

GRADER_ONLY = {
    *("chardet", "dateparser", "filelock", "latex2mathml", "markdown-it-py", "mdit-py-plugins", "nh3"),
    *("openpyxl", "packaging", "python-dateutil", "tomlkit", "tqdm", "tzdata"),
}
INSTRUCTOR_EXTRAS = {"all", "dask", "test"}


@dataclass(frozen=True)
class Wheel:
    version: str
    requirements: list[Requirement]  # without those of the extras
    members: dict[str, bytes]

    @property
    def filename(self) -> str:
        return f"kernellab-{self.version}-py3-none-any.whl"

    @property
    def content(self) -> bytes:
        return files.zip_bytes(self.members)


def student_wheel() -> Wheel:
    """The `kernellab` package and the data alone."""
    return _wheel("student", _library(), leave_out=GRADER_ONLY)


def grader_wheel() -> Wheel:
    """With the grader and the engine, but without the built-in masters."""
    members = _library() | _package("kernellab_grader") | _package("kernellab_engine")
    members = {name: data for name, data in members.items() if not name.startswith("kernellab_grader/masters/")}
    return _wheel("grader", members, leave_out=set())


def _library() -> dict[str, bytes]:
    data = [*sorted(datasets.FOLDER.glob("*.npz")), *datasets.FOLDER.glob("README.md")]
    return _package("kernellab") | {f"kernellab/data/{file.name}": file.read_bytes() for file in data}


def _package(name: str) -> dict[str, bytes]:
    folder = package_folder(name)
    paths = [path.relative_to(folder.parent) for path in sorted(folder.rglob("*")) if path.is_file()]
    return {
        path.as_posix(): (folder.parent / path).read_bytes()
        for path in paths
        if not any(part == "__pycache__" or part.startswith(".") for part in path.parts)
    }


def _wheel(edition: str, members: dict[str, bytes], leave_out: set[str]) -> Wheel:
    installed = metadata.metadata("kernellab")
    # No index can hold a local version, so pip takes this file, and sees a changed bundle as an upgrade.
    version = f"{installed['Version'].partition('+')[0]}+{edition}.h{files.digest(*members.values())[:8]}"
    extras = [extra for extra in installed.get_all("Provides-Extra", []) if extra not in INSTRUCTOR_EXTRAS]
    requirements = [
        requirement
        for requirement in map(Requirement, installed.get_all("Requires-Dist", []))
        if requirement.name not in leave_out
        and (not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in extras))
    ]
    headers = [
        "Metadata-Version: 2.1",
        "Name: kernellab",
        f"Version: {version}",
        f"Summary: {installed['Summary']}",
        f"Requires-Python: {installed['Requires-Python']}",
        *(f"Provides-Extra: {extra}" for extra in extras),
        *(f"Requires-Dist: {requirement}" for requirement in requirements),
    ]
    info = f"kernellab-{version}.dist-info"
    members = members | {
        f"{info}/METADATA": "\n".join([*headers, ""]).encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nGenerator: kernellab\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": b"[console_scripts]\nkernellab = kernellab.cli:main\n",
    }
    record = [f"{name},sha256={_record_hash(data)},{len(data)}" for name, data in members.items()]
    members[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,", ""]).encode()
    return Wheel(version, [requirement for requirement in requirements if not requirement.marker], members)


def _record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
