"""From course format 1 to 2.

Format 1 kept the last attempt alone, in `.kernellab/register.json`, the judge's results in `.kernellab/graded/`, and
due dates in the gradebook. Each step here can be stopped and run again: the records appear whole, or not at all.
"""

import hashlib
import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader import api

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONFIG, FORMAT
from kernellab_grader.grading.judgements import Judgement, Rubrics, save_judgement
from kernellab_grader.judge.job import CellOutcome, Result
from kernellab_grader.lms.rosters import for_lesson, read_roster
from kernellab_grader.lms.tables import Table
from kernellab_grader.notebooks.autograded import answers_in
from kernellab_grader.records.dates import wall_time
from kernellab_grader.records.facts import ALL_LESSONS, Attempt, Mention, Sheet, SheetKind
from kernellab_grader.records.gradebook import Submission, aware, find_notebook, is_marked, mark_of, open_gradebook
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.status import Status
from kernellab_grader.records.store import Entry, Store, open_store

VERSION = "0.1.0"  # of the kernellab that wrote format 1
SOURCE = "format 1"
_CANVAS_LABEL = re.compile(r"(?P<name>.*?)_?(?:LATE_|late_)?(?:\d+|anon_\w+?)_(?P<number>\d+)_")


def migrate(course: Course) -> list[str]:
    backup = course.private / "backup-format-1"
    if not course.records_file.exists():
        if course.has_grades:
            course.secret()
            if not course.has_gradebook and course.db_file:
                raise course.lost(course.db_file, "make an empty file there. The marks are then gone")
        _back_up(course, backup)
        with files.replacing(course.records_file) as partial, open_store(partial) as store:
            if course.has_gradebook or (course.private / "register.json").exists():
                with open_gradebook(course) as gradebook:
                    _Migration(course, store, gradebook).run()
            store.commit()
    Policy(course.policy_file, _every_lesson(course)).save()
    config = course.root / CONFIG
    files.write(
        config, re.sub(rb"(configure\(.*,\s*(?:course_format\s*=\s*)?)1\b", rb"\g<1>%d" % FORMAT, config.read_bytes())
    )
    shutil.rmtree(course.private / "graded", ignore_errors=True)
    (course.root / "results/canvas/gradebook.csv").unlink(missing_ok=True)  # it could erase grades in Canvas
    (course.private / "register.json").unlink(missing_ok=True)
    return [
        f"This course is now in format {FORMAT}. Commit {CONFIG}, nbgrader_config.json and policy.toml.",
        f"As it was before, it is kept in {backup}",
    ]


def _every_lesson(course: Course) -> list[str]:
    with open_store(course.records_file) as store:
        return sorted({*course.lessons, *store.lessons()})


def _back_up(course: Course, backup: Path) -> None:
    if backup.exists():
        return
    partial = backup.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    own = [f"{course.private.name}/{name}" for name in ("secret", "register.json", "graded")]
    for name in (CONFIG, *own, "submitted", "autograded", "results/canvas", "results/grades.csv"):
        (partial / name).parent.mkdir(parents=True, exist_ok=True)
        if (course.root / name).is_dir():
            shutil.copytree(course.root / name, partial / name, symlinks=True)
        elif (course.root / name).is_file():
            shutil.copy2(course.root / name, partial / name)
    if course.db_file and course.db_file.is_file():
        with closing(sqlite3.connect(course.db_file)) as old, closing(sqlite3.connect(partial / "gradebook.db")) as new:
            old.backup(new)
    partial.rename(backup)


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise KernellabError(f"{path} can't be read ({error}). Restore it from your backup.") from error


