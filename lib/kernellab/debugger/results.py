"""What a comparison found, as data."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from kernellab.faults import Diagnosis, Fault

FORMAT_VERSION = 1


UNEXPLAINED = Fault(Diagnosis.OTHER, "It differs from golden by more than rounding explains.")


@dataclass(frozen=True)
class Incident:
    """Something met on the way that belongs to no layer, such as a notebook cell that crashed."""

    message: str
    slug: str | None = None  # None for a mere note, which doesn't fail the comparison


@dataclass(frozen=True)
class Element:
    index: tuple[int, ...]
    got: float
    expected: float
    limit: float


@dataclass(frozen=True, eq=False)
class WorstSample:
    """The sample that holds the worst element, as (channels, height, width)."""

    got: np.ndarray
    expected: np.ndarray
    wrong: np.ndarray
    channel: int


@dataclass(frozen=True)
class Errors:
    """The errors of one layer or output. `max_rel_error` is `max_abs_error` over golden's largest magnitude there."""

    name: str
    shape: tuple[int, ...]
    max_abs_error: float
    max_rel_error: float
    times_limit: float
    wrong_cells: int
    worst: Element | None
    failure: Fault | None

    @property
    def passed(self) -> bool:
        return self.failure is None

    @property
    def ran(self) -> bool:
        return not math.isnan(self.max_abs_error)

    @property
    def diagnosis(self) -> str | None:
        return self.failure.slug if self.failure else None


@dataclass(frozen=True)
class LayerErrors(Errors):
    """A layer, or several that the builder fuses. `name` and `operator` are those of the one at fault, or the first."""

    operator: str
    source: str
    fused: tuple[str, ...]
    position: int  # in graph.layers
    sample: int  # where it is worst
    evidence: WorstSample | None = field(repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each layer alone on golden's input to it, and then the outputs of the whole network."""

    layers: tuple[LayerErrors, ...]
    outputs: tuple[Errors, ...]
    samples: int
    dtype: str
    findings: tuple[Incident, ...] = ()

    @property
    def only_golden(self) -> bool:
        """Whether golden was compared with itself."""
        return all(layer.source == "golden" for layer in self.layers)

    @property
    def passed(self) -> bool:
        rows = (*self.layers, *self.outputs)
        return all(row.passed for row in rows) and not any(finding.slug for finding in self.findings)

    @property
    def first(self) -> LayerErrors | None:
        """The first layer that diverges."""
        return next((layer for layer in self.layers if not layer.passed), None)

    @property
    def max_abs_error(self) -> float:
        """Over all outputs. NaN if the network didn't run."""
        return float(np.max([output.max_abs_error for output in self.outputs], initial=0))

    @property
    def max_rel_error(self) -> float:
        return float(np.max([output.max_rel_error for output in self.outputs], initial=0))

    def to_json(self) -> str:
        return json.dumps(self.to_plain(), indent=2, allow_nan=False)

    def to_plain(self) -> dict[str, Any]:
        """As JSON holds it: a number that isn't finite is None."""
        plain = {
            "version": FORMAT_VERSION,
            "passed": self.passed,
            "first_divergence": self.first.name if self.first else None,
            "diagnosis": self.first.diagnosis if self.first else None,
            "max_abs_error": self.max_abs_error,
            "max_rel_error": self.max_rel_error,
            "samples": self.samples,
            "dtype": self.dtype,
            "layers": [_plain_row(layer) for layer in self.layers],
            "outputs": [_plain_row(output) for output in self.outputs],
            "findings": [asdict(finding) for finding in self.findings],
        }
        return finite(plain)

    def __bool__(self) -> bool:
        return self.passed


def _plain_row(row: Errors) -> dict[str, Any]:
    hidden = ("evidence", "position", "sample")
    failure = row.failure and {key: getattr(row.failure, key) for key in ("slug", "message", "hint")}
    plain = {key: value for key, value in asdict(row).items() if key not in hidden}
    return plain | {"failure": failure, "passed": row.passed}


def finite(value: Any) -> Any:
    """Plain data with None for every number that JSON can't hold."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
