"""Where everything is in a course."""

import json
import os
import secrets
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from traitlets.config import Config, PyFileConfigLoader

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.course.config import JUDGE_SETTINGS
from kernellab_grader.course.contents import Contents
from kernellab_grader.course.paths import (
    CONFIG,
    CONTENTS,
    FORMAT,
    POLICY,
    PRIVATE,
    RELEASE,
    SECRET_FILE,
    SOURCE,
    exercise_files,
)


class LostError(KernellabError):
    """A course that has grades lacks a file on which they rest."""


@dataclass(frozen=True)
class Course:
    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> "Course":
        """The course that holds this folder."""
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            if (folder / CONFIG).is_file() and (folder / SOURCE).is_dir():
                course = cls(folder)
                course.config  # noqa: B018 - refuse a newer format before anything is touched
                return course
        raise KernellabError(f"{start} is not in a course. Go to one, or make one with: kernellab init DIR")

    @cached_property
    def config(self) -> Config:
        """What nbgrader_config.py tells nbgrader."""
        try:
            return PyFileConfigLoader(CONFIG, path=str(self.root)).load_config()
        except (Exception, SystemExit) as error:
            raise KernellabError(f"{self.root / CONFIG}: {error.__cause__ or error}") from error

    @property
    def db_url(self) -> str:
        return str(self.config.CourseDirectory.get("db_url") or f"sqlite:///{self.root / 'gradebook.db'}")

    @property
    def db_file(self) -> Path | None:
        """None when the gradebook is on a database server."""
        return self.root / self.db_url.removeprefix("sqlite:///") if self.db_url.startswith("sqlite:///") else None

    @property
    def private(self) -> Path:
        return self.root / PRIVATE

    @property
    def records_file(self) -> Path:
        return self.private / "records.db"

    @property
    def earlier_folder(self) -> Path:
        """The answers of earlier terms."""
        return self.private / "earlier"

    @property
    def policy_file(self) -> Path:
        return self.root / POLICY

    @property
    def submitted_folder(self) -> Path:
        return self.root / "submitted"

    @property
    def results_folder(self) -> Path:
        return self.root / "results"

    @property
    def lessons(self) -> list[str]:
        return sorted(folder.name for folder in (self.root / SOURCE).iterdir() if self.has_lesson(folder.name))

    def has_lesson(self, lesson: str) -> bool:
        return any((self.folder(lesson) / name).is_file() for name in (f"{lesson}.py", f"{lesson}.ipynb", CONTENTS))

    def choose(self, names: tuple[str, ...] | list[str]) -> list[str]:
        """The lessons named, or all of them."""
        for name in names:
            if name not in self.lessons:
                raise KernellabError(f"there is no lesson {name!r}. The lessons are: {', '.join(self.lessons)}")
        if not self.lessons:
            raise KernellabError(f"{self.root / SOURCE} has no lesson. A master is {SOURCE}/<lesson>/<lesson>.py")
        return sorted(set(names)) or self.lessons

    def folder(self, lesson: str) -> Path:
        return self.root / SOURCE / lesson

    def contents(self, lesson: str) -> Contents:
        return Contents.of(self.folder(lesson))

    def notebooks(self, lesson: str) -> list[str]:
        """Their names, in order. Below, `notebook` is one of these, and by default the one named like the lesson."""
        return list(self.contents(lesson).masters)

    def master(self, lesson: str) -> Path:
        """Of a lesson that has no lesson.toml."""
        return self.folder(lesson) / f"{lesson}.py"

    def source(self, lesson: str, notebook: str = "") -> Path:
        """A master as a notebook, which is what nbgrader reads."""
        return self.folder(lesson) / f"{notebook or lesson}.ipynb"

    def is_saved(self, lesson: str) -> bool:
        return all(self.source(lesson, notebook).is_file() for notebook in self.notebooks(lesson))

    def saved_master(self, lesson: str) -> bytes:
        """All of the lesson as one notebook, which is what the judge reads. See `joining`."""
        return self.contents(lesson).saved(self.root, self.config)

    def handout(self, lesson: str, notebook: str = "") -> Path:
        return self.root / RELEASE / lesson / f"{notebook or lesson}.ipynb"

    def submitted(self, student: str, lesson: str, notebook: str = "") -> Path:
        return self.submitted_folder / student / lesson / f"{notebook or lesson}.ipynb"

    def autograded(self, student: str, lesson: str, notebook: str = "") -> Path:
        return self.root / "autograded" / student / lesson / f"{notebook or lesson}.ipynb"

    @property
    def exercises(self) -> list[Path]:
        return exercise_files(self.root)

    @property
    def secret_file(self) -> Path:
        return self.root / SECRET_FILE

    def secret(self) -> str:
        """What the hidden cases are drawn from. A fresh clone has none, so it is made on first use."""
        if not self.secret_file.is_file():
            if self.has_grades:
                raise self.lost(self.secret_file, "write new text into it. Everything is then graded on new cases")
            self.private.mkdir(exist_ok=True)
            with os.fdopen(os.open(self.secret_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(secrets.token_hex(32).encode() + b"\n")
        secret = self.secret_file.read_text(encoding="utf-8").strip()
        if not secret:
            raise KernellabError(f"{self.secret_file} is empty. Restore it, or write new text into it.")
        return secret

    @property
    def is_outdated(self) -> bool:
        """A colleague may have committed the newer format's settings, while the records here are still the old ones."""
        return self.config.Course.get("format", FORMAT) < FORMAT or (self.private / "register.json").exists()

    @property
    def has_gradebook(self) -> bool:
        return self.db_file is None or self.db_file.exists()

    @property
    def has_grades(self) -> bool:
        return (
            any(self.root.glob("autograded/*/*/*.ipynb"))
            or _has_rows(self.db_file, "SELECT 1 FROM grade WHERE coalesce(auto_score, manual_score) IS NOT NULL")
            or _has_rows(self.records_file, "SELECT 1 FROM judgements")
        )

    def require_whole(self) -> None:
        """What is missing would be made anew, and grades would change with nothing to show why."""
        missing = [path for path in (self.records_file, self.db_file, self.policy_file) if path and not path.exists()]
        if missing and self.has_grades:
            loss = {self.records_file: "attempts, rosters and extensions", self.policy_file: "due dates and penalties"}
            raise self.lost(missing[0], f"make an empty file there. The {loss.get(missing[0], 'marks')} are then gone")
        self.secret()

    def lost(self, path: Path, last_resort: str) -> LostError:
        return LostError(
            f"{path} is missing, and this course has grades. Restore it from a backup. If you have none, {last_resort}."
        )

    def guard_config(self) -> None:
        path = (self.root / CONFIG).with_suffix(".json")
        try:
            settings = json.loads(path.read_bytes()) if path.exists() else {}
            if not JUDGE_SETTINGS.items() <= settings.setdefault("Autograde", {}).items():
                settings["Autograde"] |= JUDGE_SETTINGS
                files.write(path, json.dumps(settings, indent=2) + "\n")
        except (ValueError, AttributeError) as error:
            raise KernellabError(f"{path}: not nbgrader's settings ({error}). Mend it, or delete it.") from error


def _has_rows(database: Path | None, query: str) -> bool:
    if database is None or not database.is_file():
        return False
    with closing(sqlite3.connect(database)) as connection:
        try:
            return connection.execute(query).fetchone() is not None
        except sqlite3.DatabaseError as error:
            return "no such table" not in str(error)  # one that is locked or damaged may well have some
