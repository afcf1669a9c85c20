"""Who is in the class, and which of them is meant by an id, an address or a name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from kernellab.errors import KernellabError
from kernellab_grader.intake.ids import composed
from kernellab_grader.intake.moodle import Worksheet
from kernellab_grader.intake.register import Person, Register
from kernellab_grader.intake.tables import Table


def is_canvas_gradebook(table: Table) -> bool:
    folded = [heading.casefold() for heading in table.header]
    return "section" in folded and "id" in folded and ("student" in folded or "lastname" in folded)


def plain_id(text: str) -> str:
    """A number as it was before a spreadsheet made it 1001.0 or 1,001."""
    if re.fullmatch(r"\d{1,3}([,. \xa0\u202f'’]\d{3})+", text):
        return re.sub(r"\D", "", text)
    return re.sub(r"^(\d+)[.,]00?$", r"\1", text)


def people_in(table: Table) -> list[Person | None]:
    """The person of each row, or None where a row is about nobody, as Canvas's "Points Possible" is."""
    ids = table.columns("id")
    if not (ids or table.columns("email") or table.columns("name") or table.columns("last")):
        raise KernellabError(f"{table.source}: no column says who the students are. Add student_id, email or name.")
    is_canvas = is_canvas_gradebook(table)
    people: list[Person | None] = []
    names = zip(*(table.values(meaning) for meaning in ("name", "first", "last", "email")), strict=True)
    for index, (row, (name, first, last, email)) in enumerate(zip(table.rows, names, strict=True)):
        given = [plain_id(row[column]) for column in ids if row[column]]
        if given and re.fullmatch(r"\d[.,]\d+E\+\d+", given[0]):
            raise table.error(index, f"a spreadsheet rounded the id to {given[0]}. Format that column as text.")
        name = " ".join((", ".join(filter(None, [last, first])) if last or not name else name).split())
        student_id = next(iter(given), "") or email or name
        is_nobody = not student_id or (is_canvas and (not given or name in {"Student, Test", "Test Student"}))
        people.append(None if is_nobody else Person(student_id, name, email, given[1:]))
    return people


class Index:
    """Finds people by exact id, then by any id or address, then by name. Where several fit, none is found."""

    def __init__(self, people: Iterable[tuple[str, Person]]):
        self._keys: dict[tuple[str, str], set[str]] = defaultdict(set)
        for key, person in people:
            for clue in _clues(person):
                self._keys[clue].add(key)

    def find(self, person: Person, by_name: bool = True) -> str | None:
        for clue in _clues(person):
            if (by_name or clue[0] != "name") and len(keys := self._keys.get(clue, set())) == 1:
                return next(iter(keys))
        return None

    def find_text(self, text: str) -> str | None:
        return self.find(Person(text, name=text))


class ClassList:
    """The students of one lesson: those who handed something in, joined with the roster, and those who didn't."""

    def __init__(self, register: Register, lesson: str, more_keys: Iterable[str] = ()):
        entries = {key: entry for (key, name), entry in register.entries.items() if name == lesson}
        self.present = {key: register.students.get(key, Person(key)) for key in [*entries, *more_keys]}
        roster = register.roster
        if rows := register.moodle_worksheets.get(lesson):
            worksheet = Worksheet.recognise(Table(rows[0], rows[1:]))
            roster = worksheet.people if worksheet else roster
        # A download's own numbers may mean nothing to a hand-made roster, and then only the name is left.
        by_name = roster is register.roster and not register.canvas_gradebook

        index = Index((str(position), person) for position, person in enumerate(roster))
        matches = {key: index.find(person, by_name=False) for key, person in self.present.items()}
        namesakes, claimed = Index(self.present.items()), set(matches.values())
        for key, person in self.present.items():
            name_only = Person("", person.name)
            if by_name and matches[key] is None and namesakes.find(name_only) == key:
                match = index.find(name_only)
                matches[key] = None if match in claimed else match
        self.listed = {key: roster[int(match)] for key, match in matches.items() if match is not None}
        for key, listed in self.listed.items():
            own = self.present[key]
            self.present[key] = Person(own.id, listed.name or own.name, listed.email, [listed.id, *listed.aliases])

        # Anonymous work can't be matched, so nobody can be called missing or unknown.
        usable = bool(roster) and not any(key.startswith("anon_") for key in entries)
        found = set(matches.values())
        self.absent = [person for at, person in enumerate(roster) if usable and str(at) not in found]
        self.unlisted = {key for key in self.present if usable and key not in self.listed}
        self.index = Index(self.present.items())


def _clues(person: Person) -> list[tuple[str, str]]:
    handles = [composed(text).casefold() for text in [person.id, *person.aliases, person.email] if text]
    # Spreadsheets drop leading zeros, and Canvas writes "Sample, 01" as "sample01".
    clues = [("id", composed(person.id)), *(("handle", handle.lstrip("0")) for handle in handles)]
    letters = "".join(c for c in unicodedata.normalize("NFKD", person.name).casefold() if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", letters)
    clues += [("name", "".join(words)), ("name", " ".join(sorted(words)))]
    return [clue for clue in clues if clue[1]]
