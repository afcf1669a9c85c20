"""A large class for lesson 3, in which each student's four kernels follow from their own random habits.

Of each habit's forms, the first is the commonest, and the nth is 1/n as common. Nobody writes an answer in words.
"""

import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")
NAMES = {
    "N C H W": "N C H W|batch in_channels height width|n_img n_ch ih iw|B C_in H W|batch_size channels height width",
    "F KH KW": "F KH KW|out_channels filter_height filter_width|C_out fh fw|filters kh kw|K f_h f_w|O ker_h ker_w",
    "OH OW": "out_h out_w|out_height out_width|H_out W_out|oh ow|rows cols|new_h new_w|Ho Wo",
    "out": "out|result|output|y|res",
    "total": "total|acc|s|val|window_sum",
    "n f c": "n f c|b o c|b oc ic|img k ch|n co ci",
    "i j a b": "i j di dj|i j u v|row col fr fc|r col p q|i j ki kj|oy ox ky kx",
    "y z": "in_row in_col|ii jj|h w|r0 c0|yy xx",
}
COMMENTS = {
    "size": ["output size", "Calculate the output dimensions", "compute the output shape", "same rule as pooling"],
    "out": ["Initialize the output array", "allocate the output", "the result", "must have the dtype of the input"],
    "loop": ["loop over every output cell", "slide the window", "Perform the convolution", "for each position"],
    "bias": ["add the bias", "bias only once", "Add the bias for this filter"],
}
BUGS = [("2 * padding", "padding"), (" * stride", ""), ("{a}, {b}]", "{b}, {a}]"), (" + 1", ""), (" += ", " = ")]
STEPS = ("slide", "slide_strided", "slide_padded", "conv2d")


def answers(seed: str) -> dict[str, str]:
    """One student's code for each answer cell, without the stub."""
    luck = random.Random(seed)
    names = {
        old: new
        for olds, news in NAMES.items()
        for old, new in zip(olds.split(), _skewed(luck, news.split("|")).split(), strict=True)
    }
    bodies = {name: _kernel(seed, step) for step, name in enumerate(STEPS)}
    if luck.random() < 0.2:
        bodies["conv2d"] = bodies["conv2d"].replace(*_skewed(luck, BUGS))
    tight = _skewed(luck, ["", "*", "*+-", "*+-,"])
    for sign in tight:
        bodies = {name: body.replace(f" {sign} ", sign).replace(f"{sign} ", sign) for name, body in bodies.items()}
    return {name: body.format(**names) for name, body in bodies.items()}


def _skewed(luck: random.Random, forms: Sequence[T]) -> T:
    return luck.choices(forms, [1 / (rank + 1) for rank in range(len(forms))])[0]


