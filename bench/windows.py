"""What `record -b --windows` costs, and how near it comes to a recording of the whole run."""

import json
import subprocess
from collections.abc import Sequence
from statistics import median

import programs
import table
from accuracy import overlap, read_profile
from runner import Runner
from slices import time_in_slices
from speed import take_turns

SECONDS = 10  # of each native run
COST_TARGET = 0.05
OVERLAP_TARGET = 0.90
TRIAL_TIMES, TRIAL_REQUESTS = 3, 10_000  # are timed, to find how many are needed
SERVER_SECONDS, SERVER_RUNS = 2, 5  # in each round


def events_in_file(runner: Runner) -> int:
    summary = subprocess.run([runner.build / "skidless", "report", "--summary", "--json"],
                             cwd=runner.folder, stdout=subprocess.PIPE, check=True,
                             timeout=runner.timeout)
    return int(json.loads(summary.stdout)["sum_periods"])


def cost_cells(pairs: Sequence[Sequence[float]]) -> list[str]:
    """Each pair is a native time and one with windows."""
    costs = [ours / native - 1 for native, ours in pairs]
    return [f"{median(native for native, _ in pairs):.1f} s",
            table.verdict(f"{median(costs):+.1%}", median(costs) <= COST_TARGET),
            f"{min(costs):+.0%} to {max(costs):+.0%}"]


def lengthen(runner: Runner, workload: str) -> list[str]:
    seconds = runner.time(programs.lengthened(workload, TRIAL_TIMES)) / TRIAL_TIMES
    return programs.lengthened(workload, max(1, round(SECONDS / seconds)))


def accuracy_cells(runner: Runner, program: Sequence[str], repeats: int) -> list[str]:
    runner.run(runner.tool("record"), program)
    full, count = read_profile(runner), events_in_file(runner)
    overlaps, estimates = [], []
    for _ in range(repeats):
        runner.run(runner.tool("windows"), program)
        overlaps.append(overlap(read_profile(runner), full))
        estimates.append(events_in_file(runner) / count)
    return [table.verdict(f"{median(overlaps):.1%}", median(overlaps) >= OVERLAP_TARGET),
            f"{min(overlaps):.1%}", f"{median(estimates):.2f}"]


def server_cells(runner: Runner, repeats: int) -> list[str]:
    """It takes a stop for a failed call, so it has many short runs in place of slices."""
    server = str(runner.build / "tests/system/programs/windows/server")
    requests = TRIAL_REQUESTS * SERVER_SECONDS / runner.time([server, str(TRIAL_REQUESTS)])
    rounds = take_turns(runner, ["windows"], [server, str(round(requests))], SERVER_RUNS * repeats)
    return cost_cells([(seconds["native"], seconds["windows"]) for seconds in rounds])


def report_windows(runner: Runner, workloads: Sequence[str], repeats: int) -> None:
    table.heading(f"record -b --windows (median of {repeats})", "native",
                  f"cost <= {COST_TARGET:.0%}", "its range", f"overlap >= {OVERLAP_TARGET:.0%}",
                  "the least", "estimate / count")
    for workload in workloads:
        program = lengthen(runner, workload)
        pairs = [time_in_slices(runner, [program, [*runner.tool("windows"), *program]])
                 for _ in range(repeats)]
        table.row(workload, *cost_cells(pairs), *accuracy_cells(runner, program, repeats))
    table.row("threaded server", *server_cells(runner, repeats))
