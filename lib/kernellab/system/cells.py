"""A notebook's cells as plain Python, for running them where there is no IPython."""

import re
from collections.abc import Callable

# Magics that only wrap Python, which still has to run.
_WRAPPING_CELL_MAGIC = re.compile(r"\A(\s*)%%(?:time|capture|prun)\b.*")
_WRAPPING_LINE_MAGIC = re.compile(r"^([ \t]*+(?:[\w, ]++=[ \t]*+)?)%time[ \t]+", re.MULTILINE)


class NoShell:
    """What `%magic` and `!command` lines call, as `get_ipython()`. They do nothing."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *args, **kwargs: None


def as_python(source: str) -> str:
    """IPython's own syntax turned into Python, with every line at the number that the student sees."""
    from IPython.core.inputtransformer2 import TransformerManager

    source = _WRAPPING_LINE_MAGIC.sub(r"\1", _WRAPPING_CELL_MAGIC.sub(r"\1", source))
    body = re.sub(r"\A(?:[ \t]*\n)+", "", source)
    try:
        python = TransformerManager().transform_cell(body)
    except Exception:  # it has a syntax error, which running the cell will report
        return source
    return "\n" * (source.count("\n") - body.count("\n")) + python
