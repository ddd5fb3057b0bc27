"""Finds a table's header, which may stand below a title."""

import csv
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from worker.files.columns import ID, LABEL, TEXT
from worker.messages.fields import Fields

SEARCHED_LINES = 50
_WIDEST = 100_000
_FEWEST_RECORDS = 3
# The tab is first so that a table of one column, which any separator fits, keeps its commas.
SEPARATORS = "\t,;|"


class Header(NamedTuple):
    names: list[str]
    line: int
    """Counted from 1; 0 for a table that has no header."""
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
        numbers = [str(at + 1) for at in range(len(first.names))]
        top_text = dict(zip(numbers, first.names, strict=True)).get(fields.text_field or "", "")
        return Header(numbers, first.line if TEXT.usual_among([top_text]) else 0, first.separator)
    return None


def looks_like_a_table(lines: Sequence[str], header: Header | None, fields: Fields) -> bool:
    """As against lines of text, of which one such as "Thanks, great content" is no header."""
    if header and _roles(header, fields) > 1:
        return True
    lines = [line[:_WIDEST] for line in lines[:SEARCHED_LINES]]
    top, opening = next(((at, line) for at, line in enumerate(lines, 1) if line.strip()), (0, ""))
    if header and header.line == top:
        is_prose = f"{header.separator} " in opening
        return not is_prose if len(header.names) > 1 else bool(TEXT.usual_among(header.names))
    return any(_has_even_columns(lines[top - 1 :], mark) for mark in SEPARATORS)


def _has_even_columns(lines: Sequence[str], separator: str) -> bool:
    records = [record for record in csv.reader(lines, delimiter=separator) if record]
    widths = set(map(len, records[:_FEWEST_RECORDS] + records[:-1]))  # The last may be cut short.
    is_even = len(records) >= _FEWEST_RECORDS and len(widths) == 1 and widths != {1}
    return is_even and not any(cell.startswith(" ") for cell in records[0])


def widest(rows: Sequence[Header]) -> Header:
    return max(rows, key=lambda row: len(row.names))


def standing(header: Header, fields: Fields) -> tuple[bool, int]:
    """For choosing between tables: a pivot table's "Count of text" is not the text."""
    return bool(TEXT.usual_among(header.names)), _roles(header, fields)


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
