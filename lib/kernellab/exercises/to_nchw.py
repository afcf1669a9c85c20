"""to_nchw(x): a copy of NHWC images, with the channels before the rows."""

import numpy as np

from kernellab.exercises.common.exercise import IMAGES
from kernellab.exercises.common.layouts import layout_change
from kernellab.graph.arrays import TO_NCHW


def to_nchw(x: np.ndarray) -> np.ndarray:
    return x.transpose(TO_NCHW).copy()


exercise = layout_change(to_nchw, TO_NCHW, IMAGES)
