"""The engine's first answer, from a cold and a warm cache, and its memory on 10,000 images.

python benchmarks/engine_start.py
"""

import os
import subprocess
import sys
import tempfile
import time

FIRST_ANSWER = """
import kernellab_engine
from kernellab.bench import workloads
workload = workloads.find("{name}")
workload.model.compile(kernellab_engine.Builder())(*workload.inputs)
"""

# Linux can reset a process's peak, so that loading and compiling aren't counted.
MEMORY = """
import pathlib, re, kernellab as kl, kernellab_engine
def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
images = kl.datasets.mnist_test()[0].astype("{dtype}")
run = kl.datasets.course_cnn().compile(kernellab_engine.Builder())
run(images[:200])
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = megabytes("VmRSS")
logits = run(images)
print(f"10,000 images of {dtype}: {{megabytes('VmHWM') - before - logits.nbytes / 1e6:.1f}} MB beyond input and output")
"""


def seconds(code: str, cache: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    for name in ("cnn", "resnet18"):
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (seconds(FIRST_ANSWER.format(name=name), cache) for _ in range(4))
        print(f"first answer for {name}, with Python's start: cold {cold:.2f} s, warm {sorted(warm)[1]:.2f} s")
    for dtype in ("float32", "uint8"):
        subprocess.run([sys.executable, "-c", MEMORY.format(dtype=dtype)], check=True)
