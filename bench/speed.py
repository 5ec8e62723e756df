"""Wall time beside a native run. Tools take turns, so that a noisy spell hits all of them."""

from collections.abc import Sequence
from statistics import geometric_mean, median

import programs
import table
from runner import MEMORY_TOOLS, TITLES, Runner

TARGETS = {"stat": 1.6, "record": 2.0, "stacks": 3.5}  # multiples of the native time
SPEEDUP_TARGET = 4  # of the MEMORY_TOOLS over cachegrind
STARTUP_TARGET = 1 / 3  # of cachegrind's time


def take_turns(runner: Runner, tools: Sequence[str], program: Sequence[str],
               repeats: int) -> list[dict[str, float]]:
    """The seconds that each tool took, round by round."""
    return [{tool: runner.run(runner.tool(tool), program) for tool in ("native", *tools)}
            for _ in range(repeats)]


def median_ratio(rounds: list[dict[str, float]], tool: str, base: str) -> float:
    return median(seconds[tool] / seconds[base] for seconds in rounds)


def speedup(over_cachegrind: float) -> str:
    return table.verdict(f"{over_cachegrind:.1f}x >= {SPEEDUP_TARGET}x",
                         over_cachegrind >= SPEEDUP_TARGET)


def report_speed(runner: Runner, workloads: Sequence[str], tools: Sequence[str],
                 repeats: int) -> None:
    table.heading(f"Wall time as a multiple of native (median of {repeats})",
                  "native", *(TITLES[tool] for tool in tools))
    ratios: dict[str, list[float]] = {tool: [] for tool in tools}
    for workload in workloads:
        rounds = take_turns(runner, tools, programs.command(workload), repeats)
        for tool in tools:
            ratios[tool].append(median_ratio(rounds, tool, "native"))
        table.row(workload, f"{median(seconds['native'] for seconds in rounds):.3f} s",
                  *(f"{ratios[tool][-1]:.2f}x" for tool in tools))

    means = {tool: geometric_mean(ratios[tool]) for tool in tools}
    table.row("geometric mean", "", *(f"{mean:.2f}x" for mean in means.values()))
    if set(workloads) == set(programs.WORKLOADS):  # the targets are for the whole set
        table.row("target", "", *(table.verdict(f"<= {TARGETS[tool]}x", mean <= TARGETS[tool])
                                  if tool in TARGETS else "" for tool, mean in means.items()))
        if "cachegrind" in tools:
            table.row("speed-up", "", *(speedup(means["cachegrind"] / mean)
                                        if tool in MEMORY_TOOLS else ""
                                        for tool, mean in means.items()))


def report_startup(runner: Runner, tools: Sequence[str], repeats: int) -> None:
    table.heading(f"Start-up: python3 -c pass (median of {repeats})",
                  "time", "of cachegrind's", "target")
    rounds = take_turns(runner, tools, [programs.PYTHON, "-c", "pass"], repeats)
    for tool in ("native", *tools):
        cells = [f"{median(seconds[tool] for seconds in rounds):.3f} s"]
        if tool in TARGETS and "cachegrind" in tools:
            share = median_ratio(rounds, tool, "cachegrind")
            cells += [f"{share:.2f}", table.verdict("< 1/3", share < STARTUP_TARGET)]
        table.row(TITLES.get(tool, tool), *cells)
