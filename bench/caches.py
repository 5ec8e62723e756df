"""The cache model beside cachegrind: its misses, and its time and room with many threads."""

import re
from collections.abc import Sequence
from statistics import median

import programs
import table
from memory import LIMITS, peak_mb
from runner import MEMORY_TOOLS, TITLES, Runner
from speed import median_ratio, take_turns

TOLERANCE = 0.05
# One geometry, as each tool spells it. cachegrind has no L2.
OURS = "L1=48K:12,L3=8M:16,prefetch=off"
THEIRS = ("--D1=49152,12,64", "--LL=8388608,16,64")
# Our event for each line of cachegrind's summary.
EVENTS = {"D1": "l1d.replacement", "LLd": "cache-misses"}
THREAD_ROUNDS = 64  # shared out among the threads


def count_in(runner: Runner, pattern: str) -> int:
    """A number from what the last run wrote to its standard error."""
    (found,) = re.findall(pattern, (runner.folder / "stderr").read_text(), re.MULTILINE)
    return int(found.replace(",", ""))


def report_misses(runner: Runner, workloads: Sequence[str]) -> None:
    table.heading(f"Data misses with {OURS}", "", "skidless", "cachegrind", "difference", "target")
    for workload in workloads:
        program = programs.command(workload)
        runner.run([*runner.tool("cachegrind"), *THEIRS], program)
        theirs = {level: count_in(runner, level + r" +misses: +([\d,]+)") for level in EVENTS}
        runner.run([*runner.tool("stat"), "-x,", "-e", ",".join(EVENTS.values()), "--cache", OURS],
                   program)
        for level, event in EVENTS.items():
            ours = count_in(runner, rf"^(\d+),,{event},")
            difference = ours / theirs[level] - 1
            table.row(workload, level, f"{ours:,}", f"{theirs[level]:,}", f"{difference:+.2%}",
                      table.verdict(f"< {TOLERANCE:.0%}", abs(difference) < TOLERANCE))


def report_threads(runner: Runner, repeats: int) -> None:
    def command(threads: int, longer: int = 1) -> list[str]:
        return [str(runner.build / "bench/word_count"), str(threads),
                str(longer * THREAD_ROUNDS // threads)]

    longer, limit = LIMITS["mem"]
    table.heading(f"Threads (median of {repeats})", "", "time", "times cachegrind's",
                  f"{longer} times as long", "target")
    for threads in (4, 64):
        rounds = take_turns(runner, (*MEMORY_TOOLS, "cachegrind"), command(threads), repeats)
        for tool in MEMORY_TOOLS:
            peak = peak_mb(runner, tool, command(threads, longer))
            table.row(f"{threads} threads", TITLES[tool],
                      f"{median(seconds[tool] for seconds in rounds):.2f} s",
                      f"{median_ratio(rounds, tool, 'cachegrind'):.2f}", f"{peak:.1f} MB",
                      table.verdict(f"< {limit} MB", peak < limit))
