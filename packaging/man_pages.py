"""Makes the man pages from the command's --help and from docs/, by way of Markdown and lowdown.

Usage: man_pages.py SKIDLESS DOCS OUTPUT

Section 1 has a page for each command, section 3 docs/library.md, and section 7 the other docs.
"""

import re
import shutil
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

LOWDOWN = ["lowdown", "-s", "-tman", "--out-no-smarty", "--parse-no-metadata", "--parse-no-super",
           "--parse-no-autolink", "--nroff-nolinks"]
# A line of a list in --help, with the more deeply indented lines that continue it.
HELP_ROW = re.compile(r"^ {2,6}(\S.*?)(?: {2,}(.*))?$((?:\n {7,}.*)*)", re.MULTILINE)


class Page(NamedTuple):
    name: str
    section: int

    def __str__(self) -> str:
        return f"**{self.name}**({self.section})"


def command_page(command: str) -> Page:
    return Page("skidless-" + command.replace(" ", "-"), 1)


def topic_page(topic: str) -> Page:
    return Page("libskidless", 3) if topic == "library" else Page(f"skidless-{topic}", 7)


def output_of(*argv: str, text: str = "") -> str:
    return subprocess.run(argv, input=text, stdout=subprocess.PIPE, encoding="utf-8",
                          check=True).stdout


def plain(text: str) -> str:
    """Markdown that shows the text as it is."""
    return re.sub(r"[][\\`*_<>&|#~]", r"\\\g<0>", " ".join(text.split()))


def syntax(text: str) -> str:
    """Markdown for a usage or an option: what is typed in bold, what is replaced in italics."""
    def mark(word: re.Match[str]) -> str:
        return f"*{word[0]}*" if re.fullmatch("[A-Z]+", word[0]) else f"**{word[0]}**"

    return re.sub(r"[\w-]+", mark, plain(text))


def definition(term: str, meaning: str) -> str:
    return f"{term}\n: {meaning}\n"


def rows_of(paragraph: str) -> list[tuple[str, str]]:
    return [(term, first + rest) for term, first, rest in HELP_ROW.findall(paragraph)]


def options(paragraph: str) -> list[str]:
    """A list of options, in which a line at the margin is a heading."""
    blocks = []
    for part in re.split(r"^(\S.*)\n", paragraph, flags=re.MULTILINE):
        if part[:1].strip():
            blocks.append(f"## {plain(part.rstrip(':'))}")
        for term, meaning in rows_of(part):
            lines = [plain(line) for line in meaning.strip().splitlines()]
            # A list of values needs a line of its own if nothing else sets it off.
            text = re.sub(r"(?<=\w)\n(?=(?:[\w\\]+, ){3})", ":\n", "\n".join(lines))
            blocks.append(definition(syntax(term), text.replace("\n", " ")))
    return blocks


def from_help(text: str) -> list[str]:
    """The sections that a --help holds, as blocks of Markdown."""
    head, *paragraphs = text.strip().split("\n\n")
    usage = re.compile(r"^(?:Usage:| +) (skidless.*)\n?", re.MULTILINE)
    sections: dict[str, list[str]] = {
        "SYNOPSIS": ["  \n".join(map(syntax, usage.findall(head)))],
        "DESCRIPTION": [plain(usage.sub("", head))],
        "COMMANDS": [], "OPTIONS": [], "EXIT STATUS": [], "EXAMPLES": [],
    }
    for paragraph in paragraphs:
        title, _, body = paragraph.partition("\n")
        if title == "Commands:":
            sections["COMMANDS"] += [definition(str(command_page(command)), plain(summary))
                                     for command, summary in rows_of(body)]
        elif title == "Examples:":
            sections["EXAMPLES"].append(f"```\n{textwrap.dedent(body)}\n```")
        elif title.startswith("The exit status"):
            sections["EXIT STATUS"].append(plain(paragraph))
        elif rows_of(paragraph):
            sections["OPTIONS"] += options(paragraph)
        else:
            sections["OPTIONS" if sections["OPTIONS"] else "DESCRIPTION"].append(plain(paragraph))
    return [block for title, blocks in sections.items() if blocks
            for block in (f"# {title}", *blocks)]


def table_as_list(table: re.Match[str]) -> str:
    """A terminal is too narrow for most tables, so each row becomes an entry of a list."""
    heads, _, *rows = ([cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)]
                       [1:-1] for line in table[0].splitlines())
    entries = []
    if len(heads) == 2 and all(heads) and heads[1] != "Meaning":
        entries.append(definition(f"*{heads[0]}*", f"*{heads[1]}*"))
    for term, *cells in rows:
        lines = [f"*{head}:* {cell}" if head and len(cells) > 1 else cell
                 for head, cell in zip(heads[1:], cells) if cell]
        if heads[0] and len(cells) > 1:
            term = f"*{heads[0]}:* {term}"
        entries.append(definition(term or "(none)", "  \n    ".join(lines) or "(none)"))
    return "\n".join(entries)


