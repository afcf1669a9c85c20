"""How the time and the memory of `kl.diff` grow with the batch, for the course CNN on MNIST.

python benchmarks/diff_scale.py [--kernels K] [--counts 1250 2500 5000 10000]
"""

import argparse
import threading
import time

import psutil

import kernellab as kl
from kernellab.debugger.kernel_files import builder_for


class PeakMemory(threading.Thread):
    """The most that this process and its children, such as the runner, hold at once."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.bytes, self.done = 0, threading.Event()

    def run(self) -> None:
        me = psutil.Process()
        while not self.done.is_set():
            try:
                held = sum(process.memory_info().rss for process in [me, *me.children(recursive=True)])
            except psutil.NoSuchProcess:
                continue
            self.bytes = max(self.bytes, held)
            self.done.wait(0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", help="as for kernellab diff; by default the engine")
    parser.add_argument("--counts", type=int, nargs="+", default=[1250, 2500, 5000, 10000])
    options = parser.parse_args()

    builder, _ = builder_for(options.kernels)
    cnn, images = kl.datasets.course_cnn(), kl.datasets.mnist_test()[0].astype("float32")
    kl.diff(cnn, builder, images[: min(*options.counts, 200)])  # compiles the kernels
    print("| images | seconds | ms an image | peak MB | passed |\n| ---: | ---: | ---: | ---: | --- |")
    for count in options.counts:
        peak = PeakMemory()
        peak.start()
        start = time.perf_counter()
        result = kl.diff(cnn, builder, images[:count])
        seconds = time.perf_counter() - start
        peak.done.set()
        peak.join()
        each = 1000 * seconds / result.samples
        print(f"| {result.samples:,} | {seconds:.2f} | {each:.2f} | {peak.bytes / 1e6:.0f} | {result.passed} |")


if __name__ == "__main__":
    main()
