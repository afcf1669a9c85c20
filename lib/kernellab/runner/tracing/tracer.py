"""Answers the parent's questions about the uncompiled kernel. The parent alone knows which results are right."""

import pickle
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import CodeType
from typing import Any

import numpy as np

from kernellab.runner.tracing import recording
from kernellab.runner.tracing.edits import SourceEdit, edits_of
from kernellab.runner.tracing.origins import Origins
from kernellab.runner.tracing.program import Place, Program

MOST_ELEMENTS = 20_000  # in a result
RUN_STEPS = 40  # Starting a run and sending its result cost about as much as this many rounds of a loop.
SUSPECT_BONUS = 1.2


class Tracer:
    def __init__(self, contents: Mapping[str, Any]) -> None:
        self.contents = contents
        self.edits: list[SourceEdit] = []
        self.codes: dict[int, CodeType] = {}

    @cached_property
    def program(self) -> Program:
        # Not `pickling.loads`, which would compile the functions that have signatures.
        function, *_ = pickle.loads(self.contents["pickle"])
        return Program(function, self.contents["sources"])

    def answer(self, question: str, details: Mapping[str, Any]) -> Any:
        """What the method named `question` returns, or None if it fails: a trace is only ever an extra."""
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                return getattr(self, question)(**details)
        except BaseException:
            return None

    def record(self, args: Sequence[Any], output: int, index: tuple[int, ...], steps: int) -> dict[str, Any]:
        return recording.record(self.program, args, output, index, steps)

    def run(self, args: Sequence[Any], steps: int) -> tuple[Any, int, Place | None]:
        """The result, the steps that it took, and the place of the exception if there is no result."""
        before = self.program.steps
        try:
            result, place = _arrays(self.program.run(args, steps)), None
        except Exception as error:
            result, place = None, self.program.place_of(error)
        return result, self.program.steps - before + RUN_STEPS, place

    def origin_of_size(self, output: int, axis: int) -> list[Place]:
        return Origins(self.program.parts[0]).of_size(output, axis)

    def origin_of_elements(self, output: int) -> list[Place]:
        return Origins(self.program.parts[0]).of_stores(output)

    def origin_of_fault(self, place: Place) -> list[Place]:
        parts = (part for part in self.program.parts if part.tree.name == place[0])
        return [origin for part in parts for origin in Origins(part).of_fault(place[1])]

    def list_edits(self, args: Sequence[Any], steps: int, suspects: Sequence[Place]) -> int:
        """Number the edits, the likeliest first, and count them."""
        self.program.learn_kinds(args, steps)
        lines = {(function, line) for function, line, _ in suspects}

        def cost(edit: SourceEdit) -> float:
            return edit.cost - SUSPECT_BONUS * any((edit.part.tree.name, line) in lines for line in edit.lines)

        ran = [part for part in self.program.parts if part.kinds]
        self.edits, self.codes = sorted((edit for part in ran for edit in edits_of(part)), key=cost), {}
        return len(self.edits)

    def try_edits(self, numbers: Sequence[int], args: Sequence[Any], steps: int, budget: int) -> tuple[list[Any], int]:
        """The result with each edit, until `budget` is spent, and the steps spent."""
        results, spent = [], 0
        for number in numbers:
            part = self.edits[number].part
            try:
                if number not in self.codes:
                    spent += part.size
                    self.codes[number] = self.edits[number].compiled()
                with self.program.using({part: self.codes[number]}):
                    result, taken, _ = self.run(args, steps)
            except (SyntaxError, ValueError):  # such as a `break` moved out of its loop
                result, taken = None, 0
            results.append(result)
            if (spent := spent + taken) > budget:
                break
        return results, spent

    def describe_edit(self, number: int) -> tuple[float, list[Place]]:
        """Its cost and its places. What it does never leaves this process."""
        edit = self.edits[number]
        return float(edit.cost), [edit.part.place(line) for line in edit.lines]

    def keep_edit(self, number: int) -> None:
        edit = self.edits[number]
        edit.apply()
        edit.part.function.__code__ = edit.part.compiled()


def _arrays(result: Any) -> list[np.ndarray] | None:
    arrays = [np.asarray(each) for each in (result if isinstance(result, tuple | list) else [result])]
    usable = all(array.dtype.kind in "biuf" and array.size <= MOST_ELEMENTS for array in arrays)
    return arrays if usable and len(arrays) < 10 else None
