"""A verdict as HTML, with no script, and the parts that it is made of.

Styles are inline, because JupyterLab strips <style> from a notebook that isn't trusted. Text keeps the page's own
colour and backgrounds are translucent, so any theme suits. Whatever colour says, a sign or a weight says too.
"""

from collections.abc import Iterable
from html import escape

GREEN, RED, AMBER, BLUE, GREY = "46,160,67", "229,72,77", "210,153,34", "0,114,178", "128,128,128"
MONO = "font-family:ui-monospace,Menlo,Consolas,monospace;font-size:13px"
CELL = f"padding:2px 7px;text-align:right;border:1px solid rgba({GREY},0.45);white-space:nowrap;{MONO}"
MARKED = "font-weight:bold;text-decoration:underline"


def verdict(passed: bool, headline: str, says: str, parts: Iterable[str]) -> str:
    """`headline` and `says` are text, and make the first line. `parts` are markup."""
    colour, sign = (GREEN, "✓") if passed else (RED, "✗")
    return box(colour, block(f"<strong>{sign} {escape(headline)}</strong> {escape(says)}"), *parts)


def box(colour: str, *parts: str) -> str:
    """The last two classes keep MathJax away from a student's dollar signs."""
    style = (
        f"border-left:4px solid rgb({colour});{tint(colour, 0.06)};padding:4px 14px;line-height:1.45;overflow-x:auto"
    )
    return f'<div class="kernellab-report tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def tint(colour: str, opacity: float) -> str:
    return f"background-color:rgba({colour},{opacity:.2f})"


def block(markup: str, style: str = "") -> str:
    return markup and f'<div style="margin:7px 0;white-space:pre-wrap;{style}">{markup}</div>'


def text(content: str, style: str = "") -> str:
    return block(escape(content), style)


def code(content: str) -> str:
    return text(content, f"{MONO};overflow-wrap:anywhere;padding:5px 9px;{tint(GREY, 0.14)}")


def cell(content: str, style: str = "") -> str:
    return f'<td style="{CELL};{style}">{escape(content)}</td>'


def grid(title: str, rows: Iterable[Iterable[str]]) -> str:
    """A table of `cell`s. Grids stand side by side."""
    body = "".join(f'<tr style="background-color:transparent">{"".join(row)}</tr>' for row in rows)
    table = f'<table style="border-collapse:collapse;margin:2px 0;color:inherit;width:auto">{body}</table>'
    style = "display:inline-block;vertical-align:top;margin:0 20px 6px 0;max-width:100%;overflow-x:auto"
    return f'<div style="{style}"><div style="font-size:12px">{escape(title)}</div>{table}</div>'
