"""Where everything is in a course."""

import os
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from traitlets.config import Config, PyFileConfigLoader

from kernellab.errors import KernellabError
from kernellab_grader.course.paths import CONFIG, PRIVATE, RELEASE, SECRET_FILE, SOURCE, exercise_files


def is_litter(path: Path) -> bool:
    return bool({".ipynb_checkpoints", "__pycache__", ".DS_Store"} & set(path.parts))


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
    def lessons(self) -> list[str]:
        names = sorted(folder.name for folder in (self.root / SOURCE).iterdir() if folder.is_dir())
        return [name for name in names if self.master(name).is_file() or self.source(name).is_file()]

    def choose(self, names: tuple[str, ...] | list[str]) -> list[str]:
        """The lessons named, or all of them."""
        for name in names:
            if name not in self.lessons:
                raise KernellabError(f"there is no lesson {name!r}. The lessons are: {', '.join(self.lessons)}")
        if not self.lessons:
            raise KernellabError(f"{self.root / SOURCE} has no lesson. A master is {SOURCE}/<lesson>/<lesson>.py")
        return sorted(set(names)) or self.lessons

    def master(self, lesson: str) -> Path:
        return self.root / SOURCE / lesson / f"{lesson}.py"

    def source(self, lesson: str) -> Path:
        """The master as a notebook, which is what nbgrader reads."""
        return self.master(lesson).with_name(f"{lesson}.ipynb")

    def helper_files(self, lesson: str) -> list[Path]:
        """What else lies beside a master. Hidden tests may use it, and students never get it."""
        folder = self.master(lesson).parent
        paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        pair = (self.master(lesson), self.source(lesson))
        return [path for path in paths if path not in pair and not is_litter(path.relative_to(folder))]

    def handout(self, lesson: str) -> Path:
        return self.root / RELEASE / lesson / f"{lesson}.ipynb"

    def submitted(self, student: str, lesson: str) -> Path:
        return self.root / "submitted" / student / lesson / f"{lesson}.ipynb"

    def autograded(self, student: str, lesson: str) -> Path:
        return self.root / "autograded" / student / lesson / f"{lesson}.ipynb"

    @property
    def exercises(self) -> list[Path]:
        return exercise_files(self.root)

    @property
    def secret_file(self) -> Path:
        return self.root / SECRET_FILE

    def secret(self) -> str:
        """What the hidden cases are drawn from. A fresh clone has none, so it is made on first use."""
        if not self.secret_file.is_file():
            self.private.mkdir(exist_ok=True)
            with os.fdopen(os.open(self.secret_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(secrets.token_hex(32).encode() + b"\n")
        secret = self.secret_file.read_text(encoding="utf-8").strip()
        if not secret:
            raise KernellabError(f"{self.secret_file} is empty. Restore it, or delete it to get new hidden cases.")
        return secret
