"""What `kl.diff` returns."""

from typing import TYPE_CHECKING

from kernellab.debugger import render
from kernellab.debugger.results import Comparison

if TYPE_CHECKING:
    from kernellab.display.picture import Note, Picture


class Diff(Comparison):
    """A comparison that shows itself as text, as HTML or as a picture."""

    def to_text(self) -> str:
        return render.to_text(self)

    def to_html(self) -> str:
        return render.to_html(self)

    def figure(self) -> "Picture | Note":
        """A static picture: each layer's error against its limit, and the maps of the first that diverges."""
        from kernellab.debugger.figure import draw  # matplotlib is slow to import

        return draw(self)

    __repr__ = to_text
    _repr_html_ = to_html
