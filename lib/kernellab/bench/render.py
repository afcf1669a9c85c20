"""Races as a table and as a plot."""

import statistics
from collections.abc import Sequence

from kernellab.bench.layers import LayerTime
from kernellab.bench.racing import PEERS, YARDSTICK, Race
from kernellab.display.picture import Picture, captioned
from kernellab.display.style import BLUE, GREY, RED

COLOURS = {"engine": BLUE, "yours": RED, **dict.fromkeys(PEERS, GREY)}
OTHERS = "#b5b5b5"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def to_text(race: Race, sgemm: float) -> str:
    heading = f"{'time':>10}{'GFLOP/s':>10}{'of sgemm':>10}{f'× {YARDSTICK}':>16}{'× fastest peer':>16}"
    lines = [race.title, f"  {'':14}{heading}"]
    for name, timing in race.timings.items():
        figures = ""
        if timing.seconds:
            rate = race.flops / timing.seconds
            figures = f"{duration(timing.seconds):>10}{rate / 1e9:10.1f}{rate / sgemm:10.0%}"
            for ratio in race.ratio(name), race.ratio(name, PEERS):
                figures += f"{ratio:16.2f}" if ratio else " " * 16
        lines.append(f"  {name:14}{figures}  {timing.note}".rstrip())
    return "\n".join(lines)


def layers_to_text(layers: Sequence[LayerTime], peak: float) -> str:
    if not (total := sum(layer.seconds for layer in layers)):
        return "  The engine has no layers of its own to time here."
    lines = [
        f"  The engine's layers, on one thread. A core's peak is {peak / 1e9:.0f} GFLOP/s, which Winograd can pass.",
        f"  {'time':>9}{'share':>8}{'of peak':>9}  layer",
    ]
    for layer in layers:
        used = f"{layer.flops / layer.seconds / peak:.0%}" if layer.flops and layer.seconds else ""
        name = f"{layer.name}{f' and {layer.count - 1} more' * (layer.count > 1)}: " if layer.name else ""
        lines.append(f"  {duration(layer.seconds):>9}{layer.seconds / total:8.1%}{used:>9}  {name}{layer.work}")
    return "\n".join(lines)


def overall(races: Sequence[Race]) -> str:
    """Geometric means, for the contenders that ran beside a peer in every race."""
    ratios = {name: [race.ratio(name, PEERS) or 0 for race in races] for name in races[0].timings if name not in PEERS}
    means = [f"{name} {statistics.geometric_mean(values):.2f}" for name, values in ratios.items() if all(values)]
    return f"Geometric mean, × fastest peer: {', '.join(means) or 'none'}"


def to_picture(races: Sequence[Race], sgemm: float, threads: int) -> Picture:
    rates = [
        {name: race.flops / timing.seconds / 1e9 for name, timing in race.timings.items() if timing.seconds}
        for race in races
    ]
    caption = (
        f"GFLOP/s on {threads} thread{'s' * (threads > 1)}; longer is faster. "
        f"The dashes mark this machine's speed on a large matrix product, {sgemm / 1e9:.0f}."
    )
    if any("engine" in rate for rate in rates):
        caption += " Winograd can pass it, since it skips multiplications that are counted here."
    absent = {name: timing.note for race in races for name, timing in race.timings.items() if not timing.seconds}
    absences = "".join(f" No bar for {name}: {note.rstrip('.')}." for name, note in absent.items())
    figure = captioned(8, sum(0.45 + 0.22 * len(rate) for rate in rates) + 0.3, caption + absences)
    figure.subplots(len(races), sharex=True, height_ratios=[len(rate) + 1 for rate in rates])
    for panel, race, rate in zip(figure.axes, races, rates, strict=True):
        bars = panel.barh(list(rate), list(rate.values()), color=[COLOURS.get(name, OTHERS) for name in rate])
        labels = [duration(timing.seconds) for timing in race.timings.values() if timing.seconds]
        panel.bar_label(bars, labels, padding=3, size=9, bbox={"color": "white", "pad": 0})
        panel.axvline(sgemm / 1e9, color=OTHERS, linestyle="--", zorder=0)
        panel.set_title(race.title, loc="left", size=10, weight="bold", parse_math=False)
        panel.invert_yaxis()
        panel.margins(x=0.1)
        panel.spines[["top", "right"]].set_visible(False)
    results = [
        f"{race.title}: {', '.join(f'{name} {speed:.1f}' for name, speed in rate.items())}."
        for race, rate in zip(races, rates, strict=True)
    ]
    return Picture.of(figure, f"Bars of GFLOP/s. {' '.join(results)}{absences}")
