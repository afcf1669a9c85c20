"""Edits as the page makes them, for tests that need no browser."""

import json
from dataclasses import asdict
from itertools import count

from kernellab_grader.records.edits import Edit
from tests.grader.classroom import LINEAR

RIGHT, WRONG = "0-a", "0-b"
_ids = count()


def edit(by, subject, value, *replaces, question="written"):
    return Edit(f"edit-{next(_ids)}", LINEAR, question, subject, value, by, tuple(each.id for each in replaces))


def item(by, name, comment, off, *replaces):
    return edit(by, f"item:{name}", {"comment": comment, "off": off, "removed": False}, *replaces)


def mark(by, answer, items, *replaces, comment="", off=None, out_of=2):
    return edit(by, f"answer:{answer}", {"items": items, "comment": comment, "off": off, "out_of": out_of}, *replaces)


def packet(room, *markers):
    """Writes the markers' packets. Returns the first one's data."""
    room.run("mark", **{"for": list(markers or ["marker-1"])})
    html = (room.out / f"marking/{markers[0] if markers else 'marker-1'}.html").read_text(encoding="utf-8")
    return json.loads(html.partition('type="application/json">')[2].partition("</script>")[0])


def saved(data, *edits):
    """The file that a page with this data would save."""
    releases = {question["lesson"]: question["release"] for question in data["questions"]}
    return json.dumps({"format": 1, "releases": releases, "edits": [asdict(each) for each in edits]})


def in_gradebook(room, key, cell="written"):
    with room.gradebook() as book:
        grade, comment = (find(cell, LINEAR, LINEAR, key) for find in (book.find_grade, book.find_comment))
        return grade.manual_score, comment.manual_comment, grade.needs_manual_grade


def type_comment(room, key, text):
    with room.gradebook() as book:
        book.find_comment("written", LINEAR, LINEAR, key).manual_comment = text
        book.db.commit()
