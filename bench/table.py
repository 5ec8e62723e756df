"""Prints figures a row at a time, as they are measured, in Markdown."""


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row("", *columns)
    print("|---" * (len(columns) + 1) + "|")


def row(label: str, *cells: str) -> None:
    print(f"| {label:<28} |" + "".join(f" {cell:>14} |" for cell in cells), flush=True)


def verdict(target: str, met: bool) -> str:
    return f"{target} {'met' if met else 'MISSED'}"
