"""The cache model beside cachegrind: its misses, and its time and room with many threads."""

import re
from collections.abc import Sequence
from statistics import geometric_mean, median

import table
from memory import MEMORY_LIMIT, peak_mb
from programs import Program
from runner import TITLES, RunFailed, Runner
from speed import median_ratio, take_turns

TOLERANCE = 0.05
# One geometry, as each tool spells it. cachegrind has no L2.
OURS = "L1=48K:12,L3=8M:16,prefetch=off"
THEIRS = ("--D1=49152,12,64", "--LL=8388608,16,64")
# Our event for each line of cachegrind's summary.
EVENTS = {"D1": "l1d.replacement", "LLd": "cache-misses"}
THREAD_ROUNDS = 64  # shared out among the threads
THREAD_TOOLS = ("detailed", "mem")
LONGER = 10  # times, for the run whose memory is measured


def count_in(runner: Runner, pattern: str) -> int:
    """From the last run's standard error, where cachegrind gives a number for each process."""
    if not (found := re.findall(pattern, runner.stderr(), re.MULTILINE)):
        raise RunFailed(f"no count matches {pattern}")
    return sum(int(number.replace(",", "")) for number in found)


def count_misses(runner: Runner, command: Sequence[str]) -> dict[str, tuple[int, int]]:
    """For each level, ours and cachegrind's."""
    runner.run([*runner.tool("cachegrind"), *THEIRS], command)
    theirs = {level: count_in(runner, level + r" +misses: +([\d,]+)") for level in EVENTS}
    runner.run([*runner.tool("stat"), "-x,", "-e", ",".join(EVENTS.values()), "--cache", OURS],
               command)
    return {level: (count_in(runner, rf"^(\d+),,{event},"), theirs[level])
            for level, event in EVENTS.items()}


def report_misses(runner: Runner, title: str, programs: Sequence[Program]) -> None:
    table.heading(f"Data misses in short runs with {OURS}: {title}",
                  "", "skidless", "cachegrind", "difference")
    factors: dict[str, list[float]] = {}  # too many and too few must not cancel out
    for program in (program for program in programs if program.suits_valgrind):
        with runner.flagging():
            misses = count_misses(runner, program.command(runner, "short"))
            for level, (ours, theirs) in misses.items():
                factors.setdefault(level, []).append(max(ours / theirs, theirs / ours))
                table.row(program.name, level, f"{ours:,}", f"{theirs:,}",
                          f"{ours / theirs - 1:+.2%}")
    for level, each in factors.items():
        mean = geometric_mean(each) - 1
        table.row(f"geometric mean of {len(each)}", level, "", "",
                  table.verdict(f"{mean:.2%} < {TOLERANCE:.0%}", mean < TOLERANCE))


def report_threads(runner: Runner, repeats: int) -> None:
    def command(threads: int, longer: int = 1) -> list[str]:
        return [str(runner.build / "bench/word_count"), str(threads),
                str(longer * THREAD_ROUNDS // threads)]

    table.heading(f"Threads (median of {repeats})", "", "time", "times cachegrind's",
                  f"{LONGER} times as long", "target")
    for threads in (4, 64):
        rounds = take_turns(runner, (*THREAD_TOOLS, "cachegrind"), command(threads), repeats)
        for tool in THREAD_TOOLS:
            peak = peak_mb(runner, tool, command(threads, LONGER))
            table.row(f"{threads} threads", TITLES[tool],
                      f"{median(seconds[tool] for seconds in rounds):.2f} s",
                      f"{median_ratio(rounds, tool, 'cachegrind'):.2f}", f"{peak:.1f} MB",
                      table.verdict(f"< {MEMORY_LIMIT} MB", peak < MEMORY_LIMIT))