def _kernel(seed: str, step: int) -> str:
    lines: list[str] = []
    is_full, depth = step == 3, 0

    def habit(about: str, *forms: T) -> T:
        return _skewed(random.Random(f"{seed} {about}"), forms)

    def say(*statements: str, about: str = "") -> None:
        nonlocal depth
        if about and habit("comments", False, True) and habit(f"on {about}", True, False):
            lines.append("    " * depth + "# " + habit(f"says {about}", *COMMENTS[about]))
        for statement in statements:
            lines.append("    " * depth + statement)
            depth += statement.endswith(":")

    def loops(*pairs: str) -> list[str]:
        start = habit("range", "", "", "", "0, ")
        return [f"for {{{pair[0]}}} in range({start}{{{pair[2:]}}}):" for pair in pairs]

    x, sizes = ("x", ["{N}", "{C}", "{H}", "{W}"]) if is_full else ("image", ["{H}", "{W}"])
    for array, each in ((x, sizes), ("weight", ["{F}", "_", "{KH}", "{KW}"][-len(sizes) :])):
        axes = {size: f"{array}.shape[{axis}]" for axis, size in enumerate(each) if size != "_"}
        unpacked, apart = [f"{', '.join(each)} = {array}.shape"], [" = ".join(pair) for pair in axes.items()]
        say(*habit("shapes", unpacked, unpacked, apart, [f"{', '.join(axes)} = {', '.join(axes.values())}"]))
    room = habit("room", "L + 2 * padding - K", "L - K + 2 * padding", "L + padding * 2 - K") if step > 1 else "L - K"
    rule = habit("rule", "(R) // stride + 1", "1 + (R) // stride", "((R) // stride) + 1", "int((R) / stride) + 1")
    rule = (rule if step else "R + 1").replace("R", room).replace("K", "{K#}").replace("L", "{#}")
    say(*(f"{{O#}} = {rule}".replace("#", axis) for axis in "HW"), about="size")
    dtype = habit("dtype", f"dtype={x}.dtype", f"dtype={x}.dtype", f"{x}.dtype")
    adding = habit("adding", "total", "in place", "bias first")
    make = "zeros" if adding == "in place" else habit("make", "zeros", "empty")
    reuses = is_full and habit("reuse", False, True)
    say(f"{{out}} = np.{'zeros' if reuses else make}(({'{N}, {F}, ' * is_full}{{OH}}, {{OW}}), {dtype})", about="out")
    if reuses:
        plane = habit("plane", "{out}[{n}, {f}]", "{out}[{n}, {f}, :, :]", "{out}[{n}][{f}]")
        say(*loops("n N", "f F", "c C"), about="loop")
        say(f"{plane} += slide_padded(x[{{n}}, {{c}}], weight[{{f}}, {{c}}], stride, padding)")
        depth -= 1
        say(f"{plane} += bias[{{f}}]", about="bias")
        return "\n".join([*lines, "return {out}"])

    border = habit("border", "chain", "copy", "skip", "ands") if step > 1 else "none"
    if border == "copy":
        inside = habit("inside", "padding:padding + {#}", "padding:{#} + padding")
        say(f"padded = np.zeros(({'{N}, {C}, ' * is_full}{{H}} + 2 * padding, {{W}} + 2 * padding), {dtype})")
        say(f"padded[{':, :, ' * is_full}{inside.replace('#', 'H')}, {inside.replace('#', 'W')}] = {x}")
        x = "padded"
    say(*loops(*["n N", "f F"] * is_full, "i OH", "j OW"), about="loop")
    target, outer = f"{{out}}[{'{n}, {f}, ' * is_full}{{i}}, {{j}}]", depth
    if adding != "in place":
        say("{total} = " + ("bias[{f}]" if is_full and adding == "bias first" else habit("zero", "0.0", "0")))
    say(*loops(*["c C"] * is_full, "a KH", "b KW"))
    at = habit("at", "I * stride + A", "A + I * stride", "stride * I + A") if step else "I + A"
    at = habit("less", at + " - padding", at.replace(" + ", " - padding + ")) if border not in ("copy", "none") else at
    row, col = at.replace("I", "{i}").replace("A", "{a}"), at.replace("I", "{j}").replace("A", "{b}")
    if border not in ("copy", "none") or habit("named", False, True):
        say(f"{{y}} = {row}", f"{{z}} = {col}")
        row, col = "{y}", "{z}"
    guards = {
        "chain": ["if 0 <= {y} < {H} and 0 <= {z} < {W}:"],
        "skip": ["if {y} < 0 or {y} >= {H} or {z} < 0 or {z} >= {W}:", "continue"],
        "ands": ["if {y} >= 0 and {y} < {H} and {z} >= 0 and {z} < {W}:"],
    }
    say(*guards.get(border, []))
    depth -= border == "skip"
    factors = [f"{x}[{'{n}, {c}, ' * is_full}{row}, {col}]", f"weight[{'{f}, {c}, ' * is_full}{{a}}, {{b}}]"]
    say(f"{target if adding == 'in place' else '{total}'} += {' * '.join(factors[:: habit('order', 1, 1, -1)])}")
    depth = outer
    if adding != "in place":
        say(f"{target} = {{total}}" + " + bias[{f}]" * (is_full and adding == "total"))
    elif is_full:
        say(f"{target} += bias[{{f}}]", about="bias")
    return "\n".join([*lines, "return {out}"])
