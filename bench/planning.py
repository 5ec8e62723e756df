"""The time to plan a long list of events, with the loading of Intel's list."""

import json
import os
import random
import statistics
import subprocess
import time
from pathlib import Path

import table
from runner import RunFailed, Runner

EVENTS = 300
TARGET_SECONDS = 0.2
LISTS = {"knl": "knightslanding", "skx": "skylakex", "spr": "sapphirerapids",
         "lnl": "lunarlake_lioncove"}


def some_names(folder: Path, model: str) -> str:
    (path,) = folder.glob(f"**/{LISTS[model]}_core.json")
    names = [event["EventName"] for event in json.loads(path.read_text())["Events"]]
    return ",".join(random.Random(1).sample([name for name in names if "." in name], EVENTS))


def seconds_for(argv: list[str], timeout: float) -> float:
    start = time.perf_counter()
    result = subprocess.run(argv, capture_output=True, timeout=timeout, check=False)
    seconds = time.perf_counter() - start
    if result.returncode:
        raise RunFailed(f"plan: exit status {result.returncode}\n{result.stderr.decode()}")
    return seconds


def report_planning(runner: Runner, repeats: int) -> None:
    beside = Path(__file__).resolve().parents[2] / "shared/perfmon"
    folder = Path(os.environ.get("SKIDLESS_EVENT_LISTS", beside))
    table.heading(f"Planning {EVENTS} events, loading included", "plan", "plan --pack", "target")
    if not folder.is_dir():
        print("skipped: set SKIDLESS_EVENT_LISTS to a copy of github.com/intel/perfmon")
        return
    for model in LISTS:
        plan = [str(runner.build / "skidless"), "plan", "--model", model, "--event-lists",
                str(folder), "-e", some_names(folder, model)]
        times = [statistics.median(seconds_for(argv, runner.timeout) for _ in range(repeats))
                 for argv in (plan, [*plan, "--pack"])]
        table.row(model, *(f"{seconds:.3f} s" for seconds in times),
                  table.verdict(f"< {TARGET_SECONDS} s", max(times) < TARGET_SECONDS))
