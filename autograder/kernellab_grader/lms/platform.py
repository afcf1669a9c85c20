"""What a platform's module provides. To add a platform, put one file in `platforms/` that defines `platform`."""

import functools
import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace

from kernellab_grader.lms.files import File
from kernellab_grader.lms.tables import Table
from kernellab_grader.lms.upload import Upload
from kernellab_grader.records.dates import DateReader
from kernellab_grader.records.facts import Sheet

CHECKPOINTS = ".ipynb_checkpoints"
THIS_ASSIGNMENT = "*"  # in a handle such as `moodle/*:7`, until it is known which lesson a download is of


@dataclass(frozen=True)
class Sent:
    """A file, and what its path says about it. `Attempt` explains the fields that it shares."""

    file: File
    sender: str
    filename: str  # as the student named it
    name: str = ""
    folder: str = ""  # in nbgrader's layout, the folder that stands for the lesson
    number: int = 0
    marked_late: bool | None = None
    label: str = ""
    is_anonymous: bool = False
    is_timestamp: bool = False
    ambiguity: str = ""  # why the path doesn't settle whose it is

    def holding(self, member: File) -> "Sent":
        return replace(self, file=member, filename=member.name, is_timestamp=False)


class Platform(ABC):
    name: str  # in handles, and of its folder in results/
    order: int  # platforms are tried from the lowest up, so the most distinctive file names go first
    has_assignments = True  # whether one download is of one lesson
    uploads: tuple[str, ...] = ()  # how the names of the files that it writes end

    @abstractmethod
    def read_download(self, files: list[File], lessons: Collection[str], rosters: list[Sheet]) -> list[Sent]:
        """The files that are some student's. None of them, if the download isn't from this platform."""

    def read_roster(self, table: Table, dates: DateReader) -> Sheet | None:
        """None if the sheet isn't this platform's. One that is about a single assignment has THIS_ASSIGNMENT as its
        lesson, and in its handles."""
        return None

    def write_uploads(self, upload: Upload) -> None:
        """One lesson's final grades and feedback, if the platform takes them."""
        return None


@functools.cache
def platforms() -> list[Platform]:
    package = importlib.import_module("kernellab_grader.lms.platforms")
    names = [f"{package.__name__}.{module.name}" for module in pkgutil.iter_modules(package.__path__)]
    return sorted((importlib.import_module(name).platform for name in names), key=lambda platform: platform.order)


def scoped(handle: str, lesson: str) -> str:
    kind, _, value = handle.partition(":")
    return f"{kind.replace(THIS_ASSIGNMENT, lesson)}:{value}"
