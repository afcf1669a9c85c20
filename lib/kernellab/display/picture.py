"""What a plot returns: a picture that carries its own description, or a note that says why there is none."""

from base64 import b64encode
from dataclasses import dataclass
from html import escape
from io import BytesIO
from pathlib import Path
from textwrap import wrap
from typing import Any

from matplotlib.figure import Figure

from kernellab.display import html
from kernellab.display.style import INK

_DOTS_PER_INCH = 132
_SCREEN_PIXELS_PER_INCH = 88
_CAPTION_LETTERS_PER_INCH = 12.5


def captioned(width: float, height: float, caption: str, title: str = "") -> Figure:
    """An empty figure of this size in inches, with a caption below that stays with it wherever it is copied."""
    lines = wrap(caption, int(width * _CAPTION_LETTERS_PER_INCH))
    figure = Figure(figsize=(width, height + 0.2 * len(lines)), layout="constrained")
    figure.supxlabel("\n".join(lines), size=10, color=INK, parse_math=False)
    if title:
        figure.suptitle(title, weight="bold", size=12)
    return figure


def _lay_out(figure: Figure) -> None:
    """Left to itself, `savefig` measures and draws every empty axis, and draws the whole figure twice."""
    for axes in figure.axes:
        empty = [axis for axis in (axes.xaxis, axes.yaxis) if not (axis.get_label_text() or len(axis.get_ticklocs()))]
        for axis in empty:
            axis.set_visible(False)
        for spine in axes.spines.values():
            spine.set_in_layout(False)
    if engine := figure.get_layout_engine():
        figure.set_dpi(_DOTS_PER_INCH)
        engine.execute(figure)
        figure.set_layout_engine(None)


@dataclass(frozen=True, repr=False)
class Picture:
    """A drawn figure. `alt` says what it shows, for readers who can't see it."""

    png: bytes
    alt: str
    width: int

    @classmethod
    def of(cls, figure: Figure, alt: str) -> "Picture":
        _lay_out(figure)
        png = BytesIO()
        # A white ground keeps dark text legible in a dark theme.
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH, facecolor="white", metadata={"Software": None})
        return cls(png.getvalue(), alt, round(figure.get_figwidth() * _SCREEN_PIXELS_PER_INCH))

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.png)

    def __repr__(self) -> str:
        return self.alt

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        # JupyterLab gives a bare PNG no alt text, so it gets HTML. Exporters that drop HTML take the PNG.
        encoded = b64encode(self.png).decode("ascii")
        html = f'<img src="data:image/png;base64,{encoded}" alt="{escape(self.alt)}" width="{self.width}">'
        return {"text/html": html, "image/png": encoded}, {"image/png": {"alt": self.alt, "width": self.width}}


@dataclass(frozen=True, repr=False)
class Note:
    """Stands where a picture can't be drawn yet, so that an unfinished lesson still runs to its end."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return html.box(html.BLUE, html.text(self.text))
