"""`kernellab gradescope`: one lesson's autograder, as the zip that Gradescope builds its image from."""

import shlex
from pathlib import Path

from kernellab_grader.authoring.overwriting import require_zip_name
from kernellab_grader.authoring.proof import reminders
from kernellab_grader.authoring.release import prepare
from kernellab_grader.authoring.scaffold import template
from kernellab_grader.authoring.wheels import grader_wheel
from kernellab_grader.course import files
from kernellab_grader.course.contents import frame_files
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONFIG
from kernellab_grader.notebooks.pairs import as_json


def pack_autograder(course: Course, lesson: str, out: Path, visibility: str) -> list[str]:
    """Returns warnings."""
    require_zip_name(out)
    masters, _ = prepare(course, [lesson])
    course.secret()
    wheel = grader_wheel()
    needed = [course.root / CONFIG, course.secret_file, *course.exercises, *course.contents(lesson).others()]
    needed += frame_files(course.root, course.config).values()
    contents = {path: path.read_bytes() for path in needed}
    for name, pair in masters[lesson].pairs.items():
        contents[course.source(lesson, name)] = as_json(pair.notebook).encode()
    members = {
        "setup.sh": template("setup.sh").encode(),
        "run_autograder": template("run_autograder", arguments=shlex.join([lesson, visibility])).encode(),
        "requirements.txt": template("requirements.txt", extras="teach", version=wheel.version).encode(),
        f"wheels/{wheel.filename}": wheel.content,
    } | {f"course/{path.relative_to(course.root).as_posix()}": data for path, data in contents.items()}
    files.write(out, files.zip_bytes(members))
    return reminders(course, [masters[lesson]])
