"""The verdict on a question that isn't about one kernel."""

from dataclasses import dataclass
from html import escape

from kernellab.display.style import GREEN, RED, boxed


@dataclass(frozen=True, repr=False)
class Finding:
    exercise: str
    score: float
    diagnosis: str | None
    summary: str
    evidence: str = ""

    @property
    def passed(self) -> bool:
        return self.diagnosis is None

    def to_text(self) -> str:
        return f"{self.exercise}: {self.summary}\n{self.evidence}".rstrip()

    def to_html(self) -> str:
        sign, colour = ("✓", GREEN) if self.passed else ("✗", RED)
        evidence = f'<pre style="white-space: pre-wrap">{escape(self.evidence)}</pre>' if self.evidence else ""
        return boxed(f"<strong>{sign} {escape(self.exercise)}:</strong> {escape(self.summary)}{evidence}", colour)

    __repr__ = to_text
    _repr_html_ = to_html
