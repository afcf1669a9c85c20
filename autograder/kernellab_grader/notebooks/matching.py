"""Finds the student's answers and own cells, and sets them into a fresh copy of the lesson.

Every other cell comes from the master. So a deleted, moved, copied or edited test needs no repair of its own.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, takewhile

from kernellab.errors import KernellabError
from kernellab_grader.notebooks.code import Code, analyse
from kernellab_grader.notebooks.install_cell import is_install_cell
from kernellab_grader.notebooks.master import MasterCell, Role
from kernellab_grader.notebooks.prose import is_earlier_wording, words_in_code
from kernellab_grader.notebooks.reading import Cell

NOT_FOUND = "(No answer was found in the submitted notebook.)"
FOUND_ELSEWHERE = "(The answer's own cell is blank. This was written elsewhere in the notebook.)"
_HEADING_WORDS = 20  # less than this, above the first exercise, is a name or a badge


class WrongNotebookError(KernellabError):
    """It is a notebook, but not this lesson."""


@dataclass(frozen=True, eq=False)
class Part:
    """One cell of the repaired notebook."""

    role: Role
    is_code: bool
    source: str
    master: MasterCell | None = None
    pictures: dict[str, str] = field(default_factory=dict)
    is_demo: bool = False  # a demonstration that the student changed
    is_as_released: bool = False  # an answer that is untouched, though the master's stub may have changed since
    doubt: str = ""  # why this may not be the student's written answer

    @property
    def code(self) -> Code:
        return analyse(self.source if self.is_code else "")

    @property
    def answer_names(self) -> frozenset[str]:
        return self.master.answer_names if self.master else frozenset()

    @property
    def by_student(self) -> bool:
        return self.role in (Role.ANSWER, Role.OWN)

    @property
    def is_blank(self) -> bool:
        """Whether it is an answer cell as it was handed out."""
        if self.role is not Role.ANSWER or not self.master:
            return False
        return self.is_as_released or self.source.split() == self.master.handed_out.split()

    @property
    def label(self) -> str:
        return f"the cell '{self.master.grade_id}'" if self.master and self.master.grade_id else "an added cell"


def rebuild(master: list[MasterCell], cells: list[Cell], notes: list[str]) -> list[Part]:
    """The lesson in the master's order, with the student's work in it. Adds to `notes` what had to be repaired."""
    cells = [cell for cell in cells if not is_install_cell(cell.source)]
    return _Matching(master, [cell for cell in cells if cell.source.strip() or cell.grade_id], notes).parts()


def _is_stub(cell: Cell) -> bool:
    return cell.source.rstrip().endswith(("raise NotImplementedError()", "raise NotImplementedError"))


def _writes_a_file(cell: Cell) -> bool:
    return cell.is_code and analyse(cell.source).file is not None


class _Matching:
    def __init__(self, master: list[MasterCell], cells: list[Cell], notes: list[str]) -> None:
        self.master, self.cells, self.notes = master, cells, notes
        self.position = {cell: index for index, cell in enumerate(cells)}
        self.place: dict[Cell, MasterCell] = {}  # the master's cell that a submitted one stands for
        self.untouched: set[Cell] = set()
        self.answers: dict[MasterCell, list[Cell]] = {}
        self.superseded: dict[Cell, MasterCell] = {}  # earlier tries, which must not run after the answer

    def parts(self) -> list[Part]:
        self.recognise()
        wanted = [cell for cell in self.master if cell.role is Role.ANSWER]
        for target in sorted(wanted, key=lambda cell: not cell.is_code):
            self.answers[target] = self.find_code(target) if target.is_code else self.find_text(target)
            for cell in self.answers[target]:
                self.place.setdefault(cell, target)
        found = [self.answers[target] for target in wanted if target.is_code]
        if found and not any(found) and len(self.untouched) < len(self.master) / 2:
            raise WrongNotebookError("the notebook has none of this lesson's answers; it may be another lesson's")
        self.note_damage()
        return self.lay_out()

    def recognise(self) -> None:
        by_id = {cell.grade_id: cell for cell in self.master if cell.grade_id}
        by_text = defaultdict(list)
        for target in self.master:
            by_text[tuple(target.handed_out.split())].append(target)
        last = -1
        for cell in self.cells:
            twins = by_text.get(tuple(cell.source.split()), [])
            if twins:
                self.untouched.add(cell)
            # Cells that read alike, such as two blank answers, are told apart by their order.
            twins = [twin for twin in twins if self.master.index(twin) > last] or twins
            if place := by_id.get(cell.grade_id or "") or next(iter(twins), None):
                self.place[cell] = place
                last = self.master.index(place)
                if place.role in (Role.TEST, Role.ANSWER) and cell.is_as_released:  # the instructor has mended it since
                    self.untouched.add(cell)

    def in_place(self, target: MasterCell) -> list[Cell]:
        return [cell for cell in self.cells if self.place.get(cell) is target]

    def find_code(self, target: MasterCell) -> list[Cell]:
        names = {target.grade_id} & target.answer_names or analyse(target.handed_out).defines & target.answer_names
        names = names or target.answer_names
        own = self.in_place(target)

        def defines_it(cell: Cell) -> bool:
            place = self.place.get(cell, target)
            if cell in self.untouched or (place is not target and names & place.answer_names):
                return False
            return (cell.is_code or cell in own) and bool(names & analyse(cell.source).defines)

        tries = [cell for cell in self.cells if defines_it(cell)]
        finished = [cell for cell in tries if not _is_stub(cell)]
        # What follows the test is play, unless there is nothing else.
        tests = (cell for cell, place in self.place.items() if place.role is Role.TEST and self.follows(place, target))
        end = min((self.position[cell] for cell in tests), default=len(self.cells))
        choices = (
            [cell for cell in finished if cell in own]
            or [cell for cell in finished if self.position[cell] < end]
            or finished
            or [cell for cell in own if cell not in self.untouched]
            or tries
            or own
        )
        if not choices:
            self.notes.append(f"No cell defines the answer '{target.grade_id}'.")
            return []
        answer = choices[-1]
        for cell in tries:
            if cell is not answer and (self.position[cell] < self.position[answer] or _is_stub(cell)):
                self.superseded[cell] = target
        if len(own) > 1:
            self.notes.append(f"The answer cell '{target.grade_id}' was copied. The last finished copy was graded.")
        if answer not in own and any(cell.grade_id for cell in self.cells):
            self.notes.append(f"The answer '{target.grade_id}' was found in another cell, by the name it defines.")
        if not answer.is_code:
            self.notes.append(f"The answer cell '{target.grade_id}' had become a text cell. It was run as code.")
        return [answer]

    def follows(self, one: MasterCell, other: MasterCell) -> bool:
        return self.master.index(one) > self.master.index(other)

    def find_text(self, target: MasterCell) -> list[Cell]:
        own = self.in_place(target)
        if written := [cell for cell in own if cell not in self.untouched and cell.source.strip()]:
            return list({cell.source: cell for cell in written}.values())
        # Students also write beside the cell, or in the question. Take the new text that lies where the answer belongs.
        beside = [cell for cell in self.around(target) if not cell.is_code]
        if beside and any(cell.grade_id for cell in self.cells):
            self.notes.append(f"The written answer '{target.grade_id}' was found outside its cell.")
        return beside or own[:1]

    def around(self, target: MasterCell) -> list[Cell]:
        """The student's own cells that lie where `target` belongs."""
        before = [cell for cell in self.place if self.follows(target, self.place[cell])]
        nearest = max(before, key=lambda cell: self.master.index(self.place[cell]), default=None)
        following = self.cells[self.position[nearest] + 1 if nearest else 0 :]
        between = takewhile(lambda cell: self.place.get(cell, target) is target, following)
        return [cell for cell in between if cell not in self.place]

    def stray_words(self, target: MasterCell) -> dict[Cell, str]:
        """All that the student wrote in words and that answers nothing else. Any of it may be meant for `target`."""
        around = self.around(target)
        first = min((self.position[cell] for cells in self.answers.values() for cell in cells), default=0)
        absent = [cell.source for cell in self.master if cell.role is Role.PROSE and not self.in_place(cell)]
        found = {}
        for cell in self.cells:
            if cell in self.place or is_earlier_wording(cell.source, absent):
                continue
            words = words_in_code(cell.source, among_code=cell in around) if cell.is_code else cell.source
            if words and (cell in around or self.position[cell] > first or len(words.split()) >= _HEADING_WORDS):
                found[cell] = words
        return found

    def note_damage(self) -> None:
        if not any(cell.grade_id for cell in self.cells):
            self.notes.append("The cells had lost their metadata. Answers were found by the names that they define.")
        fixed = [cell for cell in self.master if cell.role in (Role.SETUP, Role.TEST) and cell.grade_id]
        copies = {target: self.in_place(target) for target in fixed}
        changed = {place for cell, place in self.place.items() if not (cell in self.untouched or cell.is_as_released)}
        damage = {
            "Missing cells were restored": [cell for cell in fixed if not copies[cell]],
            "Changed cells were restored": [cell for cell in fixed if cell in changed],
            "Copied cells were counted once": [cell for cell in fixed if len(copies[cell]) > 1],
        }
        for what, cells in damage.items():
            if names := ", ".join(f"'{cell.grade_id}'" for cell in cells):
                self.notes.append(f"{what}: {names}.")
        order = [self.place[cell] for cell in self.cells if cell in self.place and self.place[cell].grade_id]
        if (firsts := list(dict.fromkeys(order))) != sorted(firsts, key=self.master.index):
            self.notes.append("Cells had been moved. They were run in the lesson's order.")
        if any(cell.grade_id and cell not in self.place for cell in self.cells):
            self.notes.append("Some cells belong to another lesson, or to an earlier version of this one.")

    def lay_out(self) -> list[Part]:
        """A student's own cell stays behind the cell that it followed."""
        used = {cell.source for cell in chain(self.untouched, *self.answers.values())}
        before: dict[MasterCell, list[Part]] = defaultdict(list)
        after: dict[MasterCell | None, list[Part]] = defaultdict(list)
        anchor = None
        for cell in self.cells:
            anchor = self.place.get(cell, anchor)
            if cell.source not in used and cell.source.strip():
                part = Part(Role.OWN, cell.is_code, cell.source, None, cell.pictures, "demo" in cell.tags)
                answer = self.answers.get(anchor) if anchor else None
                if cell in self.superseded:
                    before[self.superseded[cell]].append(part)
                elif anchor and answer and self.position[cell] < self.position[answer[0]] and _writes_a_file(cell):
                    before[anchor].append(part)
                else:
                    after[anchor].append(part)
        parts = after[None]
        for target in self.master:
            parts += [*before[target], self.part(target), *after[target]]
        return parts

    def part(self, target: MasterCell) -> Part:
        cells = self.answers.get(target, [])
        written = [cell for cell in cells if cell.source.strip()]
        is_untouched = all(cell in self.untouched for cell in written)
        if target.role is Role.ANSWER and not target.is_code and is_untouched:
            if strays := self.stray_words(target):
                self.notes.append(f"The written answer '{target.grade_id}' is blank. Other text is shown in its place.")
                source = "\n\n".join([FOUND_ELSEWHERE, *strays.values()])
                doubt = "The answer's own cell is blank, but the student wrote text elsewhere, which is shown in it."
                return Part(Role.ANSWER, False, source, target, _pictures(strays), doubt=doubt)
            if not cells:
                self.notes.append(f"The written answer '{target.grade_id}' wasn't found, so a person must look for it.")
                doubt = "The answer's cell is missing from the notebook, and no text was found in its place."
                return Part(Role.ANSWER, False, NOT_FOUND, target, doubt=doubt)
        if not cells and target.role is Role.ANSWER and target.points is not None:
            return Part(Role.ANSWER, True, f"# {NOT_FOUND}", target)
        if not written:
            return Part(target.role, target.is_code, target.handed_out, target)
        source = "\n\n".join(cell.source for cell in written)
        return Part(Role.ANSWER, target.is_code, source, target, _pictures(written), is_as_released=is_untouched)


def _pictures(cells: Iterable[Cell]) -> dict[str, str]:
    return {name: uri for cell in cells for name, uri in cell.pictures.items()}
