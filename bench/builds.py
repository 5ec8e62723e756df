"""A parallel build of many small files, where start-up is most of the work."""

from collections.abc import Sequence

import table
from runner import TITLES, Runner
from speed import median_ratio, take_turns

FILES = 100
TARGET = 4  # times the native time
SOURCE = """\
#include <stdio.h>
#include <string.h>

int count_{number}(const char *text)
{{
	int words = 0;

	for (size_t i = 0; i < strlen(text); i++)
		words += text[i] == ' ' && text[i + 1] > {number};
	return printf("%d\\n", words);
}}
"""


def report_build(runner: Runner, tools: Sequence[str], repeats: int) -> None:
    tools = [tool for tool in tools if tool in ("stat", "record", "windows")]
    folder = runner.folder / "sources"
    folder.mkdir()
    for number in range(FILES):
        (folder / f"{number}.c").write_text(SOURCE.format(number=number))
    (folder / "Makefile").write_text(
        "CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n")

    table.heading(f"make -j2 of {FILES} small files (median of {repeats})",
                  "native", *(TITLES[tool] for tool in tools))
    rounds = take_turns(runner, tools, ["make", "-sBj2", "-C", folder.name], repeats)
    ratios = (median_ratio(rounds, tool, "native") for tool in tools)
    table.row("gcc -O2", f"{rounds[0]['native']:.2f} s",
              *(table.verdict(f"{ratio:.2f}x <= {TARGET}x", ratio <= TARGET) for ratio in ratios))
