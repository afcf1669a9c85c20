"""Wheels made from the installed package, so that a bundle needs no checkout, no build tools and no network."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata

from packaging.requirements import Requirement

from kernellab import datasets
from kernellab_grader.course import files
from kernellab_grader.course.paths import package_folder

INSTRUCTOR_EXTRAS = {"all", "dask", "teach", "test"}


@dataclass(frozen=True)
class Wheel:
    version: str
    requirements: list[Requirement]
    members: dict[str, bytes]

    @property
    def filename(self) -> str:
        return f"kernellab-{self.version}-py3-none-any.whl"

    def needs(self, extras: Iterable[str]) -> list[Requirement]:
        """What is installed with these extras."""
        return _chosen(self.requirements, extras)

    @property
    def content(self) -> bytes:
        return files.zip_bytes(self.members)


def student_wheel() -> Wheel:
    """The `kernellab` package and the data alone."""
    return _wheel("student", _library(), leave_out=INSTRUCTOR_EXTRAS)


def grader_wheel() -> Wheel:
    """With the grader and the engine, but without the built-in masters."""
    members = _library() | _package("kernellab_grader", without="masters") | _package("kernellab_engine")
    return _wheel("grader", members, leave_out={"all", "dask", "test"})


def _library() -> dict[str, bytes]:
    data = [*sorted(datasets.FOLDER.glob("*.npz")), *datasets.FOLDER.glob("README.md")]
    code = _package("kernellab", without="handouts")  # the instructor chooses which lessons go out
    return code | {f"kernellab/data/{file.name}": file.read_bytes() for file in data}


def _package(name: str, without: str = "") -> dict[str, bytes]:
    folder = package_folder(name)
    paths = [path.relative_to(folder.parent) for path in sorted(folder.rglob("*")) if path.is_file()]
    return {
        path.as_posix(): (folder.parent / path).read_bytes()
        for path in paths
        if not any(part == "__pycache__" or part.startswith(".") for part in path.parts) and path.parts[1] != without
    }


def _wheel(edition: str, members: dict[str, bytes], leave_out: set[str]) -> Wheel:
    installed = metadata.metadata("kernellab")
    # No index can hold a local version, so pip takes this file, and sees a changed bundle as an upgrade.
    version = f"{installed['Version'].partition('+')[0]}+{edition}.h{files.digest(*members.values())[:8]}"
    extras = [extra for extra in installed.get_all("Provides-Extra", []) if extra not in leave_out]
    requirements = _chosen(map(Requirement, installed.get_all("Requires-Dist", [])), extras)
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
    return Wheel(version, requirements, members)


def _chosen(requirements: Iterable[Requirement], extras: Iterable[str]) -> list[Requirement]:
    settings = [{"extra": extra} for extra in extras]
    return [each for each in requirements if not each.marker or any(map(each.marker.evaluate, settings))]


def _record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
