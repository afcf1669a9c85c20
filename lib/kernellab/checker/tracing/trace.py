"""The runner's record of how a kernel made one element. It comes from the student's process, so it is only data."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from kernellab.checker.tracing.formulas import Formula, InputElement, Term, product

MOST_NODES = 2_000


class Place(NamedTuple):
    """A line of the student's. `number` counts from the top of its cell or file."""

    function: str
    number: int
    source: str

    @classmethod
    def from_plain(cls, fields: Any) -> "Place":
        function, number, source = fields
        return cls(str(function), int(number), str(source))


@dataclass(frozen=True)
class TracedStep:
    """One statement that had a part in the element: its variables, the elements it read, and the value it left."""

    place: Place
    variables: Mapping[str, int]
    loops: Sequence[str]
    elements: Sequence[InputElement]
    value: float
    formula: Formula


class Origin(NamedTuple):
    """Of one index of a read: the line that computes it, and the loop that moves it."""

    made: Place
    loop: Place | None


class Trace:
    """formula, value: the element as the kernel made it.

    steps: in the order that they ran.
    reads: for each element, the step that first read it, and the origins of the indices if it was read alone.
    compares: whether the kernel compared any values.
    lost: for each term that went into something which was thrown away, the operations that took it.
    """

    def __init__(self, record: Mapping[str, Any], parameters: Sequence[str]) -> None:
        self.parameters = parameters
        formulas: list[Formula] = []
        last: dict[int, int] = {}  # the last node of each step
        reads: dict[InputElement, tuple[int, Any]] = {}
        read_in: dict[int, list[InputElement]] = {}
        nodes = record["nodes"]
        if sum(len(operands) for _, _, operands, _, _ in nodes) > 2 * MOST_NODES:
            raise ValueError("too long to read")
        for at, (operation, value, operands, step, detail) in enumerate(nodes):
            formulas.append(self._formula(operation, float(value), [formulas[each] for each in operands], detail))
            if step >= 0:
                last[step] = at
            for operand in operands:
                elements = formulas[operand].elements() if nodes[operand][0] in ("element", "store") else []
                if len(elements) == 1:
                    read_in.setdefault(step, []).append(elements[0])
                    if operation == "read" or elements[0] not in reads:
                        reads[elements[0]] = step, record["sites"][detail] if operation == "read" else ()

        def step_at(number: int) -> TracedStep:
            place, variables, loops = record["steps"][number]
            whole = {str(name): int(value) for name, value in variables.items()}
            known = [name for name in loops if name in whole]
            value, formula = float(nodes[last[number]][1]), formulas[last[number]]
            return TracedStep(Place.from_plain(place), whole, known, read_in.get(number, []), value, formula)

        steps = {number: step_at(number) for number in sorted(last, key=last.__getitem__)}
        self.formula, self.value = formulas[-1], float(nodes[-1][1])
        self.compares = bool(record["compares"])
        self.steps = list(steps.values())
        self.reads = {element: (steps[step], list(map(_origin, site))) for element, (step, site) in reads.items()}
        self.lost: dict[Term, set[str]] = {}
        for operation, elements in record["lost"]:
            self.lost.setdefault(product(map(self._element, elements)), set()).add(str(operation))

    def _element(self, detail: Sequence[int]) -> InputElement:
        position, *index = map(int, detail)
        return InputElement(position, tuple(index), self.parameters[position])

    def _formula(self, operation: str, value: float, operands: Sequence[Formula], detail: Any) -> Formula:
        if operation == "element":
            return Formula.of(self._element(detail))
        if all(operand.constant is not None for operand in operands):
            return Formula.of(value)
        if operation in _COPIES:
            return operands[0]
        if operation in _ARITHMETIC:
            return reduce(_ARITHMETIC[operation], operands)
        if operation == "divide" and (divisor := operands[1].constant):
            return operands[0] * Formula.of(1 / divisor)
        if operation == "power" and operands[1].constant == 2:
            return operands[0] * operands[0]
        return Formula.call(str(operation), operands)


_COPIES = ("read", "assign", "store")
_ARITHMETIC = {"add": operator.add, "multiply": operator.mul, "subtract": lambda a, b: a + b * Formula.of(-1.0)}


def _origin(fields: Any) -> Origin:
    made, loop = fields
    return Origin(Place.from_plain(made), Place.from_plain(loop) if loop else None)
