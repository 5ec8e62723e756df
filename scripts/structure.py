"""Fails if folders of the source include each other in a cycle, or if a tag names two types."""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"


def folder_cycles(files: dict[Path, str]) -> list[str]:
    """Checks each level of folders, so that a cycle cannot hide in two subfolders."""
    uses: dict[Path, set[Path]] = defaultdict(set)
    for path, text in files.items():
        for name in re.findall(r'^#include "(.+/.+)"', text, re.MULTILINE):
            for depth in range(1, len(path.parts) + len(Path(name).parts)):
                user, used = (Path(*one.parent.parts[:depth]) for one in (path, Path(name)))
                if user != used:
                    uses[user].add(used)
                    break
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return ["include cycle: " + " <- ".join(map(str, error.args[1]))]
    return []


def repeated_tags(files: dict[Path, str]) -> list[str]:
    places = defaultdict(list)
    for path, text in files.items():
        for tag in re.findall(r"\b(?:struct|union|enum) (\w+) \{", text):
            places[tag].append(str(path))
    return [f"{tag} is defined in {' and '.join(paths)}"
            for tag, paths in places.items() if len(paths) > 1]


def main() -> None:
    files = {path.relative_to(SOURCE): path.read_text() for path in sorted(SOURCE.rglob("*.[ch]"))}
    sys.exit("\n".join(folder_cycles(files) + repeated_tags(files)) or None)


if __name__ == "__main__":
    main()
