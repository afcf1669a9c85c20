"""One lesson on its way to one platform, with the rules that hold on all of them."""

import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernellab_grader.course import files
from kernellab_grader.lms.csvs import write_csv
from kernellab_grader.lms.tables import number
from kernellab_grader.records.facts import Sheet
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.store import Store
from kernellab_grader.records.wording import points, some


@dataclass
class Upload:
    platform: str
    lesson: str
    column: str  # the lesson's title on the platform, if the policy gives one
    grades: list[Grade]
    rosters: list[Sheet]  # the platform's own, oldest first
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

    def scores(self, kind: str, entered: Mapping[str, str], out_of: float, roster: Sheet | None) -> dict[str, float]:
        """The final scores to upload, scaled, by each student's id of this `kind`.

        `entered` has the grades that the platform had when `roster` was exported. One that kernellab didn't write was
        entered by a person, and stays.
        """
        if out_of != self.max_score:
            self.tell(f"scaled from {points(self.max_score)} points to {points(out_of)}")
        edition = files.digest(repr(roster.rows)) if roster else ""
        scores, unknown, kept, replaced, repeated, changed = {}, [], [], [], [], []
        excused: list[Grade] = []
        withdrawn: list[Grade] = []
        for grade in self.grades:
            account = grade.person.account(kind)
            if grade.final_score is None or grade.standing.is_excused:
                was_sent = [old for old, _ in self.store.uploaded(self.lesson, f"{kind}:{account}")]
                there = entered.get(account or "", "")
                if grade.standing.is_excused:
                    excused += [grade] if account and (not there or number(there) is not None) else []
                elif grade.score is None and was_sent and (not there or number(there) in was_sent):
                    withdrawn.append(grade)
                continue
            if account is None:
                unknown += [grade] if roster else []
                continue
            handle, score = f"{kind}:{account}", round(grade.final_score * out_of / self.max_score, 2)
            earlier, there = self.store.uploaded(self.lesson, handle), entered.get(account, "")
            since = [old for old, made_from in earlier if made_from == edition]
            is_there = number(there) == score
            if is_there and not since:  # else a change that was taken back may have been uploaded
                continue
            if there and not is_there and number(there) not in [old for old, _ in earlier]:
                kept.append(grade)
                continue
            replaced += [grade] if there and not is_there else []
            repeated += [grade] if since else []
            changed += [grade] if set(since) - {score} else []
            scores[account] = score
            self.store.add_upload(self.lesson, handle, score, edition)
        self.store.commit()
        self.tell(
            "left out, since the roster has no id for them on the platform; give a newer one as --roster", unknown
        )
        self.tell("left as they were entered there; to replace one, empty its cell in the roster and give that", kept)
        self.tell("the upload changes the grade that is there, which an earlier upload had", replaced)
        self.tell("left out, since they are excused; excuse them there too", excused)
        self.tell("an earlier upload had a score for them, and they have none now; clear it there", withdrawn)
        if changed or 0 < len(repeated) < len(scores):
            self.tell(
                "if you have uploaded this lesson before, export a fresh roster from the platform and give it as "
                "--roster first. Only then can the new file change what it should, and nothing else"
            )
        return scores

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
