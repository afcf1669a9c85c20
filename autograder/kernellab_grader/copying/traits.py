"""Breaks an answer into traits: the small things that two answers can have in common."""

import enum
import re
from collections import defaultdict
from collections.abc import Iterator

from pygments.lexers import PythonLexer
from pygments.token import Comment, Name, String, Whitespace, _TokenType

PHRASE = 4  # words

Span = tuple[int, int]  # of characters in the answer
_Token = tuple[int, _TokenType, str]  # its start, its type and its text


class Kind(enum.StrEnum):
    TYPING = "typing"  # statements, letter for letter
    STATEMENTS = "statements"  # whatever their names, spacing and order
    WORDS = "words"  # of comments and written answers


Trait = tuple[Kind, str]


def traits_of(text: str, is_code: bool) -> dict[Trait, list[Span]]:
    """Each trait, and where it stands. Code need not be valid Python."""
    found = defaultdict(list)
    for trait, span in _in_code(text) if is_code else _phrases(text, 0):
        found[trait].append(span)
    return found


def _phrases(text: str, start: int) -> Iterator[tuple[Trait, Span]]:
    # Chinese and Japanese have no spaces, so there each sign counts as a word.
    words = list(re.finditer(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", text))
    for first in range(max(len(words) - PHRASE + 1, bool(words))):
        phrase = words[first : first + PHRASE]
        spelling = " ".join(word[0].casefold() for word in phrase)
        yield (Kind.WORDS, spelling), (start + phrase[0].start(), start + phrase[-1].end())


def _in_code(text: str) -> Iterator[tuple[Trait, Span]]:
    statement: list[_Token] = []
    origins: dict[str, str] = {}
    depth = 0
    for start, kind, word in PythonLexer().get_tokens_unprocessed(text + "\n"):
        if kind in Comment or kind in String.Doc:
            yield from _phrases(word, start)
        elif word.strip(" \t\n\\"):
            statement.append((start, kind, word))
            depth += 0 if kind in String else (word in "([{") - (word in ")]}")
        elif kind in Whitespace and word.startswith("\n") and depth <= 0 and statement:
            span = statement[0][0], statement[-1][0] + len(statement[-1][2])
            yield (Kind.TYPING, text[slice(*span)]), span
            yield from (((Kind.STATEMENTS, shape), span) for shape in _shapes(statement, origins))
            statement, depth = [], 0


def _shapes(statement: list[_Token], origins: dict[str, str]) -> set[str]:
    """The statement with its names numbered, and the same with where each name first appeared, which `origins` keeps.

    The second tells `x[row, col]` from `x[col, row]`, so it knows an odd bug under any names.
    """
    words = [word for _, _, word in statement]
    numbers: dict[str, str] = {}
    for place, (_, kind, word) in enumerate(statement):
        is_called = kind in Name.Builtin and words[place + 1 : place + 2] == ["("]
        if kind in Name and kind not in Name.Decorator and words[place - 1] != "." and not is_called:
            words[place] = numbers.setdefault(word, f"${len(numbers)}")
    shape = " ".join(word for word in words if word not in "()")  # a formatter adds and removes them
    if words[0] == "def":
        origins.clear()
    known = [origins.get(name, "") for name in numbers]
    for name, number in numbers.items():
        origins.setdefault(name, f"{number}@{hash(shape)}")
    return {shape, f"{shape} | {known}"}
