"""Measures the speed, memory and accuracy of skidless, and prints each figure beside its target."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import programs
from accuracy import report_accuracy
from bolt import report_bolt
from builds import report_build
from caches import report_misses, report_threads
from hardware import report_hardware
from interrupts import report_interrupts
from memory import report_memory
from planning import report_planning
from reading import report_reading
from runner import TOOLS, RunFailed, Runner
from speed import report_speed, report_startup
from windows import report_windows

PARTS = ("speed", "startup", "memory", "accuracy", "misses", "threads", "interrupts", "planning",
         "reading", "windows", "build", "hardware", "bolt")


def some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        words = {word.strip().lower() for word in text.split(",")}
        if unknown := words.difference(choices):
            raise argparse.ArgumentTypeError(f"'{min(unknown)}' is not one of {','.join(choices)}")
        return [choice for choice in choices if choice in words]
    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__,
        epilog="To time one pair quickly: ./dev bench -p speed -w lua -t stat -r 1")
    for name, choices in (("parts", PARTS), ("workloads", programs.WORKLOADS), ("tools", TOOLS)):
        parser.add_argument(f"-{name[0]}", f"--{name}", type=some_of(choices), default=choices,
                            metavar="LIST", help=f"some of {','.join(choices)} (default: all)")
    parser.add_argument("-r", "--repeats", type=positive, default=3, metavar="N",
                        help="rounds of each timing (default: %(default)s)")
    parser.add_argument("--timeout", type=positive, default=300, metavar="SECONDS",
                        help="for each run (default: %(default)s)")
    parser.add_argument("--build", type=Path, required=True, metavar="FOLDER",
                        help="the build to measure (./dev gives build/)")
    return parser.parse_args()


def describe_machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{names[0]}, {len(os.sched_getaffinity(0))} CPUs, Linux {os.uname().release}"


def measure(runner: Runner, options: argparse.Namespace) -> None:
    if "speed" in options.parts:
        report_speed(runner, options.workloads, options.tools, options.repeats)
    if "startup" in options.parts:
        report_startup(runner, options.tools, options.repeats)
    if "memory" in options.parts:
        report_memory(runner, options.workloads, options.tools)
    if "accuracy" in options.parts:
        report_accuracy(runner, options.workloads)
    if "misses" in options.parts:
        report_misses(runner, options.workloads)
    if "threads" in options.parts:
        report_threads(runner, options.repeats)
    if "interrupts" in options.parts:
        report_interrupts(runner)
    if "planning" in options.parts:
        report_planning(runner, options.repeats)
    if "windows" in options.parts:
        report_windows(runner, options.workloads, options.repeats)
    if "build" in options.parts:
        report_build(runner, options.tools, options.repeats)
    if "hardware" in options.parts:
        report_hardware(runner, options.workloads, options.repeats)
    if "reading" in options.parts:
        report_reading(runner, options.repeats)
    if "bolt" in options.parts:
        report_bolt(runner, options.repeats)


def main() -> None:
    options = parse_arguments()
    print(describe_machine())
    with tempfile.TemporaryDirectory(prefix="skidless-bench-") as folder:
        programs.put_inputs(Path(folder))
        try:
            measure(Runner(options.build.resolve(), Path(folder), options.timeout), options)
        except (RunFailed, OSError) as failure:
            sys.exit(f"bench: {failure}")


if __name__ == "__main__":
    main()
