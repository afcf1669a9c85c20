"""Reasons come as clauses and as sentences. People read them as sentences."""


def sentence(reason: str) -> str:
    """A reason that starts with a file's name keeps its case."""
    starts_with_word = reason.partition(" ")[0].isalpha()
    return (reason[0].upper() + reason[1:] if starts_with_word else reason).rstrip(".") + "."
