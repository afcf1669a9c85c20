"""Mutate right kernels mechanically. Each mutant must fail the check, or be equivalent to the kernel that it came from.

    python -m tests.checker.mutation [--sample N] [WORD...]

A mutant that passes is run on random calls that share no code with the exercises' cases, with the safety checks on.
It counts as equivalent if none of them tells it from golden, and it is printed, to be read.
"""

import argparse
import ast
import copy
import random
import sys
import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np

import kernellab as kl
from kernellab import golden, runner
from tests.checker.bank import RIGHT

PLAIN_KERNELS = [name for name in RIGHT if name.endswith(("__loop", "__loops", "__guards", "__clipped_tiles"))]
RANDOM_CALLS = 300
SCALES = [0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0]

OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.FloorDiv, ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.Lt: [ast.LtE],
    ast.LtE: [ast.Lt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.And: [ast.Or],
}
NAMES = [("i", "j"), ("a", "b"), ("n", "c"), ("row", "col"), ("height", "width"), ("rows", "cols"), ("kh", "kw")]
NAMES += [("size", "stride"), ("scale_h", "scale_w"), ("in_h", "in_w"), ("min", "max"), ("top", "left")]
SWAPS = dict(NAMES) | {second: first for first, second in NAMES}


def shifted(expression, operator):
    return ast.BinOp(expression, operator(), ast.Constant(1))


def variations(node, known):
    """(field, new value) for each single change to this node: operators, bounds, indices and constants."""
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        yield from (("op", other()) for other in OPERATORS.get(type(node.op), []))
    if isinstance(node, ast.Compare):
        for at, operator in enumerate(node.ops):
            for other in OPERATORS.get(type(operator), []):
                yield "ops", [*node.ops[:at], other(), *node.ops[at + 1 :]]
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield from (("value", node.value + step) for step in (1, -1))
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and SWAPS.get(node.id) in known:
        yield "id", SWAPS[node.id]
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "range":
        yield from (("args", [*node.args[:-1], shifted(node.args[-1], way)]) for way in (ast.Add, ast.Sub))
        if len(node.args) == 1:
            yield "args", [ast.Constant(1), *node.args]
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
        for at, index in enumerate(node.slice.elts):
            for other in [] if isinstance(index, ast.Slice) else [ast.Constant(0), shifted(index, ast.Sub)]:
                yield "slice", ast.Tuple([*node.slice.elts[:at], other, *node.slice.elts[at + 1 :]])


def mutants(sample):
    tree = ast.parse(sample.source)
    lines = ast.unparse(tree).splitlines()
    known = {"min", "max", *(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))}
    for position, node in enumerate(ast.walk(tree)):
        for field, value in variations(node, known):
            changed = copy.deepcopy(tree)
            setattr(list(ast.walk(changed))[position], field, value)
            source = ast.unparse(changed)
            line = next(new for old, new in zip(lines, source.splitlines(), strict=True) if old != new)
            yield replace(sample, name=f"{sample.name}: {line.strip()}", source=source)


def random_call(exercise, rng):
    def sizes(count, most=6):
        return rng.integers(1, most + 1, count).tolist()

    def values(*shape):
        return rng.normal(rng.choice([-5, 0, 5]), 2, shape) * 10.0 ** rng.integers(-3, 4)

    forward = exercise.removesuffix("_backward")
    (batch, channels, filters, stride), (kh, kw), padding = sizes(4, 4), sizes(2), int(rng.integers(4))
    spare_rows, spare_cols = rng.integers(0, rng.choice([4, 12, 50]), 2).tolist()
    if forward == "relu":
        return (values(*sizes(rng.integers(1, 5))),)
    if forward == "linear":
        args = values(batch, kh + spare_rows), values(filters, kh + spare_rows), values(filters)
    elif forward == "conv2d":
        x = values(batch, channels, max(kh - 2 * padding, 1) + spare_rows, max(kw - 2 * padding, 1) + spare_cols)
        args = x, values(filters, channels, kh, kw), values(filters), stride, padding
    elif forward == "resize_nearest":
        args = values(batch, channels, 4 + spare_rows, 4 + spare_cols), *rng.choice(SCALES, 2).tolist()
    else:
        args = values(batch, channels, kh + spare_rows, kh + spare_cols), kh, stride
    if forward == exercise:
        return args
    grad = values(*getattr(golden, forward)(*args).shape)
    if forward == "resize_nearest":
        return grad, *args[0].shape[2:], *args[1:]
    return (grad, *args) if forward == "max_pool2d" else (grad, *args[:2], *args[3:])


def is_equivalent(kernel, exercise):
    rng = np.random.default_rng(0)
    with runner.Session(kernel) as session:
        for _ in range(RANDOM_CALLS):
            args = random_call(exercise, rng)
            outcome, expected = session.call(args), getattr(golden, exercise)(*args)
            if outcome.fault:
                return False
            several = isinstance(expected, tuple)
            for got, wanted in zip(outcome.value, expected, strict=True) if several else [(outcome.value, expected)]:
                if got.shape != wanted.shape or np.abs(got - wanted).max() > 1e-10 * np.abs(wanted).max():
                    return False
    return True


def fate(mutant, folder):
    kernel = mutant.load(folder)
    if not kl.check(kernel, mutant.exercise).passed:
        return "caught"
    return "equivalent" if is_equivalent(kernel, mutant.exercise) else "MISSED"


def choose(count=None, words=("",)):
    names = [name for name in PLAIN_KERNELS if any(word in name for word in words)]
    every = [mutant for name in names for mutant in mutants(RIGHT[name])]
    return random.Random(0).sample(every, min(count, len(every))) if count else every


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""], help="only the kernels whose names hold one of these")
    parser.add_argument("--sample", type=int, help="only this many mutants, always the same ones")
    options = parser.parse_args()
    fates = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for mutant in choose(options.sample, options.words):
            fates[result := fate(mutant, folder)] += 1
            if result != "caught":
                print(f"{result}: {mutant.name}", flush=True)
    print(
        f"{fates.total()} mutants: {fates['caught']} caught, {fates['equivalent']} equivalent, {fates['MISSED']} missed"
    )
    sys.exit(bool(fates["MISSED"]))


if __name__ == "__main__":
    main()