class _Migration:
    def __init__(self, course: Course, store: Store, gradebook: api.Gradebook) -> None:
        self.course, self.store, self.gradebook, self.rubrics = course, store, gradebook, Rubrics(course)
        self.register = _read(course.private / "register.json")
        if not self.register and (course.private / "graded").exists():
            raise course.lost(course.private / "register.json", "write {} into it. Rosters and penalties are then gone")
        self.entries = {(entry["key"], entry["lesson"]): entry for entry in self.register.get("entries", [])}
        self.extensions: dict[str, list[dict[str, Any]]] = self.register.get("extensions", {})
        self.sheets: list[Sheet] = []

    def run(self) -> None:
        graded = [(each.student_id, each.name) for one in self.gradebook.assignments for each in one.submissions]
        everything = list(dict.fromkeys([*self.entries, *graded]))
        policy = self._policy({*self.course.lessons, *(lesson for _, lesson in everything)})
        attempts = [self._submission(key, lesson) for key, lesson in everything]
        self._rosters(policy, attempts)
        self._extensions(attempts, everything)
        self.store.add_sheets(self.sheets)
        policy.save()

    def _policy(self, lessons: set[str]) -> Policy:
        policy = Policy(self.course.policy_file, sorted(lessons))
        if zone := self.register.get("timezone"):
            policy.set("timezone", zone)
        is_strict = self.course.config.get("LateSubmissionPlugin", {}).get("penalty_method") == "zero"
        penalties = ({ALL_LESSONS: 100} if is_strict else {}) | self.register.get("penalties", {})
        for lesson, percent in penalties.items():
            if lesson in (ALL_LESSONS, *lessons):
                policy.set("late_penalty", percent, None if lesson == ALL_LESSONS else lesson)
        shown = {each.name: aware(each.duedate) for each in self.gradebook.assignments}
        waiting = {lesson: _moment(due) for lesson, due in self.register.get("new_due_dates", {}).items()}
        for lesson, due in (shown | waiting).items():
            self.store.set_shown_due(lesson, shown.get(lesson))
            if due and lesson in lessons:
                policy.set("due", wall_time(due, policy.zone), lesson)
        return policy

    def _submission(self, key: str, lesson: str) -> Attempt:
        old, notebook = self.entries.get((key, lesson), {}), find_notebook(self.gradebook, key, lesson)
        record = _read(self.course.private / "graded" / key / f"{lesson}.json")
        path, graded = self.course.submitted(key, lesson), self.course.autograded(key, lesson)
        text = graded.read_text(encoding="utf-8") if graded.is_file() else None
        is_nbgraders = text is not None and record.get("autograded") != files.digest(text)
        is_whole = text is not None or not record.get("points")
        lying = {_sha256(file): file for file in self._candidates(key, lesson)}
        digest = _sha256(path) if is_nbgraders or not old else old["digest"]

        attempt = self._attempt(key, lesson, old, digest, notebook)
        if digest in lying:
            self.store.keep(lying[digest].read_bytes())
            attempt = replace(attempt, saved=lying[digest].stat().st_mtime)
        self.store.add_attempt(attempt)
        self.store.add_key(key, attempt.sender)
        if is_nbgraders and notebook and text and self.course.source(lesson).is_file():
            # nbgrader's route left no word of which tests it ran, so the next `kernellab grade` runs them again.
            self._keep_result(attempt, _from_notebook(text, notebook), self.rubrics.digest(lesson, ""), "")
        elif record.get("submitted") == digest and record["status"] != Status.UNFINISHED and is_whole:
            self._keep_result(attempt, _from_record(record, text, notebook), record["rubric"], VERSION)

        entry = Entry(key, lesson, attempt.id, (digest, _sha256(path.with_name("timestamp.txt"))))
        if notebook:
            flagged = [grade for grade in notebook.grades if is_marked(grade) and grade.needs_manual_grade]
            reason = "was marked, and may have changed since: review it in Formgrader."
            entry = replace(
                entry,
                answers=answers_in(text) if text else {},
                reviews={grade.name: [f"{grade.name} {reason}", mark_of(grade)] for grade in flagged},
                extension=notebook.assignment.extension.total_seconds() if notebook.assignment.extension else 0,
            )
        self.store.set_entry(entry)
        return attempt

    def _keep_result(self, attempt: Attempt, result: Result, rubric: str, graded_by: str) -> None:
        """Identical notebooks now share one result. Where timing gave them different ones, it is the best."""

        def merit(each: Result, version: str) -> tuple[float, str]:
            return sum(filter(None, each.points.values())), version

        other = Judgement.load(self.store, attempt)
        if other is None or merit(result, graded_by) > merit(other.result, other.version):
            save_judgement(self.store, attempt, result, rubric, graded_by)

    def _candidates(self, key: str, lesson: str) -> list[Path]:
        """Work that was collected into submitted/ lies there under the student's own names."""
        named = self.course.submitted_folder / self.entries.get((key, lesson), {}).get("file", "")
        return [
            path for path in (named, self.course.submitted(key, lesson)) if path.is_file() and not path.is_symlink()
        ]

    def _attempt(self, key: str, lesson: str, old: dict[str, Any], digest: str, notebook: Submission | None) -> Attempt:
        student = self.register.get("students", {}).get(key, {"id": key, "name": ""})
        platform, label, file = old.get("platform", "folder"), old.get("label", ""), old.get("file", f"{key}/{lesson}")
        is_anonymous = platform == "canvas" and student["id"].startswith("anon_")
        kind = "id" if platform == "folder" else platform
        if platform == "moodle" or is_anonymous:
            kind += f"/{lesson}"
        problem = Status(old["problem"]) if old.get("problem") and digest == old["digest"] else None
        attempt = Attempt(lesson, f"{kind}:{student['id']}", platform, lesson, file, digest, problem=problem)
        doubts = tuple(doubt for doubt in old.get("doubts", ()) if "the time" not in doubt)
        attempt = replace(attempt, reason=old.get("reason", ""), notes=tuple(old.get("notes", ())), doubts=doubts)
        if platform == "canvas":
            match = _CANVAS_LABEL.fullmatch(label)
            sent = next(
                (part for part in file.split("/") if label and part.startswith(label)), f"{label}{lesson}.ipynb"
            )
            attempt = replace(attempt, name=student["name"], marked_late=old["marked_late"], is_anonymous=is_anonymous)
            attempt = replace(attempt, label=sent if label else "", number=int(match["number"]) if match else 0)
        elif platform == "moodle":
            attempt = replace(attempt, name=label.partition("_")[0])
        if platform != "folder" and (file.startswith((f"{key}/", f"submitted/{key}/")) or digest != old["digest"]):
            attempt = replace(attempt, mend=1)

        is_shown = notebook is not None and old.get("time_in_gradebook", True)
        time = aware(notebook.assignment.timestamp) if notebook and is_shown else _moment(old.get("submitted_at"))
        if platform == "folder" and not old.get("time_from_sheet"):
            place = self.course.submitted_folder / file
            return replace(attempt, time=time, places=(str(place),) if old.get("file") and place.is_file() else ())
        if time and not (platform == "moodle" and lesson in self.register["moodle_worksheets"]):
            row = Mention((attempt.sender,), lesson=lesson, time=time)
            self.sheets.append(Sheet(SheetKind.TIMES, SOURCE, (row,), about=(attempt.id,)))
        return attempt

    def _rosters(self, policy: Policy, attempts: list[Attempt]) -> None:
        def table(rows: list[list[str]]) -> Table:
            return Table(rows[0], rows[1:], SOURCE, tuple(range(2, len(rows) + 1)))

        canvas = [read_roster(table(rows), policy.dates)] if (rows := self.register.get("canvas_gradebook")) else []
        on_canvas = {row.handles[0].removeprefix("canvas:") for sheet in canvas for row in sheet.rows}
        listed = [person for person in self.register.get("roster", []) if person["id"] not in on_canvas]
        rows = [Mention(_handles(person), person["name"], person["email"]) for person in listed]
        self.sheets += [*canvas, *([Sheet(SheetKind.ROSTER, SOURCE, tuple(rows))] if rows else [])]
        for lesson, rows in self.register.get("moodle_worksheets", {}).items():
            about = tuple(attempt.id for attempt in attempts if attempt.lesson == lesson)
            self.sheets.append(replace(for_lesson(read_roster(table(rows), policy.dates), lesson), about=about))

    def _extensions(self, attempts: list[Attempt], everything: list[tuple[str, str]]) -> None:
        """The gradebook has each extension under the student whom format 1 gave it to, by whatever it matched them."""
        rows, senders = [], {attempt.sender.partition(":")[2]: attempt for attempt in attempts}
        for (key, lesson), attempt in zip(everything, attempts, strict=True):
            notebook = find_notebook(self.gradebook, key, lesson)
            if notebook and notebook.assignment.extension and lesson not in self.extensions:
                rows.append(Mention((attempt.sender,), lesson=lesson, until=aware(notebook.assignment.duedate)))
        for lesson, granted in self.extensions.items():
            for each in granted:
                handles = (
                    (f"any:{each['student']}",) if each["student"] in senders or " " not in each["student"] else ()
                )
                rows.append(
                    Mention(handles, each["student"], lesson=lesson, hours=each["hours"], until=_moment(each["until"]))
                )
        self.sheets += [Sheet(SheetKind.EXTENSIONS, SOURCE, tuple(rows))] if rows else []


