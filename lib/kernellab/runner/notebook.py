"""Runs a student's cells in a child, statement by statement. child/notebook.py is the other end."""

import os
import sys
from pathlib import Path
from typing import Any, Self

from kernellab.runner import wire
from kernellab.runner.process import Limits
from kernellab.runner.supervisor import Budget, Child

COMMAND = [sys.executable, "-P", "-m", "kernellab.runner.child.notebook"]
CELL_FILE = "<ipython-input-{}-0>"  # Numba's cache=True accepts only this form for code that has no file


class Notebook(Child):
    """Start it with COMMAND, or with that command confined, and wait for its `greeting`."""

    statement: object = None  # the one that the current request has reached

    @classmethod
    def in_folder(cls, folder: Path | str) -> Self:
        """For the user's own code, so it isn't confined. Its plots open no window."""
        return cls(COMMAND, Limits.reply_bytes, cwd=folder, env=os.environ | {"MPLBACKEND": "agg"})

    def ask(self, budget: Budget, action: str, **arguments: Any) -> dict[str, Any]:
        """The reply of the child's `Cells` method of that name. A student's code could have written any of it.

        Raises StoppedError after a crash or a hang.
        """
        self.statement = None
        self.send(wire.encode((action, arguments)))
        self.charge(budget)
        try:
            while "at" in (message := self.receive(budget)):
                self.statement = message["at"]
            return message
        finally:
            self.charge(budget)
