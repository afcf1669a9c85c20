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
from kernellab_grader.lms.fates import Cell, Fate
from kernellab_grader.lms.tables import number
from kernellab_grader.records.facts import Sheet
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
    not_imported: bool  # the instructor says so of the last file
    written: list[Path] = field(default_factory=list)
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
        self, kind: str, out_of: float, columns: Sequence[tuple[Sheet, int]] = (), most: float = math.inf
    ) -> dict[str, float]:
        """The final scores to upload, scaled and cut to the `most` that the platform takes, by each id of this `kind`.

        `columns` are the rosters that show the lesson's grades, oldest first, each with the index of that column. With
        none, the scores must be for a new assignment, and so are given only once.
        """
        if out_of != self.max_score:
            self.tell(f"scaled from {points(self.max_score)} points to {points(out_of)}")
        now, times = time.time(), self.store.upload_times(self.lesson, kind)
        last_file = max(times.values(), default=0)
        given = [sheet for sheet, _ in columns if sheet in self.given]
        fresh = [sheet for sheet in given if sheet.saved > last_file and abs(now - sheet.saved) < FRESH_SECONDS]
        cell_of = self._cells(kind, columns, fresh, times)
        self._tell_of_those_left_out(kind, cell_of, has_roster=bool(columns))

        scores, fates, cut = {}, defaultdict[Fate, list[Grade]](list), []
        for grade in self.grades:
            account = grade.person.account(kind)
            if account is None or grade.final_score is None or grade.standing.is_excused:
                continue
            earned, cell = round(grade.final_score * out_of / self.max_score, 2), cell_of(account)
            score = min(earned, most)
            fate = cell.fate(score, grade.student_id in self.replacing, self.not_imported)
            fates[fate].append(grade)
            if fate is Fate.WRITTEN:
                scores[account] = score
                cut += [grade] if score < earned else []
                # A file's date may be ahead of this machine's clock.
                self.store.set_upload_time(self.lesson, kind, account, max([now, *(each.saved for each in fresh)]))
            # One that is there counts as the last again, in case a later one was written and never imported.
            if fate is Fate.WRITTEN or (fate is Fate.THERE and cell.written):
                self.store.add_upload(self.lesson, f"{kind}:{account}", score)
        self.store.commit()

        self.tell("cut to the maximum, since the platform refuses more", cut)
        self._tell_fates(fates, given, has_fresh=bool(fresh))
        return scores

    def _cells(
        self, kind: str, columns: Sequence[tuple[Sheet, int]], fresh: Sequence[Sheet], times: Mapping[str, float]
    ) -> Callable[[str], Cell]:
        """By a student's id on the platform. `times` says when the last file that had each was written."""
        shown = defaultdict[str, list[tuple[float, str]]](list)  # each roster's date and text, oldest first
        for sheet, index in columns:
            for row in sheet.rows:
                shown[value_of(row.handles[0])].append((sheet.saved, row.cells[index]))
        written = {account: self.store.uploaded(self.lesson, f"{kind}:{account}") for account in {*shown, *times}}
        arrived = {
            account
            for account, texts in shown.items()
            if any(date > times.get(account, 0) and [number(text)] == written[account][-1:] for date, text in texts)
        }
        imported = {times[account] for account in arrived & times.keys()}
        in_fresh = {value_of(row.handles[0]) for sheet in fresh for row in sheet.rows}
        is_new_assignment = not columns and (not times or self.not_imported)
        return lambda account: Cell(
            shown[account][-1][1] if shown[account] else "",
            is_new_assignment or account in in_fresh,
            written.get(account, []),
            has_arrived=account in arrived,
            others_arrived=times.get(account) in imported,
        )

    def _tell_fates(self, fates: Mapping[Fate, list[Grade]], given: Sequence[Sheet], has_fresh: bool) -> None:
        again = f"export again and run `kernellab export --lesson {self.lesson} --roster FILE"
        self.tell(
            f"left as a person changed them there. To replace one, {again} --replace STUDENT`", fates[Fate.CHANGED]
        )
        self.tell(
            f"left as they are, without the last file's score. If that file was never imported, {again} "
            "--not-imported`. If a person undid it and you want yours, give `--replace STUDENT` instead",
            fates[Fate.UNCLEAR],
        )
        if fates[Fate.WRITTEN]:
            self.notices.append(f"{self.platform.title()}: import each file of grades now, and only once.")
        unseen = [*fates[Fate.WAITING], *fates[Fate.UNCONFIRMED]]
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

    def _tell_of_those_left_out(self, kind: str, cell_of: Callable[[str], Cell], has_roster: bool) -> None:
        unknown, excused, withdrawn, unfinished = [], [], [], []
        for grade in self.grades:
            account = grade.person.account(kind)
            cell = cell_of(account or "")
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
