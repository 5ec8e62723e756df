"""The benchmark set: four of Debian's programs, each with about a second of work."""

import random
import string
from pathlib import Path

WORKLOADS = ("xz", "sqlite", "lua", "python")
PYTHON = "/usr/bin/python3"  # Debian's build, whatever comes first in PATH
INPUTS = Path(__file__).resolve().parent / "workloads"
TEXT_BYTES = 3_000_000


def generate_text() -> bytes:
    """Lines of made-up words, some far more common than others, as in a language."""
    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 10)))
             for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    drawn = rng.choices(words, weights, k=TEXT_BYTES // 3)
    lines = (" ".join(drawn[start:start + 10]) for start in range(0, len(drawn), 10))
    return "\n".join(lines).encode()[:TEXT_BYTES]


def put_inputs(folder: Path) -> None:
    for path in INPUTS.glob("*.*"):
        (folder / path.name).write_bytes(path.read_bytes())
    (folder / "text.txt").write_bytes(generate_text())


def command(workload: str) -> list[str]:
    return {
        "xz": ["xz", "-6", "-T1", "-c", "text.txt"],
        "sqlite": ["sqlite3", ":memory:", ".read queries.sql"],
        "lua": ["lua5.4", "trees.lua"],
        "python": [PYTHON, "words.py"],
    }[workload]


def lengthened(workload: str, times: int) -> list[str]:
    """The same work so many times over, in one process."""
    return {
        "xz": command("xz") + ["text.txt"] * (times - 1),
        "sqlite": command("sqlite") + [".open :memory:", ".read queries.sql"] * (times - 1),
        "lua": ["lua5.4", "-e", f"for _ = 1, {times} do dofile('trees.lua') end"],
        "python": [PYTHON, "-c",
                   f"import runpy\nfor _ in range({times}): runpy.run_path('words.py')"],
    }[workload]
