"""What a sandbox sees of the file system: the libraries and nothing else.

It is a list of what is allowed, and never a whole prefix, because a course may lie anywhere: beside the
environment, inside it, or around it. All paths are real ones, so that no link shows a hidden folder twice.
"""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kernellab.runner import answer_paths
from kernellab_grader.course.paths import package_folder

INSTRUCTOR_PACKAGES = ("kernellab_grader", "kernellab_engine")
_SYSTEM = (
    *("/bin", "/lib", "/lib32", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/usr/share/fonts", "/usr/share/zoneinfo"),
    *("/sys/devices/system/cpu", "/nix/store"),
)


@dataclass(frozen=True)
class View:
    readable: tuple[Path, ...]  # none lies inside another
    hidden: tuple[Path, ...]  # each lies inside a readable folder
    private: tuple[Path, ...]  # all that must stay unseen, wherever it lies
    links: dict[Path, Path]  # symbolic links on the way to what is readable
    import_path: tuple[Path, ...]


def view(private_folders: tuple[str, ...] = (), *, answers: bool = True) -> View:
    package = package_folder("kernellab")
    libraries = [path for path in map(Path, sys.path) if path.is_absolute() and _holds_distributions(path)]
    named = [*map(Path, _SYSTEM), *_python(), *libraries, package, *_data_files()]
    named += map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    named = [path for path in named if path.is_absolute() and path.exists()]

    private = [Path(folder).resolve() for folder in private_folders]
    # A folder that holds the environment can't be hidden whole. It shows only the parts named above.
    real = {path.resolve() for path in named} - set(private)
    hidden = [folder for folder in private if not any(path.is_relative_to(folder) for path in real)]
    around = [folder for folder in private if folder not in hidden]
    hidden += [part for folder in around for part in _all_but(folder, real)]
    hidden += [package_folder(name).resolve() for name in INSTRUCTOR_PACKAGES]
    if not answers:
        hidden += [*answer_paths(), package.resolve() / "__pycache__"]

    readable = _outermost(real)
    return View(
        readable=readable,
        hidden=_outermost(path for path in hidden if path.exists() and _within(path, readable)),
        private=_outermost(path for path in hidden if path.exists()),
        links={link: link.readlink() for path in named for link in _links(path) if not _within(link, readable)},
        import_path=tuple(dict.fromkeys([package.parent, *libraries])),
    )


def _python() -> list[Path]:
    parts = [Path(prefix, part) for prefix in {sys.prefix, sys.base_prefix} for part in ("lib", "lib64")]
    return [Path(sys.executable), Path(sys.prefix, "pyvenv.cfg"), Path(sysconfig.get_path("stdlib")), *parts]


def _data_files() -> list[Path]:
    from kernellab import datasets

    return sorted(datasets.FOLDER.glob("*.npz"))


def _holds_distributions(folder: Path) -> bool:
    """An editable install puts source folders on the path too, and the masters lie in one of those."""
    return any(folder.glob("*.dist-info")) or folder.name in ("site-packages", "dist-packages")


def _all_but(folder: Path, kept: set[Path]) -> Iterator[Path]:
    for child in folder.iterdir():
        if child.is_symlink() or child in kept:
            continue
        if any(path.is_relative_to(child) for path in kept):
            yield from _all_but(child, kept)
        else:
            yield child


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    kept: list[Path] = []
    for path in sorted(paths):
        if not _within(path, kept):
            kept.append(path)
    return tuple(kept)


def _links(path: Path) -> Iterator[Path]:
    """Every symbolic link that is followed on the way to a path."""
    for step in (*reversed(path.parents), path):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link
            yield from _links(link.parent / link.readlink())
