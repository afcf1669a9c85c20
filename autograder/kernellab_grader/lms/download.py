"""From a download to its attempts: for each student and lesson, the notebooks to grade, or why there is none."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.course import joining
from kernellab_grader.course.paths import CONFIG
from kernellab_grader.lms.candidates import Candidate, examine, rivals_of, why_no_notebook
from kernellab_grader.lms.files import File, Refusal, list_download, list_zip
from kernellab_grader.lms.platform import CHECKPOINTS, Platform, Sent, platforms, scoped
from kernellab_grader.lms.recognition import Lessons, Likeness
from kernellab_grader.records.dates import DateReader, instant
from kernellab_grader.records.facts import Attempt, Sheet
from kernellab_grader.records.status import Status


@dataclass(frozen=True)
class _Pile:
    """What one student handed in at one place."""

    files: list[Sent]
    candidates: list[Candidate]
    others: list[Sent]
    expected: str | None  # the lesson that it was handed in as, if that is known


@dataclass(frozen=True)
class DownloadReader:
    lessons: Lessons
    keep: Callable[[bytes], str]  # stores a file's bytes, and returns their digest
    dates: DateReader
    lesson: str | None = None  # if the instructor says which one the download is of
    encoding: str | None = None
    rosters: list[Sheet] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def read(self, source: Path) -> list[Attempt]:
        files = self._list_unwrapped(source)
        platform, owned = self._recognise(files)
        if not owned:
            raise KernellabError(
                f"{source}: found no submissions. Give a Canvas or Moodle download, or a folder "
                "<student>/<lesson>/*.ipynb."
            )
        known = {sent.file for sent in owned}
        for file in files:
            if file not in known and file.has_suffix(".ipynb", ".zip") and CHECKPOINTS not in file.parts:
                owned.append(Sent(file, "", file.name, ambiguity="Its name doesn't say whose file this is."))
        return self.attempts(owned, platform, source)

    def attempts(self, owned: list[Sent], platform: Platform, source: Path) -> list[Attempt]:
        piles = self._pile_up([sent for sent in owned if not sent.ambiguity])
        unclear = self._pile_up([sent for sent in owned if sent.ambiguity and sent.sender])
        usual = self._usual_lesson(piles + unclear, platform, source)
        found = [attempt for own in piles for attempt in _Student(self, platform, usual, own).attempts()]
        for sent in (sent for sent in owned if sent.ambiguity and sent.file.kind != "folder"):
            nobody = replace(sent, sender=f"file/{usual}:{'/'.join(sent.file.parts)}", name="", label="")
            found.append(
                _Student(self, platform, usual, []).refused(nobody, usual, Status.UNKNOWN_STUDENT, sent.ambiguity)
            )
        return [attempt for attempt in found if self.lesson in (None, attempt.lesson)]

    def _recognise(self, files: list[File]) -> tuple[Platform, list[Sent]]:
        for platform in platforms():
            if owned := platform.read_download(files, self.lessons.names, self.rosters):
                break
        return platform, owned

    def _list_unwrapped(self, source: Path) -> list[File]:
        """The download's files, also if it was zipped once more on its way here."""
        if (source / CONFIG).is_file():
            raise KernellabError(f"{source} is a course. Give the download, or the folder of submissions (submitted).")
        files = list_download(source, self.encoding, self.notices)
        work = [file for file in files if file.has_suffix(".ipynb", ".zip")]
        is_one_zip = len(work) == 1 and work[0].has_suffix(".zip") and len(work[0].parts) == 1
        if not is_one_zip or self._recognise(work)[0].has_assignments:
            return files
        try:
            inner = [replace(file, parts=file.parts[1:]) for file in list_zip(work[0], self.encoding, self.notices)]
        except Refusal as refusal:
            raise KernellabError(f"{source}: {refusal} If that is the download, give it directly.") from refusal
        is_class = self._recognise(inner)[0].has_assignments or len({file.folders for file in inner} - {()}) > 1
        return inner if is_class else files

    def _pile_up(self, owned: list[Sent]) -> list[list[_Pile]]:
        places: dict[tuple[str, str], dict[str, list[Sent]]] = defaultdict(lambda: defaultdict(list))
        for sent in owned:
            places[sent.sender, sent.name][sent.folder].append(sent)
        piles = []
        for folders in places.values():
            expected = {folder: self.lessons.called(folder) for folder in folders}
            if not any(expected.values()):
                expected = dict.fromkeys(folders, self.lesson)
            wanted = [folder for folder in folders if self.lesson in (None, expected[folder])]
            piles.append(
                [_Pile(folders[at], *examine(folders[at], self.lessons, self.encoding), expected[at]) for at in wanted]
            )
        return piles

    def _usual_lesson(self, piles: list[list[_Pile]], platform: Platform, source: Path) -> str:
        """The lesson that most students handed in."""
        votes = Counter(
            lesson
            for own in piles
            for lesson in {found.likeness.lesson(pile.expected) for pile in own for found in pile.candidates}
            if lesson
        )
        if self.lesson:
            other, count = next(iter(votes.most_common(1)), (self.lesson, 0))
            if platform.has_assignments and count > max(votes[self.lesson], 1):
                raise KernellabError(f"{source}: --lesson says {self.lesson}, but most of it is {other}.")
            return self.lesson
        leaders = sorted(lesson for lesson in votes if votes[lesson] == max(votes.values()))
        leaders = leaders or (self.lessons.names if len(self.lessons.names) == 1 else [])
        if platform.has_assignments and not leaders:
            raise KernellabError(f"{source}: nothing in it tells which lesson it is of. Give --lesson.")
        if platform.has_assignments and len(leaders) > 1:
            raise KernellabError(f"{source}: it could be a download of {' or of '.join(leaders)}. Give --lesson.")
        return leaders[-1] if leaders else ""


