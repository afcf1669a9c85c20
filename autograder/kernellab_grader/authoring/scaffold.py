"""`kernellab init`: a new course with the built-in lessons."""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONFIG, FORMAT, POLICY, PRIVATE, RELEASE, SOURCE
from kernellab_grader.notebooks.exercises import used_by
from kernellab_grader.records.policy import BLANK

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATES = PACKAGE / "authoring" / "templates"
# A wheel has the built-in masters and their exercises/ in one folder of the package. A checkout is itself a course.
IN_WHEEL = PACKAGE / "masters"
MASTERS, SHIPPED = (IN_WHEEL, IN_WHEEL) if IN_WHEEL.is_dir() else (PACKAGE.parents[1] / SOURCE, PACKAGE.parents[1])


def built_in_masters() -> dict[str, Path]:
    return {path.stem: path for path in sorted(MASTERS.glob("*/*.py")) if path.stem == path.parent.name}


def shipped_exercises(master: Path) -> dict[str, bytes]:
    """The files that a built-in master needs in the course's exercises folder."""
    return used_by(master.read_text(encoding="utf-8"), SHIPPED)


def template(name: str, /, **values: str) -> str:
    text = (TEMPLATES / name).read_text(encoding="utf-8")
    return re.sub(r"@(\w+)@", lambda match: values[match[1]], text)


def furnish(course: Course, course_id: str, settings: Sequence[str] = ()) -> None:
    """Write what every course has. `settings` are more lines for nbgrader_config.py."""
    lines = "\n    ".join([f"c.CourseDirectory.course_id = {json.dumps(course_id, ensure_ascii=False)}", *settings])
    files.write(course.root / CONFIG, template("nbgrader_config.txt", settings=lines, format=str(FORMAT)))
    files.write(course.root / ".gitignore", template("gitignore.txt"))
    files.write(course.root / "README.md", template("course-readme.md"))
    files.write(course.root / SOURCE / "jupytext.toml", template("jupytext.txt"))
    files.write(course.policy_file, BLANK)
    course.guard_config()
    course.secret()


def init(root: Path, masters: dict[str, Path] | None = None) -> Course:
    """Write a course that is ready to grade. The folder may hold other things, and none is overwritten."""
    from kernellab_grader.authoring.release import release
    from kernellab_grader.records.gradebook import open_gradebook

    root = root.resolve()
    if root.exists() and not root.is_dir():
        raise KernellabError(f"{root} is a file. Name a folder for the course.")
    masters = masters or built_in_masters()
    own = {f"exercises/{name}": text for each in masters.values() for name, text in shipped_exercises(each).items()}
    for name in (CONFIG, "nbgrader_config.json", POLICY, SOURCE, RELEASE, PRIVATE, "gradebook.db", *own):
        if (root / name).exists() or (root / name).is_symlink():
            raise KernellabError(f"{root / name} already exists, and init never overwrites. Name a new folder.")

    # Built aside and then moved in, so that a failure leaves no half of a course to block the next try.
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".kernellab-init-", dir=root) as scratch:
        draft = Course(Path(scratch))
        furnish(draft, re.sub(r"[^A-Za-z0-9_-]+", "-", root.name).strip("-") or "kernellab")
        for lesson, master in masters.items():
            files.write(draft.master(lesson), master.read_bytes())
        for name, text in own.items():
            files.write(draft.root / name, text)
        with open_gradebook(draft):
            pass
        release(draft, draft.choose([]))
        for name in [*(entry.name for entry in draft.root.iterdir()), *own]:
            if not (root / name).exists():
                shutil.move(draft.root / name, root / name)
    return Course(root)
