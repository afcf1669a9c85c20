"""The answers of earlier terms. A course keeps its own copy of them, so their folders can go."""

import json
from dataclasses import astuple
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.copying.answers import AnswerText, Work, read_answers
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.records.names import hashed_key


def add_term(course: Course, folder: Path) -> str:
    """Keep the answers that were graded in another course's folder, which is only read. Returns what to say."""
    folder = folder.resolve()
    if folder == course.root:
        raise KernellabError(f"{folder} is this course. Give --earlier the folder of an earlier term.")
    lessons: dict[str, dict[str, list[tuple[object, ...]]]] = {}
    for work in sorted(folder.glob("autograded/*/*")):
        if answers := read_answers(work):
            lessons.setdefault(work.name, {})[work.parent.name] = [astuple(answer) for answer in answers]
    if not lessons:
        raise KernellabError(f"{folder}: no answers in autograded/. Give the folder of a course that has been graded.")
    term = "/".join(folder.parts[-2:])  # each year's folder may well have the same name
    path = course.earlier_folder / f"{hashed_key(term)}.json"
    files.write(path, json.dumps({"term": term, "lessons": lessons}))
    counts = (
        f"{len(works)} of {lesson}" + ("" if lesson in course.lessons else " (no lesson here has that name)")
        for lesson, works in sorted(lessons.items())
    )
    return f"Kept the submissions of {term} in {path}: {', '.join(counts)}."


def earlier_works(course: Course) -> dict[str, list[Work]]:
    """By lesson."""
    found: dict[str, list[Work]] = {}
    for path in sorted(course.earlier_folder.glob("*.json")):
        try:
            kept = json.loads(path.read_bytes())
            for lesson, works in kept["lessons"].items():
                found.setdefault(lesson, []).extend(
                    Work(key, tuple(AnswerText(*each) for each in answers), kept["term"])
                    for key, answers in works.items()
                )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise KernellabError(f"{path} is damaged. Delete it, and give its course to --earlier again.") from error
    return found
