"""What can be wrong with a student's code: the diagnoses, and the one record of a fault."""

# ruff: noqa: E501 (one diagnosis a line)

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self


class Diagnosis(StrEnum):
    """A slug, with the hint that it gives unless a fault has a closer one. docs/diagnoses.md explains them."""

    hint: str

    def __new__(cls, slug: str, hint: str = "") -> Self:
        member = str.__new__(cls, slug)
        member._value_, member.hint = slug, hint
        return member

    __repr__ = str.__repr__

    # fmt: off
    NOT_IMPLEMENTED = "not-implemented", "Replace the `raise NotImplementedError()` with your code, and run that cell again."
    NOT_JITTED = "not-jitted", "Put @njit above the function that does the arithmetic."
    BORROWED = "borrowed", "Do the arithmetic yourself, in a function that Numba compiles."
    NO_VECTORS = "no-vectors", "Load whole vectors with kernellab.simd, compute on those, and store them."
    TYPING_ERROR = "typing-error", "Numba gives each variable one type, and knows only part of Python and NumPy."
    EXCEPTION = "exception", "Which value on that line isn't what you assumed?"
    CRASH = "crash", "Look for an index that leaves its array, or an array that is far too large."
    HANG = "hang", "Does every while loop get nearer to its end each time round?"
    OUT_OF_BOUNDS = "out-of-bounds", "Numba doesn't check indices. What is the largest index that your loops reach?"
    NEGATIVE_INDEX = "negative-index", "An index of −1 doesn't fail: it reads from the far end. What is the smallest one you reach?"
    RACE = "race", "Each iteration of a prange must write to elements of its own."
    UNINITIALIZED_OUTPUT = "uninitialized-output", "np.empty holds whatever was in memory. Is every element written before it is read?"
    MODIFIES_INPUT = "modifies-input", "The caller still needs its arrays. Write to a new one, and return that."
    MISSING_GUARD = "missing-guard", "Blocks are whole, so the grid is larger than the output. What should the spare threads do?"
    MISSING_SYNCTHREADS = "missing-syncthreads", "Threads run in any order. Where must each wait for all the others?"
    DIVERGENT_SYNCTHREADS = "divergent-syncthreads", "Every thread of a block must reach every syncthreads."
    BAD_LAUNCH = "bad-launch", "A launch needs at least one block, and a block has at most 1,024 threads."
    NO_SHARED_MEMORY = "no-shared-memory", "Let the block load its part of x into a cuda.shared.array, and read the windows from there."
    WRONG_SHAPE = "wrong-shape", "Work out each size of the output by hand for this case, and compare with your formula."
    WRONG_DTYPE = "wrong-dtype", "Which dtype does each array that you make have? It should follow the input's."
    INTEGER_TRUNCATION = "integer-truncation", "Look for an array of integers, an int(...), or a // where / belongs."
    FIXED_SIZE = "fixed-size", "Which number in your code should come from a shape or an argument?"
    HEIGHT_WIDTH_SWAPPED = "height-width-swapped", "Shapes and indices go row first, then column. Do yours, everywhere?"
    EDGE_SKIPPED = "edge-skipped", "range(n) starts at 0 and stops before n already. Where do your loops start and stop?"
    WINDOW_SHORT = "window-short", "How many terms should each element have, and how many do your loops visit?"
    FIRST_IMAGE_ONLY = "first-image-only", "Is there a loop over the batch, does each index use it, and is `return` outside it?"
    ACCUMULATOR_NOT_RESET = "accumulator-not-reset", "On which line does the accumulator start afresh, and how often does that line run?"
    OVERWRITES_SUM = "overwrites-sum", "Does each term join the sum so far, or replace it?"
    MISSING_BIAS = "missing-bias", "Which of your arguments do you never read?"
    REPEATED_BIAS = "repeated-bias", "How many times does the line that adds the bias run, for one element?"
    FLIPPED_KERNEL = "flipped-kernel", "Which corner of the filter meets the window's top left?"
    TRANSPOSED_WEIGHT = "transposed-weight", "What does each axis of the weight stand for?"
    STRIDE_IGNORED = "stride-ignored", "Where does the window of output row i start, and how far apart are the rows inside it?"
    PADDING_WRONG = "padding-wrong", "Which row of x lies under the top of the first window, and what if there is no such row?"
    MAX_STARTS_AT_ZERO = "max-starts-at-zero", "What can a maximum start from that no value lies below?"
    WRONG_REDUCTION = "wrong-reduction", "How should the values be combined into one?"
    WRONG_DIVISOR = "wrong-divisor", "How many values went into the sum?"
    ROUNDED_INDEX = "rounded-index", "The source of element i is int(i / scale). Which way does int round?"
    MISSING_RELU = "missing-relu", "What happens to a sum just before it is stored?"
    EARLY_RELU = "early-relu", "ReLU must see the whole sum, with its bias."
    WRONG_LAYOUT = "wrong-layout", "Which axis of each array holds the channels? Look at how you unpack shapes, and at every index."
    NOT_A_VIEW = "not-a-view", "Which NumPy call gives the same memory another shape?"
    NOT_A_COPY = "not-a-copy", "A copy needs an array of its own."
    MISSING_ERROR = "missing-error", "Test the arguments first, and `raise ValueError(...)` with a sentence that says what is wrong."
    WRONG_GATE = "wrong-gate", "Where does a small change of x change ReLU's output?"
    MISSING_GRAD = "missing-grad", "By the chain rule, the gradient that comes in multiplies the layer's own slope."
    UNSTABLE_SOFTMAX = "unstable-softmax", "What can you subtract from a whole row so that its largest exp is 1?"
    OTHER = "other", "Work the element above out by hand, then follow your loops for that one element."
    NOT_RUN = "not-run"  # the debugger's
    NO_TECHNIQUE = "no-technique"  # a step's of lesson 7, 8 or 11
    NOT_LOCATED = "not-located"  # a bug hunt's
    # fmt: on


