"""The colours of pictures and verdicts, and the box that a verdict stands in."""

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
INK, GREY = "#1a1a1a", "#666666"


def boxed(markup: str, colour: str) -> str:
    """The classes keep MathJax away from a student's dollar signs."""
    style = f"border-left: 4px solid {colour}; padding: 0.4em 0.8em; overflow-x: auto"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{markup}</div>'