def link_as_reference(link: re.Match[str]) -> str:
    topic = re.fullmatch(r"([\w-]+)\.md(#.*)?", link[2])
    return f"{link[1]} (see {topic_page(topic[1])})" if topic else link[1]


def title_of(doc: str) -> str:
    return doc.partition("\n")[0].removeprefix("# ")


def from_doc(doc: str) -> list[str]:
    blocks = ["# DESCRIPTION"]
    for part in re.split(r"(^```.*?^```$)", doc.partition("\n")[2], flags=re.M | re.DOTALL):
        if not part.startswith("```"):
            part = re.sub(r"(?:^\|.*\n)+", table_as_list, part, flags=re.M)
            part = re.sub(r"\[([^][]+)\]\(([^()\s]+)\)", link_as_reference, part)
            part = re.sub(r"^## (.*)", lambda heading: "# " + heading_case(heading[1]), part,
                          flags=re.M)
            part = re.sub(r"^###", "##", part, flags=re.M)
        blocks.append(part)
    return blocks


def heading_case(heading: str) -> str:
    """Capitals, as in other man pages, unless that would misspell an option or a name."""
    return heading if re.search(r"[`_]|(^| )-", heading) else heading.upper()


def is_about(doc: str, command: str) -> bool:
    """Whether the doc's opening or one of its headings names the command."""
    opening = re.split(r"\n## |\n\|", doc)[0]
    return bool(re.search(rf"(skidless |`){command}\b", opening) or
                re.search(rf"^## (.* and )?`?{command}\b", doc, re.MULTILINE))


def see_also(pages: Iterable[Page]) -> list[str]:
    return ["# SEE ALSO", ", ".join(map(str, pages))]


def for_terminals(roff: str) -> str:
    """lowdown's output is made for print."""
    for pattern, replacement in (
        # A list's entries as tagged paragraphs, which a page break cannot pull apart.
        (r'^\.LP\n(.*)\n\.if n \\\n(?:.*\n){3}\.IP "" 5n$', r".TP 4\n\1"),
        # A terminal has no other typeface, so code is bold in text, and indented in a block.
        (r"\\fC|\\f\(CB|\\f\[CB\]", r"\\fB"),
        (r"\\f\(CI|\\f\[CI\]", r"\\fI"),
        (r"^\.EX\n(?s:.*?)^\.EE$", r".RS 4\n\g<0>\n.RE"),
        # Options and names must not be hyphenated, nor spread apart to fill a line.
        (r"^\.TH .*", r"\g<0>\n.nr HY 0\n.nh\n.ad l"),
    ):
        roff = re.sub(pattern, replacement, roff, flags=re.MULTILINE)
    # Only \- is sure to be the character that a user types, or searches for.
    return "".join(line if line.startswith(".") else re.sub(r"(?<!\\)-", r"\\-", line)
                   for line in roff.splitlines(keepends=True))


def write(folder: Path, page: Page, summary: str, blocks: list[str], footer: list[str]) -> None:
    name = f"{page.name} - {summary[0].lower()}{summary[1:]}"
    markdown = "\n\n".join(["# NAME", name, *blocks]) + "\n"
    roff = output_of(*LOWDOWN, f"-Mtitle={page.name.upper()}", f"-Msection={page.section}",
                     "-Mvolume=skidless manual", *footer, text=markdown)
    path = folder / f"man{page.section}/{page.name}.{page.section}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(for_terminals(roff), encoding="utf-8")


def main(skidless: str, docs_folder: Path, folder: Path) -> None:
    paths = sorted(docs_folder.glob("*.md"))
    docs = {topic_page(path.stem): path.read_text(encoding="utf-8") for path in paths}
    changed = time.gmtime(max(path.stat().st_mtime for path in paths))
    footer = [f"-Msource={output_of(skidless, '--version').strip()}",
              f"-Mdate={time.strftime('%Y-%m-%d', changed)}"]
    overview = output_of(skidless, "--help")
    front = Page("skidless", 1)

    if folder.exists():
        shutil.rmtree(folder)
    topics = [definition(str(page), title_of(doc)) for page, doc in docs.items()]
    write(folder, front, "precise event counts and samples, with or without a PMU",
          [*from_help(overview), "# TOPICS", *topics, *see_also([Page("perf", 1)])], footer)
    for command, _ in rows_of(overview.partition("Commands:\n")[2].partition("\n\n")[0]):
        text = output_of(skidless, *command.split(), "--help")
        blocks = from_help(text)
        # The overview's summaries lean on their neighbours, so take the description's start.
        summary = re.split(r"[.:](?: |$)", blocks[blocks.index("# DESCRIPTION") + 1])[0]
        related = [page for page, doc in docs.items() if is_about(doc, command)]
        write(folder, command_page(command), summary, [*blocks, *see_also([front, *related])],
              footer)
    for page, doc in docs.items():
        write(folder, page, title_of(doc), [*from_doc(doc), *see_also([front])], footer)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
