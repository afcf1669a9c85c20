"""What `kl.gradcheck` found, as data, as text and as HTML."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernellab.checker.wording import axis_name
from kernellab.display import html
from kernellab.exercises.common.working import joined, number
from kernellab.faults import Fault

MOST_ROWS, MOST_COLUMNS = 8, 9
Grid = list[list[tuple[str, bool]]]  # Each cell's text, and whether it is wrong.


@dataclass(frozen=True, eq=False)
class OutputGradient:
    """One gradient beside the finite differences. An element at a kink has no one slope, so it isn't compared."""

    name: str
    axes: Sequence[str]
    got: np.ndarray
    measured: np.ndarray
    kinks: np.ndarray
    allowed: float

    @property
    def wrong(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return ~(np.abs(self.got - self.measured) <= self.allowed) & ~self.kinks

    def sentences(self) -> Iterator[str]:
        wrong, compared = self.wrong, int((~self.kinks).sum())
        skipped = f" {self.kinks.sum()} at a kink, which has no one slope, are left out." if self.kinks.any() else ""
        if not wrong.any():
            yield f"{self.name}: all {compared} elements agree.{skipped}"
            return
        elements = np.argwhere(wrong)
        names = self.axes if len(self.axes) == wrong.ndim else [axis_name(a, wrong.ndim) for a in range(wrong.ndim)]
        positions = [
            f"every {name}" if len(hit) == size else f"{name} {joined([*map(str, hit)], ', ')}"
            for name, size, hit in zip(names, wrong.shape, map(np.unique, elements.T), strict=True)
        ]
        yield f"{self.name}: {len(elements)} of {compared} elements differ: {'; '.join(positions)}.{skipped}"
        first = tuple(elements[0].tolist())
        got, measured = np.asarray(self.got)[first], self.measured[first]
        digits = next((n for n in range(4, 17) if number(got, n) != number(measured, n)), 17)
        yield f"{self.name}{list(first)} is {number(got, digits)}, but nudging gives {number(measured, digits)}."

    def grids(self) -> dict[str, Grid]:
        """The part of a plane around the first wrong element, from both sides."""
        if not self.wrong.any():
            return {}
        *plane, row, col = np.argwhere(np.atleast_2d(self.wrong))[0].tolist()
        top, left = max(0, row + 1 - MOST_ROWS), max(0, col + 1 - MOST_COLUMNS)
        part = (*plane, slice(top, top + MOST_ROWS), slice(left, left + MOST_COLUMNS))
        wrong = np.atleast_2d(self.wrong)[part]
        spans = [f"{start}:{start + size}" for start, size in zip((top, left), wrong.shape, strict=True)]
        where = ", ".join([*map(str, plane), *spans][-max(self.wrong.ndim, 1) :])
        measured = np.where(np.abs(self.measured) <= self.allowed, 0, self.measured)
        return {
            title: [
                [(number(value, 3), bool(bad)) for value, bad in zip(*line, strict=True)]
                for line in zip(np.atleast_2d(values)[part], wrong, strict=True)
            ]
            for title, values in ((f"your {self.name}[{where}]", self.got), ("finite differences", measured))
        }


@dataclass(frozen=True, repr=False, eq=False)
class GradientReport:
    """`outputs` has one entry for each gradient, unless a `fault` stopped the comparison."""

    function: str
    outputs: tuple[OutputGradient, ...] = ()
    fault: Fault | None = None

    @property
    def passed(self) -> bool:
        return self._compared() and not any(gradient.wrong.any() for gradient in self.outputs)

    def __bool__(self) -> bool:
        return self.passed

    def _compared(self) -> bool:
        return any(not gradient.kinks.all() for gradient in self.outputs)

    def _headline(self) -> str:
        if self.fault:
            return f"{self.function}: {self.fault}"
        if not self._compared():
            return f"{self.function}: every element lies at a kink, so nothing was compared. Try other inputs."
        return f"{self.function} {'agrees with' if self.passed else 'differs from'} finite differences."

    def to_text(self) -> str:
        lines = [self._headline()]
        for gradient in self.outputs:
            lines += [f"  {sentence}" for sentence in gradient.sentences()]
            for title, grid in gradient.grids().items():
                lines.append(f"    {title} (* differs)")
                lines += ["    " + "".join(f"{text:>9}{'*' if bad else ' '}" for text, bad in row) for row in grid]
        return "\n".join(line.rstrip() for line in lines)

    def to_html(self) -> str:
        parts: list[str] = []
        marked = f"{html.MARKED};{html.tint(html.RED, 0.25)}"
        for gradient in self.outputs:
            parts += map(html.text, gradient.sentences())
            for title, grid in gradient.grids().items():
                parts.append(html.grid(title, ([html.cell(text, marked * bad) for text, bad in row] for row in grid)))
        return html.verdict(self.passed, self._headline(), "", parts)

    __repr__ = to_text
    _repr_html_ = to_html
