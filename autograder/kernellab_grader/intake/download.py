"""From a download to one choice for each student and lesson: the notebook to grade, or why there is none."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.course.paths import CONFIG
from kernellab_grader.intake.candidates import Candidate, examine, why_no_notebook
from kernellab_grader.intake.files import File, Refusal, list_download, list_zip
from kernellab_grader.intake.ids import composed
from kernellab_grader.intake.layouts import Sent, assign, is_named_by_platform
from kernellab_grader.intake.options import Options
from kernellab_grader.intake.recognition import Lessons, Likeness


@dataclass(frozen=True)
class Choice:
    lesson: str
    candidate: Candidate
    notes: tuple[str, ...] = ()  # for the student and the instructor
    doubts: tuple[str, ...] = ()  # for a person to look at
    timestamp: File | None = None
    is_aside: bool = False  # it came in a download that is mostly of another lesson
    instead_of: str | None = None  # that lesson, if the student handed in nothing for it

    def as_wrong_lesson(self, owed: str) -> "Choice":
        return _wrong_lesson(self.candidate.sent, self.lesson, owed)


@dataclass(frozen=True)
class _Pile:
    """What one student handed in at one place."""

    files: list[Sent]
    candidates: list[Candidate]
    others: list[Sent]
    expected: str | None  # the lesson that it was handed in as, if that is known


def read_download(source: Path, lessons: Lessons, options: Options, notices: list[str]) -> list[Choice]:
    owned, strays = assign(_list_unwrapped(source, options, notices), lessons.names)
    if not owned:
        raise KernellabError(
            f"{source}: found no submissions. Give a Canvas or Moodle download, or a folder <student>/<lesson>/*.ipynb."
        )
    piles = _pile_up(owned, lessons, options)
    usual = options.lesson or _usual_lesson(piles, lessons)
    if usual is None and owned[0].platform != "folder":
        raise KernellabError(f"{source}: no notebook in it looks like a lesson of this course. Give --lesson.")

    choices = [choice for student_piles in piles for choice in _choose(student_piles, usual or "", lessons)]
    for file in strays:
        if file.has_suffix(".ipynb", ".zip"):
            sent = Sent(file, "folder", "/".join(file.parts), file.name)
            choices.append(_refused(sent, usual or "", "unknown-student", "Its name doesn't say whose file this is."))
    return [choice for choice in choices if options.lesson in (None, choice.lesson)]


def _list_unwrapped(source: Path, options: Options, notices: list[str]) -> list[File]:
    """The download's files, also if it was zipped once more on its way here."""
    if (source / CONFIG).is_file():
        raise KernellabError(f"{source} is a course. Give the download, or the folder of submissions (submitted).")
    files = list_download(source, options.encoding, notices)
    work = [file for file in files if file.has_suffix(".ipynb", ".zip")]
    if len(work) != 1 or not work[0].has_suffix(".zip") or len(work[0].parts) > 1 or is_named_by_platform(work[0]):
        return files
    try:
        inner = list_zip(work[0], options.encoding, notices)
    except Refusal as refusal:
        raise KernellabError(f"{source}: {refusal} If that is the download, give it directly.") from refusal
    is_class = any(map(is_named_by_platform, inner)) or len({file.folders for file in inner if file.folders[1:]}) > 1
    return [replace(file, parts=file.parts[1:]) for file in inner] if is_class else files


def _pile_up(owned: list[Sent], lessons: Lessons, options: Options) -> list[list[_Pile]]:
    places: dict[str, dict[str, list[Sent]]] = defaultdict(lambda: defaultdict(list))
    for sent in owned:
        places[composed(sent.student_id)][sent.folder].append(sent)
    piles = []
    for folders in places.values():
        expected = {folder: lessons.called(folder) for folder in folders}
        if not any(expected.values()):
            expected = dict.fromkeys(folders, options.lesson)
        wanted = [folder for folder in folders if options.lesson in (None, expected[folder])]
        piles.append(
            [_Pile(folders[at], *examine(folders[at], lessons, options.encoding), expected[at]) for at in wanted]
        )
    return piles


