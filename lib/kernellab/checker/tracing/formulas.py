"""One output element as a sum of products of input elements."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from kernellab.exercises.common.working import number

MOST_TERMS, MOST_FACTORS = 400, 6  # Beyond these, making a formula raises ValueError.
SHOWN_TERMS, DEEPEST = 6, 2
ROOM = 50  # A call that starts after this many characters of a formula is only named.
SAME = 1e-6  # Expected coefficients are measured, so they are only this exact.


@dataclass(frozen=True, order=True)
class InputElement:
    position: int  # of its array, among the arguments
    index: tuple[int, ...]
    array: str

    def __str__(self) -> str:
        return f"{self.array}[{','.join(map(str, self.index))}]"


@dataclass(frozen=True)
class Call:
    """Anything that is no sum or product, such as a maximum."""

    name: str
    operands: tuple["Formula", ...]

    def written(self, depth: int, room: int) -> str:
        """The deeper it lies in other calls, the less of it is written. With no `room` left, only its name is."""
        if depth > DEEPEST or room <= 0:
            return "(…)" if self.name in _SIGNS else f"{self.name}(…)"
        most = 2 if depth else 9
        shown = self.operands if len(self.operands) <= most else (*self.operands[: most - 1], None, self.operands[-1])
        parts: list[str] = []
        for operand in shown:
            parts.append(operand.written((), 3, depth + 1, room - len("".join(parts))) if operand else "…")
        if self.name in _SIGNS:
            joined = f" {_SIGNS[self.name]} ".join(f"({part})" if " " in part else part for part in parts)
            return f"({joined})"
        return f"{self.name}({', '.join(parts)})"


_SIGNS = {"divide": "/", "floor_divide": "//", "mod": "%", "power": "**"}
Term = tuple[InputElement | Call, ...]  # The factors of a product. A constant has none.


@dataclass(frozen=True, eq=False)
class Formula:
    """Each term with its coefficient, in the order in which they joined the sum."""

    terms: Mapping[Term, float]

    def __post_init__(self) -> None:
        if len(self.terms) > MOST_TERMS:
            raise ValueError("too many terms")

    @classmethod
    def of(cls, factor: InputElement | Call | float) -> "Formula":
        return cls({(factor,): 1.0} if isinstance(factor, InputElement | Call) else {(): factor} if factor else {})

    @classmethod
    def call(cls, name: str, operands: Sequence["Formula"]) -> "Formula":
        """A maximum of maxima is one maximum, and −∞ adds nothing to it."""
        if name not in ("max", "min"):
            return cls.of(Call(name, tuple(operands)))
        flat = [each for operand in operands for each in operand.among(name)]
        neutral = -math.inf if name == "max" else math.inf
        kept = {tuple(each.terms.items()): each for each in flat if each.constant != neutral}
        return cls.of(Call(name, tuple(kept.values()))) if len(kept) > 1 else next(iter(kept.values()), flat[0])

    def __add__(self, other: "Formula") -> "Formula":
        terms = dict(self.terms)
        for term, coefficient in other.terms.items():
            terms[term] = terms.get(term, 0) + coefficient
            if terms[term] == 0:
                del terms[term]
        return Formula(terms)

    def __mul__(self, other: "Formula") -> "Formula":
        if len(self.terms) * len(other.terms) > MOST_TERMS:
            raise ValueError("too many terms")
        terms: dict[Term, float] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                term = product([*left, *right])
                terms[term] = terms.get(term, 0) + a * b
        return Formula(terms)

    @property
    def constant(self) -> float | None:
        return None if any(self.terms) else self.terms.get((), 0.0)

    @property
    def is_polynomial(self) -> bool:
        return all(isinstance(factor, InputElement) for term in self.terms for factor in term)

    def elements(self) -> list[InputElement]:
        found: dict[InputElement, None] = {}
        calls, pending = set(), [self]
        for formula in pending:
            for factor in (factor for term in formula.terms for factor in term):
                if isinstance(factor, InputElement):
                    found[factor] = None
                elif id(factor) not in calls:
                    calls.add(id(factor))
                    pending += factor.operands
        return list(found)

    def among(self, name: str) -> Sequence["Formula"]:
        """The operands, if this is a lone call of `name`, and else itself."""
        match list(self.terms.items()):
            case [((Call() as call,), 1)] if call.name == name:
                return call.operands
        return [self]

    def written(self, first: Iterable[Term] = (), most: int = SHOWN_TERMS, depth: int = 0, room: int = ROOM) -> str:
        """As a student would write it. A long sum is cut to `most` terms, which include those in `first`."""
        is_masked = depth and math.isinf(self.terms.get((), 0))  # as in exp(−inf − x), where x makes no difference
        terms: list[Term] = [()] if is_masked else list(self.terms)
        wanted = [term for term in first if term in self.terms][: most - 2]
        shown = set(terms if len(terms) <= most + 1 else list(dict.fromkeys([*wanted, *terms]))[:most])
        divisor = _divisor(self.terms.values())
        parts: list[str] = []
        for term in terms:
            if term in shown:
                coefficient = self.terms[term] * divisor
                left = room - len(" ".join(parts))
                parts += ["−" if coefficient < 0 else "+", written_term(term, abs(coefficient), depth, left)]
            elif parts[-1:] != ["…"]:
                parts += ["+", "…"]
        text = ("−" if parts[:1] == ["−"] else "") + " ".join(parts[1:]) or "0"
        return text if divisor == 1 else f"({text}) / {divisor}" if len(terms) > 1 else f"{text} / {divisor}"


def product(factors: Iterable[InputElement | Call]) -> Term:
    """Elements in one order, so that equal products are equal."""
    factors = list(factors)
    if len(factors) > MOST_FACTORS:
        raise ValueError("too many factors")
    elements = sorted(factor for factor in factors if isinstance(factor, InputElement))
    return (*elements, *(factor for factor in factors if isinstance(factor, Call)))


def written_term(term: Term, coefficient: float = 1, depth: int = 0, room: int = ROOM) -> str:
    parts = [] if term and is_near(coefficient, 1) else [number(coefficient)]
    for each in term:
        parts.append(str(each) if isinstance(each, InputElement) else each.written(depth, room - len("·".join(parts))))
    return "·".join(parts)


def is_near(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=SAME)


def _divisor(coefficients: Collection[float]) -> int:
    """n if every coefficient is 1 / n, and else 1."""
    coefficient = max(coefficients, default=1)
    if not 0 < coefficient < 1 or not is_near(min(coefficients), coefficient):
        return 1
    fraction = Fraction(coefficient).limit_denominator(10_000)
    return fraction.denominator if fraction.numerator == 1 and is_near(float(fraction), coefficient) else 1
