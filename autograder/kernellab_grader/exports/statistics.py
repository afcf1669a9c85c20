"""What the class report says about one lesson."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass

from kernellab_grader.exports.marks import Question
from kernellab_grader.exports.rows import Row

BINS = 10
MAX_DIAGNOSES = 8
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
    example: Question
    row: Row


class LessonStatistics:
    """Only graded work counts: what is missing or refused is not a zero."""

    def __init__(self, lesson: str, rows: list[Row]):
        self.lesson, self.rows = lesson, rows
        self.max_score = rows[0].max_score or 0.0
        self.scores = [row.score for row in rows if row.score is not None]
        self.median = statistics.median(self.scores) if self.scores else None
        self.mean = statistics.fmean(self.scores) if self.scores else None
        self.missing = [row for row in rows if row.status == "missing"]
        self.unmarked = sum(row.unmarked > 0 for row in rows)
        self.late = sum(bool(row.lateness.days) for row in rows)
        self._answers = [(row, question) for row in rows if row.marks for question in row.marks.questions]

    def histogram(self) -> list[int]:
        """Students in each tenth of the maximum. Full marks fall in the last."""
        counts = Counter(min(BINS - 1, int(score * BINS / (self.max_score or 1) + 1e-9)) for score in self.scores)
        return [counts[index] for index in range(BINS)]

    def pass_rates(self) -> list[PassRate]:
        attempts: dict[str, dict[str, list[Question]]] = defaultdict(lambda: defaultdict(list))
        for row, question in self._answers:
            if question.max_score:
                attempts[question.name][row.key].append(question)
        return [_pass_rate(name, list(by_student.values())) for name, by_student in attempts.items()]

    def leaderboards(self) -> dict[str, list[tuple[Row, float]]]:
        """For each timed exercise, the fastest students, each with their best speed."""
        best: dict[str, dict[str, tuple[Row, float]]] = defaultdict(dict)
        for row, question in sorted(self._answers, key=lambda answer: -(answer[1].speed or 0)):
            if question.speed:
                best[question.name].setdefault(row.key, (row, question.speed))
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
            faults.append(CommonFault(diagnosis, len({row.key for row, _ in found}), exercises, example, row))
        return sorted(faults, key=lambda fault: (-fault.students, fault.diagnosis))[:MAX_DIAGNOSES]


def _pass_rate(name: str, students: list[list[Question]]) -> PassRate:
    """Several cells may ask about one exercise. A student passes it by passing them all."""
    passed = sum(all(one.score >= one.max_score - 1e-9 for one in questions) for questions in students)
    scored = sum(any(one.score > 0 for one in questions) for questions in students)
    diagnoses = Counter(one.diagnosis for questions in students for one in questions if one.diagnosis)
    return PassRate(
        name, passed, scored - passed, len(students), max(diagnoses, key=diagnoses.__getitem__, default=None)
    )
