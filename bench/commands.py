"""Times every command and every call of the library on a small and a large input.

In each table the slowest for its input comes first. Growth is the large input's time for each unit
over the small one's: above 1, the time grows faster than the input.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import table
from programs import BY_NAME, LENGTHS
from runner import Runner

LIBRARY = "library"  # in place of a command: a call that library_client makes
RUNNING = ("stat", "stat -d", "record", "record -b", "record -g", "record -b --windows",
           "mem record", "c2c record", "library count", "library sample")
# For each recording: how it is made, and the periods of the small and the large one.
RECORDINGS = {
    "branches": ("record -b -e instructions:upp -o {}", (400_009, 20_011)),
    "stacks": ("record -g -e instructions:upp -o {}", (200_003, 10_007)),
    "memory": ("mem record -o {}", (20_011, 1009)),
    "sharing": ("c2c record -o {}", (2003, 101)),
    "pebs": ("record -e instructions:upp --raw-pebs {}", (40_009, 2003)),
}
READING = {
    "branches": ("report -i {}", "report --all -b -i {}", "report --blocks -i {}",
                 "report --sort srcline -i {}", "report --summary -i {}", "report --json -i {}",
                 "report --annotate _PyEval_EvalFrameDefault -i {}", "script -i {}",
                 "script --json -i {}", "diff {} {}", "library read {}"),
    "stacks": ("report --children -i {}", "report --callers _PyEval_EvalFrameDefault -i {}",
               "report --folded -i {}", "report --html report.html -i {}"),
    "memory": ("mem report -i {}",),
    "sharing": ("c2c report -i {}",),
    "pebs": ("decode -i {}", "decode --json -i {}", "library decode {}"),
}
PLANNING = ("plan -e {}", "plan --pack -e {}", "library plan {}")
EVENTS = (50, 1000)
WITHOUT_INPUT = ("--version", "list", "list --json", "doctor")


@dataclass
class Timing:
    label: str
    sizes: Sequence[float]  # of the small and the large input
    seconds: Sequence[float]

    def cost(self, which: int) -> float:
        return self.seconds[which] / self.sizes[which]


def argv_of(runner: Runner, command: str, operand: str = "") -> list[str]:
    first, *rest = command.replace("{}", operand).split()
    if first == LIBRARY:
        return [str(runner.build / "bench/library_client"), *rest]
    return [str(runner.skidless), first, *rest]


def seconds_for(runner: Runner, argv: Sequence[str], repeats: int) -> float:
    return median(runner.time(argv) for _ in range(repeats))


def time_on(runner: Runner, command: str, operands: Sequence[str], sizes: Sequence[float],
            repeats: int) -> Timing:
    label = re.sub(r"( -[ie])? \{\}| _Py\w+| report.html", "", command)  # without its operands
    return Timing(label, sizes, [seconds_for(runner, argv_of(runner, command, operand), repeats)
                                 for operand in operands])


def show(title: str, unit: str, timings: Sequence[Timing]) -> None:
    table.heading(title, f"small, {unit}", "time", f"large, {unit}", "time",
                  f"ms for each {unit}", "growth")
    for timing in sorted(timings, key=lambda timing: -timing.cost(1)):
        cells = (cell for size, seconds in zip(timing.sizes, timing.seconds)
                 for cell in (f"{size:.4g}", f"{seconds:.3f} s"))
        table.row(timing.label, *cells, f"{1000 * timing.cost(1):,.2f}",
                  f"{timing.cost(1) / timing.cost(0):.2f}")


def time_running(runner: Runner, repeats: int) -> list[Timing]:
    programs = [BY_NAME["xz"].command(runner, length) for length in LENGTHS]

    def seconds(tool: Sequence[str]) -> list[float]:
        return [median(runner.run(tool, program) for _ in range(repeats)) for program in programs]

    native = seconds([])
    return [Timing(command, native, seconds(argv_of(runner, command))) for command in RUNNING]


def time_reading(runner: Runner, kind: str, repeats: int) -> list[Timing]:
    program = (BY_NAME["python"].command(runner, "short") if kind != "sharing"
               else [str(runner.build / "bench/word_count"), "4", "16"])
    recorder, periods = RECORDINGS[kind]
    names = ("small.input", "large.input")
    for name, period in zip(names, periods):
        runner.run([*argv_of(runner, recorder, name), "-c", str(period)], program)
    sizes = [(runner.folder / name).stat().st_size / 1e6 for name in names]
    return [time_on(runner, command, names, sizes, repeats) for command in READING[kind]]


def report_commands(runner: Runner, repeats: int) -> None:
    show(f"Running xz; its size is its native time (median of {repeats})", "s",
         time_running(runner, repeats))
    show("Reading a file", "MB",
         [timing for kind in READING for timing in time_reading(runner, kind, repeats)])
    lists = [",".join(f"r{1 + n // 8:02x}{0xc4 + n % 8:02x}" for n in range(count))
             for count in EVENTS]
    show("Planning raw events", "event",
         [time_on(runner, command, lists, EVENTS, repeats) for command in PLANNING])
    table.heading("Without an input", "time")
    for seconds, command in sorted(((seconds_for(runner, argv_of(runner, command), repeats), command)
                                    for command in WITHOUT_INPUT), reverse=True):
        table.row(command, f"{seconds:.3f} s")
