"""One lesson on its way to one platform, with the rules that hold on all of them."""

import math
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernellab_grader.course import files
from kernellab_grader.lms.csvs import write_csv
from kernellab_grader.lms.fates import Cell, Fate, Shown
from kernellab_grader.lms.tables import number
from kernellab_grader.records.facts import Sheet, Written
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.people import value_of
from kernellab_grader.records.store import Store
from kernellab_grader.records.wording import points, some

FRESH_SECONDS = 24 * 3600


@dataclass
class Upload:
    platform: str
    lesson: str
    column: str  # the lesson's title on the platform, if the policy gives one
    grades: list[Grade]
    rosters: list[Sheet]  # the platform's own, oldest first
    given: list[Sheet]  # those that this command was given
    feedback: Callable[[Grade, str], bytes | None]  # as a file with this suffix, if there can be such a one
    folder: Path
    store: Store
    notices: list[str]
    replacing: Collection[str]  # the ids of students whose grade there may be replaced, whoever entered it
    not_imported: bool  # the instructor says so of the newest file that no roster has shown
    written: list[Path] = field(default_factory=list)
    has_scores: bool = False  # whether a file of grades is among them
    is_unconfirmed: bool = False  # whether nothing shows if the last file was imported

    @property
    def max_score(self) -> float:
        return self.grades[0].max_score or 0

    @property
    def sent(self) -> list[Grade]:
        """Of the work that came through this platform."""
        return [grade for grade in self.grades if any(a.platform == self.platform for a in grade.standing.attempts)]

    def tell(self, text: str, grades: Sequence[Grade] | None = None, briefly: bool = False) -> None:
        """With `grades`, it names their students, or `briefly` the first few, and says nothing if there are none."""
        if grades is None or grades:
            ids = [grade.student_id for grade in grades or ()]
            names = f": {some(ids) if briefly else ', '.join(ids)}" if ids else ""
            self.notices.append(f"{self.platform.title()}, {self.lesson}: {text}{names}.")

    def scores(
        self,
        kind: str,
        out_of: float,
        columns: Sequence[tuple[Sheet, int]] = (),
        most: float = math.inf,
        column_id: str = "",
    ) -> dict[str, float]:
        """The final scores to upload, scaled and cut to the `most` that the platform takes, by each id of this `kind`.

        `columns` are the rosters that show the lesson's grades, each with the index of that column. With none, the
        scores must be for a new assignment, and so are given only once. `column_id` tells it from the lesson's others.
        """
        if out_of != self.max_score:
            self.tell(f"scaled from {points(self.max_score)} points to {points(out_of)}")
        assignment, now = f"{self.platform}:{column_id}", time.time()
        past = self.store.written(self.lesson, assignment)
        cells, last_file = _cells(columns, past), max((each.saved for each in past), default=0)
        self._tell_of_those_left_out(kind, cells, has_roster=bool(columns))

        given = [sheet for sheet, _ in columns if sheet in self.given]
        fresh = [sheet for sheet in given if sheet.saved > max(last_file, now - FRESH_SECONDS)]
        in_fresh = {value_of(row.handles[0]) for sheet in fresh for row in sheet.rows}
        is_new_assignment = not columns and (not past or self.not_imported)
        was_imported = self._imports(cells.values(), last_file)
        saved = max([now, *(sheet.saved for sheet in fresh)])  # a roster's date may be a little ahead of this clock

        scores, fates, cut = {}, defaultdict[Fate, list[Grade]](list), []
        for grade in self.grades:
            account = grade.person.account(kind)
            if account is None or grade.final_score is None or grade.standing.is_excused:
                continue
            earned, cell = round(grade.final_score * out_of / self.max_score, 2), cells[account]
            new = Written(account, saved, min(earned, most), grade.final_score / self.max_score)
            is_fresh, is_replaced = is_new_assignment or account in in_fresh, grade.student_id in self.replacing
            fate = cell.fate(new, is_fresh, is_replaced, was_imported.get(cell.last.saved) if cell.last else None)
            fates[fate].append(grade)
            if fate is Fate.WRITTEN:
                scores[account] = new.score
                cut += [grade] if new.score < earned else []
                self.store.add_written(self.lesson, assignment, new)
        self.store.commit()

        self.has_scores = bool(scores)
        self.tell("cut to the maximum, since the platform refuses more", cut)
        self._tell_fates(fates, given, has_fresh=bool(fresh))
        return scores

    def _imports(self, cells: Collection[Cell], last_file: float) -> dict[float, bool]:
        """Whether each file was imported, by its date, where the rosters or the instructor say."""
        known = {saved: True for cell in cells for saved in cell.imported}
        if self.not_imported:  # An older file may have been imported and undone, so this is about one file alone.
            unknown = {cell.last.saved for cell in cells if cell.last and cell.is_pending} - known.keys()
            known[max(unknown, default=last_file)] = False
        return known

    def _tell_fates(self, fates: Mapping[Fate, list[Grade]], given: Sequence[Sheet], has_fresh: bool) -> None:
        again = f"export again and run `kernellab export --lesson {self.lesson} --roster FILE"
        self.tell(
            f"left as a person changed them there. To replace one, {again} --replace STUDENT`", fates[Fate.CHANGED]
        )
        self.tell(
            f"left as they are, without the score that a file had. If that file was never imported, {again} "
            "--not-imported`. If a person undid it and you want yours, give `--replace STUDENT` instead",
            fates[Fate.UNCLEAR],
        )
        if fates[Fate.WRITTEN]:
            self.notices.append(f"{self.platform.title()}: import each file of grades now, and only once.")
        unseen = sorted([*fates[Fate.WAITING], *fates[Fate.UNCONFIRMED]], key=lambda grade: grade.student_id)
        if has_fresh:
            self.tell("in no fresh roster. Unless they have left the course, give their section's export too", unseen)
            return
        if given and unseen:
            self.notices.append(
                f"{some([sheet.source for sheet in given])} isn't fresh: its date must be within a day of now, and "
                "after the last file of grades."
            )
        # Canvas's gradebook has every lesson, so one command serves them all, and a second would find it stale.
        lesson = f" --lesson {self.lesson}" if any(sheet.lesson for sheet in self.rosters) else ""
        self.tell(
            "an upload could overwrite a grade that was changed there, so export a fresh roster and run "
            f"`kernellab export{lesson} --roster FILE`. These scores wait for that",
            fates[Fate.WAITING],
            briefly=True,
        )
        self.is_unconfirmed = bool(fates[Fate.UNCONFIRMED])

    def _tell_of_those_left_out(self, kind: str, cells: Mapping[str, Cell], has_roster: bool) -> None:
        unknown, excused, withdrawn, unfinished = [], [], [], []
        for grade in self.grades:
            account = grade.person.account(kind)
            cell = cells[account or ""]
            if grade.standing.is_excused:
                if account and (not cell.text or number(cell.text) is not None):
                    excused.append(grade)
            elif grade.score is None and cell.may_hold_ours:
                withdrawn.append(grade)
            elif grade.final_score is not None and account is None and has_roster:
                unknown.append(grade)
            elif grade.final_score is None and cell.text and grade.student_id in self.replacing:
                unfinished.append(grade)
        self.tell(
            "left out, since the roster has no id for them on the platform; give a newer one as --roster", unknown
        )
        self.tell("left out, since they are excused; excuse them there too", excused)
        self.tell("an earlier upload had a score for them, and they have none now; clear it there", withdrawn)
        self.tell("not replaced, since they have no final score", unfinished)

    def write_csv(self, ending: str, rows: Iterable[Sequence[str]]) -> None:
        self.written.append(write_csv(self.folder / f"{self.lesson}-{ending}", rows))

    def write_feedback(self, ending: str, named: Iterable[tuple[str, str, Grade]]) -> None:
        """A zip of the feedback that is ready. Each entry has a name, and the suffix that its content must suit."""
        ready = {name: (suffix, grade) for name, suffix, grade in named if grade.is_feedback_ready}
        if not ready:
            return
        path, unsuited = self.folder / f"{self.lesson}-{ending}", []
        with files.replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, (suffix, grade) in ready.items():
                if (content := self.feedback(grade, suffix)) is None:
                    unsuited.append(grade)
                else:
                    archive.writestr(name.replace("\\", "_").lstrip(".~/"), content)
        self.written.append(path)
        self.tell("their feedback can't take the form of the file that they sent, so attach its page by hand", unsuited)


def _cells(columns: Iterable[tuple[Sheet, int]], past: Iterable[Written]) -> dict[str, Cell]:
    """By each student's id on the platform. Any other id has an empty one."""
    events = defaultdict[str, list[Shown | Written]](list)
    for sheet, index in columns:
        for row in sheet.rows:
            events[value_of(row.handles[0])].append(Shown(sheet.saved, row.cells[index]))
    for score in past:
        events[score.account].append(score)
    return defaultdict(Cell, {account: Cell.after(own) for account, own in events.items()})
