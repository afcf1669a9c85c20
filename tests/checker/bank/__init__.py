"""A bank of model-written, model-labelled kernels: right ones in many styles, and edits that make them wrong.

The files of right kernels are read, not imported. Each public function there is one answer, named
`<exercise>__<style>`, and it is cut out with the helpers that it calls.
"""

import ast
import runpy
from dataclasses import dataclass
from pathlib import Path

from tests.checker.bank.wrong import EDITS

HEADER = "import math\nimport numba\nimport numpy as np\nfrom numba import njit, prange\n"


@dataclass(frozen=True)
class Sample:
    name: str
    function: str
    source: str
    fair: tuple[str, ...] = ()  # Diagnoses. A right kernel has none.

    @property
    def exercise(self):
        return self.function.split("__")[0]

    def load(self, folder):
        path = Path(folder) / f"kernel_{abs(hash(self.source))}.py"
        path.write_text(self.source, encoding="utf-8")
        return runpy.run_path(str(path))[self.function]

    def judged_fairly(self, report):
        return report.diagnosis in self.fair if self.fair else report.passed


def _right():
    for path in sorted(Path(__file__).parent.glob("right_*.py")):
        text = path.read_text(encoding="utf-8")
        lines = text.splitlines()
        functions = {node.name: node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}
        for name in [name for name in functions if "__" in name]:
            needed = [name]
            for caller in needed:
                used = [node.id for node in ast.walk(functions[caller]) if isinstance(node, ast.Name)]
                needed += [helper for helper in dict.fromkeys(used) if helper in functions and helper not in needed]
            nodes = [node for node in functions.values() if node.name in needed]
            parts = [
                "\n".join(lines[(node.decorator_list or [node])[0].lineno - 1 : node.end_lineno]) for node in nodes
            ]
            yield Sample(name, name, "\n\n".join([HEADER, *parts]) + "\n")


def _wrong():
    for base, edits in EDITS.items():
        for name, (fair, *changes) in edits.items():
            source = RIGHT[base].source
            for old, new in zip(changes[::2], changes[1::2], strict=True):
                assert old in source, f"{base}, {name}: there is no {old!r}"
                source = source.replace(old, new)
            yield Sample(f"{base}__{name}", base, source, tuple(fair.split()))


RIGHT = {sample.name: sample for sample in _right()}
WRONG = {sample.name: sample for sample in _wrong()}
