"""A student's function, as the master's cells see it."""

import builtins
import re
import sys
from dataclasses import dataclass, field
from typing import Any, ClassVar

from kernellab import runner
from kernellab.faults import Diagnosis, Fault


class RaisedError(Exception):
    """A call to a student's function gave no value."""

    fault: Fault

    def __str__(self) -> str:
        return str(self.fault)


class Handle(runner.Kernel):
    """A function that raises what the student's raises. kernellab gets its kernel from `runner.pack`."""

    sessions: ClassVar[dict["Handle", runner.Session]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self not in self.sessions:
            self.sessions[self] = runner.Session(self, rules=False)
        outcome = self.sessions[self].call(args, kwargs, checked=False)
        sys.stdout.write(outcome.printed)
        if outcome.fault:
            raise _as_exception(outcome.fault)
        return outcome.value

    @property
    def __name__(self) -> str:
        return self.name

    @classmethod
    def close_all(cls) -> None:
        """What a function did to its process in one test cell must not reach the next."""
        while cls.sessions:
            cls.sessions.popitem()[1].close()


@dataclass(frozen=True)
class LiveHandle(Handle):
    """A kernel to kernellab's checks, and to anything else the function in the student's running notebook."""

    running: Any = field(default=None, compare=False, repr=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.running(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.running, name)


def _as_exception(fault: Fault) -> RaisedError:
    """A test may expect an exception, so `except ValueError` must catch a ValueError, and nothing else."""
    kind = NotImplementedError if fault.slug == Diagnosis.NOT_IMPLEMENTED else None
    if fault.slug == Diagnosis.EXCEPTION and (named := re.search(r"\b[A-Z]\w*Error\b", fault.message)):
        kind = getattr(builtins, named[0], None)
    bases = (RaisedError, kind) if kind and not issubclass(kind, UnicodeError) else (RaisedError,)
    error = type(bases[-1].__name__, bases, {})()
    error.fault = fault
    return error
