"""Tables whose cells are always plain text, never markup or escapes."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from worker.cli.terminal import printable

Cell = str | Text
# Wider than any table, so that no figure is ever cut short to fit.
UNLIMITED_WIDTH = 100_000


def styled(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], numeric: bool = True) -> Table:
    """The first column names the row. A header of empty strings is left out."""
    grid = Table(box=None, pad_edge=False, show_header=any(header))
    for place, title in enumerate(header):
        grid.add_column(styled(title), justify="right" if numeric and place else "left")
    for row in rows:
        grid.add_row(*(styled(cell) if isinstance(cell, str) else cell for cell in row))
    return grid


def facts(rows: Iterable[Sequence[Cell]]) -> Table:
    return table(["", ""], rows, numeric=False)


def show(*blocks: Table | Text) -> None:
    console = Console(width=UNLIMITED_WIDTH)
    for place, block in enumerate(blocks):
        if place:
            console.line()
        console.print(block)
