"""A student's notebook that keeps running in the sandbox while the master's plain tests use its values."""

import functools
import inspect
import io
import os
import time
import unittest
from collections.abc import Callable, Collection
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast
from unittest import mock

from kernellab import nn
from kernellab.faults import Diagnosis, Fault
from kernellab.runner import KernelError
from kernellab.runner.objects.link import LOST, LinkError, Message
from kernellab.runner.objects.remotes import place_of
from kernellab.runner.objects.surroundings import ABSENT
from kernellab.runner.supervisor import Budget, StoppedError
from kernellab.system.processes import cpu_seconds
from kernellab_grader.judge.answers import Answers, Missing, NotebookRun, collect
from kernellab_grader.judge.handles import Handle, LiveHandle
from kernellab_grader.judge.job import JobLimits
from kernellab_grader.judge.lending import JudgeEnd, JudgeSurroundings
from kernellab_grader.judge.notebook_client import NotebookClient
from kernellab_grader.judge.sides import Sides
from kernellab_grader.notebooks.master import Role
from kernellab_grader.notebooks.matching import Part
from kernellab_grader.notebooks.reading import clean
from kernellab_grader.sandbox import Sandbox

# These must run where the student's object is. A file's name that it gave could be any of the judge's.
_INSPECTING = (
    *("getsource", "getsourcelines", "findsource", "getdoc"),
    *("signature", "getfullargspec", "getmembers", "isgeneratorfunction", "isabstract"),
)
_COMPILE_SECONDS = 120


class LiveClient(NotebookClient):
    """All that is asked of it goes by the link, so that both sides keep hearing of what changes."""

    def __init__(self, sandbox: Sandbox, limits: JobLimits, surroundings: JudgeSurroundings) -> None:
        super().__init__(sandbox, limits, "--serve")
        self.surroundings, self.link = surroundings, JudgeEnd(self._exchange, surroundings)
        self.stop: Exception | None = None  # which a test may have caught, though it mustn't pass for that
        self._cells_budget: Budget | None = None
        self.start_clock()

    def ask(self, budget: Budget, action: str, **arguments: Any) -> dict[str, Any]:
        self.statement, self._cells_budget = None, budget
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                reply = self.link.request("cells", action, tuple(arguments.items()))
        except Exception as error:
            raise self.stop or StoppedError(f"sent something that can't be read ({error})") from None
        finally:
            self._cells_budget = None
        return reply if type(reply) is dict else {}

    def close(self) -> None:
        self.link.broken = LinkError(LOST)
        super().close()

    def start_clock(self) -> None:
        """A test may make any number of quick calls, as it would to the end of an endless generator."""
        self._looked, self._started = time.monotonic(), self._cpu_so_far()

    def _cpu_so_far(self) -> float:
        return time.process_time() + cpu_seconds(self.watched())

    def _exchange(self, message: Message) -> Message:
        if self.stop:
            raise self.stop
        running = budget = self._cells_budget or Budget(self.limits.call_cpu_seconds, self.limits.idle_seconds)
        compiling = Budget(_COMPILE_SECONDS, _COMPILE_SECONDS)
        try:
            if not self._cells_budget and time.monotonic() > self._looked + 1:
                self._looked, most = time.monotonic(), self.limits.notebook_cpu_seconds
                if self._cpu_so_far() - self._started > most:
                    raise StoppedError(f"kept this test going for over {most:g} s of CPU time", Diagnosis.HANG)
            self.send_quickly(message)
            while (reply := self.receive(budget)).keys() & {"at", "compiling"}:
                self.statement = reply.get("at", self.statement)
                budget = compiling if reply.get("compiling") else running
            return reply
        except Exception as error:
            self.stop = error
            raise


