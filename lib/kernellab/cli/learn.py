"""`kernellab learn`: the lessons, for someone with no teacher."""

import os
import shutil
import sysconfig
from pathlib import Path
from urllib.parse import quote

import click

from kernellab.errors import KernellabError, has_extra, import_extra, missing_extra

# A wheel of the source carries the handouts inside the package, and a checkout beside it. A bundle's wheel has none.
_PACKAGE = Path(__file__).parents[1]
HANDOUTS = _PACKAGE / "handouts" if (_PACKAGE / "handouts").is_dir() else _PACKAGE.parents[1] / "assignments"


@click.command(short_help="Copy the lessons to a folder, and open JupyterLab.")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="~/kernellab-lessons")
@click.argument("options", nargs=-1, metavar="[-- OPTIONS]")
def learn(folder: Path, options: tuple[str, ...]) -> None:
    """Copy the lessons to FOLDER, by default ~/kernellab-lessons, and open JupyterLab there.

    Run it again to go on: it adds only files that are missing, and never changes one.
    OPTIONS are JupyterLab's, as in: kernellab learn my-lessons -- --no-browser
    """
    if str(folder).startswith("-"):
        raise click.UsageError("Name the folder before JupyterLab's options.")
    if not any(HANDOUTS.glob("*/*.ipynb")):
        raise KernellabError("your lessons are in your course's zip. Unpack it, and run `jupyter lab` in its folder.")
    if not has_extra("lab"):
        raise missing_extra("learn", "lab")

    folder = folder.expanduser().resolve()
    is_new = not any(folder.glob("*/*.ipynb"))
    added = copy_missing(HANDOUTS, folder)
    lessons = ", ".join(dict.fromkeys(path.parts[0] for path in added))
    click.echo(f"Added {lessons} to {folder}." if added else f"Your lessons are in {folder}, as you left them.")
    click.echo(f'To see your points so far, save, and run in another terminal: kernellab points "{folder}"')
    click.echo("Opening JupyterLab. To stop it, press Ctrl+C twice here.")
    first = next(path for path in added if path.suffix == ".ipynb") if is_new else None
    _open_lab(folder, first, options)


def copy_missing(handouts: Path, folder: Path) -> list[Path]:
    """Copy each lesson's files that `folder` lacks. Returns their paths within it."""
    added = []
    for source in sorted(handouts.glob("*/**/*")):
        name = source.relative_to(handouts)
        target = folder / name
        if source.is_dir() or {".ipynb_checkpoints", "__pycache__"} & set(name.parts) or os.path.lexists(target):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        # Half a file would pass for the learner's own, and stay.
        shutil.copyfile(source, target.with_name(f".{target.name}.partial")).replace(target)
        added.append(name)
    return added


def _open_lab(folder: Path, notebook: Path | None, options: tuple[str, ...]) -> None:
    """Without a notebook, JupyterLab shows what was open last."""
    lab = import_extra("jupyterlab.labapp", "lab")
    os.chdir(folder)
    # So that JupyterLab's terminals find kernellab.
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ.get("PATH", os.defpath)
    page = [f"--LabApp.default_url=/lab/tree/{quote(notebook.as_posix())}"] if notebook else []
    lab.LabApp.launch_instance([f"--ServerApp.root_dir={folder}", "--ServerApp.log_level=WARN", *page, *options])
