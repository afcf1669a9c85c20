"""`kernellab init DIR --from OLD`: a new course with all that an nbgrader course has. The old one is only read."""

import ast
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import chdir, closing
from pathlib import Path
from typing import Any

import nbformat
from nbgrader import preprocessors, utils
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config, JSONFileConfigLoader

from kernellab.errors import KernellabError
from kernellab_grader.authoring import scaffold
from kernellab_grader.authoring.declaring import declare, notebooks_in
from kernellab_grader.course import files
from kernellab_grader.course.config import configure
from kernellab_grader.course.contents import frame_files
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONFIG, FORMAT, SOURCE
from kernellab_grader.grading.inheriting import inherit
from kernellab_grader.notebooks.handouts import QUIET

_MARKERS = {
    f"{kind}.{end}_{setting}_delimeter": f"{end.upper()} {marker}"
    for kind, setting, marker in (
        ("ClearSolutions", "solution", "SOLUTION"),
        ("ClearHiddenTests", "test", "HIDDEN TESTS"),
        ("ClearMarkScheme", "mark_scheme", "MARK SCHEME"),
    )
    for end in ("begin", "end")
}
_REPLACED = re.compile(
    r"CourseDirectory\.(root|db_url|course_id|\w+_directory)|Execute\w*\.timeout|IncludeHeaderFooter\..*"
    r"|LateSubmissionPlugin\.penalty_method"
)
_UNSUPPORTED = {
    r".*\.exclude_overwriting": "kernellab grades notebooks alone, and would test your copy of those files",
    r".*\.directory_structure": "kernellab needs nbgrader's usual folders",
    r"AssignLatePenalties\.plugin_class": "set late_penalty in policy.toml instead. Penalties given so far are kept",
    r".*\.(\w*preprocessors|exporter_class|plugin_class|\w+_convert_hook)": "kernellab has its own steps there",
}


def move(old: Path, root: Path) -> tuple[Course, list[str]]:
    """Returns the new course, and what to tell the instructor. After a failure, nothing of it is left."""
    old, course = old.resolve(), Course(root.resolve())
    config = _read_config(old)
    folders = CourseDirectory(config=config, root=str(old))
    source = old / folders.source_directory
    lessons = [folder for folder in sorted(source.glob("[!.]*")) if notebooks_in(folder)]
    if not lessons:
        raise KernellabError(f"{old} is no nbgrader course: it has no {folders.source_directory}/<assignment>/*.ipynb")
    if course.root.exists() or course.root.is_relative_to(old):
        raise KernellabError(f"{course.root}: name a new folder for the course, outside the old one")
    settings = list(_settings(old, config))
    try:
        litter = shutil.ignore_patterns(".ipynb_checkpoints", "__pycache__")
        shutil.copytree(source, course.root / SOURCE, ignore=litter)
        for end, path in frame_files(old, config).items():
            kept = Path(SOURCE, path.relative_to(source) if path.is_relative_to(source) else f"{end}.ipynb")
            files.write(course.root / kept, path.read_bytes())
            settings.append(f"c.IncludeHeaderFooter.{end} = {kept.as_posix()!r}")
        for lesson in (course.folder(folder.name) for folder in lessons):
            declare(lesson, _handed_out(lesson, folders))
            for path in notebooks_in(lesson):
                _standardise(path, old, config)
        scaffold.furnish(course, folders.course_id or "default_course", settings)
        for name in ("submitted", "feedback"):
            if (folder := old / getattr(folders, f"{name}_directory")).is_dir():
                shutil.copytree(folder, course.root / name, symlinks=True)
        _copy_gradebook(old, config, course)
        is_strict = config.LateSubmissionPlugin.get("penalty_method") == "zero"
        return course, inherit(course, old / folders.autograded_directory, late_penalty=100 if is_strict else None)
    except BaseException as error:
        shutil.rmtree(course.root, ignore_errors=True)
        if isinstance(error, KernellabError | OSError):  # what must be mended is in the old course
            raise KernellabError(str(error).replace(str(course.root / SOURCE), str(source))) from error
        raise


