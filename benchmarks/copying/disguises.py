"""What a student does to a copy. Each takes the body of a function, and gives another that computes the same."""

import ast
import random
import re


def renamed(body: str, luck: random.Random) -> str:
    nodes = ast.walk(ast.parse(body))
    own = sorted({node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)})
    new = {name: f"{luck.choice(['my', 'cur', 'the', 'tmp'])}_{number}" for number, name in enumerate(own)}
    return re.sub(r"#.*|(?<![.\w])\w+", lambda word: new.get(word[0], word[0]), body)


def reordered(body: str, luck: random.Random) -> str:
    """Swaps neighbouring assignments, and loops directly inside each other, where neither needs the other."""
    lines, at = body.split("\n"), 0
    while at < len(lines) - 1:
        one, other = (
            re.fullmatch(r"( *)(for )?([\w, ]+?)(?: = | in )([^#]*)(#.*)?", line) for line in lines[at : at + 2]
        )
        if one and other and one[2] == other[2] and _is_free(one, other) and luck.random() < 0.9:
            after = [line for line in lines[at + 2 :] if line.strip()]
            following = next((line for line in after if not line.startswith(other[1] + " ")), "")
            if not following.startswith(other[1]) if one[2] else one[1] == other[1]:
                lines[at : at + 2] = one[1] + other[0].lstrip(), other[1] + one[0].lstrip()
                at += 1
        at += 1
    return "\n".join(lines)


def _is_free(one: re.Match[str], other: re.Match[str]) -> bool:
    pairs = ((one, other), (other, one))
    return not any(set(re.findall(r"\w+", a[3])) & set(re.findall(r"\w+", b[0])) for a, b in pairs)


def recommented(body: str, luck: random.Random) -> str:
    notes = ["go through them all", "work this out first", "next part", "careful here", "keep track of this"]
    lines = [line for line in re.sub(r" *#.*", "", body).split("\n") if line.strip()]
    return "\n".join(
        line + f"  # {luck.choice(notes)} ({luck.randrange(99)})" * (luck.random() < 0.25) for line in lines
    )


def reformatted(body: str, luck: random.Random) -> str:
    return ast.unparse(ast.parse(body))


def rewritten(body: str, luck: random.Random) -> str:
    """Turns half of all sums and products round, and spells out half of the `+=`."""
    tree = ast.parse(body)
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult) and luck.random() < 0.5:
            node.left, node.right = node.right, node.left
    spelt = r"\1\2 = \2 + \3"
    return re.sub(
        r"(?m)^( *)(.*) \+= (.*)", lambda m: m.expand(spelt) if luck.random() < 0.5 else m[0], ast.unparse(tree)
    )


def reworded(text: str, luck: random.Random) -> str:
    """Of a written answer: one word in ten is another."""
    return re.sub(r"[a-z]{2,}", lambda word: word[0][::-1] + "x" if luck.random() < 0.1 else word[0], text)
