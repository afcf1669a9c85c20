"""Everyone's feedback: a page each in the results folder, and the same in whichever form a platform needs."""

import io
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks import autograded
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.names import can_name_folder, hashed_key
from kernellab_grader.records.wording import points, sentence
from kernellab_grader.reports.feedback.notebook import as_notebook
from kernellab_grader.reports.feedback.page import render
from kernellab_grader.reports.feedback.sections import Feedback

# The reason for an unfinished grade is the instructor's business, and may quote a hidden test.
UNFINISHED = "Grading of this notebook isn't finished. That is no fault of yours, and your instructor knows."
HELD = "This score isn't final: your instructor will look at it first."
_ENDING = re.compile(rb"\n<!-- [0-9a-f]{64} -->\n\Z")


class FeedbackFolder:
    def __init__(self, course: Course, grades: Sequence[Grade], folder: Path) -> None:
        self.course, self.folder = course, folder
        self.grades = [grade for grade in grades if grade.key]
        self._spellings = Counter(student.casefold() for student in {grade.student_id for grade in self.grades})

    def page_of(self, grade: Grade) -> Path | None:
        """The folder has the student's own id, unless no folder can, or it would be another's but for case."""
        is_usable = can_name_folder(grade.student_id) and self._spellings[grade.student_id.casefold()] == 1
        student = grade.student_id if is_usable else hashed_key(grade.student_id)
        return self.folder / student / grade.lesson / f"{grade.lesson}.html" if grade.key else None

    def write(self) -> list[Path]:
        """A page ends in the digest of what it was made from, so an unchanged one isn't made again."""
        pages = {page: grade for grade in self.grades if (page := self.page_of(grade))}
        made_by = version("kernellab")
        for page, grade in pages.items():
            feedback = self._feedback(grade)
            ending = f"\n<!-- {files.digest(made_by, repr(feedback))} -->\n"
            if not (page.is_file() and page.read_bytes().endswith(ending.encode())):
                files.write(page, render(feedback) + ending)
        for page in set(self.folder.glob("*/*/*.html")) - pages.keys():
            if _ENDING.search(page.read_bytes()[-100:]):  # ours, under an id that the student no longer goes by
                page.unlink()
        return list(pages)

    def as_file(self, grade: Grade, suffix: str) -> bytes | None:
        """Something that opens under a name with this suffix. None if nothing would."""
        page = self.page_of(grade)
        assert page is not None
        if suffix in (".html", ".htm"):
            return page.read_bytes()
        if suffix == ".zip":
            return files.zip_bytes({page.name: page.read_bytes()})
        feedback = self._feedback(grade)
        if suffix in (".ipynb", ".json") or (feedback.notebook and suffix in ("", ".txt")):
            return as_notebook(feedback).encode()
        if feedback.notebook:
            return None
        text = f"{grade.lesson} has no grade yet.\n\n{textwrap.fill(sentence(feedback.notice))}\n\n"
        text += "That is not a zero. Please ask your instructor what to do next.\n"
        text = f"{grade.lesson}: your instructor gave this {feedback.given}.\n" if feedback.given else text
        return _as_pdf(text) if suffix == ".pdf" else text.encode() if suffix in ("", ".txt", ".py", ".md") else None

    def _feedback(self, grade: Grade) -> Feedback:
        if not grade.is_graded or grade.standing.counted is None:
            notice = UNFINISHED if grade.status.needs_another_run else grade.reason
            given = f"{points(grade.score, 2)} of {points(grade.max_score, 2)}" if grade.is_set_by_hand else ""
            return Feedback(None, grade.student_id, grade.lesson, grade.person.name, given=given, notice=notice)
        partners = " and ".join(partner.name or partner.id for partner in grade.standing.partners)
        shared = [f"You share this work with {partners}."] if partners else []
        return Feedback(
            autograded.load(self.course, grade.key, grade.lesson),
            grade.student_id,
            grade.lesson,
            grade.person.name or grade.name_in_gradebook,
            grade.marks,
            grade.penalty,
            grade.standing.days_late or 0,
            grade.change,
            notice=" ".join([*([HELD] if grade.holds else []), *shared, *grade.standing.counted.notes]),
        )


def _as_pdf(text: str) -> bytes:
    from matplotlib.figure import Figure

    figure, data = Figure(figsize=(8.27, 11.69)), io.BytesIO()
    figure.text(0.1, 0.9, text, va="top", parse_math=False)
    figure.savefig(data, format="pdf")
    return data.getvalue()
