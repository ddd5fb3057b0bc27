"""Finds a table's header, which may stand below a title, or among the rows after a sort."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from worker.files.columns import ID, LABEL, TEXT, roles_among
from worker.messages.fields import Fields, VerdictFields

SEARCHED_LINES = 50
_WIDEST = 100_000
_FEWEST_RECORDS = 3
# The tab is first so that a table of one column, which any separator fits, keeps its commas.
SEPARATORS = "\t,;|"
# R's write.table, left to itself, puts spaces between quoted cells.
_SPACED = re.compile(r'"[^"]*+" (?:"|\S++\s*+$)')


class Header(NamedTuple):
    names: list[str]
    line: int
    """Counted from 1; 0 for a table that has no header."""
    separator: str
    skipped: int
    """The number of lines above the first record."""
    is_quoted: bool = False
    doubtful_line: int = 0
    """A line that is passed over as a title, although it would fit as a record."""


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def candidate(cells: Sequence[str], line: int, separator: str = "") -> Header:
    return Header([cell.strip().lstrip("\ufeff") for cell in cells], line, separator, line)


def line_candidates(lines: Sequence[str]) -> list[Header]:
    """The lines that are not blank, each split at each separator."""
    rows = (
        candidate(
            next(csv.reader([text[:_WIDEST]], delimiter=mark, skipinitialspace=True)), line, mark
        )._replace(is_quoted=text.startswith('"'))
        for line, text in enumerate(lines[:SEARCHED_LINES], 1)
        for mark in SEPARATORS + " " * bool(_SPACED.match(text))
    )
    return [row for row in rows if not is_blank(row.names)]


def best_header(candidates: Iterable[Header], fields: Fields) -> Header | None:
    """The row that names the text column and the most other roles; None if none names the text.

    `candidates` are the first rows, each split in every way that it could be.
    """
    rows = [row for row in candidates if not is_blank(row.names)]
    headers = [row for row in rows if _could_be_header(row, rows[0].line, fields)]
    if not headers:
        return None
    best = max(headers, key=lambda row: _merit(row, rows, fields))
    # Files joined end to end repeat their header.
    header = next(row for row in headers if row.names == best.names)
    others = [row for row in rows if row.separator == header.separator and row.names != best.names]
    if _has_row_names(header, others):
        return header._replace(names=["", *header.names])
    skipped = _title_lines(header, others, fields)
    full = (row for row in others if len(row.names) == len(header.names) > 1 and all(row.names))
    doubtful_line = next((row.line for row in full if row.line <= skipped), 0)
    return header._replace(skipped=skipped, doubtful_line=doubtful_line)


def _has_row_names(header: Header, rows: Sequence[Header]) -> bool:
    """R starts each row with its number, and gives that column no name."""
    wide = [row.names for row in rows if len(row.names) == len(header.names) + 1]
    numbers = {cells[0] for cells in wide if cells[0].isdecimal() and cells[-1]}
    fitting = sum(len(row.names) == len(header.names) for row in rows)
    # Elsewhere a cell too many is more likely a comma in a text.
    is_like_r = header.line == 1 and (header.is_quoted or header.separator == "\t")
    return is_like_r and len(numbers) == len(wide) > fitting


def _title_lines(header: Header, rows: Sequence[Header], fields: Fields) -> int:
    """A sort moves rows above the header. Unlike a title's lines, they share their labels."""
    width = len(header.names)
    fitting = [row for row in rows if len(row.names) == width]
    above = [row for row in fitting if row.line < header.line]
    if labels := LABEL.candidates(header.names, fields.label_field):
        at = header.names.index(labels[0])
        counts = Counter(row.names[at] for row in fitting if row.names[at])
        below = {row.names[at] for row in fitting if row.line > header.line}
        touches = bool(above) and above[-1].line == header.line - 1
        records = [
            row
            for row in above
            if counts[row.names[at]] > 1 and (touches or row.names[at] in below)
        ]
    else:
        records = above if len(above) == header.line - 1 > 1 else []
        records = [row for row in records if width > 1 and all(row.names)]
    if not records:
        return header.line
    return next(row.line for row in above if row is records[0] or all(row.names)) - 1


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
    return sum(map(bool, roles_among(row.names, fields)))


def _could_be_header(row: Header, first_line: int, fields: Fields) -> bool:
    if isinstance(fields, VerdictFields):
        return bool(ID.candidates(row.names, fields.id_field))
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
