"""The verdict on a question that isn't about one kernel."""

from dataclasses import dataclass

from kernellab.display import html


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
        return html.verdict(self.passed, f"{self.exercise}:", self.summary, [html.code(self.evidence)])

    __repr__ = to_text
    _repr_html_ = to_html