def _handles(person: dict[str, Any]) -> tuple[str, ...]:
    ids = [text for text in (person["id"], *person["aliases"], person["email"]) if text and text != person["name"]]
    return tuple(dict.fromkeys(f"id:{text}" for text in ids))


def _from_record(record: dict[str, Any], text: str | None, notebook: Submission | None) -> Result:
    result = Result(Status(record["status"]), record["reason"], record["points"], _unanswered(notebook), notebook=text)
    outcomes = tuple(CellOutcome(**outcome) for outcome in record["outcomes"])
    return replace(result, repairs=record["repairs"], outcomes=outcomes, isolation=record["isolation"])


def _from_notebook(text: str, notebook: Submission) -> Result:
    """What the gradebook and the graded notebook say of a run of `nbgrader autograde`."""
    content, points = json.loads(text), {grade.name: grade.auto_score for grade in notebook.grades}
    outcomes = []
    for cell in content["cells"]:
        ours, theirs = cell["metadata"].get("kernellab", {}), cell["metadata"].get("nbgrader", {})
        if ours.get("role") == "test":
            name = theirs["grade_id"]
            outcomes.append(
                CellOutcome(name, ours["exercise"], points.get(name), theirs["points"], ours["diagnosis"], "")
            )
    repairs = content["metadata"].get("kernellab", {}).get("repairs", ())
    return Result(
        Status.OK, "", points, _unanswered(notebook), notebook=text, repairs=repairs, outcomes=tuple(outcomes)
    )


def _unanswered(notebook: Submission | None) -> tuple[str, ...]:
    return tuple(comment.name for comment in notebook.comments if comment.auto_comment) if notebook else ()


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
