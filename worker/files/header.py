"""Finds a table's header, which may stand below a title."""

import csv
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from worker.files.columns import ID, LABEL, TEXT
from worker.messages.fields import Fields

SEARCHED_LINES = 50
_WIDEST = 100_000
# The tab is first so that a table of one column, which any separator fits, keeps its commas.
SEPARATORS = "\t,;|"


class Header(NamedTuple):
    names: list[str]
    line: int
    """Counted from 1; 0 for a table that has no header, whose columns are named by number."""
    separator: str = ""


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def candidate(cells: Sequence[str], line: int, separator: str = "") -> Header:
    return Header([cell.strip().lstrip("\ufeff") for cell in cells], line, separator)


def line_candidates(lines: Sequence[str]) -> list[Header]:
    """The lines that are not blank, each split at each separator."""
    rows = (
        candidate(
            next(csv.reader([text[:_WIDEST]], delimiter=mark, skipinitialspace=True)), line, mark
        )
        for line, text in enumerate(lines[:SEARCHED_LINES], 1)
        for mark in SEPARATORS
    )
    return [row for row in rows if not is_blank(row.names)]


def best_header(candidates: Iterable[Header], fields: Fields) -> Header | None:
    """The row that names the text column and the most other roles; None if none names the text.

    `candidates` are the first rows, each split in every way that it could be.
    """
    rows = [row for row in candidates if not is_blank(row.names)]
    headers = [row for row in rows if _could_be_header(row, rows[0].line, fields)]
    if headers:
        best = max(headers, key=lambda row: _merit(row, rows, fields))
        # Files joined end to end repeat their header.
        return next(row for row in headers if row.names == best.names)
    if rows and (fields.text_field or "").isdecimal():
        first = widest(rows)
        return Header([str(at + 1) for at in range(len(first.names))], 0, first.separator)
    return None


def widest(rows: Sequence[Header]) -> Header:
    return max(rows, key=lambda row: len(row.names))


def _roles(row: Header, fields: Fields) -> int:
    given = ((TEXT, fields.text_field), (LABEL, fields.label_field), (ID, fields.id_field))
    return sum(bool(role.candidates(row.names, name)) for role, name in given)


def _could_be_header(row: Header, first_line: int, fields: Fields) -> bool:
    if not TEXT.candidates(row.names, fields.text_field):
        return False
    if row.line == first_line:
        return not (fields.text_field or "").isdecimal() or row.names[:2] == ["0", "1"]
    if fields.text_field:
        return not fields.text_field.isdecimal()
    # Further down, a tweet that happens to end in "text" must not pass for a header.
    return bool(TEXT.usual_among(row.names)) or _roles(row, fields) > 1


def _merit(row: Header, rows: Sequence[Header], fields: Fields) -> tuple[int, ...]:
    """A title can name one role by chance; the true header then shows by the row below it."""
    roles, width = _roles(row, fields), len(row.names)
    below = (other for other in rows if other.line > row.line and other.separator == row.separator)
    fits = width > 1 and len(next(below, row).names) == width
    return roles, roles > 1 or fits, -row.line, width
