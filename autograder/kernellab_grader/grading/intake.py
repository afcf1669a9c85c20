"""Putting what a command is given into the records and the policy: a download, sheets and options."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.grading import groups, submitted
from kernellab_grader.grading.options import Options
from kernellab_grader.grading.term import Term
from kernellab_grader.lms.download import DownloadReader
from kernellab_grader.lms.rosters import check_date, for_lesson, platform_sheet, read_roster
from kernellab_grader.lms.sheets import read_extensions, read_times
from kernellab_grader.lms.tables import Table, read_table
from kernellab_grader.records.authors import enrolled, group_lists
from kernellab_grader.records.facts import ALL_LESSONS, Attempt, Sheet, SheetKind
from kernellab_grader.records.names import folded, is_titled
from kernellab_grader.records.people import Directory, value_of
from kernellab_grader.records.wording import some


@dataclass(frozen=True)
class Arrival:
    attempts: list[Attempt]  # all that the source holds, new or not
    due_given: str | None = None  # the lesson whose due date the command gave


def take_in(term: Term, source: Path | None, options: Options) -> Arrival:
    """Nothing is saved if anything is refused."""
    if options.lesson:
        term.course.choose([options.lesson])
    if (options.replace or options.replace_all) and not (options.lesson and options.rosters):
        raise KernellabError("--replace needs --lesson, and a fresh roster as --roster.")
    if options.not_imported and not options.lesson:
        raise KernellabError("--not-imported needs --lesson.")
    term.options = options
    arrival = _Intake(term, options).take(source)
    term.policy.save()
    term.store.commit()
    return arrival


class _Intake:
    def __init__(self, term: Term, options: Options) -> None:
        self.term, self.options, self.policy, self.store = term, options, term.policy, term.store
        self.lessons, self.old_sheets = term.course.lessons, term.store.sheets()
        self.at_hand: list[str] = []  # the lessons that an option could be about, if it doesn't say

    def take(self, source: Path | None) -> Arrival:
        options = self.options
        for setting in ("timezone", "date_order", "encoding"):
            if value := getattr(options, setting):
                self.policy.set(setting, value)
        rosters = [self._roster(path) for path in options.rosters]
        begun = {attempt.lesson for attempt in self.store.attempts() if not attempt.is_aside} & set(self.lessons)
        arrived = self._read(source, rosters)
        self.store.add_attempts(arrived or [])
        known = self.store.attempts()
        if arrived is None:
            arrived = [attempt for attempt in known if options.lesson in (None, attempt.lesson)]
        at_hand = {attempt.assignment for attempt in arrived} & set(self.lessons)
        self.at_hand = [options.lesson] if options.lesson else sorted(at_hand) or self.lessons

        due_given = self._set_lesson_policy()
        sheets = [*rosters, *self._times(), *self._extensions()]
        sheets = [self._placed(sheet, arrived, known) for sheet in sheets]
        directory = Directory(known, [*self.old_sheets, *sheets]) if sheets else Directory([], [])
        sheets = [self._checked(sheet, directory) for sheet in sheets]
        self.term.rosters_given = [sheet for sheet in sheets if sheet.platform]
        for sheet in self.term.rosters_given:
            check_date(sheet, [] if options.reverted else self.old_sheets)
        self.store.add_sheets(self._grouped(sheets, begun, directory, has_download=source is not None))
        if rosters:
            self._tell_who_left(directory)
        return Arrival(arrived, due_given)

    def _tell_who_left(self, directory: Directory) -> None:
        before, after = (
            {person.id for person in enrolled(_rosters_in(sheets), directory)}
            for sheets in (self.old_sheets, self.store.sheets())
        )
        if gone := sorted(before - after):
            self.term.notices.append(f"No longer on the roster, so they get no zeros for missing work: {some(gone)}.")

    def _grouped(self, sheets: list[Sheet], begun: set[str], directory: Directory, has_download: bool) -> list[Sheet]:
        old = self.old_sheets
        named = self.at_hand[0] if has_download and len(self.at_hand) == 1 else self.options.lesson or ""
        # A late download often comes with today's roster, so it sets only the groups of a lesson that has none.
        if named in begun and has_download and group_lists(named, old):
            named = ""
        sheets = [groups.reaching(sheet, begun, self.lessons, named) for sheet in sheets]
        self.term.notices += groups.regrouping(old, sheets, begun, directory, self.policy)
        return sheets

    def _read(self, source: Path | None, rosters: list[Sheet]) -> list[Attempt] | None:
        """None if there is no download, and so the command is about all that the course has."""
        if source is None:
            return None
        rosters = _rosters_in(self.old_sheets) + rosters
        reader = replace(download_reader(self.term), lesson=self.options.lesson, rosters=rosters)
        if source.is_relative_to(self.term.course.submitted_folder):
            submitted.take_in(self.term, reader)
            return None
        return reader.read(source)

    def _table(self, path: Path) -> Table:
        return read_table(path, self.policy.encoding, self.term.notices)

    def _roster(self, path: Path) -> Sheet:
        return replace(read_roster(self._table(path), self.policy.dates), saved=path.stat().st_mtime)

    def _the_lesson(self, what: str) -> str:
        if len(self.at_hand) != 1:
            raise KernellabError(f"{what}: which lesson is it for? Give --lesson.")
        return self.at_hand[0]

    def _set_lesson_policy(self) -> str | None:
        options, policy = self.options, self.policy
        if options.late_penalty is not None:
            policy.set("late_penalty", options.late_penalty, options.lesson)
            for lesson in [] if options.lesson else self.lessons:
                if policy.set("late_penalty", None, lesson):
                    self.term.notices.append(f"--late-penalty is for every lesson, so {lesson} no longer has its own.")
        if options.group_size is not None:
            policy.set("group_size", options.group_size, options.lesson)
        if options.column is not None:
            policy.set("column", options.column or None, self._the_lesson("--column"))
        if options.due is None:
            return None
        due = None if options.due.lower() == "none" else policy.dates.read_due(options.due)
        policy.set("due", due, self._the_lesson("--due"))
        return self._the_lesson("--due")

    def _times(self) -> list[Sheet]:
        if not self.options.times:
            return []
        table = self._table(self.options.times)
        if (sheet := platform_sheet(table, self.policy.dates)) and sheet.lesson:
            return [self._roster(self.options.times)]
        return [read_times(table, self.policy.dates, self._lesson_titled)]

    def _extensions(self) -> list[Sheet]:
        if not self.options.extensions:
            return []
        return [read_extensions(self._table(self.options.extensions), self.policy.dates, self._lesson_titled)]

    def _lesson_titled(self, title: str) -> str:
        if not title:
            return self._the_lesson("it names no lesson")
        if title.casefold() in {"all", ALL_LESSONS}:
            return ALL_LESSONS
        fits = [lesson for lesson in self.lessons if is_titled(lesson, title)] or [
            lesson
            for lesson in self.lessons
            if is_titled(column := self.policy.of(lesson).column, title) or is_titled(title, column)
        ]
        if len(fits) == 1:
            return fits[0]
        if fits:
            raise KernellabError(f"{title!r} could be {' or '.join(fits)}. Write the lesson's name there.")
        raise KernellabError(
            f"there is no lesson {title!r}. Write one of {', '.join(self.lessons)} there, "
            f"or say once which it is: kernellab export --lesson NAME --column {title!r}"
        )

    def _placed(self, sheet: Sheet, arrived: list[Attempt], known: list[Attempt]) -> Sheet:
        """With the lesson of an assignment's own sheet, and the attempts that its times can be of."""
        if sheet.lesson:
            sheet = for_lesson(sheet, self._lesson_of_worksheet(sheet, arrived))
        if sheet.kind is SheetKind.ROSTER and len(self.at_hand) == 1 and any(sheet.groups):
            sheet = replace(sheet, given_for=self.at_hand[0])
        timed = {row.lesson for row in sheet.rows if row.time}
        senders = {(attempt.sender, attempt.lesson) for attempt in arrived}
        present = [*arrived, *(attempt for attempt in known if (attempt.sender, attempt.lesson) not in senders)]
        return replace(sheet, about=tuple(sorted({each.id for each in present if timed & {each.lesson, ALL_LESSONS}})))

    def _lesson_of_worksheet(self, sheet: Sheet, arrived: list[Attempt]) -> str:
        """Participants are numbered afresh for each assignment, so their numbers and names tell which one this is."""
        own = [attempt for attempt in arrived if attempt.platform == sheet.platform]
        names = {value_of(row.handles[0]): folded(row.name) for row in sheet.rows}
        votes: Counter[str] = Counter()
        for attempt in own:
            votes[attempt.assignment] += _fits(attempt, names, sheet.groups.keys() - {""})
        lessons = [lesson for lesson in self.at_hand if votes[lesson] > 0]
        if len(lessons) > 1:
            raise KernellabError(f"{sheet.source}: it could be the worksheet of {' or '.join(lessons)}. Give --lesson.")
        if not lessons and any(attempt.assignment in self.at_hand for attempt in own):
            raise KernellabError(
                f"{sheet.source}: its participants aren't those of the download. Is it another assignment's worksheet? "
                "If it is one group's, give that of all participants."
            )
        return lessons[0] if lessons else self._the_lesson(sheet.source)

    def _checked(self, sheet: Sheet, directory: Directory) -> Sheet:
        """A row that has only a name gets the id of the student whom it means today, since a namesake may join."""
        if sheet.kind is SheetKind.ROSTER:
            return sheet
        rows = []
        for row in sheet.rows:
            where, people = f"{sheet.source}, line {row.line}", directory.candidates(row)
            called = value_of(row.handles[0]) if row.handles else row.name
            if len(people) > 1:
                both = " or ".join(f"{person.id} ({person.name or 'no name'})" for person in people)
                raise KernellabError(f"{where}: {called} could be {both}. Give a login or an address of their own.")
            if not people:
                self.term.notices.append(f"{where}: {called} matches nobody so far, so the row has no effect yet.")
            rows.append(replace(row, handles=tuple(people[0].handles[:1])) if people and not row.handles else row)
        return replace(sheet, rows=tuple(rows))


def _rosters_in(sheets: list[Sheet]) -> list[Sheet]:
    return [sheet for sheet in sheets if sheet.kind is SheetKind.ROSTER]


def _fits(attempt: Attempt, names: dict[str, str], groups: set[str]) -> int:
    """1 if a sender speaks for this worksheet, -1 if against it, and 0 if neither."""
    name, listed = folded(attempt.name), names.get(value_of(attempt.sender))
    if name in groups or name == listed:
        return 1
    return -1 if name in names.values() else int(listed is not None)


def download_reader(term: Term) -> DownloadReader:
    policy = term.policy
    return DownloadReader(term.lessons(), term.store.keep, policy.dates, None, policy.encoding, notices=term.notices)
