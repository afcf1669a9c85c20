"""Where the answers of lessons 7 and 8 land among the tiers, over ten regrades. Run it from the checkout's root."""

import tempfile
from pathlib import Path
from runpy import run_path

import jupytext

from kernellab.questions import stopwatch
from kernellab.questions.steps import exercise_for

REGRADES = 10
TIMED = {
    "07_speed": ("plain", ["convolve_rows", "conv2d"]),
    "08_simd": ("vector", ["convolve_vectors", "conv2d_relu"]),
}

for lesson, (against, names) in TIMED.items():
    cells = jupytext.read(Path("solutions", lesson, f"{lesson}.py")).cells
    answers = [cell.source for cell in cells if cell.metadata.get("nbgrader", {}).get("grade") is False]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "answers.py")
        file.write_text("\n\n".join(answers), encoding="utf-8")
        kernels = run_path(str(file))
        for name in names:
            readings = [stopwatch.measure(kernels[name], exercise_for(name), seed, against) for seed in range(REGRADES)]
            speeds = [reading.rate / reading.reference_rate for reading in readings]
            print(f"{lesson} {name:18}{min(speeds):6.2f} to {max(speeds):5.2f} × the {against} loop", flush=True)
