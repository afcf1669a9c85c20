"""Each student's total for the term: a weighted mean of their lessons, less the excused and the dropped."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from kernellab_grader.records.grades import Grade
from kernellab_grader.records.people import Person
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.status import Status


@dataclass(frozen=True)
class Total:
    person: Person
    percents: dict[str, float]  # by lesson, of those that have a score so far and aren't excused
    percent: float | None  # None if there is no such lesson
    dropped: list[str]
    excused: list[str]
    waits_for: list[str]  # each lesson that can still change the total, with why


def totals(grades: Sequence[Grade], policy: Policy) -> list[Total]:
    """One for each student, in the order of their ids."""
    by_student: dict[str, dict[str, Grade]] = defaultdict(dict)
    for grade in grades:
        if grade.status is not Status.UNKNOWN_STUDENT:
            by_student[grade.student_id][grade.lesson] = grade
    begun = {grade.lesson for grade in grades if grade.standing.counted and not grade.standing.counted.is_aside}
    return [_total(by_student[student], policy, begun) for student in sorted(by_student, key=str.casefold)]


def _total(grades: Mapping[str, Grade], policy: Policy, begun: Collection[str]) -> Total:
    percents, excused, waits_for = {}, [], []
    for lesson in policy.weights:
        if (grade := grades.get(lesson)) is None:
            waits_for.append(f"{lesson} ({Status.MISSING if lesson in begun else 'not graded yet'})")
        elif grade.standing.is_excused:
            excused.append(lesson)
        elif grade.max_score != 0:
            if grade.score is not None and grade.max_score:
                percents[lesson] = 100 * grade.score / grade.max_score
            if grade.final_score is None:
                waits_for.append(f"{lesson} ({grade.status if grade.score is None else 'not final'})")
            elif grade.standing.unknown_excused:
                waits_for.append(f"{lesson} (it is unclear who is excused)")
    safe = {lesson for lesson in percents if policy.of(lesson).never_drop}
    percent, dropped = best_mean(percents, policy.weights, policy.drop_lowest, safe) if percents else (None, [])
    return Total(next(iter(grades.values())).person, percents, percent, dropped, excused, waits_for)


def best_mean(
    scores: Mapping[str, float], weights: Mapping[str, float], drops: int, safe: Collection[str] = ()
) -> tuple[float, list[str]]:
    """The highest weighted mean that dropping `drops` lessons leaves, and those lessons. One always stays.

    With unequal weights they need not be the lowest: a heavy 60% can cost more than a light 50%. What a lesson costs
    depends on the mean, so this drops the costliest by the mean so far, until that rises no more (Dinkelbach's method).
    """
    exact = {lesson: (Fraction(score), Fraction(weights[lesson])) for lesson, score in scores.items()}

    def without_costliest(mean: Fraction) -> tuple[Fraction, list[str]]:
        cost = {lesson: weight * (mean - score) for lesson, (score, weight) in exact.items() if lesson not in safe}
        dropped = sorted(cost, key=lambda lesson: (-cost[lesson], lesson))[: min(drops, len(scores) - 1)]
        kept = [each for lesson, each in exact.items() if lesson not in dropped]
        return sum(score * weight for score, weight in kept) / Fraction(sum(weight for _, weight in kept)), dropped

    mean, dropped = without_costliest(Fraction(0))
    while (better := without_costliest(mean))[0] > mean:
        mean, dropped = better
    return float(mean), sorted(dropped)
