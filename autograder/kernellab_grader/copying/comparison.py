"""A lesson's graded work, beside that of earlier terms: its leads, and its files for other tools."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from kernellab_grader.copying.answers import AnswerText, Work, read_answers
from kernellab_grader.copying.earlier import earlier_works
from kernellab_grader.copying.leads import Lead, find_leads
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks.code import analyse
from kernellab_grader.notebooks.master import Role, read_master
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.names import hashed_key


@dataclass(frozen=True)
class LessonComparison:
    course: Course
    lesson: str
    digests: dict[str, str]  # of what was handed in, by key. Partners have one key, so they are never a pair
    earlier: list[Work]
    masters: tuple[bytes, ...]  # of the lessons before it, from which students paste too, and last its own

    def works(self) -> list[Work]:
        own = [
            Work(key, read_answers(self.course.autograded(key, self.lesson).parent), digest=digest)
            for key, digest in self.digests.items()
        ]
        return [*own, *self.earlier]

    def leads(self) -> list[Lead]:
        """Found again only when this lesson's work has changed."""
        path = self.course.private / "cache" / "leads" / f"{self.lesson}.json"
        state = files.digest(version("kernellab"), repr((self.digests, self.earlier)), *self.masters)
        try:
            return [Lead(**lead) for lead in json.loads(path.read_bytes())[state]]
        except (OSError, ValueError, LookupError, TypeError):
            pass
        cells = [cell for master in self.masters for cell in read_master(master)]
        leads = find_leads(self.works(), (AnswerText("", cell.is_code, cell.handed_out) for cell in cells))
        files.write(path, json.dumps({state: [asdict(lead) for lead in leads]}))
        return leads

    def write_files(self, out: Path) -> Path:
        """For MOSS, JPlag and Dolos: <lesson>/<code or written>/<base, class or earlier>/, a file for each work."""
        folder = out / self.lesson
        stubs = [cell for cell in read_master(self.masters[-1]) if cell.role is Role.ANSWER]
        sources = {"base/stub": tuple(AnswerText("", cell.is_code, cell.handed_out) for cell in stubs)}
        for work in self.works():
            sources[f"earlier/{hashed_key(work.term)}-{work.key}" if work.term else f"class/{work.key}"] = work.answers
        wanted = {}
        for name, answers in sources.items():
            wanted[folder / f"code/{name}.py"] = [_as_python(each.text) for each in answers if each.is_code]
            wanted[folder / f"written/{name}.txt"] = [each.text for each in answers if not each.is_code]
        for path in {*folder.glob("code/*/*.py"), *folder.glob("written/*/*.txt"), *wanted}:
            if texts := wanted.get(path):
                files.write(path, "\n\n\n".join(texts) + "\n")
            elif path.parent.name in ("base", "class", "earlier"):
                path.unlink(missing_ok=True)
        return folder


def comparisons(course: Course, grades: Sequence[Grade]) -> Iterator[LessonComparison]:
    """`grades` are in the order of their lessons. A lesson that has left the course has no stub to discount."""
    earlier, masters = earlier_works(course), []
    for lesson, group in groupby(grades, key=lambda grade: grade.lesson):
        # Only what has been graded, or the leads would stay as they were when its turn came.
        digests = {
            grade.key: grade.digest
            for grade in group
            if grade.key and course.autograded(grade.key, lesson).parent.is_dir()
        }
        if digests and course.is_saved(lesson):
            masters.append(course.saved_master(lesson))
            yield LessonComparison(course, lesson, digests, earlier.get(lesson, []), tuple(masters))


def _as_python(source: str) -> str:
    """JPlag leaves out a file that it can't parse, so IPython's own syntax must go."""
    code = analyse(source)
    return code.file.text if code.file else code.python
