"""The explorer's script and style, ready to inline."""

import re
from importlib.resources import files

# In the order in which they depend on each other.
MODULES = ("dom", "tensors", "fields", "arithmetic", "maps", "pad", "classes", "inputs", "finder", "cell", "view")


def read(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def script(entry: str) -> str:
    """One module. A widget or a page on disk can't import its neighbours, so they are joined and imports dropped."""
    joined = "\n".join(read(f"{name}.js") for name in (*MODULES, entry))
    return re.sub(r"^import .*\n", "", joined, flags=re.MULTILINE)