def _read_config(old: Path) -> Config:
    if not old.is_dir():
        raise KernellabError(f"{old}: there is no such folder")
    with chdir(old):
        config = Course(old).config if (old / CONFIG).is_file() else Config()
    if "Course" in config:
        raise KernellabError(f"{old} is a kernellab course already")
    if (path := (old / CONFIG).with_suffix(".json")).is_file():
        try:
            config.merge(JSONFileConfigLoader(path.name, path=str(old)).load_config())
        except ValueError as error:
            raise KernellabError(f"{path}: {error}") from error
    return config


def _flat(config: Config, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in config.items():
        yield from _flat(value, f"{prefix}{name}.") if isinstance(value, Config) else [(prefix + name, value)]


def _settings(old: Path, config: Config) -> Iterator[str]:
    """The lines of the new nbgrader_config.py."""
    configure(ours := Config(), CONFIG, FORMAT)
    for name, value in _flat(config):
        if _REPLACED.fullmatch(name) or name in _MARKERS:
            continue
        reason = next((reason for pattern, reason in _UNSUPPORTED.items() if re.fullmatch(pattern, name)), "")
        reason = reason or ("kernellab sets it" if name in dict(_flat(ours)) else "")
        try:
            ast.literal_eval(repr(value))
        except (ValueError, SyntaxError):
            reason = reason or "only plain values can be copied. Add it to the new course's settings yourself"
        if reason:
            raise KernellabError(f"{old / CONFIG}: c.{name} can't move: {reason}. Comment it out, and try again.")
        yield f"c.{name} = {value!r}"
    timeout = config.Execute.get("timeout", config.ExecutePreprocessor.get("timeout", 30))
    seconds = timeout if timeout and timeout > 0 else 600
    limits = dict.fromkeys(("cell_cpu_seconds", "call_cpu_seconds", "idle_seconds"), seconds)
    yield f"c.Judge.limits = {limits | {'notebook_cpu_seconds': 10 * seconds}}  # from nbgrader's timeout"


def _handed_out(lesson: Path, folders: CourseDirectory) -> list[Path]:
    """What nbgrader would copy to the release, and its exchange would then pass on."""
    skipped = utils.ignore_patterns(folders.ignore, folders.include, folders.max_file_size)
    found = map(Path, utils.find_all_files(str(lesson), [*folders.ignore, "*.ipynb", ".*"]))
    return [path for path in found if not skipped(path.parent, [path.name])]


def _standardise(path: Path, old: Path, config: Config) -> None:
    """Write out a master's AUTOTEST lines as tests, and give it the usual markers. Any other is left as it is."""
    markers = {value: _MARKERS[name] for name, value in _flat(config) if _MARKERS.get(name, value) != value}
    autotest = preprocessors.InstantiateTests(config=config, log=QUIET)
    try:
        notebook = nbformat.read(path, 4)
        before = nbformat.writes(notebook)
        with chdir(old):  # where autotests.yml may be
            autotest.preprocess(notebook, {"metadata": {"path": str(path.parent)}})
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise KernellabError(f"{path}: nbgrader can't read it, or write out its AUTOTEST lines: {cause}") from error
    for cell in notebook.cells:
        for own, usual in markers.items():
            cell.source = cell.source.replace(own, f"### {usual}")
    if nbformat.writes(notebook) != before:
        nbformat.write(notebook, path)


def _copy_gradebook(old: Path, config: Config, course: Course) -> None:
    url = config.CourseDirectory.get("db_url")
    if url and not url.startswith("sqlite:///"):
        raise KernellabError(f"{old / CONFIG}: only a gradebook in an SQLite file can move, and db_url names a server")
    path = old / (url or "gradebook.db").removeprefix("sqlite:///")
    if url or path.is_file():
        try:
            with (
                closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as theirs,
                closing(sqlite3.connect(course.root / "gradebook.db")) as ours,
            ):
                theirs.backup(ours)
        except sqlite3.Error as error:
            raise KernellabError(f"{path}: {error}") from error
