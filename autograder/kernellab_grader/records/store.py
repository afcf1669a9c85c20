"""The course's records, in one SQLite file: the facts, the bytes of every attempt, and what the judge said of them."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from kernellab.errors import KernellabError
from kernellab_grader.course.paths import FORMAT
from kernellab_grader.records.edits import Edit, Given, Slip, Typed
from kernellab_grader.records.facts import Attempt, Change, Decision, Mention, Sheet, SheetKind, Written
from kernellab_grader.records.status import Status

T = TypeVar("T")
_SCHEMA = f"""
CREATE TABLE files (digest TEXT PRIMARY KEY, deflated BLOB NOT NULL);
CREATE TABLE attempts (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE sheets (position INTEGER PRIMARY KEY AUTOINCREMENT, batch INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE decisions (position INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
CREATE TABLE judgements (lesson TEXT, digest TEXT, body TEXT NOT NULL, notebook BLOB, PRIMARY KEY (lesson, digest));
CREATE TABLE keys (position INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, handle TEXT NOT NULL);
CREATE TABLE entries (key TEXT, lesson TEXT, body TEXT NOT NULL, PRIMARY KEY (key, lesson));
CREATE TABLE due_dates (lesson TEXT PRIMARY KEY, due TEXT);
PRAGMA user_version = {FORMAT};
"""
# Records of the same format may be older than these.
_LATER_TABLES = """
CREATE TABLE IF NOT EXISTS changes (position INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS edits (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS written (lesson TEXT, assignment TEXT, body TEXT NOT NULL);
"""


@dataclass(frozen=True)
class Entry:
    """What kernellab last put under one id and lesson in nbgrader's gradebook and folders.

    Whatever differs from it there was changed by a person, or by nbgrader's exchange.
    """

    key: str
    lesson: str
    attempt: str = ""
    staged: tuple[str, ...] = ()  # digests of the files in submitted/
    digest: str = ""  # of the student's notebook that a marker last saw
    graded: str = ""  # a digest of the notebook in autograded/
    answers: dict[str, str] = field(default_factory=dict)  # by grade_id: a digest of the work that a marker sees
    maxima: dict[str, float] = field(default_factory=dict)
    points: dict[str, float | None] = field(default_factory=dict)
    reviews: dict[str, list[Any]] = field(default_factory=dict)  # by grade_id: the reason, and the mark at that time
    doubts: dict[str, str] = field(default_factory=dict)
    extension: float = 0  # seconds
    slips: dict[str, Slip] = field(default_factory=dict)  # by grade_id, of the questions that a person marks


class Store:
    """Changes last only once they are committed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def commit(self) -> None:
        self._db.commit()

    def keep(self, data: bytes) -> str:
        """Store a file's bytes. Returns their digest."""
        digest = hashlib.sha256(data).hexdigest()
        if not self.has(digest):
            self._db.execute("INSERT INTO files VALUES (?, ?)", (digest, zlib.compress(data, 1)))
        return digest

    def has(self, digest: str) -> bool:
        return self._one("SELECT 1 FROM files WHERE digest = ?", digest) is not None

    def read(self, digest: str) -> bytes:
        return zlib.decompress(self._one("SELECT deflated FROM files WHERE digest = ?", digest))

    def attempts(self) -> list[Attempt]:
        return self._all(Attempt, "SELECT body FROM attempts")

    def lessons(self) -> set[str]:
        """Those that have an attempt."""
        rows = self._db.execute("SELECT DISTINCT json_extract(body, '$.lesson') FROM attempts")
        return {lesson for (lesson,) in rows}

    def add_attempts(self, attempts: Sequence[Attempt]) -> None:
        # Only their dates tell the order of two files that have lain in one place, and here those say the opposite.
        untimed = {place: attempt for attempt in attempts if not attempt.time for place in attempt.places}
        for old in self.attempts() if untimed else []:
            for new in filter(None, map(untimed.get, old.places)):
                if new.digest != old.digest and new.saved <= old.saved:
                    self.add_attempt(replace(old, doubts=("Its file was replaced by one that has an older date.",)))
        for attempt in attempts:
            self.add_attempt(attempt)

    def add_attempt(self, attempt: Attempt) -> None:
        stored = self._one("SELECT body FROM attempts WHERE id = ?", attempt.id)
        body = _encode(_decode(Attempt, stored).seen_again(attempt) if stored else attempt)
        if body != stored:
            self._db.execute("REPLACE INTO attempts VALUES (?, ?)", (attempt.id, body))

    def sheets(self) -> list[Sheet]:
        rows = self._db.execute("SELECT batch, body FROM sheets ORDER BY position")
        return [replace(_decode(Sheet, body), batch=batch) for batch, body in rows]

    def add_sheets(self, sheets: Sequence[Sheet]) -> None:
        """The sheets of one command. A command that repeats the last adds nothing."""
        batch = self._one("SELECT max(batch) FROM sheets") or 0
        bodies = [_encode(sheet) for sheet in sheets]
        last = self._db.execute("SELECT body FROM sheets WHERE batch = ? ORDER BY position", (batch,))
        if bodies and bodies != [body for (body,) in last]:
            for body in bodies:
                self._db.execute("DELETE FROM sheets WHERE body = ?", (body,))
                self._db.execute("INSERT INTO sheets (batch, body) VALUES (?, ?)", (batch + 1, body))

    def decisions(self) -> list[Decision]:
        return self._all(Decision, "SELECT body FROM decisions ORDER BY position")

    def add_decision(self, decision: Decision) -> None:
        self._db.execute("INSERT INTO decisions (body) VALUES (?)", (_encode(decision),))

    def changes(self) -> list[Change]:
        return self._all(Change, "SELECT body FROM changes ORDER BY position")

    def changes_to(self, key: str, lesson: str) -> list[Change]:
        theirs = "json_extract(body, '$.key') = ? AND json_extract(body, '$.lesson') = ?"
        return self._all(Change, f"SELECT body FROM changes WHERE {theirs} ORDER BY position", key, lesson)

    def add_change(self, change: Change) -> None:
        self._db.execute("INSERT INTO changes (body) VALUES (?)", (_encode(change),))

    def edits(self) -> list[Edit]:
        return self._all(Edit, "SELECT body FROM edits ORDER BY id")

    def add_edit(self, edit: Edit) -> None:
        self._db.execute("INSERT INTO edits VALUES (?, ?)", (edit.id, _encode(edit)))

    def judgement(self, lesson: str, digest: str) -> dict[str, Any] | None:
        body = self._one("SELECT body FROM judgements WHERE lesson = ? AND digest = ?", lesson, digest)
        return json.loads(body) if body else None

    def graded_notebook(self, lesson: str, digest: str) -> str | None:
        data = self._one("SELECT notebook FROM judgements WHERE lesson = ? AND digest = ?", lesson, digest)
        return zlib.decompress(data).decode() if data else None

    def set_judgement(self, lesson: str, digest: str, judgement: dict[str, Any], notebook: str | None) -> None:
        data = None if notebook is None else zlib.compress(notebook.encode(), 1)
        self._db.execute("REPLACE INTO judgements VALUES (?, ?, ?, ?)", (lesson, digest, json.dumps(judgement), data))

    def keys(self) -> dict[str, str]:
        """Each id in nbgrader's gradebook, oldest first, and the handle for which it was made."""
        return dict(self._db.execute("SELECT key, handle FROM keys ORDER BY position"))

    def add_key(self, key: str, handle: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO keys (key, handle) VALUES (?, ?)", (key, handle))

    def entries(self) -> dict[tuple[str, str], Entry]:
        rows = self._db.execute("SELECT key, lesson, body FROM entries ORDER BY key, lesson")
        return {(key, lesson): _decode(Entry, body) for key, lesson, body in rows}

    def set_entry(self, entry: Entry) -> None:
        body = _encode(entry)
        if body != self._one("SELECT body FROM entries WHERE key = ? AND lesson = ?", entry.key, entry.lesson):
            self._db.execute("REPLACE INTO entries VALUES (?, ?, ?)", (entry.key, entry.lesson, body))

    def shown_due(self, lesson: str) -> datetime | None:
        """The due date that kernellab last put into the gradebook."""
        due = self._one("SELECT due FROM due_dates WHERE lesson = ?", lesson)
        return datetime.fromisoformat(due) if due else None

    def set_shown_due(self, lesson: str, due: datetime | None) -> None:
        if due != self.shown_due(lesson):
            self._db.execute("REPLACE INTO due_dates VALUES (?, ?)", (lesson, due and due.isoformat()))

    def written(self, lesson: str, assignment: str) -> list[Written]:
        """Each of the lesson's scores that was ever put into a file for this assignment of a platform."""
        return self._all(Written, "SELECT body FROM written WHERE lesson = ? AND assignment = ?", lesson, assignment)

    def add_written(self, lesson: str, assignment: str, score: Written) -> None:
        self._db.execute("INSERT INTO written VALUES (?, ?, ?)", (lesson, assignment, _encode(score)))

    def _all(self, kind: type[T], query: str, *parameters: str) -> list[T]:
        return [_decode(kind, body) for (body,) in self._db.execute(query, parameters)]

    def _one(self, query: str, *parameters: str) -> Any:
        row = self._db.execute(query, parameters).fetchone()
        return row[0] if row else None


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """A file that is new or empty gets its tables."""
    path.parent.mkdir(exist_ok=True)
    connection = sqlite3.connect(path)
    try:
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if found == 0:
            connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        elif found != FORMAT:
            raise KernellabError(f"{path} has format {found}, but this kernellab reads {FORMAT}. Upgrade it.")
        connection.executescript(_LATER_TABLES)
        yield Store(connection)
    except sqlite3.DatabaseError as error:
        raise KernellabError(f"{path}: {error}. If it is damaged, restore it from your backup.") from error
    finally:
        connection.close()


def _encode(record: Any) -> str:
    return json.dumps(asdict(record), default=datetime.isoformat, sort_keys=True)


def _decode(kind: type[T], body: str | dict[str, Any]) -> T:
    fields = json.loads(body) if isinstance(body, str) else body
    given = {name: value for name, value in fields.items() if value is not None}
    return kind(**{name: _DECODERS.get(name, _tuples)(value) for name, value in given.items()})


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


_DECODERS: dict[str, Any] = {
    **dict.fromkeys(("time", "until", "due"), datetime.fromisoformat),
    "problem": Status,
    "kind": SheetKind,
    "rows": lambda rows: tuple(_decode(Mention, row) for row in rows),
    "slips": lambda slips: {name: _decode(Slip, slip) for name, slip in slips.items()},
    "given": lambda given: _decode(Given, given),
    "typed": lambda typed: _decode(Typed, typed),
}
