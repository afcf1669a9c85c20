"""Each lesson's autograder within Gradescope's default caps: `python -m benchmarks.gradescope [LESSON...]`, as root."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kernellab_grader.authoring import scaffold
from kernellab_grader.authoring.gradescope import pack_autograder
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.course.layout import Course
from tests.grader.container import caps

MEMORY_MB, CORES, SECONDS = 768, 0.5, 600


def forget_libraries() -> None:
    """Linux charges a file's pages to whoever read them first, and in a container that is the autograder."""
    for path in filter(Path.is_file, Path(sys.prefix).rglob("*.so*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(course: Course, lesson: str, root: Path) -> str:
    """One row of the table, for a notebook with the master's answers."""
    pack_autograder(course, lesson, root.with_suffix(".zip"), "visible")
    shutil.unpack_archive(root.with_suffix(".zip"), root / "source")
    (root / "submission").mkdir()
    (root / "submission" / f"{lesson}.ipynb").write_text(sample_notebook(course, lesson, []), encoding="utf-8")
    (root / "submission_metadata.json").write_text(json.dumps({"users": [{"name": "sample-01"}]}), encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    forget_libraries()
    with caps(MEMORY_MB, CORES) as (capped, memory):
        start, peak = time.monotonic(), 0
        run = subprocess.Popen([*capped, "bash", root / "source/run_autograder"], env=os.environ | {"PATH": path})
        while run.poll() is None:
            used = dict(line.split() for line in (memory / "memory.stat").read_text().splitlines())
            kernels = int((memory / "memory.kmem.usage_in_bytes").read_text())
            peak = max(peak, int(used["rss"]) + int(used["shmem"]) + kernels)
            time.sleep(0.05)
        seconds = time.monotonic() - start
    score = "no score"
    if run.returncode == 0:
        results = json.loads((root / "results/results.json").read_text(encoding="utf-8"))
        score = f"{results['score']:g} of {sum(test.get('max_score', 0) for test in results['tests']):g}"
    shares = f"{peak >> 20} MiB ({(peak >> 20) / MEMORY_MB:.0%}) | {seconds:.0f} s ({seconds / SECONDS:.0%})"
    return f"| `{lesson}` | {score} | {shares} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        course = scaffold.init(Path(folder, "course"))
        print("| lesson | points | most memory | time |\n| --- | --- | --- | --- |")
        for lesson in sys.argv[1:] or course.lessons:
            print(measure(course, lesson, Path(folder, lesson)))


if __name__ == "__main__":
    main()
