"""Pictures for lessons and feedback. Each carries its alt text, and says which layers golden computed.

End a cell with a plot to show it. Kernels run in the runner, and a plot whose kernel is missing returns a `Note`.
A `network` takes digits, (batch, 28, 28, 1). Name your kernels, as in `conv2d=conv2d`, and golden runs the rest.
"""

from kernellab.display.picture import Note, Picture
from kernellab.plots import diagrams
from kernellab.plots.arrays import filters, gallery, pixels
from kernellab.plots.digits import confusion, mistakes, predictions, predictions_cuda, predictions_nhwc
from kernellab.plots.gradients import saliency
from kernellab.plots.int8 import int8_cnn
from kernellab.plots.language import attention_maps, model_attention, next_tokens, writing
from kernellab.plots.layers import feature_maps, journey, result
from kernellab.plots.photos import named_photo
from kernellab.plots.products import misses, roofline, speed_by_size
from kernellab.plots.speeds import race, speeds
from kernellab.plots.tapes import learning, tape

__all__ = [
    "Note",
    "Picture",
    "attention_maps",
    "confusion",
    "diagrams",
    "feature_maps",
    "filters",
    "gallery",
    "int8_cnn",
    "journey",
    "learning",
    "misses",
    "mistakes",
    "model_attention",
    "named_photo",
    "next_tokens",
    "pixels",
    "predictions",
    "predictions_cuda",
    "predictions_nhwc",
    "race",
    "result",
    "roofline",
    "saliency",
    "speed_by_size",
    "speeds",
    "tape",
    "writing",
]
