"""Tables whose cells are always plain text, never markup or escapes."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from worker.terminal import printable

Cell = str | Text


def styled(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], numeric: bool = True) -> Text:
    """The first column names the row. Unlike rich's tables, this never cuts a figure short."""
    lines = [[styled(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    if header:
        lines.insert(0, [styled(title, "bold") for title in header])
    for place, column in enumerate(zip(*lines, strict=True)):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("right" if numeric and place else "left", width)
    joined = [Text("  ").join(line) for line in lines]
    for line in joined:
        line.rstrip()
    return Text("\n").join(joined)


def facts(rows: Iterable[Sequence[Cell]]) -> Text:
    return table([], rows, numeric=False)


def show(*blocks: Text) -> None:
    Console().print(Text("\n\n").join(blocks), soft_wrap=True)
