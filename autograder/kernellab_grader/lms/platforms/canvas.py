"""Canvas: Download Submissions, the gradebook's Export and Import, and Re-Upload Submissions.

The formats are those of Canvas's lib/content_zipper.rb and lib/gradebook_importer.rb.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from kernellab_grader.lms.files import File, shared_folders
from kernellab_grader.lms.platform import CHECKPOINTS, THIS_ASSIGNMENT, Platform, Sent
from kernellab_grader.lms.sheets import people_in
from kernellab_grader.lms.tables import Table, number
from kernellab_grader.lms.upload import Upload
from kernellab_grader.records.dates import DateReader
from kernellab_grader.records.facts import Sheet, SheetKind
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.names import folded, is_titled
from kernellab_grader.records.people import value_of
from kernellab_grader.records.wording import points, some

# What follows the name of the student or the group. An anonymous file has no such name.
_AFTER_NAME = re.compile(
    r"(?P<late>LATE_|late_)?(?P<id>[1-9]\d{0,17}|anon_[0-9A-Za-z]+)_"
    r"(?:(?P<number>[1-9]\d{0,17})_(?P<file>.*)|(?P<typed>(?:text|link)\.html))"
)
_ASSIGNMENT = re.compile(r".*[(（](?P<id>\d+)[)）]")
_TEST_STUDENT = {"studenttest", "teststudent"}


class Canvas(Platform):
    name, order, uploads = "canvas", 2, ("gradebook.csv", "feedback.zip")

    def read_download(self, files: list[File], lessons: Collection[str], rosters: list[Sheet]) -> list[Sent]:
        """Canvas puts everyone's files side by side. One student's `hw_1_2_final.ipynb` in a folder isn't that."""
        real = [file for file in files if file.kind != "folder" and CHECKPOINTS not in file.parts]
        shared = shared_folders([file for file in real if file.has_suffix(".ipynb", ".zip")] or real)
        readings = [found for file in files if (found := list(_readings(file, len(shared))))]
        side_by_side = {found[-1].sender for found in readings if found[0].file.folders == shared}
        if len(side_by_side) < 2 and (not side_by_side or set(shared[1:]) & set(lessons)):
            return []
        called: dict[str, set[str]] = {}
        for row in (row for sheet in rosters for row in sheet.rows):
            for handle in row.handles:
                called.setdefault(value_of(handle), set()).update({folded(row.name), folded(row.group)})
        sure = [found[0].number for found in readings if len(found) == 1 and found[0].number]
        return [_settle(found, called, sure) for found in readings]

    def read_roster(self, table: Table, dates: DateReader) -> Sheet | None:
        headings = {folded(heading) for heading in table.header}
        if not ({"section", "id"} <= headings and headings & {"student", "lastname"}):
            return None
        user, section = map([folded(heading) for heading in table.header].index, ("id", "section"))
        rows = [
            replace(row, cells=tuple(cells), section=cells[section])
            for row, cells in zip(people_in(table, typed={user: "canvas"}), table.rows, strict=True)
            if row and cells[user] and folded(row.name) not in _TEST_STUDENT
        ]
        headers = (table.header, *(cells for cells in table.rows if not cells[user]))
        return Sheet(SheetKind.ROSTER, table.name, tuple(rows), self.name, headers=tuple(map(tuple, headers)))

    def write_uploads(self, upload: Upload) -> None:
        anonymous = [grade for grade in upload.sent if grade.person.account(f"canvas/{upload.lesson}")]
        upload.tell("can't be imported by anonymous id, so enter them from grades.csv in SpeedGrader", anonymous)
        if upload.rosters:
            _write_gradebook(upload, upload.rosters[-1])
        elif len(upload.sent) > len(anonymous):
            _write_scores(upload, _own_title(upload), upload.max_score, [], column_id="")
            if upload.written:
                upload.tell(
                    f"the import will offer to make a new assignment out of {points(upload.max_score)}. "
                    "For one that you have already, give Canvas's gradebook as --roster"
                )
        upload.write_feedback("feedback.zip", filter(None, map(_feedback_name, upload.sent)))
        upload.tell(
            "feedback can go only to those who handed in a file, so attach the page by hand for their partners",
            [
                each
                for each in upload.sent
                if each.standing.from_partners and each.is_feedback_ready and not _feedback_name(each)
            ],
        )


