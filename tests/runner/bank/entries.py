"""A bank is a module of model-written, model-labelled kernels that should each compute x @ weight.T + bias."""

from dataclasses import dataclass

import numpy as np
import pytest


@dataclass
class Entry:
    function: object
    slug: str | None
    says: str
    index: tuple | None
    loops: bool
    hint: str


class Bank(list):
    def add(self, slug=None, says="", index=None, loops=False, quick=False, name=None, hint=""):
        """The line that a fault must name ends in `# here`. Only `quick` entries run outside CI."""

        def record(function):
            entry = Entry(function, slug, says, index, loops, hint)
            self.append(pytest.param(entry, id=name or function.__name__, marks=() if quick else pytest.mark.slow))
            return function

        return record


def arguments(dtype=np.float32):
    random = np.random.default_rng(0)
    return tuple(random.normal(size=shape).astype(dtype) for shape in ((3, 5), (4, 5), (4,)))
