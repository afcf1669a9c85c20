"""The lesson's own answers, as they are or with a mistake edited in, in a process that has chosen the simulator."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jupytext

# Not from tests.lessons.masters, which needs nbgrader: these also run in a student's environment.
CELLS = jupytext.read(Path(__file__).parents[2] / "solutions/09_cuda/09_cuda.py").cells
TAGGED = [(cell.metadata.get("nbgrader", {}), cell.source) for cell in CELLS if cell.cell_type == "code"]
ANSWERS = {tags["grade_id"]: source for tags, source in TAGGED if tags.get("solution")}

CHECK_EACH = """
import json, runpy, sys
import kernellab as kl
reports = {}
for label, exercise, path in json.loads(sys.argv[1]):
    report = kl.check(runpy.run_path(path)[exercise], exercise)
    reports[label] = {"diagnosis": report.diagnosis, "score": report.score, "text": report.to_text()}
print(json.dumps(reports))
"""


def python(code, *args, simulator="1"):
    """numba.cuda is imported once and for all, so that must not happen in pytest's process."""
    env = os.environ | {"NUMBA_ENABLE_CUDASIM": simulator}
    done = subprocess.run([sys.executable, "-c", code, *args], env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def answer(name, *edits):
    source = ANSWERS[name]
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    return f"import math\nimport numpy as np\nfrom numba import cuda, njit\n{source}\n"


def check_all(variants, folder, simulator="1"):
    """variants: {label: (exercise, old text, new text, ...)}."""
    jobs = []
    for number, (label, (exercise, *edits)) in enumerate(variants.items()):
        path = folder / f"answer_{number}.py"
        path.write_text(answer(exercise, *edits), encoding="utf-8")
        jobs.append((label, exercise, str(path)))
    return json.loads(python(CHECK_EACH, json.dumps(jobs), simulator=simulator).splitlines()[-1])
