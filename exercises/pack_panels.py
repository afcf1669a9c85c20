"""pack_panels(b, width), for b (inner, cols). It returns (panels, inner, width), with zeros beyond b's last column."""

import numpy as np

from kernellab.exercises import Case, Exercise, exact


def pack_panels(b, width):
    padded = np.pad(b, [(0, 0), (0, -b.shape[1] % width)])
    return np.stack(np.hsplit(padded, padded.shape[1] // width))


def cases(draw):
    yield Case("whole panels", draw.whole(1, 12, 3, 4), 2)
    for inner, cols, width in [(2, 3, 3), (1, 4, 1), (5, 48, 16)]:
        yield Case("whole panels", draw.signed(inner, cols), width)
    yield Case("a short panel", draw.whole(1, 10, 2, 5), 3)
    for inner, cols, width in [(3, 2, 8), (4, 9, 4), (67, 70, 32)]:
        yield Case("a short panel", draw.signed(inner, cols), width)


exercise = Exercise(pack_panels, cases, tolerance=exact, outputs={"panels": ("panel", "row", "column")})


@exercise.bug("short-panel-dropped", "You leave out a last panel that is short.", hint="Which way does // round?")
def short_panel_dropped(right, b, width):
    return right(b, width)[: b.shape[1] // width]


@exercise.bug(
    "extra-panel", "You make a panel too many when the width divides the columns.", hint="Try 4 columns by 2."
)
def extra_panel(right, b, width):
    return right(np.pad(b, [(0, 0), (0, 1)]), width)


@exercise.bug(
    "first-panel-repeated", "Every panel holds b's first columns.", hint="At which column does panel 1 start?"
)
def first_panel_repeated(right, b, width):
    return right(b[:, np.arange(b.shape[1]) % width], width)


@exercise.bug(
    "only-reshaped", "Your elements are still in b's order.", hint="What follows a panel's first row in memory?"
)
def only_reshaped(right, b, width):
    panels = right(b, width)
    return panels.transpose(1, 0, 2).reshape(panels.shape)
