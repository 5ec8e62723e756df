"""What a sample costs the driver, by CPU and kind of record. These are counts, not timings."""

import json
import re
from typing import NamedTuple

import table
from runner import Runner

PROGRAM = ["python3", "-c", "pass"]
PERIOD = "307"


class Kind(NamedTuple):
    options: list[str]
    models: list[str]
    targets: dict[str, int]  # the fewest samples for each interrupt


KINDS = {
    "no PEBS": Kind(["-e", "instructions:u"], ["spr"], {}),
    "basic": Kind(["-e", "instructions:upp"], ["snb", "skx", "spr", "ptl"],
                  {"spr": 1000, "ptl": 900}),
    "registers": Kind(["-e", "instructions:upp", "--intr-regs=ax"], ["skx", "spr", "ptl"], {}),
    "LBR": Kind(["-b"], ["snb", "skx", "spr", "ptl"], {"spr": 50, "ptl": 50}),
    "call stack": Kind(["--call-graph", "lbr"], ["skx", "spr", "ptl"], {"spr": 50, "ptl": 50}),
    "counts": Kind(["-e", "{instructions:upp,loads}:S"], ["spr", "lnl", "ptl"], {}),
}


def measure(runner: Runner, model: str, options: list[str]) -> tuple[int, dict[str, int]]:
    """The number of samples, and the driver's statistics."""
    runner.run([str(runner.skidless), "record", "--model", model, "-c", PERIOD,
                "--driver-stats", "driver.json", *options], PROGRAM)
    (samples,) = re.findall(r"wrote ([\d,]+) samples", runner.stderr())
    return int(samples.replace(",", "")), json.loads((runner.folder / "driver.json").read_text())


def report_interrupts(runner: Runner) -> None:
    table.heading(f"The driver's work, with -c {PERIOD}", "samples/interrupt", "bytes/sample",
                  "MSR accesses/sample", "target")
    for name, kind in KINDS.items():
        for model in kind.models:
            samples, stats = measure(runner, model, kind.options)
            batch = samples / max(stats["pmis"], 1)
            target = kind.targets.get(model)
            table.row(f"{model} {name}", f"{batch:.0f}", f"{stats['pebs_bytes'] / samples:.0f}",
                      f"{(stats['msr_reads'] + stats['msr_writes']) / samples:.3f}",
                      table.verdict(f">= {target}", batch >= target) if target else "")
