"""What code can change besides its arguments, and what two processes must so tell each other to act as one."""

import os
import random
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

ABSENT: Any = object()
# A test could import or unpickle any other kind of file, which would run the student's code in the judge.
SHARED_FILES = (".txt", ".csv", ".tsv", ".json", ".log", ".md", ".png", ".jpg")
MAX_FILE_BYTES = 1 << 20
_STATE_WORDS = 624  # of the Mersenne Twister

News = tuple[Any, ...]  # the name of a `take_` method, and its arguments


class Surroundings:
    """Global variables, the state of `random` and `np.random`, small files, and what a test has patched."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names, self.folder = names, Path.cwd()
        self.watched: dict[str, Any] = {}  # the variables to tell of, each with the value that the other side knows
        self.patches: list[list[Any]] = []  # an owner, an attribute, and the value that it hasn't got just now
        self.is_patched = False
        self._generators: tuple[Any, ...] = ()
        self._given = self._listing()
        self._files: dict[str, bytes] = {}

    def news(self) -> Iterator[News]:
        """What has changed here since the other side last heard."""
        for name, known in self.watched.items():
            if (value := self.names.get(name, ABSENT)) is not known:
                self.watched[name] = value
                yield self.variable(name, value)
        if (state := _generator_states()) != self._generators:
            self._generators = state
            yield "generators", *state
        listed = self._listing().items()
        files = {
            name: (self.folder / name).read_bytes()
            for name, stat in listed
            if stat != self._given.get(name) and stat[1] <= MAX_FILE_BYTES
        }
        yield from (("file", name, data) for name, data in files.items() if data != self._files.get(name))
        yield from (("file", name, None) for name in self._files.keys() - files.keys())
        self._files = files

    def variable(self, name: str, value: Any) -> News:
        return ("variable", name) if value is ABSENT else ("variable", name, value)

    def take_variable(self, name: str, value: Any = ABSENT) -> None:
        if value is ABSENT:
            self.names.pop(name, None)
        else:
            self.names[name] = value
        if name in self.watched:
            self.watched[name] = value

    def take_generators(self, pythons: Any, words: bytes, position: int, has_spare: int, spare: float) -> None:
        if type(position) is not int or not 0 <= position <= _STATE_WORDS:  # NumPy would read beyond its state
            raise ValueError("no state of a generator")
        random.setstate(pythons)
        np.random.set_state(("MT19937", np.frombuffer(words, np.uint32), position, has_spare, spare))
        self._generators = _generator_states()

    def take_file(self, name: str, data: bytes | None) -> None:
        if type(name) is not str or Path(name).name != name or not name.endswith(SHARED_FILES):
            raise ValueError(f"{name!r} is no file that may be shared")
        if data is None:
            self._files.pop(name, None)
            (self.folder / name).unlink(missing_ok=True)
        else:
            self._files[name] = data
            (self.folder / name).write_bytes(data)

    def patch(self, is_wanted: bool) -> None:
        """Put a test's patches in or take them out. They are out while the link works, which uses `open` and `len`."""
        for patch in self.patches if is_wanted != self.is_patched else ():
            owner, name, value = patch
            patch[2] = owner.__dict__.get(name, ABSENT)
            with suppress(AttributeError):
                delattr(owner, name) if value is ABSENT else setattr(owner, name, value)
        self.is_patched = is_wanted

    def _listing(self) -> dict[str, tuple[int, int]]:
        with os.scandir(self.folder) as entries:
            shared = [each for each in entries if each.name.endswith(SHARED_FILES) and each.is_file()]
            return {each.name: (each.stat().st_mtime_ns, each.stat().st_size) for each in shared}


def _generator_states() -> tuple[Any, ...]:
    state: Any = np.random.get_state()
    return random.getstate(), state[1].tobytes(), *state[2:]
