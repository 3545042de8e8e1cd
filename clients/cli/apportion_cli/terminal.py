"""Prints tables and callers' text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def print_rows(words: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A table with these headings. A cell is never read as markup."""
    table = Table(
        *(Column(name, overflow="fold") for name in words),
        *(Column(name, justify="right", no_wrap=True) for name in numbers),
        box=box.SIMPLE,
    )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def printable(text: str) -> str:
    """A caller's text, with no way to drive the terminal."""
    return text if text.isprintable() else repr(text)
