"""to_nhwc(x): a copy of NCHW images, with the channels last."""

import numpy as np

from kernellab.exercises.common.layouts import PIXELS, layout_change
from kernellab.graph.arrays import TO_NHWC


def to_nhwc(x: np.ndarray) -> np.ndarray:
    return x.transpose(TO_NHWC).copy()


exercise = layout_change(to_nhwc, TO_NHWC, PIXELS)
