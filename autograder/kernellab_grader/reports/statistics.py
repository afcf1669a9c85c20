"""What the class report says about one lesson."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass

from kernellab_grader.records.grades import CellScore, Grade
from kernellab_grader.records.status import Status

BINS = 10
LEADERS = 10


@dataclass(frozen=True)
class PassRate:
    name: str
    passed: int
    partly: int
    total: int
    commonest: str | None


@dataclass(frozen=True)
class CommonFault:
    diagnosis: str
    students: int
    exercises: list[str]
    example: CellScore
    row: Grade


class LessonStatistics:
    """Only graded work counts: what is missing or refused is not a zero."""

    def __init__(self, lesson: str, rows: list[Grade]):
        self.lesson, self.rows = lesson, rows
        self.max_score = rows[0].max_score or 0.0
        self.scores = [row.score for row in rows if row.score is not None and row.is_graded]
        self.median = statistics.median(self.scores) if self.scores else None
        self.mean = statistics.fmean(self.scores) if self.scores else None
        self.missing = [row for row in rows if row.status is Status.MISSING]
        self.unmarked = sum(row.unmarked > 0 for row in rows)
        self.late = sum(bool(row.standing.days_late) for row in rows if row.is_graded)
        self._answers = [(row, question) for row in rows for question in row.cells if question.is_automatic]

    def histogram(self) -> list[int]:
        """Students in each tenth of the maximum. Full marks fall in the last."""
        counts = Counter(min(BINS - 1, int(score * BINS / (self.max_score or 1) + 1e-9)) for score in self.scores)
        return [counts[index] for index in range(BINS)]

    def pass_rates(self) -> list[PassRate]:
        attempts: dict[str, dict[str, list[CellScore]]] = defaultdict(lambda: defaultdict(list))
        for row, question in self._answers:
            if question.max_score:
                attempts[question.name][row.student_id].append(question)
        return [_pass_rate(name, list(by_student.values())) for name, by_student in attempts.items()]

    def leaderboards(self) -> dict[str, list[tuple[Grade, float]]]:
        """For each timed exercise, the fastest students, each with their best speed."""
        best: dict[str, dict[str, tuple[Grade, float]]] = defaultdict(dict)
        for row, question in sorted(self._answers, key=lambda answer: -(answer[1].speed or 0)):
            if question.speed:
                best[question.name].setdefault(row.student_id, (row, question.speed))
        return {name: list(best[name].values())[:LEADERS] for name in sorted(best)}

    def common_faults(self) -> list[CommonFault]:
        cases = defaultdict(list)
        for row, question in self._answers:
            if question.diagnosis:
                cases[question.diagnosis].append((row, question))
        faults = []
        for diagnosis, found in cases.items():
            row, example = next((case for case in found if case[1].report), found[0])
            exercises = list(dict.fromkeys(question.name for _, question in found))
            faults.append(CommonFault(diagnosis, len({row.student_id for row, _ in found}), exercises, example, row))
        return sorted(faults, key=lambda fault: (-fault.students, fault.diagnosis))


def _pass_rate(name: str, students: list[list[CellScore]]) -> PassRate:
    """Several cells may ask about one exercise. A student passes it by passing them all."""
    passed = sum(all((one.score or 0) >= one.max_score - 1e-9 for one in questions) for questions in students)
    scored = sum(any((one.score or 0) > 0 for one in questions) for questions in students)
    diagnoses = Counter(found for questions in students for found in {one.diagnosis for one in questions} if found)
    leaders = [diagnosis for diagnosis, count in diagnoses.items() if count == max(diagnoses.values())]
    return PassRate(name, passed, scored - passed, len(students), leaders[0] if len(leaders) == 1 else None)