HINTS: dict[str, str] = {diagnosis: diagnosis.hint for diagnosis in Diagnosis if diagnosis.hint}
NOT_THEIR_OWN = {Diagnosis.NOT_IMPLEMENTED, Diagnosis.NOT_JITTED, Diagnosis.BORROWED, Diagnosis.NO_VECTORS}
# After one of these, further cases would only repeat it.
FATAL = NOT_THEIR_OWN | {Diagnosis.CRASH, Diagnosis.HANG, Diagnosis.NO_SHARED_MEMORY}
DID_NOT_RUN = FATAL | {Diagnosis.TYPING_ERROR, Diagnosis.EXCEPTION, Diagnosis.BAD_LAUNCH}
UNSAFE = {
    *(Diagnosis.OUT_OF_BOUNDS, Diagnosis.NEGATIVE_INDEX, Diagnosis.UNINITIALIZED_OUTPUT, Diagnosis.MODIFIES_INPUT),
    *(Diagnosis.RACE, Diagnosis.MISSING_GUARD, Diagnosis.MISSING_SYNCTHREADS, Diagnosis.DIVERGENT_SYNCTHREADS),
}


@dataclass(frozen=True)
class Fault:
    """`slug` is a Diagnosis, or the name of a course's own bug. `line` counts from the top of the cell or file."""

    slug: str
    message: str
    hint: str = ""
    line: int | None = None
    source: str | None = None
    index: tuple[int, ...] | None = None
    function: str | None = None

    def __str__(self) -> str:
        if self.line is None:
            return self.message
        location = f"line {self.line}" + (f", in {self.function}" if self.function else "")
        return f"{self.message}\n  {location}" + (f": {self.source}" if self.source else "")

    @classmethod
    def from_plain(cls, fields: Any) -> "Fault":
        """Rebuild a fault that a child sent. Raises TypeError unless each field has its type."""
        fault = cls(**fields)
        well_formed = (
            fault.slug in DID_NOT_RUN | UNSAFE | {Diagnosis.FIRST_IMAGE_ONLY}
            and all(isinstance(text, str) for text in (fault.message, fault.hint))
            and isinstance(fault.line, int | None)
            and all(isinstance(text, str | None) for text in (fault.source, fault.function))
            and isinstance(fault.index, tuple | None)
            and all(isinstance(position, int) for position in fault.index or ())
        )
        if not well_formed:
            raise TypeError("not a fault")
        return replace(fault, slug=Diagnosis(fault.slug))


UNWRITTEN = Fault(
    Diagnosis.NOT_IMPLEMENTED,
    "Your function isn't written yet.",
    "Replace `raise NotImplementedError()` with your code.",
)
