"""How many disguised copies the class report lists, and how many honest pairs. docs/copying.md has the results.

    python -m benchmarks.copying.run [--tuning]

copydetect is the peer. It gets the same code and stubs. It is judged by its own rule, that a third of either file
matches, and by a strict one, that 95% of both do.
"""

import argparse
import functools
import io
import random
import re
import textwrap
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

from copydetect import CodeFingerprint, compare_files, defaults

from benchmarks.copying import disguises, habits
from kernellab_grader.copying import leads
from kernellab_grader.copying.answers import AnswerText, Work
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks.master import read_master

Student = dict[str, str]  # what they wrote in each answer cell
Disguise = Callable[[str, random.Random], str]
HERE = Path(__file__).parent
ALL: list[Disguise] = [disguises.renamed, disguises.reordered, disguises.reformatted, disguises.recommented]
# What is copied, and what is done to it. The rest is the copier's own work.
COPIES: dict[str, tuple[str, list[Disguise]]] = {
    "all code, unchanged": ("code", []),
    "comments changed": ("code", [disguises.recommented]),
    "reordered": ("code", [disguises.reordered]),
    "renamed": ("code", [disguises.renamed]),
    "renamed, reordered, reformatted, comments changed": ("code", ALL),
    "the same, and half the arithmetic turned round": ("code", [disguises.rewritten, *ALL]),
    "the last kernel alone, comments changed": ("last", [disguises.recommented]),
    "the last kernel alone, renamed too": ("last", [disguises.renamed, disguises.recommented]),
    "the written answer alone, one word in ten changed": ("written", [disguises.reworded]),
}


class Trial:
    def __init__(self, lesson: str, students: list[Student]) -> None:
        cells = read_master(Course.find(HERE).handout(lesson).read_bytes())
        self.students, self.given = students, [AnswerText(cell.grade_id, cell.is_code, cell.source) for cell in cells]
        self.stubs = {each.name: each.text.partition("    # YOUR CODE")[0] for each in self.given if each.is_code}

    def answers(self, student: Student) -> tuple[AnswerText, ...]:
        return tuple(
            AnswerText(name, True, self.stubs[name] + textwrap.indent(text, "    "))
            if name in self.stubs
            else AnswerText(name, False, text)
            for name, text in student.items()
        )

    def listed(self, students: list[Student]) -> set[frozenset[int]]:
        works = [Work(str(number), self.answers(student)) for number, student in enumerate(students)]
        return {frozenset((int(lead.one), int(lead.other))) for lead in leads.find_leads(works, self.given)}

    def peer(self, one: Student, other: Student) -> tuple[bool, bool]:
        """Whether it lists them by its own rule, and by the strict one."""
        base = "\n".join(self.stubs[name] for name in self.stubs if name in one | other)
        code = ("\n".join(each.text for each in self.answers(student) if each.is_code) for student in (one, other))
        shares = compare_files(*(_fingerprint(text, base) for text in code))[1]
        return max(shares) > defaults.DISPLAY_THRESHOLD, min(shares) >= 0.95

    def report(self, title: str, sources: range, at_once: int) -> None:
        """Each of `sources` is copied by the student half a class further on, `at_once` of them in one class."""
        size, luck = len(self.students), random.Random(0)
        honest = len(self.listed(self.students))
        pairs = [self.peer(*pair) for pair in combinations(self.students, 2)]
        print(f"\n{title}\n{'':52}kernellab  copydetect      strict")
        print(f"{f'honest pairs listed, of {len(pairs)}':52}{honest:9}{_counts(pairs)}")
        for name, (part, steps) in COPIES.items():
            made = {at: self.copy(at, part, steps, luck) for at in sources}
            copies = [(at, (at + size // 2) % size, copy) for at, copy in made.items() if copy]
            found = 0
            for batch in (copies[start : start + at_once] for start in range(0, len(copies), at_once)):
                mixed = dict(enumerate(self.students)) | {copier: copy for _, copier, copy in batch}
                found += len(self.listed(list(mixed.values())) & {frozenset(each[:2]) for each in batch})
            peer = _counts([self.peer(self.students[at], copy) for at, _, copy in copies])
            if copies:
                print(f"{name:52}{f'{found} of {len(copies)}':>9}{peer * (part != 'written')}", flush=True)

    def copy(self, at: int, part: str, steps: list[Disguise], luck: random.Random) -> Student | None:
        source, own = self.students[at], self.students[(at + len(self.students) // 2) % len(self.students)]
        code = [name for name in source if name in self.stubs]
        names = {"code": code, "last": code[-1:], "written": [name for name in source if name not in code]}[part]
        taken = {name: functools.reduce(lambda text, step: step(text, luck), steps, source[name]) for name in names}
        kept = {name: text for name, text in own.items() if part != "code" or name not in self.stubs}
        return kept | taken if taken else None


def _counts(verdicts: list[tuple[bool, bool]]) -> str:
    return "".join(f"{sum(rule):12}" for rule in zip(*verdicts, strict=True))


@functools.cache
def _fingerprint(code: str, base: str = "") -> CodeFingerprint:
    boilerplate = list(_fingerprint(base).hashes) if base else None
    return CodeFingerprint("answer.py", defaults.NOISE_THRESHOLD, 1, boilerplate, fp=io.StringIO(code))


def written_out(lesson: str) -> list[Student]:
    students = (HERE / "answers" / f"{lesson}.txt").read_text(encoding="utf-8").split("===\n")[1:]
    return [dict(re.findall(r"(?ms)^--- (\w+)\n(.*?)\n(?=--- |\Z)", student)) for student in students]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the classes on which the bars were chosen")
    is_tuning = parser.parse_args().tuning
    large = Trial("03_convolution", [habits.answers(f"{'tune' if is_tuning else 'report'} {n}") for n in range(250)])
    start = time.process_time()
    large.listed(large.students)
    print(f"Comparing 250 students takes {time.process_time() - start:.1f} s of CPU time.")
    with patch.object(leads, "traits_of", functools.cache(leads.traits_of)):  # most of a class is the same each time
        for lesson in ["02_pooling"] if is_tuning else ["01_linear", "03_convolution"]:
            trial = Trial(lesson, written_out(lesson))
            trial.report(f"{lesson}: {len(trial.students)} students, written out", range(len(trial.students)), 1)
            twos = sum(len(trial.listed(list(pair))) for pair in combinations(trial.students, 2))
            print(f"{'honest pairs listed, each as a class of two':52}{twos:9}")
        large.report("03_convolution: 250 students, generated", range(50), 25)


if __name__ == "__main__":
    main()