def _readings(file: File, depth: int) -> Iterator[Sent]:
    """`team_1_101_9001_a.ipynb` is user 101's file 9001, or user 1's file 101.

    Canvas joins up any other `_number_` in a name, so only a number at its start or its end can mislead.
    """
    whole = file.parts[depth] if len(file.parts) > depth else ""
    for start in [0, *(match.end() for match in re.finditer("_", whole))]:
        name, match = whole[: max(start - 1, 0)], _AFTER_NAME.fullmatch(whole, start)
        if not match or re.search(r"_\d+_|(^|_)(LATE|late|anon)$", name):
            continue
        is_anonymous = match["id"].startswith("anon_")
        if start or is_anonymous:
            yield Sent(
                file,
                f"canvas/{THIS_ASSIGNMENT}:{match['id']}" if is_anonymous else f"canvas:{match['id']}",
                (match["file"] or match["typed"] or "") if len(file.parts) == depth + 1 else file.name,
                name,
                number=int(match["number"] or 0),
                marked_late=bool(match["late"]),
                # Re-Upload takes the first two numbers of a name for the user and the file, so the name may have none.
                label=re.sub(r"^(?=\d+$)", "group", name.replace("_", "")) + whole[len(name) :]
                if match["number"]
                else "",
                is_anonymous=is_anonymous,
            )
        if is_anonymous or match["late"]:
            return


def _settle(readings: list[Sent], called: dict[str, set[str]], sure: list[int]) -> Sent:
    """`called` has the names and groups of the roster's students, and `sure` the numbers of this download's files."""
    tests: list[Callable[[Sent], bool]] = [
        lambda sent: value_of(sent.sender) in called,
        lambda sent: folded(sent.name) in called.get(value_of(sent.sender), ()),
        # One assignment's files are numbered within weeks of each other, out of all that the site has ever had.
        lambda sent: bool(sure) and min(sure) / 3 <= sent.number <= max(sure) * 3,
    ]
    for fits in tests:
        readings = list(filter(fits, readings)) or readings
    if len(readings) == 1:
        return readings[0]
    both = " or ".join(f"user {value_of(sent.sender)} ({sent.name})" for sent in readings)
    return replace(
        readings[0], ambiguity=f"It could be from {both}. Grade it again with Canvas's gradebook as --roster."
    )


def _write_gradebook(upload: Upload, gradebook: Sheet) -> None:
    header, *about_nobody = gradebook.headers
    titles, wanted = _assignments(gradebook), upload.column or upload.lesson
    # A title can pass to another assignment, so each that ever had it could be meant.
    ever = {id_ for sheet in upload.rosters for id_, title in _assignments(sheet).items() if is_titled(title, wanted)}
    fits = [id_ for id_ in titles if id_ in ever]
    if len(fits) != 1 or not is_titled(titles[fits[0]], wanted):
        choices = some([repr(titles[id_]) for id_ in fits or titles], 30) or "none: make the assignment first"
        upload.tell(
            "no grades are written until you say which column is the lesson's, once: "
            f"kernellab export --lesson {upload.lesson} --roster FILE --column TITLE. It could be {choices}"
        )
        return
    title = titles[fits[0]]
    column = header.index(title)
    # Points Possible is the one row that is about nobody and has a number.
    out_of = next(filter(None, (number(row[column]) for row in about_nobody)), None)
    if out_of is None:
        upload.tell(f"no grades are written, since {gradebook.source} gives no Points Possible for {title!r}")
        return
    # Each section may have an export of its own.
    columns = [
        (each, each.headers[0].index(own)) for each in upload.rosters if (own := _assignments(each).get(fits[0]))
    ]
    _write_scores(upload, title, out_of, columns, column_id="" if is_titled(title, _own_title(upload)) else fits[0])


def _own_title(upload: Upload) -> str:
    """For a new assignment. Canvas would import a column that has the lesson's bare name into one of that name."""
    return f"{upload.lesson} from kernellab"


def _assignments(gradebook: Sheet) -> dict[str, str]:
    """Their headings, by their ids."""
    return {match["id"]: match[0] for match in map(_ASSIGNMENT.fullmatch, gradebook.headers[0]) if match}


def _write_scores(upload: Upload, title: str, out_of: float, columns: list[tuple[Sheet, int]], column_id: str) -> None:
    """One column, and no row without a score: the import erases the grade of an empty cell."""
    names = {grade.person.account("canvas"): grade.person.name for grade in upload.grades}
    if scores := upload.scores("canvas", out_of, columns, column_id=column_id):
        rows = [[names[user], user, "", points(score)] for user, score in scores.items()]
        header = [["Student", "ID", "Section", title], ["Points Possible", "", "", points(out_of)]]
        upload.write_csv("gradebook.csv", header + rows)


def _feedback_name(grade: Grade) -> tuple[str, str, Grade] | None:
    """Canvas finds the student by their newest attachment, and gives the feedback that attachment's name."""
    own = [each for each in grade.standing.attempts if each.platform == "canvas" and each.label and not each.is_aside]
    own = [each for each in own if each.id not in grade.standing.from_partners]
    if not own:
        return None
    label = max(own, key=lambda attempt: (not attempt.is_passed_over, attempt.number)).label
    return label, PurePosixPath(label).suffix.lower(), grade


platform = Canvas()
