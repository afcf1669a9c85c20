"""Arrays as compressed text, within a budget of elements."""

import hashlib
import math
import zlib
from base64 import b64encode
from collections.abc import Mapping, Sequence

import numpy as np

from kernellab.debugger.layer_runs import rounded


def pack(array: np.ndarray, blobs: dict[str, str]) -> str:
    """Adds the array to `blobs` as deflated float32, unless it is there already, and returns its key."""
    data = rounded(array, np.dtype("<f4")).tobytes()
    key = hashlib.sha256(data).hexdigest()[:16]
    if key not in blobs:
        blobs[key] = b64encode(zlib.compress(data, 3)).decode("ascii")
    return key


def channels_kept(
    views: Mapping[int, tuple[int, int, int]], single: Sequence[int], whole: Sequence[int], budget: int
) -> dict[int, int]:
    """How many channels of each (channels, height, width) fit the budget.

    Those in `single` first get one channel, and those in `whole` all of theirs, or one if all don't fit. Then all get
    equal shares, and what a small one leaves goes to the rest.
    """
    kept = dict.fromkeys(views, 0)

    def keep(position: int, share: int) -> None:
        nonlocal budget
        channels, height, width = views[position]
        more = min(channels - kept[position], min(share, budget) // max(1, height * width))
        kept[position] += more
        budget -= more * height * width

    for position in dict.fromkeys([*single, *whole]):
        keep(position, math.prod(views[position][1:]))
    for position in whole:
        if math.prod(views[position]) <= budget:
            keep(position, budget)
    for done, position in enumerate(sorted(views, key=lambda position: math.prod(views[position]))):
        keep(position, budget // (len(views) - done))
    return kept
