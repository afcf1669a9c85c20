"""The names of a classifier's classes."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab.graph import Graph

Labels = Iterable[object] | str | os.PathLike[str] | None


def class_names(labels: Labels, graph: Graph) -> list[str]:
    """From a list, or from a text file with one name on each line. There must be one for each class."""
    if labels is None:
        return []
    where = "labels"
    if isinstance(labels, str | os.PathLike):
        where = os.fspath(labels)
        try:
            labels = Path(where).expanduser().read_text(encoding="utf-8-sig").rstrip().splitlines()
        except UnicodeDecodeError:
            raise KernellabError(f"{where}: it isn't UTF-8 text, with one label on each line") from None
    if isinstance(labels, dict):  # as in a Hugging Face config's id2label
        labels = [name for _, name in sorted(labels.items(), key=lambda item: int(item[0]))]
    names = [str(label).strip() for label in labels]
    shapes = [node.shape[1:] if graph.batch else node.shape for node in graph.outputs]
    if len(shapes) != 1 or math.prod(shapes[0]) != len(names) or len(names) not in shapes[0]:
        outputs = " and ".join(map(str, shapes))
        raise KernellabError(f"{where}: there are {len(names):,} names, but one sample's output has shape {outputs}")
    return names
