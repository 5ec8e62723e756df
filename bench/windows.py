"""What `record -b --windows` costs, and how near it comes to a recording of the whole run."""

import json
import subprocess
from collections.abc import Sequence

import programs
import table
from accuracy import overlap, read_profile
from runner import Runner
from speed import median_ratio, take_turns

SECONDS = 10  # of each native run
COST_TARGET = 0.05
OVERLAP_TARGET = 0.90
SERVER_REQUESTS = 10_000  # that are timed, to find how many take SECONDS


def events_in_file(runner: Runner) -> int:
    summary = subprocess.run([runner.build / "skidless", "report", "--summary", "--json"],
                             cwd=runner.folder, stdout=subprocess.PIPE, check=True,
                             timeout=runner.timeout)
    return int(json.loads(summary.stdout)["sum_periods"])


def cost_cells(runner: Runner, program: Sequence[str], repeats: int) -> list[str]:
    rounds = take_turns(runner, ["windows"], program, repeats)
    cost = median_ratio(rounds, "windows", "native") - 1
    return [f"{min(seconds['native'] for seconds in rounds):.1f} to "
            f"{max(seconds['native'] for seconds in rounds):.1f} s",
            table.verdict(f"{cost:+.1%}", cost <= COST_TARGET)]


def times_to_lengthen(runner: Runner, program: Sequence[str]) -> int:
    return max(1, round(SECONDS / runner.run([], program)))


def report_windows(runner: Runner, workloads: Sequence[str], repeats: int) -> None:
    table.heading(f"record -b --windows (median of {repeats})", "native",
                  f"cost <= {COST_TARGET:.0%}", f"overlap >= {OVERLAP_TARGET:.0%}",
                  "estimate / count")
    for workload in workloads:
        program = programs.lengthened(workload,
                                      times_to_lengthen(runner, programs.command(workload)))
        cells = cost_cells(runner, program, repeats)
        windowed, estimate = read_profile(runner), events_in_file(runner)
        runner.run(runner.tool("record"), program)
        common = overlap(windowed, read_profile(runner))
        table.row(workload, *cells, table.verdict(f"{common:.1%}", common >= OVERLAP_TARGET),
                  f"{estimate / events_in_file(runner):.2f}")

    server = str(runner.build / "tests/system/programs/windows/server")
    requests = SERVER_REQUESTS * times_to_lengthen(runner, [server, str(SERVER_REQUESTS)])
    table.row("threaded server", *cost_cells(runner, [server, str(requests)], repeats))
