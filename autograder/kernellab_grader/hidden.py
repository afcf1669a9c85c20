"""What the hidden part of a test cell calls. It works in the judge, and under stock nbgrader too."""

import hashlib
import hmac
from pathlib import Path
from typing import Any

from kernellab.questions import Score
from kernellab_grader.course.paths import SECRET_FILE

# The judge sets this, because it runs far from the course's folder.
_secret: str | None = None


def score(question: Any, points: float) -> Score:
    """Ask the question on cases that students haven't seen. End the cell with this call."""
    return Score(question.ask(seed()), points)


def seed() -> int:
    """The seed of the hidden cases. It gives nothing away about the secret that it comes from."""
    return seed_of(_find_secret() if _secret is None else _secret)


def seed_of(secret: str) -> int:
    digest = hmac.digest(secret.strip().encode(), b"hidden cases", hashlib.sha256)
    return int.from_bytes(digest[:8]) >> 2


def _find_secret() -> str:
    """Stock nbgrader runs a notebook in a folder below the course. Outside a course there is nothing to keep."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / SECRET_FILE).is_file():
            return (folder / SECRET_FILE).read_text(encoding="utf-8-sig")
    return ""
