"""Check the whole bank, or the kernels whose names hold any of the arguments: python -m tests.checker.bank [WORD...]"""

import sys
import tempfile

import kernellab as kl
from tests.checker.bank import RIGHT, WRONG

samples = [s for s in (*RIGHT.values(), *WRONG.values()) if any(word in s.name for word in sys.argv[1:] or [""])]
misses = []
with tempfile.TemporaryDirectory() as folder:
    for sample in samples:
        report = kl.check(sample.load(folder), sample.exercise)
        print(f"{sample.name}: {report.diagnosis or 'passes'}", flush=True)
        if not sample.judged_fairly(report):
            misses.append(sample.name)
            print(f"EXPECTED {' or '.join(sample.fair) or 'a pass'}\n{report}\n")
print(f"{len(samples) - len(misses)} of {len(samples)} kernels are judged as labelled.", *misses, sep="\n")
sys.exit(bool(misses))
