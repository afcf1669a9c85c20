"""How often is the line with the bug among `report.lines`?

python -m benchmarks.lines [SET...] [--each 8] [--seed 0] [--misses]

mutants         one-line mutations of the lessons' own answers, which nothing was tuned on
tuning-mutants  the same, of the right kernels in tests/checker/bank
bank            every other wrong kernel in that bank, and tuning-bank is the rest
samples         the wrong kernels in $KERNELLAB_SHARED/kernels, whose right ones join `mutants`

Each kernel goes through the whole of `kl.check`. A mutant that passes is left out.
"""

import argparse
import ast
import difflib
import json
import os
import random
import runpy
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import kernellab as kl
from kernellab import exercises

ROOT = Path(__file__).parents[1]
HEADER = "import math\nimport numba\nimport numpy as np\nfrom numba import njit, prange\nfrom kernellab import simd\n"
OPERATORS = {ast.Add: "- *", ast.Sub: "+", ast.Mult: "+", ast.Div: "// *", ast.FloorDiv: "/ %", ast.Mod: "//"}
COMPARISONS: dict[type, list[type]] = {ast.Lt: [ast.LtE, ast.Gt], ast.Gt: [ast.GtE, ast.Lt]}
COMPARISONS |= {ast.LtE: [ast.Lt], ast.GtE: [ast.Gt]}
CALLS = {"min": "max", "max": "min", "int": "round", "np.zeros": "np.empty", "np.zeros_like": "np.empty_like"}
# Model-labelled: the lines of each sample at which its bug can fairly be said to be.
SAMPLE_LINES = {
    "avg_pool2d__divides_by_size": [21],
    "avg_pool2d__total_set_once": [10],
    "conv2d__mirrored_taps": [16],
    "conv2d__no_lower_bound_test": [7],
    "conv2d__padding_outside_division": [9, 10],
    "conv2d__prange_over_input_channels": [7, 19],
    "linear__always_float64": [7],
    "linear__forgets_bias": [9, 13],
    "linear__weight_indices_swapped": [12],
    "linear_backward__dweight_last_sample": [14],
    "max_pool2d__best_is_zero": [15],
    "max_pool2d__last_row_and_column_left": [10, 11],
    "max_pool2d__window_moves_by_one": [9],
    "relu__in_place": [9],
    "relu__numpy_one_liner": [4, 5],
    "resize_nearest__adds_half": [7],
}


@dataclass(frozen=True)
class Wrong:
    name: str
    function: str
    source: str
    lines: frozenset[int] = frozenset()
    kind: str = "one bug"

    @property
    def exercise(self) -> str:
        return self.function.split("__")[0]


def slips(node: ast.AST, variables: list[str]) -> Iterator[tuple[str, str]]:
    """Each kind of slip that this node can suffer, and the node's text after it."""
    text = ast.unparse
    match node:
        case ast.BinOp(left, operator, right):
            yield from (
                ("operator", f"(({text(left)}) {o} ({text(right)}))") for o in OPERATORS.get(type(operator), "").split()
            )
            yield from (("term dropped", f"({text(kept)})") for kept in (left, right))
        case ast.BoolOp(_, values):
            yield "condition", f"({' or '.join(map(text, values))})"
            yield "condition", text(values[0])
        case ast.Compare(left, [order, *rest], right):
            for other in COMPARISONS.get(type(order), []):
                yield "condition", text(ast.Compare(left, [other(), *rest], right))
        case ast.AugAssign(target, _, value):
            yield from (("assignment", f"{text(target)} {sign} {text(value)}") for sign in ("=", "-="))
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            yield from (("constant", f"({value + step})") for step in (1, -1))
        case ast.Name(name, ast.Load()) if name in variables:
            at = variables.index(name)
            yield from (("variable", other) for other in variables[max(0, at - 3) : at + 4] if other != name)
        case ast.Call(ast.Name("range" | "prange" as name), [stop]):
            yield from (("bound", f"{name}({form.format(text(stop))})") for form in ("{} - 1", "{} + 1", "1, {}"))
        case ast.Call(function, [_, *_]) if text(function) in CALLS:
            yield "function", CALLS[text(function)] + text(node).removeprefix(text(function))
        case ast.Subscript(array, ast.Tuple(indices)):
            parts = list(map(text, indices))
            for at, part in enumerate(parts):
                changes = [[*parts[:at], new, *parts[at + 1 :]] for new in ("0", f"{part} - 1") if ":" not in part]
                changes += [[*parts[: at - 1], part, parts[at - 1], *parts[at + 1 :]]] if at else []
                yield from (("index", f"{text(array)}[{', '.join(changed)}]") for changed in changes)


def mutations(source: str) -> Iterator[tuple[str, int, str]]:
    """The kind, the line's number and the whole source, for every mutation of one line."""
    lines = source.splitlines()

    def with_line(number: int, line: str) -> str:
        return "\n".join([*lines[: number - 1], line, *lines[number:]]) + "\n"

    for function in (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)):
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        stored = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
        stored.sort(key=lambda name: (name.lineno, name.col_offset))
        for node in nodes:
            if isinstance(node, ast.expr | ast.stmt) and node.lineno == node.end_lineno:
                known = [arg.arg for arg in function.args.args] + [n.id for n in stored if n.lineno < node.lineno]
                line = lines[node.lineno - 1].encode()
                before, after = line[: node.col_offset].decode(), line[node.end_col_offset :].decode()
                for kind, new in slips(node, list(dict.fromkeys(known))):
                    yield kind, node.lineno, with_line(node.lineno, before + new + after)
            if isinstance(node, ast.Assign | ast.AugAssign | ast.Return) and node.lineno == node.end_lineno:
                for line_text in ("    " + lines[node.lineno - 1], lines[node.lineno - 1][4:]):
                    if _compiles(changed := with_line(node.lineno, line_text)) and line_text.startswith(" "):
                        yield "indentation", node.lineno, changed


