"""How the formula of a wrong element differs from the right one: in a sentence, and as the lines to suspect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernellab.checker.tracing.formulas import Formula, InputElement, Term, is_near, written_term
from kernellab.checker.tracing.probing import Expected
from kernellab.checker.tracing.trace import Place, Trace, TracedStep
from kernellab.exercises.common.working import number

_COUNTS = {1: "one", 2: "two", 3: "three", 4: "four"}
_DIRECTIONS = {"row": ("too high", "too low"), "column": ("too far left", "too far right")}


@dataclass(frozen=True)
class Account:
    """One wrong element, as the kernel made it and as it should be.

    yours, expected: its formula, as text. says: the difference, in a sentence or two.
    read, wanted: the input elements that are in each formula. arrays: the inputs, by name.
    steps: the statements that made it, in order. There are none when lines are hidden.
    """

    yours: str
    expected: str
    says: str
    read: Sequence[InputElement]
    wanted: Sequence[InputElement]
    arrays: Mapping[str, np.ndarray]
    steps: Sequence[TracedStep]


class Sentence(NamedTuple):
    says: str
    places: Sequence[Place | None] = ()
    step: TracedStep | None = None  # at which it first shows


class Difference:
    """`axes` names the axes of each input, where they are known. `missing` and `extra` are terms."""

    def __init__(self, trace: Trace, expected: Expected, axes: Mapping[str, Sequence[str]]) -> None:
        self.trace, self.expected, self.axes = trace, expected, axes
        self.read = trace.formula.elements()
        yours, right = trace.formula, expected.formula
        self.is_sum = right is not None and right.is_polynomial and yours.is_polynomial
        self.yours: Mapping[Term, float] = yours.terms if self.is_sum else {(element,): 1 for element in self.read}
        self.right: Mapping[Term, float] = {(element,): 1 for element in expected.elements}
        if right and self.is_sum:
            self.right = right.terms
        self.missing = [term for term in self.right if term not in self.yours and term]
        self.extra = [term for term in self.yours if term not in self.right and term]
        self.scaled = [t for t in self.yours if t in self.right and t and not is_near(self.yours[t], self.right[t])]
        findings = (self._blank, self._moved, self._mispaired, self._counted, self._scaled, self._constant)
        self.finding = next(filter(None, (find() for find in findings)), None) or self._combined()

    @property
    def suspects(self) -> list[Place]:
        """The finding's lines, and early among them that of a wrong factor, which is a second bug."""
        places, scaled = self.finding.places, self._scaled()
        return list(filter(None, [*places[:1], *(scaled.places if scaled else ()), *places[1:]]))

    def account(self, arrays: Mapping[str, np.ndarray]) -> Account:
        differing = [*self.extra, *self.missing, *self.scaled]
        right = self.expected.formula
        if right is None:
            elements = list(map(str, self.expected.elements))
            expected = f"a function of {', '.join(elements if len(elements) < 8 else [*elements[:6], '…'])}"
        else:  # In the student's order, as far as it goes, so that the two lines can be read together.
            order = [term for term in self.trace.formula.terms if term in right.terms]
            rest = iter(term for term in right.terms if term not in order)
            paired = [term if term in order else next(rest, None) for term in self.trace.formula.terms]
            terms = [term for term in (*paired, *rest) if term is not None]
            expected = Formula({term: right.terms[term] for term in terms}).written(differing)
        yours = self.trace.formula.written(differing)
        return Account(yours, expected, self.finding.says, self.read, self.expected.elements, arrays, self.trace.steps)

    def was_lost(self, *operations: str) -> bool:
        """Whether the kernel worked out every missing term, by one of these operations, and threw it away."""
        taken = (self.trace.lost.get(term, set()) for term in self.missing)
        return self.is_sum and bool(self.missing) and all(each & set(operations) for each in taken)

    def _blank(self) -> Sentence | None:
        if self.trace.steps or self.read or not self.missing:
            return None
        return Sentence("No value of the input ever reaches this element.")

    def _moved(self) -> Sentence | None:
        """The elements of one array are all off by the same distance."""
        for array in dict.fromkeys(element.array for element in self.read):
            yours = sorted(element for element in self.read if element.array == array)
            right = sorted(element for element in self.expected.elements if element.array == array)
            if len(yours) != len(right) or yours == right:
                continue
            shifts = np.array([element.index for element in yours]) - np.array([element.index for element in right])
            if (shifts == shifts[0]).all():
                axes = np.flatnonzero(shifts[0]).tolist()
                distance = " and ".join(self._distance(array, axis, int(shifts[0, axis])) for axis in axes)
                subject = "The read" if len(yours) == 1 else "Every read"
                return self._misread(f"{subject} of {array} is {distance}.", yours[0], axes)
        return None

    def _mispaired(self) -> Sentence | None:
        """A term stands where another belongs."""
        pairs = [(a, b) for a in self.extra[:20] for b in self.missing[:50] if _arrays(a) == _arrays(b)]
        if not pairs:
            return None
        wrong, right = max(pairs, key=lambda pair: len(set(pair[0]) & set(pair[1])))
        element, wanted = next((a, b) for a, b in zip(wrong, right, strict=True) if a != b)
        assert isinstance(element, InputElement) and isinstance(wanted, InputElement)
        says = f"You have {written_term(wrong)} where {written_term(right)} belongs."
        if set(self.read) == set(self.expected.elements):
            says = f"The right elements are read, but paired wrongly. {says}"
        return self._misread(says, element, np.flatnonzero(np.subtract(element.index, wanted.index)).tolist())

    def _counted(self) -> Sentence | None:
        noun = "term" if self.is_sum else "element"
        steps = self.trace.steps
        if self.missing and self.extra:
            says = f"You have {_listed(self.extra)} in place of {_listed(self.missing)}."
            return Sentence(says, *self._at(self.extra))
        if self.extra:
            says = f"{_counted(self.extra, noun, 'does', 'do')} not belong here: {_listed(self.extra)}."
            first = next(iter(self.yours)) in self.extra  # What came before is still in the sum.
            places, step = self._at(self.extra)
            loops = self._loops(self.extra, self.expected.elements)
            return Sentence(says, [steps[0].place, *loops] if first and steps else [*loops, *places], step)
        if not self.missing:
            return None
        says = f"{_counted(self.missing, noun, 'is', 'are')} missing: {_listed(self.missing)}."
        if self.was_lost("add", "store", "assign") and steps:
            pronoun = "it" if len(self.missing) == 1 else "them"
            starts = [step.place for step in steps if not step.elements or step is steps[0]]
            return Sentence(f"{says} Your code works {pronoun} out, and then loses {pronoun}.", starts[:1], steps[0])
        return Sentence(says, self._loops(self.missing, self.read) or [step.place for step in steps[-1:]])

    def _scaled(self) -> Sentence | None:
        if not self.scaled:
            return None
        ratios = [self.yours[term] / self.right[term] for term in self.scaled]
        if len(self.scaled) == len(self.right) > 1 and is_near(min(ratios), max(ratios)):
            says = f"The terms are right, but their sum is {number(ratios[0])} times what it should be."
            return Sentence(says, [step.place for step in self.trace.steps[-1:]])
        term, ratio = self.scaled[0], ratios[0]
        how = "has the wrong sign" if is_near(ratio, -1) else f"counts {number(ratio)} times as much as it should"
        return Sentence(f"{written_term(term)} {how}.", *self._at(self.scaled))

    def _constant(self) -> Sentence | None:
        """A number that is no element's, in a sum or a maximum."""

        def constants(formula: Formula | None) -> set[float]:
            if formula is None:
                return set()
            if self.is_sum:
                return {formula.terms[()]} if () in formula.terms else set()
            return {each.constant for each in formula.among("max") if each.constant is not None}

        for value in constants(self.trace.formula) - constants(self.expected.formula):
            step = next((step for step in self.trace.steps if value in constants(step.formula) | {step.value}), None)
            says = f"The elements are right, but {number(value)} is among them, which is no element of the input."
            return Sentence(says, [step.place] if step else [], step)
        return None

    def _combined(self) -> Sentence:
        places = [step.place for step in reversed(self.trace.steps) if not step.formula.is_polynomial]
        return Sentence("The right elements are read, but they are combined in another way.", places[-1:])

    def _distance(self, array: str, axis: int, shift: int) -> str:
        names, count = self.axes.get(array, ()), _COUNTS.get(abs(shift), abs(shift))
        if not names:
            return f"{count} too {'small' if shift < 0 else 'large'} on axis {axis}"
        direction = _DIRECTIONS.get(names[axis], ("too early", "too late"))[shift > 0]
        return f"{count} {names[axis]}{'s' * (abs(shift) > 1)} {direction}"

    def _misread(self, says: str, element: InputElement, axes: Sequence[int]) -> Sentence:
        step, origins = self.trace.reads[element]
        if len(origins) == len(element.index):
            origins = [origins[axis] for axis in axes]
        others = (origin.made for each in step.elements for origin in self.trace.reads[each][1])
        return Sentence(says, [*(origin.made for origin in origins), *others, step.place], step)

    def _at(self, terms: Sequence[Term]) -> tuple[list[Place], TracedStep | None]:
        """Where the first of these terms joins."""
        holding = [step for step in self.trace.steps if terms[0] in step.formula.terms]
        step = next((step for step in holding if len(step.formula.terms) > 1), holding[-1] if holding else None)
        return [step.place] if step else [], step

    def _loops(self, terms: Sequence[Term], others: Sequence[InputElement]) -> list[Place | None]:
        """The loops that move along an axis on which these terms lie outside the `others`."""
        loops: list[Place | None] = []
        for element in (factor for term in terms[:20] for factor in term if isinstance(factor, InputElement)):
            beside = [other for other in others if other.array == element.array and other in self.trace.reads]
            origins = self.trace.reads[beside[0]][1] if beside else []
            for axis, origin in enumerate(origins):
                if len(origins) != len(element.index) or element.index[axis] not in {e.index[axis] for e in beside}:
                    loops.append(origin.loop or origin.made)
        return loops


def _arrays(term: Term) -> list[str]:
    return [factor.array for factor in term if isinstance(factor, InputElement)]


def _counted(terms: Sequence[Term], noun: str, singular: str, plural: str) -> str:
    return f"One {noun} {singular}" if len(terms) == 1 else f"{len(terms)} {noun}s {plural}"


def _listed(terms: Sequence[Term]) -> str:
    written = list(map(written_term, terms[:2]))
    return f"{', '.join(written)} and {len(terms) - 2} more" if len(terms) > 2 else " and ".join(written)
