"""Lines of the student's code. Compiled code knows each by its number."""

import re
import sys
from dataclasses import dataclass
from typing import Any

sources: dict[str, list[str]] = {}  # the student's files and cells, by name; some have no text


@dataclass(frozen=True)
class Site:
    filename: str
    line: int
    compiled_in: str
    variable: str | None = None

    @property
    def source(self) -> str | None:
        lines = sources[self.filename]
        return lines[self.line - 1].strip()[:300] if 0 < self.line <= len(lines) else None

    @property
    def function(self) -> str:
        """Read from the text where there is one, because Numba forgets the helpers that it inlines."""
        indent = None
        for text in reversed(sources[self.filename][: self.line]):
            depth = len(text) - len(text.lstrip())
            if text.strip() and not text.lstrip().startswith(("#", ")")) and (indent is None or depth < indent):
                indent = depth
                if definition := re.match(r"\s*def (\w+)", text):
                    return definition[1]
        return "a stencil" if self.compiled_in.startswith("__numba_stencil") else self.compiled_in

    @property
    def array(self) -> str:
        """The student's name for the array that is used here."""
        words = re.findall(r"\w+", self.source or self.variable or "")
        # An inlined helper's variables have gained a prefix and a suffix.
        names = [word for word in words if re.search(rf"(^|_){word}(_v?\d+)*(\W|$)", self.variable or "")]
        if self.variable and re.split(r"\W", self.variable)[0] in words:
            return self.variable
        return max((name for name in names if not name.isdigit()), key=len, default="array")


def location(site: Site | None) -> dict[str, Any]:
    """The fields of a `Fault` that say where it is."""
    return {"line": site.line, "source": site.source, "function": site.function} if site else {}


_sites: list[Site | None] = [None]


def number(site: Site) -> int:
    _sites.append(site)
    return len(_sites) - 1


def by_number(site_number: int) -> Site | None:
    return _sites[site_number] if 0 <= site_number < len(_sites) else None


def is_students(filename: str) -> bool:
    return filename in sources


def of_frame(frame: Any, line: int | None = None) -> Site | None:
    code = frame.f_code
    line = line or frame.f_lineno or code.co_firstlineno  # some jumps in a running frame belong to no line
    return Site(code.co_filename, line, code.co_name) if is_students(code.co_filename) else None


def innermost(frame: Any) -> Site | None:
    """The student's line that led to a Python frame."""
    while frame and not of_frame(frame):
        frame = frame.f_back
    return frame and of_frame(frame)


def here() -> Site | None:
    """The student's line that led to this call."""
    return innermost(sys._getframe())