class LiveNotebook:
    """It starts when a cell first needs it. Like the runner, it can't see golden."""

    def __init__(
        self, parts: list[Part], sandbox: Sandbox, limits: JobLimits, names: dict[str, Any], notes: list[str]
    ) -> None:
        """`names` are the tests' global variables. A notebook whose kernels will be checked first runs whole."""
        self.sides, self.names = Sides(parts), names
        self.lessons_files: Collection[str] = {path.name for path in Path().iterdir()}
        self.run = NotebookRun(parts, limits, functools.partial(self._start, replace(sandbox, answers=False), limits))
        self.run.is_second, self.run.shows = self.sides.has_questions, not self.sides.has_questions
        self.answers = collect(parts, sandbox, limits, notes) if self.run.is_second else Answers({}, self.run.runs)
        self.client: LiveClient | None = None
        self._used: set[str] = set()  # the student's names that tests may have changed
        self._lost: set[str] = set()  # those changes, once the notebook has had to start again

    def enter(self, part: Part) -> dict[str, Missing]:
        """Run the notebook as far as this cell, and bind the student's names. Returns those that have no value."""
        theirs, exported = self.sides.live[part].theirs, self.answers.values.get(part, {})
        for name in theirs:
            self.names.pop(name, None)
        self.client = client = cast(LiveClient | None, self.run.reach(part))
        if client:
            client.start_clock()
            client.link.has_met_subclass = False
            around = client.surroundings
            around.theirs = theirs
            for name in self.sides.given - theirs.keys() if part.role is Role.TEST else ():
                around.expect_variable(name)
            for name in self.run.lacking() & self.names.keys():
                around.watched[name] = ABSENT
            around.watched |= dict.fromkeys(theirs, ABSENT)
            client.link.request("watch", *theirs)
            for name in theirs:
                value, running = exported.get(name, ABSENT), self.names.get(name, ABSENT)
                if name in self.sides.live[part].kernels and isinstance(value, Handle) and place_of(running):
                    around.take_variable(name, LiveHandle(value.name, value.payload, value.warnings, running))
                elif isinstance(value, nn.Expr) or (running is ABSENT and not isinstance(value, Missing)):
                    around.take_variable(name, value)  # it may have needed golden
        missing = {name: self.run.missing(cell) for name, cell in theirs.items() if name not in self.names}
        self.answers.values[part] = missing
        if self._lost & (theirs.keys() | self.sides.given):
            self.answers.doubts[part] = "the notebook had to start again, without what earlier tests had done to it"
        return missing

    def before_statement(self) -> None:
        if self.client:
            self.client.surroundings.expect_patches(self.sides.patched)

    def leave(self, part: Part, error: BaseException | None) -> BaseException | None:
        """Tell the notebook what the cell has left changed. Returns the error that the cell ends with."""
        if not (client := self.client):
            return error
        self.client, around, where = None, client.surroundings, error.__traceback__ if error else None
        given = self.sides.given & around.originals.keys()
        kept = {name for name in given if self.names.get(name, ABSENT) is not around.originals[name]}
        variables = {name for name in around.theirs if not callable(self.names.get(name, len))}
        self._used |= kept | variables if part.role is Role.TEST else set()
        with suppress(Exception):  # the client has noted it
            client.link.request("watch")
        for name in around.theirs:
            self.names.pop(name, None)
        around.watched, around.theirs = {}, ()
        if failure := client.stop or client.link.broken:
            self.run.close()
        match error := failure or error:
            case LinkError():
                fault = Fault(Diagnosis.OTHER, f"A value can't be sent to another process ({clean(str(error))[:300]}).")
            case StoppedError():
                fault = Fault(error.fault.slug, f"Your code {error}.")
            case BaseException() if "_fault" in vars(error):  # it may be a SystemExit, which would end the judge
                fault = vars(error)["_fault"]
            case _:
                if error and not isinstance(error, AssertionError) and client.link.has_met_subclass:
                    doubt = "it gave the test a subclass of a list, an array or the like, as a handle"
                    self.answers.doubts[part] = doubt
                return error
        return KernelError(fault).with_traceback(where)

    def finish(self) -> list[str]:
        """Run the cells that no test has needed. Returns the notes on this run, unless there was an earlier one."""
        if self.run.is_second or not self.run.order:
            return []
        self.run.advance(len(self.run.order))
        return self.run.notes()

    def _start(self, sandbox: Sandbox, limits: JobLimits) -> LiveClient:
        os.environ["NBGRADER_EXECUTION"] = "autograde"
        self._lost |= self._used
        for name in _INSPECTING:
            setattr(inspect, name, _where_it_is(inspect.unwrap(getattr(inspect, name))))
        self.names.update(isinstance=_where_it_is(isinstance), issubclass=_where_it_is(issubclass))
        vars(unittest.case)["isinstance"] = self.names["isinstance"]
        self.names.update(eval=self._in_sandbox(eval), exec=self._in_sandbox(exec))
        mock._patch.__enter__ = self._announced(inspect.unwrap(mock._patch.__enter__))  # type: ignore[method-assign]
        return LiveClient(sandbox, limits, JudgeSurroundings(self.names, self.lessons_files))

    def _announced(self, enter: Callable[..., Any]) -> Callable[..., Any]:
        """Every kind of `mock.patch` but `patch.dict` begins here."""

        @functools.wraps(enter)
        def announced(patch: Any) -> Any:
            if self.client:
                self.client.surroundings.expect_patch(patch.getter(), patch.attribute)
            return enter(patch)

        return announced

    def _in_sandbox(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The text may be the student's, as it is in `eval(repr(point))`."""

        @functools.wraps(function)
        def run(source: Any, *spaces: Any) -> Any:
            if not self.client:
                return function(source, *(spaces or [self.names]))
            others = [each for each in spaces if each is not self.names]
            return self.client.link.request("run", function, source, *others)

        return run


def _where_it_is(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def routed(target: Any, *args: Any, **kwargs: Any) -> Any:
        if not (place := place_of(target := target.running if type(target) is LiveHandle else target)):
            return function(target, *args, **kwargs)
        called = function if inspect.isbuiltin(function) else routed
        return place.request("call", called, (target, *args), tuple(kwargs.items()))

    return routed
