"""The diagnoses, and the hint that each gives unless a bug has a closer one. docs/diagnoses.md explains them."""

from dataclasses import dataclass

from kernellab.runner import NOT_THEIR_OWN

HINTS = {
    "not-implemented": "Replace the `raise NotImplementedError()` with your code, and run that cell again.",
    "not-jitted": "Put @njit above the function that does the arithmetic.",
    "borrowed": "Do the arithmetic yourself, in a function that Numba compiles.",
    "typing-error": "Numba gives each variable one type, and knows only part of Python and NumPy.",
    "exception": "Which value on that line isn't what you assumed?",
    "crash": "Look for an index that leaves its array, or an array that is far too large.",
    "hang": "Does every while loop get nearer to its end each time round?",
    "out-of-bounds": "Numba doesn't check indices. What is the largest index that your loops reach?",
    "negative-index": "An index of −1 doesn't fail: it reads from the far end. What is the smallest one you reach?",
    "race": "Each iteration of a prange must write to cells of its own.",
    "uninitialized-output": "np.empty holds whatever was in memory. Is every cell written before it is read?",
    "modifies-input": "The caller still needs its arrays. Write to a new one, and return that.",
    "missing-guard": "Blocks are whole, so the grid is larger than the output. What should the spare threads do?",
    "missing-syncthreads": "Threads run in any order. Where must each wait for all the others?",
    "divergent-syncthreads": "Every thread of a block must reach every syncthreads.",
    "bad-launch": "A launch needs at least one block, and a block has at most 1,024 threads.",
    "no-shared-memory": "Let the block load its part of x into a cuda.shared.array, and read the windows from there.",
    "wrong-shape": "Work out each size of the output by hand for this case, and compare with your formula.",
    "wrong-dtype": "Which dtype does each array that you make have? It should follow the input's.",
    "integer-truncation": "Look for an array of integers, an int(...), or a // where / belongs.",
    "fixed-size": "Which number in your code should come from a shape or an argument?",
    "height-width-swapped": "Shapes and indices go row first, then column. Do yours, everywhere?",
    "edge-skipped": "range(n) starts at 0 and stops before n already. Where do your loops start and stop?",
    "window-short": "How many terms should each cell have, and how many do your loops visit?",
    "first-image-only": "Is there a loop over the batch, does each index use it, and is `return` outside it?",
    "accumulator-not-reset": "On which line does the accumulator start afresh, and how often does that line run?",
    "overwrites-sum": "Does each term join the sum so far, or replace it?",
    "missing-bias": "Which of your arguments do you never read?",
    "repeated-bias": "How many times does the line that adds the bias run, for one cell?",
    "flipped-kernel": "Which corner of the filter meets the window's top left?",
    "transposed-weight": "What does each axis of the weight stand for?",
    "stride-ignored": "Where does the window of output row i start, and how far apart are the rows inside it?",
    "padding-wrong": "Which row of x lies under the top of the first window, and what if there is no such row?",
    "max-starts-at-zero": "What can a maximum start from that no value lies below?",
    "wrong-reduction": "How should the values be combined into one?",
    "wrong-divisor": "How many values went into the sum?",
    "rounded-index": "The source of cell i is int(i / scale). Which way does int round?",
    "missing-relu": "What happens to a sum just before it is stored?",
    "early-relu": "ReLU must see the whole sum, with its bias.",
    "wrong-layout": "Which axis of each array holds the channels? Look at how you unpack shapes, and at every index.",
    "not-a-view": "Which NumPy call gives the same memory another shape?",
    "not-a-copy": "A copy needs an array of its own.",
    "missing-error": "Test the arguments first, and `raise ValueError(...)` with a sentence that says what is wrong.",
    "wrong-gate": "Where does a small change of x change ReLU's output?",
    "missing-grad": "By the chain rule, the gradient that comes in multiplies the layer's own slope.",
    "unstable-softmax": "What can you subtract from a whole row so that its largest exp is 1?",
    "other": "Work the cell above out by hand, then follow your loops for that one cell.",
}

# After one of these, further cases would only repeat it.
FATAL = frozenset({*NOT_THEIR_OWN, "crash", "hang", "no-shared-memory"})


@dataclass(frozen=True)
class Diagnosis:
    slug: str
    says: str
    hint: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "hint", self.hint or HINTS.get(self.slug, ""))
