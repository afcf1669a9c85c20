"""Who is who. Ids join a student's logins, accounts and addresses; a name joins only a row that has no id."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from kernellab_grader.records.facts import ALL_LESSONS, Attempt, Mention, Sheet, SheetKind
from kernellab_grader.records.names import folded


@dataclass(eq=False)
class Person:
    handles: list[str] = field(default_factory=list)
    id: str = ""  # in grades.csv. No two people share one
    name: str = ""
    email: str = ""
    # What nobody has two of: a platform's id, and a row of one roster. People who differ in any are never joined.
    unique: dict[object, object] = field(default_factory=dict)

    def account(self, kind: str) -> str | None:
        """Their id of this kind, such as `canvas`."""
        return next((value_of(handle) for handle in self.handles if kind_of(handle) == kind), None)


def kind_of(handle: str) -> str:
    return handle.partition(":")[0]


def value_of(handle: str) -> str:
    return handle.partition(":")[2]


class Directory:
    """Everyone who has handed something in, or has ever been on a roster."""

    def __init__(self, attempts: Iterable[Attempt], sheets: Sequence[Sheet]) -> None:
        self._by_handle: dict[str, Person] = {}
        self._by_loose_id: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[Person]] = defaultdict(set)
        senders = sorted({(attempt.sender, attempt.name) for attempt in attempts})
        for handle, _ in senders:
            if handle not in self._by_handle:
                self._claim(Person(), handle)

        # The newest roster goes first, so that it prevails where an older one was mistaken.
        rosters = [sheet for sheet in reversed(sheets) if sheet.kind is SheetKind.ROSTER]
        for number, sheet in enumerate(rosters):
            self._join_roster(number, sheet)
        self._join_platform_ids()
        for handle, name in senders:
            self._by_handle[handle].name = self._by_handle[handle].name or name
        for person in self.people:
            for spelling in _spellings(person.name):
                self._by_name[spelling].add(person)
        for row in (row for sheet in rosters for row in sheet.rows if not row.handles):
            if not self.candidates(row):
                self._claim(person := Person(name=row.name), f"id:{row.name}")
                self._by_name[folded(row.name)].add(person)
        self._give_ids()

    @property
    def people(self) -> list[Person]:
        return list(dict.fromkeys(self._by_handle.values()))

    def get(self, handle: str) -> Person | None:
        return self._by_handle.get(handle)

    def listed(self, row: Mention) -> Person | None:
        """The person of a roster's row."""
        return self._by_handle.get(row.handles[0]) if row.handles else self.find(row)

    def find(self, row: Mention) -> Person | None:
        found = self.candidates(row)
        return found[0] if len(found) == 1 else None

    def candidates(self, row: Mention) -> list[Person]:
        """Everyone whom a row could mean."""
        if not row.handles:
            return self.named(row.name) or self._holders(f"any:{row.name}", row.lesson)
        fits = [people for handle in row.handles if (people := self._holders(handle, row.lesson))]
        everyone = list(dict.fromkeys(person for people in fits for person in people))
        return [person for person in everyone if all(person in people for people in fits)] or everyone

    def meant_by(self, text: str, lesson: str = "") -> list[Person]:
        """Everyone whom an instructor could mean by an id from grades.csv, a login, an address or a name."""
        exact = [person for person in self.people if person.id == text]
        return exact or self.candidates(Mention((f"any:{text}",), lesson=lesson)) or self.named(text)

    def named(self, name: str) -> list[Person]:
        found = {person for spelling in _spellings(name) for person in self._by_name.get(spelling, ())}
        return sorted(found, key=lambda person: person.handles)

    def _holders(self, handle: str, lesson: str) -> list[Person]:
        value, handles = value_of(handle), [handle]
        if kind_of(handle) == "any":
            kinds = [kind for kind in self._kinds if kind.partition("/")[2] in ("", lesson) and lesson != ALL_LESSONS]
            handles = [f"{kind}:{value}" for kind in {"id", *kinds, *self._lasting_kinds}]
        found = [each for each in sorted(handles) if each in self._by_handle]
        if not found and f"id:{value}" in handles:
            found = sorted(self._by_loose_id.get(_loose(value), ()))
        return list(dict.fromkeys(self._by_handle[each] for each in found))

    def _claim(self, person: Person, handle: str) -> None:
        self._by_handle[handle] = person
        person.handles.append(handle)
        if kind_of(handle) == "id":
            self._by_loose_id[_loose(value_of(handle))].add(handle)
        else:
            person.unique[kind_of(handle)] = handle

    def _join_roster(self, number: int, sheet: Sheet) -> None:
        rows = [row for row in sheet.rows if row.handles]
        # A student may have a row for each section. An address or a login that two students share says nothing.
        owners = {(_loose(handle), row.handles[0]) for row in rows for handle in row.handles}
        counts = Counter(handle for handle, _ in owners)
        for row in rows:
            person = Person(name=row.name, email=row.email, unique={number: row.handles[0]})
            person.unique |= {kind_of(handle): handle for handle in row.handles if kind_of(handle) != "id"}
            for handle in row.handles:
                is_shared = counts[_loose(handle)] > 1
                if is_shared and handle != row.handles[0]:
                    continue
                is_known = handle in self._by_handle
                holders = self._holders(handle, "") if is_known or not is_shared else []
                if len(holders) == 1 and not _is_reused(handle, holders[0], person):
                    person = self._merge(holders[0], person)
                if not is_known:
                    self._claim(person, handle)

    def _join_platform_ids(self) -> None:
        """A folder or a class list may name students by the platform's lasting id."""
        self._kinds = {kind_of(handle) for handle in self._by_handle} - {"id"}
        self._lasting_kinds = sorted(kind for kind in self._kinds if "/" not in kind)
        for handle in [handle for handle in self._by_handle if kind_of(handle) == "id"]:
            for kind in self._lasting_kinds:
                if other := self._by_handle.get(f"{kind}:{value_of(handle)}"):
                    self._merge(other, self._by_handle[handle])

    def _merge(self, kept: Person, other: Person) -> Person:
        """Returns the two as one, or `other` as it was if they are known to be two."""
        if kept is other or any(kept.unique.get(what, value) != value for what, value in other.unique.items()):
            return other
        kept.unique |= other.unique
        kept.name, kept.email = kept.name or other.name, kept.email or other.email
        for handle in other.handles:
            self._claim(kept, handle)
        return kept

    def _give_ids(self) -> None:
        def rank(handle: str) -> int:
            return 2 if "/" in kind_of(handle) else int(kind_of(handle) == "id")

        best = {person: min(person.handles, key=rank) for person in self.people}
        counts = Counter(map(value_of, best.values()))
        for person, handle in best.items():
            is_plain = counts[value_of(handle)] == 1 or rank(handle) == 0
            person.id = value_of(handle) if is_plain else f"{value_of(handle)} ({kind_of(handle).replace('/', ' ')})"


def _is_reused(handle: str, holder: Person, person: Person) -> bool:
    """Has a newer sheet given this number of one assignment to someone else?"""
    is_other = holder.email != person.email and folded(holder.name) != folded(person.name)
    return "/" in kind_of(handle) and bool(holder.email and person.email) and is_other


def _loose(text: str) -> str:
    """People vary the case of a login, and spreadsheets drop leading zeros."""
    return re.sub(r"(^|:)0+", r"\1", text.casefold())


def _spellings(name: str) -> set[str]:
    words = [word for word in map(folded, re.split(r"[\s,]+", name)) if word]
    return {"".join(words), " ".join(sorted(words))} - {""}
