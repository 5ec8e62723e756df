"""The peak memory of skidless itself: its own process and all that it shares with the program."""

import re
from collections.abc import Sequence
from pathlib import Path

import programs
import table
from runner import MEMORY_TOOLS, TITLES, Runner

# For each tool: how many times as long the second run is, and the target in MB.
LIMITS = {tool: (10, 500) if tool in MEMORY_TOOLS else (5, 200)
          for tool in TITLES if tool != "cachegrind"}


def shared_bytes(pid: int) -> int:
    """Resident in the segments that pid made, with the pages that only the program has touched."""
    titles, *lines = Path("/proc/sysvipc/shm").read_text().splitlines()
    segments = (dict(zip(titles.split(), line.split())) for line in lines)
    return sum(int(segment["rss"]) for segment in segments if int(segment["cpid"]) == pid)


def resident_bytes(pid: int) -> int:
    """The kernel's high-water mark covers a peak that falls between two looks."""
    status = Path(f"/proc/{pid}/status").read_text()
    sizes = {name: 1024 * int(kib) for name, kib in re.findall(r"(\w+):\s+(\d+) kB", status)}
    if not sizes:  # it has just ended
        return 0
    return max(sizes["VmHWM"], sizes["RssAnon"] + sizes["RssFile"] + shared_bytes(pid))


def peak_mb(runner: Runner, tool: str, program: Sequence[str]) -> float:
    seen = []
    runner.run(runner.tool(tool), program, lambda pid: seen.append(resident_bytes(pid)))
    return max(seen) / 1e6


def report_memory(runner: Runner, workloads: Sequence[str], tools: Sequence[str]) -> None:
    table.heading("Peak memory of skidless", "", "usual run", "longer run", "target")
    for workload in workloads:
        for tool in (tool for tool in tools if tool in LIMITS):
            times, limit = LIMITS[tool]
            usual = peak_mb(runner, tool, programs.command(workload))
            longer = peak_mb(runner, tool, programs.lengthened(workload, times))
            table.row(workload, TITLES[tool], f"{usual:.1f} MB", f"{times}x: {longer:.1f} MB",
                      table.verdict(f"< {limit} MB", max(usual, longer) < limit))
