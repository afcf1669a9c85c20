"""Calls the student's function, and decides what, if anything, it did wrong."""

import copy
import dis
import inspect
import io
import sys
import threading
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals.checked import monitor, sites
from kernellab.numba_internals.checked.compiler import record
from kernellab.numba_internals.functions import Dispatcher, call_only_from_python, python_function
from kernellab.runner import wire
from kernellab.runner.checks import explain, findings, returns, threads
from kernellab.runner.checks.wrappers import Watch
from kernellab.runner.outcome import Outcome
from kernellab.runner.packing import pickling

NOT_JITTED = Fault(
    Diagnosis.NOT_JITTED,
    "Your function is plain Python: nothing that it runs is compiled by Numba.",
    hint="Put @njit on the line above its def.",
)
_DOES_NOTHING = {"RESUME", "NOP", "LOAD_CONST", "RETURN_VALUE", "RETURN_CONST"}


class Caller:
    def __init__(self, contents: dict[str, Any], *, loops: bool, moves: bool, views: bool, rules: bool) -> None:
        self.loops, self.moves, self.views, self.rules = loops, moves, views, rules
        self.contents = contents
        self.copies: dict[bool, pickling.Copy] = {}  # the function to be checked, and the function as it was written
        self.last_results: list[np.ndarray] = []
        self.uncompiled = False
        sites.sources.update(contents.get("sources", {}))

    @property
    def parallel(self) -> bool:
        return bool(self.contents.get("parallel")) or record.parallel

    def running_site(self) -> sites.Site | None:
        return findings.current_site() or sites.innermost(sys._current_frames().get(threading.main_thread().ident or 0))

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any], checked: bool) -> Outcome:
        if self.contents["refusal"] and (self.rules or "pickle" not in self.contents):
            return Outcome(fault=Fault(**self.contents["refusal"]))
        record.checking = checked
        originals = copy.deepcopy((args, kwargs)) if self.rules or checked else None
        inputs = list(findings.arrays_in((args, kwargs)))

        value, fault = self.run(args, kwargs, fill_round=0)
        results = list(findings.arrays_in(value))
        aliases = any(np.may_share_memory(result, array) for result in results for array in inputs)
        suspect, accesses = findings.suspect(), findings.accesses()
        if fault and fault.slug == Diagnosis.EXCEPTION and suspect:
            fault = suspect
        early_return = None
        if checked:
            early_return = returns.inside_a_loop(self.contents.get("functions", []), findings.current_site(), value)
        if self.rules and not fault:
            fault = self.input_fault(args, originals, aliases) or self.reuse_fault(results)
        if checked and not fault and findings.may_depend_on_unset(value):
            fault = self.unset_fault(value, originals)
            if fault and early_return and fault.slug == Diagnosis.UNINITIALIZED_OUTPUT:
                fault = replace(early_return, slug=fault.slug, message=f"{early_return.message} {fault.message}")
        suspect = early_return or suspect
        return Outcome(value, fault, aliases=aliases, suspect=suspect, uncompiled=self.uncompiled, accesses=accesses)

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any], fill_round: int) -> tuple[Any, Fault | None]:
        findings.begin(list(findings.arrays_in((args, kwargs))) if self.rules else [], fill_round)
        record.errors.clear()
        value, failure, watch, unfinished = None, None, None, False
        try:
            loaded = self.load()
            function = loaded.function
            threads.allow(record.checking)
            if self.rules and is_empty(function):
                raise NotImplementedError
            if record.checking and self.contents["uses_numba"] and not isinstance(function, Dispatcher):
                watch = Watch(loaded.namespaces)
                value = watch.call(function, args, kwargs)
            else:
                value = function(*args, **kwargs)
        except BaseException as error:
            failure = explain.fault_for(error)
            # What is missing may be just the part that is compiled.
            unfinished = isinstance(error, NotImplementedError) or type(error) is NameError
        self.uncompiled = watch is not None and not watch.compiled_calls
        if self.rules and not unfinished and (refusal := self.refusal(watch)):
            return None, refusal
        return value, findings.first_fault() or failure

    def load(self) -> pickling.Copy:
        if record.checking not in self.copies:
            self.copies[record.checking] = pickling.loads(self.contents["pickle"])
            call_only_from_python(self.copies[record.checking].function)
        loaded = self.copies[record.checking]
        sys.modules.update(loaded.modules)
        for namespace in loaded.namespaces:  # Numba can't link a recursive function whose module it can't find
            name = str(namespace.get("__name__"))
            sys.modules.setdefault(name, ModuleType(name))
        return loaded

    def refusal(self, watch: Watch | None) -> Fault | None:
        """The fault of a function whose arithmetic isn't the student's own compiled code."""
        if not self.contents["uses_numba"]:
            return NOT_JITTED
        if watch and watch.arithmetic:
            worker, site = watch.arithmetic
            if not watch.compiled_calls:
                return replace(NOT_JITTED, **sites.location(site))
            message = f"Your wrapper isn't compiled, yet it does arithmetic with {worker}."
            hint = "A wrapper may allocate, pad and reshape. Move the rest into @njit code."
            return Fault(Diagnosis.BORROWED, message, hint, **sites.location(site))
        operators = [("an operator", site) for site in record.array_operators if not record.has_loops]
        whole_array_work = [(f"{name} on a whole array", site) for name, site in record.numpy_calls or operators]
        if self.moves:
            whole_array_work += record.rearrangements + (watch.rearrangements if watch else [])
        if self.loops and whole_array_work:
            worker, site = whole_array_work[0]
            message = f"This exercise asks for your own loops, but {worker} does the work here."
            hint = "Write it as a loop over single elements."
            return Fault(Diagnosis.BORROWED, message, hint, **sites.location(site))
        return None

    def input_fault(self, args: tuple[Any, ...], originals: Any, aliases: bool) -> Fault | None:
        for position, (after, before) in enumerate(zip(args, originals[0], strict=True)):
            if isinstance(before, np.ndarray) and after.tobytes() != before.tobytes():
                changed = np.argwhere(_differs(before, after.reshape(before.shape)))
                index = tuple(changed[0].tolist()) if len(changed) else None
                where = f" at {list(index)}" if index else ""
                message = f"Your function changed its input {self.parameter(position)}{where}."
                return Fault(Diagnosis.MODIFIES_INPUT, message, index=index, hint=findings.INPUT_HINT)
        if aliases and not self.views:
            message = "Your result shares its memory with an input, so changing one would change the other."
            return Fault(Diagnosis.MODIFIES_INPUT, message, hint=findings.INPUT_HINT)
        return None

    def reuse_fault(self, results: list[np.ndarray]) -> Fault | None:
        earlier, self.last_results = self.last_results, results
        if any(np.may_share_memory(result, array) for result in results for array in earlier):
            message = "Your function returns the same memory each time, so a call overwrites the result of the last."
            return Fault(Diagnosis.MODIFIES_INPUT, message, hint="Allocate a new array for each result.")
        return None

    def unset_fault(self, value: Any, originals: Any) -> Fault | None:
        """Reading unset memory is harmless if, as with the tail of a tile, the result is the same whatever it held."""
        unset = findings.Unset()
        results = list(findings.arrays_in(value))
        for fill_round in range(1, len(monitor.FILLS)):
            args, kwargs = copy.deepcopy(originals)
            with redirect_stdout(io.StringIO()):
                again, failure = self.run(args, kwargs, fill_round)
            if failure:
                return unset.read_fault() or failure
            for number, (result, other) in enumerate(zip(results, findings.arrays_in(again), strict=False)):
                changed = _differs(result, other) if result.shape == other.shape else np.ones(result.shape, bool)
                if changed.any():
                    return unset.fault(result, changed, "your result" if len(results) == 1 else f"result {number}")
        return None

    def parameter(self, position: int) -> str:
        try:
            return list(inspect.signature(self.load().function).parameters)[position]
        except (IndexError, TypeError, ValueError):
            return f"number {position + 1}"


def read_payload(payload: bytes) -> dict[str, Any]:
    """The contents of a packed function, or a refusal if this process can't use them."""
    try:
        contents = wire.decode(payload)
    except wire.WireError:
        contents = None
    if not isinstance(contents, dict) or "refusal" not in contents:
        message = "This isn't a packed function."
    elif contents.get("python", sys.version_info[:2]) != sys.version_info[:2]:
        message = "This function was packed by another version of Python."
    else:
        return contents
    return {"refusal": {"slug": Diagnosis.EXCEPTION, "message": message}}


def is_empty(function: Any) -> bool:
    """Whether the body is only `pass`, `...` or a docstring."""
    code = getattr(python_function(function) or function, "__code__", None)
    return code is not None and _does_nothing(code)


@cache
def _does_nothing(code: CodeType) -> bool:
    return all(step.opname in _DOES_NOTHING and not step.argval for step in dis.get_instructions(code))


def _differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))
