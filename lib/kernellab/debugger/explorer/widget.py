"""`kl.explore`: the explorer in a notebook."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import traitlets

from kernellab.debugger.comparison import compare
from kernellab.debugger.explorer import assets, drawing
from kernellab.debugger.explorer.labels import Labels, class_names
from kernellab.debugger.explorer.page import write_page
from kernellab.debugger.explorer.recording import Recorder
from kernellab.debugger.inputs import InputSource, given
from kernellab.debugger.render import headline
from kernellab.graph.interpreter import Builder
from kernellab.graph.model import Model
from kernellab.nn import Expr

DIGIT_SHAPES = {(28, 28, 1), (1, 28, 28), (28, 28), (784,)}
TITLE = "Layer explorer"


def explore(network: Model | Expr, builder: Builder, /, *args: Any, **kwargs: Any) -> "Explorer":
    """Walk through a network's layers, on `builder` and on golden. It takes the arguments of `kl.diff`.

    `labels=` names the classes: a list, or a text file with one name on each line. Without inputs, a network that reads
    28×28 images gets MNIST's digits.
    """
    source = InputSource(network)
    model = source.model
    labels = None if "labels" in (spec.name for spec in model.inputs) else kwargs.pop("labels", None)
    if args or kwargs:
        return Explorer(model, builder, given(network, args, kwargs), labels)
    reads_digits = len(model.inputs) == 1 and (model.inputs[0].shape or ())[1:] in DIGIT_SHAPES
    return Explorer(model, builder, source.digits() if reads_digits else source.uniform(), labels)


class Explorer(anywidget.AnyWidget):
    """Python runs a sample that is chosen or drawn, and sends the rest of a large layer. The browser does all else."""

    _esm = assets.script("widget")
    _css = assets.read("explorer.css")
    _network = traitlets.Dict().tag(sync=True)
    _sample = traitlets.Dict().tag(sync=True)

    def __init__(self, model: Model, builder: Builder, arrays: Sequence[np.ndarray], labels: Labels) -> None:
        names = class_names(labels, model.graph(arrays))
        result = compare(model, builder, arrays)
        recorder = Recorder(model, builder, arrays, result)
        drawable = recorder.input_view() == (1, drawing.SIDE, drawing.SIDE)
        described = recorder.network(TITLE, recorder.gallery(), names) | {"drawable": drawable}
        super().__init__(_network=described, _sample=recorder.sample(recorder.opening))
        self.diff, self._recorder, self._subject = result, recorder, (model, builder, arrays)
        self._labels, self._answers = names, 0
        self.on_msg(self._answer)

    def save(self, path: str | Path) -> None:
        """Write the explorer as one page that works offline."""
        # The widget's own recorder must keep the sample that is on the screen.
        write_page(Path(path), TITLE, Recorder(*self._subject, self.diff), self._labels)

    def __repr__(self) -> str:
        return f"{TITLE}. {headline(self.diff)}"

    def _answer(self, _widget: Any, request: dict[str, Any], _buffers: Any) -> None:
        recorder = self._recorder
        self.send({"heard": True})
        try:
            if "layer" in request:
                self.send({"layer": recorder.layer(request["layer"]), "answer": self._answers})
                return
            if "strokes" in request:
                low, high = float(recorder.inputs[0].min()), float(recorder.inputs[0].max())
                sample = recorder.drawn(low + drawing.digit(request["strokes"]) * (high - low or 1))
            else:
                sample = recorder.sample(range(recorder.count)[request["index"]])
        except Exception as error:  # Jupyter would hide it in a log, and the page would wait for ever
            self.send({"error": f"{type(error).__name__}: {error}"})
            return
        # The count makes the same sample, asked for twice, a change that is sent.
        self._answers += 1
        self._sample = sample | {"answer": self._answers}
