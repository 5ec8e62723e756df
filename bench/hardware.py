"""The hardware back end beside `perf record`, on one event that needs no PMU."""

from collections.abc import Sequence
from statistics import geometric_mean

import table
from programs import Program
from runner import Runner
from speed import median_ratio, take_turns


def report_hardware(runner: Runner, title: str, programs: Sequence[Program], repeats: int) -> None:
    table.heading(f"Sampling cpu-clock at 20 kHz in long runs, as a multiple of native: {title} "
                  f"(median of {repeats})", "--pmu hardware", "perf record", "ours / perf's")
    ratios = []
    for program in programs:
        rounds = take_turns(runner, ["hardware", "perf"], program.command(runner, "long"), repeats)
        ratios.append(median_ratio(rounds, "hardware", "perf"))
        table.row(program.name, *(f"{median_ratio(rounds, tool, 'native'):.2f}x"
                                  for tool in ("hardware", "perf")), f"{ratios[-1]:.2f}")
    mean = geometric_mean(ratios)
    table.row("geometric mean", "", "", table.verdict(f"{mean:.2f} <= 1", mean <= 1))
