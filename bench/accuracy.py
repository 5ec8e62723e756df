"""How near a default `record -b` comes to a full trace. The recording is read by stock perf."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import table
from programs import Program
from runner import RunFailed, Runner

OVERLAP_TARGET = 0.95
MISPREDICT_TARGET = 0.10  # relative error

MMAP_LINE = re.compile(r"PERF_RECORD_MMAP2 .*?\[(\w+)\((\w+)\) @ (\w+) .*?\]: \S+ (.*)")

Place = tuple[str, int]  # a file and an offset, which two runs agree on though addresses may differ


@dataclass
class Profile:
    mappings: list[tuple[int, int, int, str]] = field(default_factory=list)
    edges: Counter[tuple[int, int]] = field(default_factory=Counter)
    mispredicted: int = 0

    def place(self, address: int) -> Place:
        for start, end, offset, path in reversed(self.mappings):
            if start <= address < end:
                return path, address - start + offset
        raise RunFailed(f"a branch at {address:#x} is in no mapping")

    def shares(self) -> dict[tuple[Place, Place], float]:
        total = self.edges.total()
        return {(self.place(source), self.place(target)): count / total
                for (source, target), count in self.edges.items()}


def exact_profile(runner: Runner, program: Sequence[str]) -> Profile:
    runner.run([str(runner.build / "bench/exact_edges"), "edges.txt"], program)
    profile = Profile()
    for line in (runner.folder / "edges.txt").read_text().splitlines():
        kind, *fields = line.split(" ", 4)
        first, second, third = (int(number, 16) for number in fields[:3])
        if kind == "map":
            profile.mappings.append((first, second, third, fields[3]))
        else:
            profile.edges[first, second] = third
    return profile


def read_profile(runner: Runner) -> Profile:
    """From the last recording."""
    script = subprocess.run(["perf", "script", "-i", "perf.data", "--show-mmap-events",
                             "-F", "brstack"], cwd=runner.folder, stdout=subprocess.PIPE,
                            text=True, check=True, timeout=runner.timeout)
    profile = Profile()
    entries: Counter[str] = Counter()
    for line in script.stdout.splitlines():
        if match := MMAP_LINE.search(line):
            start, size, offset = (int(number, 16) for number in match.group(1, 2, 3))
            profile.mappings.append((start, start + size, offset, match[4]))
        else:
            entries.update(word for word in line.split() if word.startswith("0x"))
    for entry, count in entries.items():
        source, target, prediction = entry.split("/")[:3]
        profile.edges[int(source, 16), int(target, 16)] += count
        profile.mispredicted += count if prediction == "M" else 0
    return profile


def full_mispredict_rate(runner: Runner, program: Sequence[str]) -> float:
    """Of taken branches, as those are what a branch stack holds."""
    events = "br_misp_retired.near_taken,br_inst_retired.near_taken"
    runner.run([*runner.tool("stat"), "-e", events, "--json", "-o", "counts.json"], program)
    mispredicted, taken = json.loads((runner.folder / "counts.json").read_text())["events"]
    return float(mispredicted["count"] / taken["count"])


def overlap(one: Profile, other: Profile) -> float:
    """The sum over edges of the smaller share."""
    shares = other.shares()
    return sum(min(share, shares.get(edge, 0)) for edge, share in one.shares().items())


def accuracy_cells(runner: Runner, program: Program, length: str) -> list[str]:
    command = program.command(runner, length)
    runner.run(runner.tool("record"), command)
    sampled = read_profile(runner)
    cells = ["", ""]
    if program.fixed_code:
        common = overlap(sampled, exact_profile(runner, command))
        cells = [f"{common:.2%}",
                 table.verdict(f">= {OVERLAP_TARGET:.0%}", common >= OVERLAP_TARGET)]
    rate = sampled.mispredicted / sampled.edges.total()
    full_rate = full_mispredict_rate(runner, command)
    return [*cells, f"{rate:.3%}", f"{full_rate:.3%}",
            table.verdict(f"within {MISPREDICT_TARGET:.0%}",
                          abs(rate - full_rate) <= MISPREDICT_TARGET * full_rate)]


def report_accuracy(runner: Runner, title: str, programs: Sequence[Program],
                    lengths: Sequence[str]) -> None:
    table.heading(f"Default record -b against a full trace: {title}",
                  "edge overlap", "target", "mispredicted", "in the full trace", "target")
    for program in programs:
        for length in lengths:
            with runner.flagging():
                table.row(f"{program.name}, {length}", *accuracy_cells(runner, program, length))