def _usual_lesson(piles: list[list[_Pile]], lessons: Lessons) -> str | None:
    """The lesson that most students handed in."""
    votes = Counter(
        lesson
        for student_piles in piles
        for lesson in {found.likeness.lesson(pile.expected) for pile in student_piles for found in pile.candidates}
        if lesson
    )
    only = lessons.names[0] if len(lessons.names) == 1 else None
    return max(votes, key=lambda lesson: (votes[lesson], lesson), default=only)


def _choose(piles: list[_Pile], usual: str, lessons: Lessons) -> list[Choice]:
    """One student's choices."""
    attempts: dict[str, list[Candidate]] = defaultdict(list)
    for pile in piles:
        for candidate in pile.candidates:
            lesson = candidate.likeness.lesson(pile.expected)
            if pile.expected in (None, lesson):
                attempts[lesson or candidate.sent.folder or usual].append(candidate)
    choices = {lesson: _best(found, lesson, lessons) for lesson, found in attempts.items()}

    for pile in piles:
        if pile.expected and pile.expected not in choices:
            choices[pile.expected] = _nothing_for(pile.expected, pile)
    if piles and not choices:
        choices[usual] = _nothing_for(usual, piles[-1])
    if piles and piles[0].files[0].platform != "folder":
        choices = {lesson: _set_aside(choice, usual, usual in choices) for lesson, choice in choices.items()}

    stamps = {sent.folder: sent.file for pile in piles for sent in pile.files if sent.is_timestamp}
    return [replace(choice, timestamp=stamps.get(choice.candidate.sent.folder)) for choice in choices.values()]


def _best(attempts: list[Candidate], lesson: str, lessons: Lessons) -> Choice:
    best = max(attempts, key=lambda candidate: candidate.rank(lesson, lessons))
    name = best.sent.filename
    if lesson not in lessons.names:
        return _refused(best.sent, lesson, "unknown-lesson", f"{name} looks like no lesson of this course.")
    if best.problem:
        return Choice(lesson, best)

    notes, doubts = [], []
    if name != f"{lesson}.ipynb":
        notes.append(f"{name} was taken to be {lesson}.ipynb.")
    if not best.likeness.resembles(lesson):
        doubts.append(f"{name} doesn't look like {lesson}.")
    rivals = [
        other
        for other in attempts
        if other.digest != best.digest
        and (other.problem or other.likeness.resembles(lesson) or not best.likeness.resembles(lesson))
        and not (lessons.is_untouched(other.likeness, lesson) and other.sent.attempt <= best.sent.attempt)
    ]
    if rivals:
        passed_over = ", ".join(_shown(other) for other in rivals[:5])
        notes.append(f"There were several attempts. Graded: {_shown(best)}. Not graded: {passed_over}.")
        # On Canvas the order is known, and taking the last attempt needs no second look.
        if any(other.sent.attempt >= best.sent.attempt for other in rivals):
            doubts.append(notes[-1])
    return Choice(lesson, best, tuple(notes), tuple(doubts))


def _shown(candidate: Candidate) -> str:
    sent = candidate.sent
    state = " (refused)" if candidate.problem else "" if candidate.likeness.is_whole else " (damaged)"
    archives = [part for part in sent.file.folders[1:] if part.lower().endswith(".zip")]
    return "/".join([*archives, sent.filename]) + state


def _nothing_for(lesson: str, pile: _Pile) -> Choice:
    if not pile.candidates:
        sent = max(pile.files, key=lambda sent: sent.attempt)
        return _refused(sent, lesson, "no-notebook", why_no_notebook(pile.others))
    wrong = pile.candidates[0]
    return _wrong_lesson(wrong.sent, wrong.likeness.lesson(lesson), lesson)


def _wrong_lesson(sent: Sent, actual: str | None, owed: str) -> Choice:
    return _refused(sent, owed, "wrong-lesson", f"{sent.filename} is the notebook of {actual}, not of {owed}.")


def _set_aside(choice: Choice, usual: str, sent_usual: bool) -> Choice:
    if choice.lesson == usual or sent_usual:
        return replace(choice, is_aside=choice.lesson != usual)
    doubt = f"This came in a download of {usual}, for which the student handed in nothing."
    return replace(choice, is_aside=True, instead_of=usual, doubts=(*choice.doubts, doubt))


def _refused(sent: Sent, lesson: str, status: str, reason: str) -> Choice:
    return Choice(lesson, Candidate(sent, Likeness({}, None), problem=status, reason=reason))
