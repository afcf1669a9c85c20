"""Arrays as compressed text, within a budget of cells."""

import hashlib
import math
import zlib
from base64 import b64encode
from collections.abc import Sequence

import numpy as np

from kernellab.debugger.layer_runs import rounded


def pack(array: np.ndarray, blobs: dict[str, str]) -> str:
    """Adds the array to `blobs` as deflated float32, unless it is there already, and returns its key."""
    data = rounded(array, np.dtype("<f4")).tobytes()
    key = hashlib.sha256(data).hexdigest()[:16]
    if key not in blobs:
        blobs[key] = b64encode(zlib.compress(data, 3)).decode("ascii")
    return key


def channels_kept(views: Sequence[tuple[int, int, int]], urgent: Sequence[int], budget: int) -> list[int]:
    """How many channels of each (channels, height, width) fit the budget.

    Each `urgent` one is served first: in full if it takes under a third of what is left, and else with one channel.
    Then all get equal shares, and what a small one leaves goes to the rest.
    """
    kept = [0] * len(views)
    planes = [max(1, height * width) for _, height, width in views]
    for position in dict.fromkeys(urgent):
        if views[position][0] and planes[position] <= budget:
            kept[position] = views[position][0] if 3 * math.prod(views[position]) <= budget else 1
            budget -= kept[position] * planes[position]
    smallest_first = sorted(range(len(views)), key=lambda position: math.prod(views[position]))
    for done, position in enumerate(smallest_first):
        more = min(views[position][0] - kept[position], budget // (len(views) - done) // planes[position])
        kept[position] += more
        budget -= more * planes[position]
    return kept
