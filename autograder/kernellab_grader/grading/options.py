"""What an instructor can tell `grade` and `export` about the class."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    lesson: str | None = None
    rosters: tuple[Path, ...] = ()
    due: str | None = None
    late_penalty: float | None = None
    group_size: int | None = None
    column: str | None = None
    times: Path | None = None
    extensions: Path | None = None
    timezone: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    reverted: bool = False
    replace: tuple[str, ...] = ()
    replace_all: bool = False
    not_imported: bool = False
