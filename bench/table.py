"""Prints figures a row at a time, as they are measured."""


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}")
    row("", *columns)


def row(label: str, *cells: str) -> None:
    print((f"{label:<16}" + "".join(f"{cell:>20}" for cell in cells)).rstrip(), flush=True)


def verdict(target: str, met: bool) -> str:
    return f"{target} {'met' if met else 'MISSED'}"
