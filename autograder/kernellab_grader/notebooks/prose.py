"""Tells a student's own words from code, and from the lesson's text."""

import ast
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from kernellab.system.statements import called_names
from kernellab_grader.notebooks.code import analyse

_COMMENT = re.compile(r"^[ \t]*#+ ?(.*)", re.MULTILINE)
_STARTS_AS_CODE = re.compile(r"\s*(?:(?:def|class|import|from \S+ import) |[@%!]|[\w.]+ ?=|[\w.]+[(\[]|.*\):\n)")
_MAX_WORDS_COMPARED = 2000


def words_in_code(source: str, *, among_code: bool) -> str:
    """What a code cell says in words: typed as they come, as comments or as strings. Empty if it is only code.

    With `among_code`, a sentence counts even in a cell that also computes something.
    """
    statements = analyse(source).statements
    comments = "\n".join(_COMMENT.findall(source))
    if not statements and _COMMENT.sub("", source).strip():
        return "" if _STARTS_AS_CODE.match(_COMMENT.sub("", source)) else source
    strings = [_only_text(statement) for statement in statements]
    is_disabled_code = analyse(comments).defines or any(map(called_names, analyse(comments).statements))
    words = "\n\n".join(filter(None, ["" if is_disabled_code else comments, *strings])).strip()
    return words if all(strings) or (among_code and len(words.split()) > 3) else ""


def is_earlier_wording(text: str, passages: Iterable[str]) -> bool:
    """Whether it is one of the lesson's passages before the instructor mended it, and not one that was added to."""
    words = text.split()[:_MAX_WORDS_COMPARED]
    for passage in passages:
        matcher = SequenceMatcher(None, passage.split(), words, autojunk=False)
        if matcher.quick_ratio() > 0.8:
            kept = sum(block.size for block in matcher.get_matching_blocks())
            if kept < len(passage.split()) and len(words) - kept <= 5:
                return True
    return False


def _only_text(statement: ast.stmt) -> str:
    """The text of `"..."`, of `answer = "..."` or of `print("...")`."""
    value = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
    if isinstance(value, ast.Call) and called_names(statement) == {"print"} and len(value.args) == 1:
        value = value.args[0]
    return value.value if isinstance(value, ast.Constant) and isinstance(value.value, str) else ""
