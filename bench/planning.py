"""The time to plan a long list of events, with the loading of Intel's list."""

import json
import os
import random
from pathlib import Path

import table
from commands import seconds_for
from runner import Runner

EVENTS = 300
TARGET_SECONDS = 0.2
LISTS = {"knl": "knightslanding", "skx": "skylakex", "spr": "sapphirerapids",
         "lnl": "lunarlake_lioncove"}


def some_names(folder: Path, model: str) -> str:
    (path,) = folder.glob(f"**/{LISTS[model]}_core.json")
    names = [event["EventName"] for event in json.loads(path.read_text())["Events"]]
    return ",".join(random.Random(1).sample([name for name in names if "." in name], EVENTS))


def report_planning(runner: Runner, repeats: int) -> None:
    beside = Path(__file__).resolve().parents[2] / "shared/perfmon"
    folder = Path(os.environ.get("SKIDLESS_EVENT_LISTS", beside))
    table.heading(f"Planning {EVENTS} events, loading included", "plan", "plan --pack", "target")
    if not folder.is_dir():
        print("skipped: set SKIDLESS_EVENT_LISTS to a copy of github.com/intel/perfmon")
        return
    for model in LISTS:
        plan = [str(runner.skidless), "plan", "--model", model, "--event-lists",
                str(folder), "-e", some_names(folder, model)]
        times = [seconds_for(runner, argv, repeats) for argv in (plan, [*plan, "--pack"])]
        table.row(model, *(f"{seconds:.3f} s" for seconds in times),
                  table.verdict(f"< {TARGET_SECONDS} s", max(times) < TARGET_SECONDS))
