"""Which pairs of a lesson's works share so much that is rare that a person should look at them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from kernellab_grader.copying.answers import AnswerText, Work
from kernellab_grader.copying.traits import Kind, Span, Trait, traits_of

MAX_SHOWN = 50  # pairs of one lesson that have `sides`
RARE = 0.2  # what a larger share of the class has isn't marked
SMALL_CLASS = 8  # what two of three students share may be ordinary, so a class counts as this much larger
SAME_FILE = 1e6  # the strength of that lead. Others have 1 or more

Pieces = list[tuple[str, bool]]  # an answer's text, and whether each part of it is rare and shared
_Traits = dict[str, dict[Trait, list[Span]]]  # of one work, by answer


@dataclass(frozen=True)
class Bar:
    """What two answers must have in common. A trait that only they have weighs nearly 1, and a common one little."""

    share: float  # of all their weight
    weight: float


# For all answers together, and for one. They were chosen with benchmarks/copying: see docs/copying.md.
BARS = {
    Kind.TYPING: (Bar(0.75, 4), Bar(0.85, 7)),
    Kind.STATEMENTS: (Bar(0.85, 7), Bar(0.9, 9)),
    Kind.WORDS: (Bar(0.45, 8), Bar(0.45, 8)),
}
_SAYS = {
    Kind.TYPING: "lines that match letter for letter",
    Kind.STATEMENTS: "statements that match apart from names and order",
    Kind.WORDS: "matching wording",
}


@dataclass(frozen=True)
class Lead:
    one: str  # a key of this term
    other: str
    term: str  # of the other, if it is an earlier one
    reason: str
    sides: list[tuple[str, bool, Pieces, Pieces]]  # each answer's name, whether it is code, and both texts


def find_leads(works: Sequence[Work], given: Iterable[AnswerText]) -> list[Lead]:
    """The strongest first. `works` has this term's before earlier ones, and `given` is what was handed out.

    Where n works are all alike, there are n − 1 leads that link them, and not one for every two.
    """
    base = {trait for each in given for trait in traits_of(each.text, each.is_code)}
    works = [work for work in works if work.answers]
    traits = [_own_traits(work, base) for work in works]
    current = sum(not work.term for work in works)
    if not current or len(works) < 2:
        return []
    holders = Counter(trait for each in traits for trait in set().union(*each.values()))
    names = ["", *dict.fromkeys(name for each in traits for name in each)]
    strengths, places = {}, {}
    for kind in Kind:
        found = np.array([_strength(traits, current, holders, kind, name) for name in names])
        strengths[kind], places[kind] = found.max(axis=0), found.argmax(axis=0)

    # Lines that match are statements that match too, so those two kinds aren't added up.
    strength = np.zeros((len(works), len(works)))
    strength[:current] = np.maximum(strengths[Kind.TYPING], strengths[Kind.STATEMENTS]) + strengths[Kind.WORDS]
    digests = np.array([work.digest for work in works])
    strength[(digests[:, None] == digests) & (digests != "")] = SAME_FILE
    links = minimum_spanning_tree(csr_array(-np.triu(strength * (strength >= 1), 1))).nonzero()

    leads: list[Lead] = []
    for pair in sorted((tuple(sorted(link)) for link in zip(*links, strict=True)), key=lambda at: (-strength[at], at)):
        one, other = (works[index] for index in pair)
        code = (
            Kind.TYPING if strengths[Kind.TYPING][pair] >= min(strengths[Kind.STATEMENTS][pair], 1) else Kind.STATEMENTS
        )
        found_in = {kind: names[places[kind][pair]] for kind in (code, Kind.WORDS) if strengths[kind][pair] >= 0.1}
        reason = "; ".join(_SAYS[kind] + (name and f", in {name}") for kind, name in found_in.items())
        reason = "the same file, byte for byte" if strength[pair] == SAME_FILE else reason
        shared = set.intersection(*(set().union(*traits[index].values()) for index in pair))
        rare = {trait for trait in shared if holders[trait] - 2 <= RARE * len(works)}
        left, right = (_marked(works[index], traits[index], rare) if len(leads) < MAX_SHOWN else {} for index in pair)
        is_code = {answer.name: answer.is_code for answer in (*one.answers, *other.answers)}
        sides = [(name, is_code[name], left.get(name, []), right.get(name, [])) for name in left | right]
        leads.append(Lead(one.key, other.key, other.term, reason, sides))
    return leads


def _own_traits(work: Work, base: set[Trait]) -> _Traits:
    found: _Traits = defaultdict(dict)
    for answer in work.answers:
        for trait, spans in traits_of(answer.text, answer.is_code).items():
            if trait not in base:
                found[answer.name][trait] = spans
    return dict(found)


def _strength(traits: Sequence[_Traits], current: int, holders: Counter[Trait], kind: Kind, name: str) -> np.ndarray:
    """(current, works): each pair's shared weight over the bar's, in one answer or, with no name, in all of them."""
    columns: dict[Trait, int] = {}
    held = {
        (row, columns.setdefault(trait, len(columns)))
        for row, answers in enumerate(traits)
        for answer in ([answers.get(name, {})] if name else answers.values())
        for trait in answer
        if trait[0] is kind
    }
    if not held:
        return np.zeros((current, len(traits)), np.float32)
    has = csr_array((np.ones(len(held)), tuple(np.array(list(held)).T)), shape=(len(traits), len(columns)))
    others = np.maximum([holders[trait] - 1 for trait in columns], 1)
    weights = np.log(len(traits) / others) / np.log(len(traits) + SMALL_CLASS)
    shared, totals = ((has[:current] * weights) @ has.T).toarray(), has @ weights
    bar = BARS[kind][bool(name)]
    return np.where(2 * shared >= bar.share * (totals[:current, None] + totals), shared / bar.weight, 0).astype("f4")


def _marked(work: Work, traits: _Traits, rare: set[Trait]) -> dict[str, Pieces]:
    def pieces(answer: AnswerText) -> Iterator[tuple[str, bool]]:
        own = traits.get(answer.name, {})
        marked = {at for trait in rare & own.keys() for span in own[trait] for at in range(*span)}
        for is_marked, run in groupby(enumerate(answer.text), key=lambda each: each[0] in marked):
            yield "".join(letter for _, letter in run), is_marked

    return {answer.name: list(pieces(answer)) for answer in work.answers}
