"""The verdict on a question that isn't about one kernel."""

from dataclasses import dataclass
from html import escape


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
        sign, colour = ("✓", "#009e73") if self.passed else ("✗", "#d55e00")
        evidence = f'<pre style="white-space: pre-wrap">{escape(self.evidence)}</pre>' if self.evidence else ""
        return (
            f'<div style="border-left: 4px solid {colour}; padding: 0.4em 0.8em">'
            f"<strong>{sign} {escape(self.exercise)}:</strong> {escape(self.summary)}{evidence}</div>"
        )

    __repr__ = to_text
    _repr_html_ = to_html
