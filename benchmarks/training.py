"""Do lesson 6's own kernels train the course CNN past 95% within two minutes?

python benchmarks/training.py [--steps 1000] [--seeds 1]

The first seed's time is that of a cold start: it checks and compiles all ten kernels, trains, and reads the 10,000
test digits. Further seeds show the spread of the accuracy. Exits 1 if a run misses the target.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import jupytext

import kernellab as kl
from kernellab.training.descent import kernels_of
from kernellab.training.live import Training

MASTER = Path(__file__).parents[1] / "solutions/06_training/06_training.py"
ACCURACY, SECONDS = 0.95, 120


def solution() -> dict[str, Any]:
    names: dict[str, Any] = {}
    for cell in jupytext.read(MASTER).cells:
        if cell.cell_type == "code" and not cell.metadata.get("nbgrader", {"grade": True})["grade"]:
            exec(cell.source, names)
    return names


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    cnn, names = kl.datasets.course_cnn(), solution()
    kernels = {name: names[name] for name in kernels_of(cnn)}
    met = []
    for seed in range(options.seeds):
        start = time.perf_counter()
        run = kl.train(cnn, options.steps, seed=seed, test_digits=10_000, **kernels)
        seconds = time.perf_counter() - start
        if not isinstance(run, Training) or not run.alt.endswith("Trained by your kernels alone."):
            raise SystemExit(f"The solution's kernels didn't do all the work: {run}")
        met.append(run.accuracy > ACCURACY and seconds < SECONDS)
        print(
            f"seed {seed}: {run.accuracy:.2%} in {seconds:.0f} s, which {'meets' if met[-1] else 'misses'} the target"
        )
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
