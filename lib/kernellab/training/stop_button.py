"""Ctrl-C, or Jupyter's ■, put off until it is safe.

Numba turns a KeyboardInterrupt in a compiled call into a SystemError, and its compiler may swallow one.
"""

import signal
import threading
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any, Self

from kernellab.runner import supervisor


class StopButton:
    """Inside `with`, an interrupt is only noted. It is raised by the next `heed`, as a KeyboardInterrupt."""

    def __enter__(self) -> Self:
        self._is_pressed = False
        is_main = threading.current_thread() is threading.main_thread()  # No other thread is ever interrupted.
        self._listens = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if self._listens:
            signal.signal(signal.SIGINT, self._press)
        return self

    def __exit__(self, *_: object) -> None:
        if self._listens:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def heed(self) -> None:
        if self._is_pressed:
            self._is_pressed = False
            raise KeyboardInterrupt

    def before(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        """`kernel`, with `heed` before each call."""

        def call(*args: Any) -> Any:
            self.heed()
            return kernel(*args)

        return call

    def _press(self, _: int, frame: FrameType | None) -> None:
        self._is_pressed = True
        # A wait for the runner may last minutes, and its session is made to be interrupted.
        if any(each.f_code is supervisor.Child.receive.__code__ for each, _ in traceback.walk_stack(frame)):
            self.heed()
