"""One lesson on its way to one platform, with the rules that hold on all of them.

An import overwrites whatever the platform has, and nothing tells whether a file was imported. So a student's score is
written only by a command that is given a *fresh* roster, which shows what they have there now.
"""

import math
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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

        scores, kept, waiting, unconfirmed, replaced, repeated, cut = {}, [], [], [], [], [], []
        for grade in self.grades:
            account = grade.person.account(kind)
            if account is None or grade.final_score is None or grade.standing.is_excused:
                continue
            handle, earned = f"{kind}:{account}", round(grade.final_score * out_of / self.max_score, 2)
            score = min(earned, most)
            earlier = self.store.uploaded(self.lesson, handle)
            shown = [text for text in (seen.get(account), entered.get(account)) if text]
            there = number(shown[0]) if shown else None
            if any(number(text) not in (score, *earlier) for text in shown):  # a person entered it
                kept.append(grade)
            elif account not in seen and (columns or last_upload):
                if score != (earlier[-1] if earlier else there):
                    waiting.append(grade)
                elif score != there:
                    unconfirmed.append(grade)
            elif score != there:
                scores[account] = score
                self.store.add_upload(self.lesson, handle, score)
                replaced += [grade] if shown else []
                repeated += [grade] if earlier and not shown else []
                cut += [grade] if score < earned else []
            elif earlier:  # so that a later score, which was never imported, isn't taken for the last
                self.store.add_upload(self.lesson, handle, score)
        if scores:  # a file's date may be ahead of this machine's clock
            self.store.set_upload_time(self.lesson, self.platform, max([now, *(sheet.saved for sheet in fresh)]))
        self.store.commit()

        self.tell("left as they were entered there; to replace one, empty its cell in the roster and give that", kept)
        self.tell("the upload changes the grade that is there, which an earlier upload had", replaced)
        self.tell("written again, since the roster doesn't show the score that an earlier upload had", repeated)
        self.tell("cut to the maximum, since the platform refuses more", cut)
        if scores or waiting:
            self.tell(
                "an upload could overwrite a grade that was changed there, so export a fresh roster and run "
                f"`kernellab export --lesson {self.lesson} --roster FILE`. These scores wait for that",
                waiting + unconfirmed,
            )
        elif unconfirmed:  # in the same words for every lesson, so that it is said once
            self.notices.append(
                f"{self.platform.title()}: scores that an earlier upload had are not written again. "
                "If you didn't import it, export a fresh roster, and give that as --roster."
            )
        return scores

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
