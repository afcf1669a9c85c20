"""One lesson on its way to one platform, with the rules that hold on all of them.

An import overwrites whatever the platform has, and nothing tells whether a file was imported. So a student's score is
written only by a command that is given a *fresh* roster, which shows what they have there now.
"""

import math
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from kernellab_grader.course import files
from kernellab_grader.lms.csvs import write_csv
from kernellab_grader.lms.tables import number
from kernellab_grader.records.facts import Sheet
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.people import value_of
from kernellab_grader.records.store import Store
from kernellab_grader.records.wording import points, some

FRESH_SECONDS = 24 * 3600


class Fate(Enum):
    """What becomes of one final score."""

    WRITTEN = auto()
    THERE = auto()  # the platform has it already
    TYPED = auto()  # a person entered another grade there
    OLDER = auto()  # the platform has an older score of ours, which a person may have put back
    WAITING = auto()  # it is new or changed, and no fresh roster shows the student
    UNCONFIRMED = auto()  # an earlier file had it, and no fresh roster shows whether that was imported


@dataclass
class Upload:
    platform: str
    lesson: str
    column: str  # the lesson's title on the platform, if the policy gives one
    grades: list[Grade]
    rosters: list[Sheet]  # the platform's own, oldest first
    given: list[Sheet]  # those that this command was given, each with its own file's date
    feedback: Callable[[Grade, str], bytes | None]  # as a file with this suffix, if there can be such a one
    folder: Path
    store: Store
    notices: list[str]
    replacing: Collection[str]  # the ids of students whose grade there may be replaced, whoever entered it
    not_imported: bool  # the instructor says so of the last file
    written: list[Path] = field(default_factory=list)

    @property
    def max_score(self) -> float:
        return self.grades[0].max_score or 0

    @property
    def sent(self) -> list[Grade]:
        """Of the work that came through this platform."""
        return [grade for grade in self.grades if any(a.platform == self.platform for a in grade.standing.attempts)]

    def tell(self, text: str, grades: Sequence[Grade] | None = None) -> None:
        """With `grades`, it names their students, and says nothing if there are none."""
        if grades is None or grades:
            names = f": {some([grade.student_id for grade in grades])}" if grades else ""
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
        now, last_upload = time.time(), self.store.upload_time(self.lesson, self.platform)
        fresh = [sheet for sheet in self.given if sheet.saved > last_upload and abs(now - sheet.saved) < FRESH_SECONDS]
        # The two differ if a fresh roster has the rows of an older one. It may be a mere copy, so both are heeded.
        entered = _cells(columns)
        seen = _cells((sheet, index) for sheet, index in columns if any(sheet.rows == each.rows for each in fresh))
        self._tell_of_those_left_out(kind, entered)

        scores, fates, cut = {}, defaultdict[Fate, list[Grade]](list), []
        for grade in self.grades:
            account = grade.person.account(kind)
            if account is None or grade.final_score is None or grade.standing.is_excused:
                continue
            handle, earned = f"{kind}:{account}", round(grade.final_score * out_of / self.max_score, 2)
            score, earlier = min(earned, most), self.store.uploaded(self.lesson, handle)
            is_new_assignment = not columns and not last_upload
            cell = seen.get(account, "" if is_new_assignment else None)
            fate = self._fate(grade, score, earlier, cell, entered.get(account, ""))
            fates[fate].append(grade)
            if fate is Fate.WRITTEN:
                scores[account] = score
                cut += [grade] if score < earned else []
            # One that is there counts as the last again, in case a later one was written and never imported.
            if fate is Fate.WRITTEN or (fate is Fate.THERE and earlier and cell):
                self.store.add_upload(self.lesson, handle, score)
        if scores:  # a file's date may be ahead of this machine's clock
            self.store.set_upload_time(self.lesson, self.platform, max([now, *(sheet.saved for sheet in fresh)]))
        self.store.commit()

        self.tell("cut to the maximum, since the platform refuses more", cut)
        self._tell_fates(fates, stale=[sheet.source for sheet in self.given if not fresh])
        return scores

    def _fate(self, grade: Grade, score: float, earlier: list[float], fresh: str | None, last_known: str) -> Fate:
        """`fresh` is the student's cell in a fresh roster, if one has them. `earlier` are the scores in past files."""
        if fresh is not None and grade.student_id in self.replacing:
            return Fate.THERE if number(fresh) == score else Fate.WRITTEN
        if any(text and number(text) not in (score, *earlier) for text in (fresh, last_known)):
            return Fate.TYPED
        there = number(fresh or last_known)
        if fresh is None and score != (earlier[-1] if earlier else there):
            return Fate.WAITING
        if score == there:
            return Fate.THERE
        if fresh is None:
            return Fate.UNCONFIRMED
        return Fate.OLDER if there is not None and there != earlier[-1] and not self.not_imported else Fate.WRITTEN

    def _tell_fates(self, fates: Mapping[Fate, list[Grade]], stale: Sequence[str]) -> None:
        # Canvas's gradebook has every lesson, so one command serves them all, and a second would find it stale.
        lesson = f" --lesson {self.lesson}" if any(sheet.lesson for sheet in self.rosters) else ""
        export = f"export a fresh roster and run `kernellab export{lesson} --roster FILE"
        replace = f"export again and run `kernellab export --lesson {self.lesson} --roster FILE --replace STUDENT`"
        self.tell(f"left as they were entered there. To replace one, {replace}", fates[Fate.TYPED])
        self.tell(
            "left as they are there, which is an older score than the last file had. If that file was never imported, "
            f"{export} --not-imported`. If a person put the score back and you want yours, {replace}",
            fates[Fate.OLDER],
        )
        if stale and (fates[Fate.WAITING] or fates[Fate.UNCONFIRMED]):
            self.notices.append(
                f"{some(stale)} isn't fresh: its date must be within a day of now, and after the last file of grades."
            )
        self.tell(
            f"an upload could overwrite a grade that was changed there, so {export}`. These scores wait for that",
            fates[Fate.WAITING],
        )
        if fates[Fate.WRITTEN]:
            self.notices.append(f"{self.platform.title()}: import each file of grades now, and only once.")
        elif fates[Fate.UNCONFIRMED]:  # in the same words for every lesson, so that it is said once
            self.notices.append(
                f"{self.platform.title()}: the last file of grades is removed, so that it can't be imported twice. "
                "If you didn't import it, export a fresh roster, and give that as --roster with --not-imported."
            )

    def _tell_of_those_left_out(self, kind: str, entered: Mapping[str, str]) -> None:
        unknown, excused, withdrawn = [], [], []
        for grade in self.grades:
            account = grade.person.account(kind)
            earlier, there = self.store.uploaded(self.lesson, f"{kind}:{account}"), entered.get(account or "", "")
            if grade.standing.is_excused:
                if account and (not there or number(there) is not None):
                    excused.append(grade)
            elif grade.score is None and earlier and (not there or number(there) in earlier):
                withdrawn.append(grade)
            elif grade.final_score is not None and account is None and entered:
                unknown.append(grade)
        self.tell(
            "left out, since the roster has no id for them on the platform; give a newer one as --roster", unknown
        )
        self.tell("left out, since they are excused; excuse them there too", excused)
        self.tell("an earlier upload had a score for them, and they have none now; clear it there", withdrawn)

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


def _cells(columns: Iterable[tuple[Sheet, int]]) -> dict[str, str]:
    """By each student's id on the platform, from the last sheet that has them."""
    return {value_of(row.handles[0]): row.cells[index] for sheet, index in columns for row in sheet.rows}
