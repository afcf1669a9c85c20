"""From readings of the stopwatch to a speed that is the same on any machine, and steady enough to give points."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from statistics import median

import numpy as np

from kernellab.questions.stopwatch import Reading, TimingError

HEADROOM = 1.4  # the master's answer counts as at least this many times the highest tier
LOOKS = (8, 16, 32, 64, 128, 256)  # after so many readings, a timing that is steady ends
CLOSE = 1.05  # bounds with no more than this ratio are steady even with a tier's edge between them


@dataclass(frozen=True)
class Scale:
    """Speeds, as the master's answers mark them out.

    tiers: the share of the points for each speed reached.
    answer: the name of the master's answer to the question itself.
    master_speeds: what the master's answers count as, by name. Without one, `answer` counts as what it measures.
    """

    tiers: Mapping[float, float]
    answer: str
    master_speeds: Mapping[str, float]

    def speed(self, reading: Reading) -> float:
        """A kernel between two of the master's answers lies as far between their speeds, in logarithms."""
        rate = reading.master_rates[self.answer]
        speed = max(self.master_speeds.get(self.answer, rate / reading.reference_rate), HEADROOM * max(self.tiers))
        rates, speeds = [rate], [speed]
        for name in sorted(self.master_speeds, key=self.master_speeds.__getitem__, reverse=True):
            if name != self.answer and (speed := self.master_speeds[name]) < speeds[0]:
                # On some processor a step may be as fast as the next. Half the usual gap is kept between them.
                rates.insert(0, min(reading.master_rates[name], rates[0] * math.sqrt(speed / speeds[0])))
                speeds.insert(0, speed)
        per_rate = np.interp(math.log(reading.rate), np.log(rates), np.log(np.divide(speeds, rates)))
        return reading.rate * math.exp(per_rate)

    def steady_speed(self, readings: Iterator[Reading]) -> float:
        """The median speed, once it is sure which tier that lies in. Raises TimingError if it never is."""
        speeds: list[float] = []
        for count in LOOKS:
            speeds = sorted([*speeds, *map(self.speed, islice(readings, count - len(speeds)))])
            # By the sign test, the true median lies between these two 99 times in 100, whatever the noise's shape.
            outside = int(count / 2 - 1.3 * math.sqrt(count))
            low, high = speeds[outside], speeds[-1 - outside]
            if share(self.tiers, low) == share(self.tiers, high):
                return median(speeds)
            if high <= CLOSE * low:
                return high  # too near the edge to tell, so the student has the benefit of the doubt
        raise TimingError(f"the timing stayed unsteady for {count} calls, between {low:.3g}× and {high:.3g}×")


def share(tiers: Mapping[float, float], speed: float) -> float:
    """The share of the points that this speed earns."""
    return max((earned for least, earned in tiers.items() if speed >= least), default=0)