def mutants(kernels: list[Wrong], each: int, seed: int) -> Iterator[Wrong]:
    """For each kernel, a kind of slip is drawn and then a place for it, so that no kind crowds out the rest."""
    for kernel in kernels:
        rng = random.Random(f"{seed} {kernel.name}")
        by_kind = defaultdict(list)
        for kind, line, source in mutations(kernel.source):
            by_kind[kind].append(Wrong(kernel.name, kernel.function, source, frozenset({line}), kind))
        for _ in range(each):
            if left := [found for found in by_kind.values() if found]:
                found = rng.choice(left)
                yield found.pop(rng.randrange(len(found)))


def lesson_answers() -> Iterator[Wrong]:
    """Each answer to an exercise for the CPU, with the helpers and constants that it uses."""
    for path in sorted(ROOT.glob("solutions/0*/*.py")):
        text = path.read_text(encoding="utf-8")
        defined: dict[str, ast.stmt] = {}
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef):
                defined[node.name] = node
            elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper():
                defined[ast.unparse(node.targets[0])] = node
        for name in defined:
            if name in exercises.names() and exercises.get(name).device == "cpu":
                needed = [name]
                for caller in needed:
                    used = (node.id for node in ast.walk(defined[caller]) if isinstance(node, ast.Name))
                    needed += [other for other in dict.fromkeys(used) if other in defined and other not in needed]
                source = "\n\n".join([HEADER, *(ast.unparse(defined[key]) for key in defined if key in needed)])
                if "NotImplementedError" not in source:
                    yield Wrong(f"{path.stem}/{name}", name, source + "\n")


def samples(right: bool) -> Iterator[Wrong]:
    if shared := os.environ.get("KERNELLAB_SHARED"):
        folder = Path(shared, "kernels")
        for entry in json.loads((folder / "index.json").read_text(encoding="utf-8")):
            if entry["right"] == right:
                name, source = Path(entry["file"]).stem, (folder / entry["file"]).read_text(encoding="utf-8")
                yield Wrong(name, entry["exercise"], source, frozenset(SAMPLE_LINES.get(name, ())))


def bank() -> Iterator[Wrong]:
    """A kernel's lines are those in which it differs from the right one that it was made from."""
    from tests.checker.bank import RIGHT, WRONG

    for sample in WRONG.values():
        right, wrong = RIGHT[sample.function].source.splitlines(), sample.source.splitlines()
        blocks = difflib.SequenceMatcher(None, right, wrong, autojunk=False).get_opcodes()
        lines = {at + 1 for tag, _, _, start, stop in blocks if tag != "equal" for at in range(start, stop)}
        kind = "two bugs" if "two_bugs" in sample.name or "_and_" in sample.name else "one bug"
        yield Wrong(sample.name, sample.function, sample.source, frozenset(lines), kind)


def kernels_in(name: str, each: int, seed: int) -> list[Wrong]:
    from tests.checker.bank import RIGHT

    if name == "mutants":
        distinct = {kernel.source: kernel for kernel in (*lesson_answers(), *samples(right=True))}
        return list(mutants(list(distinct.values()), each, seed))
    if name == "tuning-mutants":
        return list(mutants([Wrong(right.name, right.function, right.source) for right in RIGHT.values()], each, seed))
    return list(samples(right=False)) if name == "samples" else list(bank())[name == "bank" :: 2]


def _compiles(source: str) -> bool:
    try:
        compile(source, "mutant", "exec")
    except SyntaxError:
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", default=["mutants", "bank", "samples"])
    parser.add_argument("--each", type=int, default=8, help="mutants of each right kernel")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="print each kernel whose line was missed")
    options = parser.parse_args()
    for name in options.sets:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for kernel in kernels_in(name, options.each, options.seed):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "kernel.py")
                path.write_text(kernel.source, encoding="utf-8")
                report = kl.check(runpy.run_path(str(path))[kernel.function], kernel.exercise)
            if report.passed:
                continue
            hits = [place.number in kernel.lines for place in report.places]
            wrong_value = report.failure is not None and report.failure.index is not None and not report.failure.fault
            for kind in ("all", kernel.kind):
                counts[kind].update(
                    {"kernels": 1, "among": any(hits), "first": any(hits[:1]), "no line": not hits}
                    | {"wrong values": wrong_value, "with an account": report.account is not None}
                )
            if options.misses and not any(hits):
                wanted = [kernel.source.splitlines()[line - 1].strip() for line in sorted(kernel.lines)]
                print(f"  {kernel.name} ({report.diagnosis}): {wanted}, not {report.lines}", flush=True)
        for kind, count in sorted(counts.items()):
            figures = ", ".join(f"{label} {int(value)}" for label, value in count.items())
            print(f"{name}, {kind}: {count['among'] / count['kernels']:.0%} ({figures})", flush=True)


if __name__ == "__main__":
    main()