@dataclass(frozen=True)
class _Student:
    """One sender's files in one download."""

    reader: DownloadReader
    platform: Platform
    usual: str  # the lesson that the download is of
    piles: list[_Pile]

    def attempts(self) -> Iterator[Attempt]:
        by_lesson: dict[str, list[Candidate]] = defaultdict(list)
        for pile in self.piles:
            for candidate in pile.candidates:
                lesson = candidate.likeness.lesson(pile.expected)
                if pile.expected in (None, lesson):
                    by_lesson[lesson or candidate.sent.folder or self.usual].append(candidate)
        for lesson, candidates in by_lesson.items():
            yield from self._best_and_rest(lesson, candidates)

        owed = {pile.expected: pile for pile in self.piles if pile.expected}
        if self.piles and not owed and (self.platform.has_assignments or not by_lesson):
            owed[self.usual] = self.piles[-1]
        for lesson, pile in owed.items():
            if lesson in by_lesson:
                continue
            if pile.candidates:
                wrong = pile.candidates[0]
                reason = f"{wrong.sent.filename} is the notebook of {wrong.likeness.lesson(lesson)}, not of {lesson}."
                yield self.refused(wrong.sent, lesson, Status.WRONG_LESSON, reason)
            else:
                sent = max(pile.files, key=lambda sent: (sent.file.kind == "file", not sent.is_timestamp, sent.number))
                yield self.refused(sent, lesson, Status.NO_NOTEBOOK, why_no_notebook(pile.others))

    def refused(self, sent: Sent, lesson: str, status: Status, reason: str) -> Attempt:
        return self._attempt({lesson: Candidate(sent, Likeness({}, None), problem=status, reason=reason)}, lesson)

    def _best_and_rest(self, lesson: str, candidates: list[Candidate]) -> Iterator[Attempt]:
        lessons = self.reader.lessons
        ranked = sorted(candidates, key=lambda each: each.rank(lesson, lessons, self.platform.has_assignments))
        top = ranked[-1]
        if lesson not in lessons.names:
            reason = f"{top.sent.filename} looks like no lesson of this course."
            yield self.refused(top.sent, lesson, Status.UNKNOWN_LESSON, reason)
            return
        best = {name: each for each in ranked if (name := each.likeness.notebooks.get(lesson))}
        strays = [each for each in candidates if lesson not in each.likeness.notebooks]
        if not best:
            reason = f"{top.shown} looks like none of the notebooks of {lesson}."
            yield self.refused(top.sent, lesson, top.problem or Status.WRONG_NOTEBOOK, top.reason or reason)
            return
        notes, doubts = [], []
        for name, taken in best.items():
            tries = [each for each in candidates if each.likeness.notebooks.get(lesson) == name]
            filename = taken.sent.filename
            notes += [f"{filename} was taken to be {name}.ipynb."] if filename != f"{name}.ipynb" else []
            doubts += [] if taken.likeness.resembles(lesson) else [f"{filename} doesn't look like {lesson}."]
            if taken.is_checkpoint:
                doubts.append(f"{filename} is an autosave, which may be older than the student's work.")
            if rivals := rivals_of(taken, tries, lesson, lessons):
                others = ", ".join(rival.shown for rival in rivals[:5])
                notes.append(f"There were several notebooks. Graded: {taken.shown}. Not graded: {others}.")
                doubts += [] if all(taken.supersedes(rival) for rival in rivals) else notes[-1:]
        notes += [f"{each.shown} looks like none of this lesson's notebooks, and wasn't graded." for each in strays[:5]]
        chosen = self._attempt(best, lesson)
        if not chosen.problem:
            chosen = replace(chosen, notes=(*notes, *chosen.notes), doubts=tuple(sorted(doubts)))
        yield chosen
        for other in candidates:
            name = other.likeness.notebooks.get(lesson)
            if name and other.digest != best[name].digest and not other.problem:
                yield replace(self._attempt(best | {name: other}, lesson), beside=chosen.id)

    def _attempt(self, notebooks: dict[str, Candidate], lesson: str) -> Attempt:
        """The file that was refused, or else that came last, speaks for them all."""
        candidate = max(
            notebooks.values(), key=lambda each: (bool(each.problem), each.sent.number, each.sent.file.parts)
        )
        sent, assignment = candidate.sent, self.usual if self.platform.has_assignments else lesson
        work = {}
        for name, each in notebooks.items():
            with suppress(Refusal):
                work[name] = each.sent.file.read()
            kept = self.reader.keep(work[name]) if name in work else ""
            if not each.problem and kept != each.digest:
                raise KernellabError(f"{each.sent.file.disk} changed while it was being read. Run the command again.")
        digest = self.reader.keep(joining.pack(lesson, work)) if work else ""
        files = [each.sent.file for each in notebooks.values()]
        in_place = [file for file in files if not self.platform.has_assignments and not file.members]
        attempt = Attempt(
            lesson,
            scoped(sent.sender, assignment),
            self.platform.name,
            assignment,
            ", ".join(sorted("/".join(file.parts) for file in files)),
            digest,
            sent.name,
            sent.label,
            sent.number,
            marked_late=sent.marked_late,
            is_anonymous=sent.is_anonymous,
            problem=candidate.problem,
            reason=candidate.reason,
            places=tuple(sorted(str(file.disk) for file in in_place)),
            saved=max(file.saved for file in files),
        )
        stamps = (
            each for pile in self.piles for each in pile.files if each.is_timestamp and each.folder == sent.folder
        )
        if (stamp := next(stamps, None)) is None:
            return attempt
        try:
            # nbgrader takes a timestamp that names no zone to be in UTC.
            time = self.reader.dates.read(stamp.file.read(2**20).decode("utf-8-sig", "replace"))
        except KernellabError as error:
            return replace(attempt, notes=(f"timestamp.txt was ignored: {error}",))
        return replace(attempt, time=instant(time, UTC))
