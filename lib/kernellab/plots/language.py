"""Attention maps, and what a language model writes on a student's kernels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from itertools import islice
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from kernellab import exercises, runner
from kernellab.checker.compare import Flaw, Trial
from kernellab.display import html
from kernellab.display.picture import Picture, captioned
from kernellab.display.planes import colour_bar, show
from kernellab.display.style import BLUE
from kernellab.errors import KernellabError, ShapeError
from kernellab.exercises import Case
from kernellab.faults import Diagnosis, Fault
from kernellab.plots.kernel_runs import note_on_fault
from kernellab.pretrained import GPT2
from kernellab.questions.runner_builder import Stopped

MOST_TOKENS = 20  # in a map, whose labels must stay legible
_MAPS_IN_A_ROW = 3
_kept = runner.Session(None)  # Its child starts at first use, and stays, so that the next prompt needs no compile.


class _Kernels:
    """A student's kernels as functions that run in the runner. Every call is compared with golden's."""

    def __init__(self, session: runner.Session = _kept, **kernels: Any) -> None:
        self._packed = {name: runner.pack(kernel) for name, kernel in kernels.items() if kernel is not None}
        for name, packed in self._packed.items():
            if packed.unwritten:  # Stop before a model is downloaded for nothing.
                raise Stopped(name, packed.unwritten)
        self._session = session
        self._calls, self._wrong = Counter[str](), Counter[str]()
        self.functions = {name: partial(self._call, name, exercises.get(name)) for name in self._packed}

    def __enter__(self) -> Self:
        self._limits = threadpool_limits(1, user_api="blas")  # Idle threads would spin while each kernel runs.
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._limits.restore_original_limits()
        if error or self._wrong:  # A wrong kernel may have damaged the child.
            self._session.close()

    def credit(self) -> str:
        """Whose code ran, and whether it was right."""
        if self._wrong:
            wrong = (f"{name} in {count} of {self._calls[name]} calls" for name, count in self._wrong.items())
            return f"Your kernels differed from golden: {', '.join(wrong)}. Their checks say more."
        return f"All {self._calls.total()} calls of your kernels ({', '.join(self._calls)}) agreed with golden."

    def _call(self, name: str, exercise: exercises.Exercise, *args: Any) -> Any:
        self._session.switch(self._packed[name])
        trial = Trial(exercise, Case("", *args), self._session.call(args, checked=False))
        if trial.fault:
            raise Stopped(name, trial.fault)
        if trial.got is None or trial.flaw is Flaw.SHAPE:
            raise Stopped(name, Fault(Diagnosis.WRONG_SHAPE, "Its result has the wrong shape."))
        if not all(np.isfinite(output).all() for output in trial.got):
            raise Stopped(name, Fault(Diagnosis.OTHER, "Its result holds NaN or infinity."))
        self._calls[name] += 1
        self._wrong += Counter({name: int(trial.flaw is not None)})
        outputs = [output.astype(trial.dtype, order="C") for output in trial.got]
        return outputs if len(outputs) > 1 else outputs[0]


@note_on_fault
def attention_maps(
    words: Sequence[str], q: np.ndarray, k: np.ndarray, titles: Sequence[str] = (), *, attention_weights: Any = None
) -> Picture:
    """A picture of how much each word attends to each, in every head. With no kernel, golden computes it.

    q, k: (heads, words, size). titles: one for each head.
    """
    if np.ndim(q) != 3 or np.shape(q) != np.shape(k) or q.shape[1] != len(words) or not q.size:
        raise ShapeError(f"q and k must both be (heads, {len(words)}, size), not {np.shape(q)} and {np.shape(k)}")
    if titles and len(titles) != len(q):
        raise ShapeError(f"there are {len(q)} heads, but {len(titles)} titles")
    _require_legible(words)
    q, k = (np.ascontiguousarray(each, np.float32) for each in (q, k))
    if attention_weights is None:
        weights = list(map(exercises.get("attention_weights").golden, q, k))
        return _maps(words, weights, titles, "Attention maps", "Computed by golden alone.")
    with runner.Session(None, fresh=False) as session, _Kernels(session, attention_weights=attention_weights) as yours:
        weights = list(map(yours.functions["attention_weights"], q, k))
    return _maps(words, weights, titles, "Attention maps", yours.credit())


@note_on_fault
def model_attention(
    model: GPT2,
    text: str,
    block: int = 0,
    heads: Sequence[int] = range(6),
    *,
    layer_norm: Any,
    attention_weights: Any,
    causal_attention: Any,
) -> Picture:
    """A picture of the attention maps of some heads in one of the model's blocks, as it reads `text`."""
    seen = []

    def attend(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
        seen.append((q, k))
        return yours.functions["causal_attention"](q, k, v)

    with _Kernels(
        layer_norm=layer_norm, attention_weights=attention_weights, causal_attention=causal_attention
    ) as yours:
        _require_legible(tokens := model.encode(text))
        model.logits(tokens, layer_norm=yours.functions["layer_norm"], causal_attention=attend)
        if block not in range(len(seen)):
            raise KernellabError(f"the blocks are numbered 0 to {len(seen) - 1}, not {block}")
        q, k = seen[block]
        if not len(heads) or not set(heads) <= set(range(len(q))):
            raise KernellabError(f"choose some of the heads 0 to {len(q) - 1}, not {list(heads)}")
        weights = [yours.functions["attention_weights"](q[head], k[head]) for head in heads]
    words = [_label(model, token) for token in tokens]
    return _maps(words, weights, [f"head {head}" for head in heads], f"Attention in block {block}", yours.credit())


@note_on_fault
def next_tokens(model: GPT2, prompt: str, *, softmax: Any, layer_norm: Any, causal_attention: Any) -> Picture:
    """A picture of the ten tokens that the model finds likeliest after `prompt`."""
    with _Kernels(softmax=softmax, layer_norm=layer_norm, causal_attention=causal_attention) as yours:
        in_blocks = {name: yours.functions[name] for name in ("layer_norm", "causal_attention")}
        chances = yours.functions["softmax"](model.logits(model.encode(prompt), **in_blocks)[None])[0]
    best = np.argsort(-chances)[:10]
    words = [_label(model, token) for token in best]
    figure = captioned(7, 3.2, yours.credit())
    axes = figure.subplots()
    axes.bar_label(axes.barh(range(len(best)), chances[best], color=BLUE), fmt="{:.1%}", padding=3)
    axes.set_yticks(range(len(best)), words, parse_math=False)
    axes.set_title(f"What follows “{prompt if len(prompt) < 56 else '…' + prompt[-54:]}”?", size=11, parse_math=False)
    axes.set(xticks=[], ylim=(len(best) - 0.4, -0.6))
    axes.margins(x=0.1)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    listed = "; ".join(f"{word}, {chance:.1%}" for word, chance in zip(words, chances[best], strict=True))
    return Picture.of(figure, f"The likeliest tokens after “{prompt}”: {listed}. {yours.credit()}")


@dataclass(frozen=True, repr=False)
class Writing:
    """A prompt, the `text` that a model added, and a caption about the work."""

    prompt: str
    text: str
    caption: str

    def __repr__(self) -> str:
        return f"{self.prompt}{self.text}\n\n{self.caption}"

    def _repr_html_(self) -> str:
        passage = html.block(f"{escape(self.prompt)}<strong>{escape(self.text)}</strong>", "font-size:16px")
        return html.box(html.GREY, passage, html.text(self.caption, "font-size:12px"))


@note_on_fault
def writing(
    model: GPT2,
    prompt: str,
    count: int = 20,
    *,
    softmax: Any,
    layer_norm: Any,
    causal_attention: Any,
    cached_attention: Any = None,
    temperature: float = 0,
    seed: int = 0,
) -> Writing:
    """`prompt`, and up to `count` tokens that the model adds. `GPT2.write` explains the other arguments."""
    if count < 1:
        raise KernellabError(f"count must be 1 or more, not {count}")
    with _Kernels(
        softmax=softmax, layer_norm=layer_norm, causal_attention=causal_attention, cached_attention=cached_attention
    ) as yours:
        tokens = model.encode(prompt)
        steps = model.write(tokens, **yours.functions, temperature=temperature, seed=seed)
        added = [token for token, _ in islice(steps, count)]
    # A text that ends early took one more step, to choose its end.
    lengths = range(len(tokens), len(tokens) + min(len(added) + 1, count))
    work = lengths[-1] if cached_attention else sum(lengths)
    caption = f"To write {len(added)} tokens, {work} went through the blocks. {yours.credit()} NumPy did the rest."
    return Writing(prompt, model.decode(added), caption)


def _maps(
    words: Sequence[str], weights: Sequence[np.ndarray], titles: Sequence[str], title: str, credit: str
) -> Picture:
    titles = titles or [f"head {head}" for head in range(len(weights))]
    cols = min(len(weights), _MAPS_IN_A_ROW)
    rows = -(-len(weights) // cols)
    caption = f"The darker an element, the more its row's token attends to its column's. {credit}"
    figure = captioned(2.7 * cols + 1.4, 2.7 * rows + 0.9, caption, title)
    grid = figure.subplots(rows, cols, squeeze=False)
    described = []
    for number, (axes, plane, name) in enumerate(zip(grid.flat, weights, titles, strict=False)):
        drawn = show(axes, plane, 1, signed=False)
        axes.set_title(name, size=10, parse_math=False)
        if number % cols == 0:
            axes.set_yticks(range(len(words)), words, size=9, parse_math=False)
        if number >= len(weights) - cols:
            axes.set_xticks(range(len(words)), words, size=9, rotation=90, parse_math=False)
        most = ", ".join(f"{word} to {words[row.argmax()]}" for word, row in zip(words, plane, strict=True))
        described.append(f"{name}: {most}.")
    for axes in grid.flat[len(weights) :]:
        axes.set_axis_off()
    colour_bar(drawn, grid, shrink=0.6, pad=0.02)
    return Picture.of(figure, f"{title}, by where each token attends most. {' '.join(described)} {credit}")


def _label(model: GPT2, token: int) -> str:
    """White space is spelt out, and so is a character that the font may lack."""
    text = model.decode([token])
    spelt = "".join(char if "!" <= char < "ɐ" or char in " ‘’“”–—…" else ascii(char)[1:-1] for char in text)
    return spelt.strip() or "␣"


def _require_legible(tokens: Sequence[Any]) -> None:
    if len(tokens) > MOST_TOKENS:
        raise KernellabError(f"a map has room for {MOST_TOKENS} tokens, but this text has {len(tokens)}")
