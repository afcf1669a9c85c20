"""Sets each answer that differs by student beside the rest of the class's. `records/owners.py` has the rule."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from kernellab_grader.grading.judgements import Judgement
from kernellab_grader.records.owners import doubt
from kernellab_grader.records.standing import Standing
from kernellab_grader.records.store import Store


class Owners:
    def __init__(self, store: Store, standings: Sequence[Standing]) -> None:
        self._store, self._standings = store, standings

    def judgement(self, standing: Standing) -> Judgement | None:
        """The judgement on the attempt that counts, with a doubt on each cell that may be someone else's."""
        if not (judgement := self._load(standing)):
            return None
        authors, doubts = [standing.person, *standing.partners], dict(judgement.result.doubts)
        for outcome in judgement.result.outcomes:
            if outcome.owner and outcome.points:
                alike = self._by_owner[standing.lesson, outcome.owner]
                others = [[each.person, *each.partners] for each in alike if each.person not in authors]
                if reason := doubt(outcome.owner, authors, others):
                    doubts[outcome.cell] = reason
        return replace(judgement, result=replace(judgement.result, doubts=doubts))

    @cached_property
    def _by_owner(self) -> dict[tuple[str, str], list[Standing]]:
        """By lesson and name."""
        found = defaultdict(list)
        for standing in self._standings:
            if judgement := self._load(standing):
                for owner in {outcome.owner for outcome in judgement.result.outcomes if outcome.points}:
                    found[standing.lesson, owner].append(standing)
        return found

    def _load(self, standing: Standing) -> Judgement | None:
        return Judgement.load(self._store, standing.counted) if standing.counted else None
