"""Splits CSV, TSV and their relatives into columns.

One regular expression, made for the table's header, takes the wanted cells out of a whole block.
It is quicker than `csv.reader`, which builds every cell, and it resumes at the next line after a
broken quote, where `csv.reader` swallows rows. Records that do not fit the header go to `csv`.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

from worker.files.header import Header
from worker.files.table import TOTAL, Cells, Table
from worker.messages.any_shape import MAX_MESSAGE_BYTES

csv.field_size_limit(MAX_MESSAGE_BYTES)

_LINE_END = r"(?:[\r\n]++|\Z)"
_SPARE_CELLS = 20
_ESCAPED = re.compile(r'\\(["\\])')


class Grammar:
    """The regular expressions for one table. None of them backtracks into a cell.

    A quote inside a quoted cell is doubled, or with `backslashes` written as Spark does: \\".
    """

    def __init__(self, header: Header, table: Table, padded: bool, backslashes: bool) -> None:
        self.backslashes = backslashes
        self._table = table
        self._names = header.names
        self._separator = re.escape(header.separator)
        self._padding = " *+" if padded else ""
        self._bare = rf'(?!")[^{self._separator}\r\n]*+'
        # Many tab-separated files have no quoting, so what looks like one cell is several rows.
        self._may_be_unquoted = header.separator == "\t" and len(header.names) > 1
        self.record = cache(self._record)

    def _record(self, more_follows: bool) -> re.Pattern[str]:
        """Groups: two for each wanted cell (quoted, bare), an unfinished record, and a misfit."""
        unfinished = self._unfinished() if more_follows else "(?!)"
        return re.compile(rf"(?!\Z)(?:{self._row()}|({unfinished})|({self._misfit()}))")

    def _inside_quotes(self, barred: str = "") -> str:
        if self.backslashes:
            return rf'[^"\\{barred}]*+(?>(?:\\[\s\S][^"\\{barred}]*+)*)'
        return f'[^"{barred}]*+(?>(?:""[^"{barred}]*+)*)'

    def _cell(self, quoted: str, captured: bool = False) -> str:
        form = '(?:"({})"|({}))' if captured else '(?:"{}"|{})'
        return self._padding + form.format(quoted, self._bare)

    def _row(self) -> str:
        table = self._table
        quoted = self._inside_quotes(barred="\t" if self._may_be_unquoted else "")
        cells = [self._cell(quoted, at in table.wanted) for at in range(len(self._names))]
        # In place of a text, these may mark a blank row, a repeated header or a row of totals.
        names = "|".join(map(re.escape, filter(None, self._names)))
        doubtful = rf'[ "\ufeff]*+(?:(?:{names}|{TOTAL})[ "]*+)?(?:[{self._separator}\r\n]|\Z)'
        cells[table.text_at] = f"(?!{doubtful}){cells[table.text_at]}"
        return self._separator.join(cells) + _LINE_END

    def _leading_cells(self) -> str:
        # Bounded, or quotes that never balance would have each line scan the rest of the block.
        most = len(self._names) + _SPARE_CELLS
        return f"(?>(?:{self._cell(self._inside_quotes())}{self._separator}){{0,{most}}})"

    def _unfinished(self) -> str:
        return rf'{self._leading_cells()}{self._padding}"{self._inside_quotes()}\Z'

    def _misfit(self) -> str:
        """A record with sound quotes, else one line: so every character is in some match."""
        sound = self._leading_cells() + self._cell(self._inside_quotes()) + _LINE_END
        misfit = rf"{sound}|[^\r\n]*+{_LINE_END}"
        if not self._may_be_unquoted:
            return misfit
        whole_row = rf"(?:[^\t\r\n]*+\t){{{len(self._names) - 1}}}[^\t\r\n]*+{_LINE_END}"
        return f"{whole_row}(?={whole_row})|{misfit}"


class RecordSplitter:
    def __init__(self, header: Header, header_text: str, table: Table) -> None:
        self._separator = header.separator
        self._padded = f"{header.separator} " in header_text
        self._newline = "\r" if header_text.endswith("\r") else "\n"
        self._line = header.skipped + 1
        self._grammars = [Grammar(header, table, self._padded, each) for each in (False, True)]

    def split(self, blocks: Iterable[str]) -> Iterator[Cells]:
        """Each block ends at a line's end, which may be inside a quoted cell."""
        unfinished = ""
        for block in blocks:
            is_overdue = len(unfinished) > MAX_MESSAGE_BYTES
            cells, unfinished = self._split_best(unfinished + block, not is_overdue)
            yield cells
        yield self._split_best(unfinished, more_follows=False)[0]

    def _split_best(self, text: str, more_follows: bool) -> tuple[Cells, str]:
        """With the grammar that has served so far, unless the other leaves fewer misfits."""
        cells, unfinished = self._split(text, self._grammars[0], more_follows)
        if cells.odd and '\\"' in text:
            other = self._split(text, self._grammars[1], more_follows)
            if _misfits(*other) < _misfits(cells, unfinished):
                self._grammars.reverse()
                cells, unfinished = other
        self._line += text.count(self._newline) - unfinished.count(self._newline)
        return cells, unfinished

    def _split(self, text: str, grammar: Grammar, more_follows: bool) -> tuple[Cells, str]:
        pattern = grammar.record(more_follows)
        pieces: list[Any] = pattern.split(text)
        stride = pattern.groups + 1
        *cells, unfinished_records, misfits = (pieces[group::stride] for group in range(1, stride))
        if unfinished := "".join(filter(None, unfinished_records[-1:])):
            for column in cells:
                column.pop()
        columns = [
            [bare if quoted is None else _ESCAPED.sub(r"\1", quoted) for quoted, bare in pairs]
            if grammar.backslashes
            else [bare if quoted is None else quoted.replace('""', '"') for quoted, bare in pairs]
            for pairs in map(zip, cells[::2], cells[1::2], strict=True)
        ]
        odd = {}
        if any(misfits):
            odd = {at: self._cells_of(each, grammar) for at, each in enumerate(misfits) if each}
        lines = partial(self._starting_lines, text, pattern, self._line)
        return Cells(columns, odd, lines), unfinished

    def _cells_of(self, record: str, grammar: Grammar) -> list[str] | None:
        reader = csv.reader(
            [record],
            delimiter=self._separator,
            skipinitialspace=self._padded,
            escapechar="\\" if grammar.backslashes else None,
            strict=True,
        )
        try:
            return next(reader)
        except csv.Error:
            return record.rstrip("\r\n").split("\t") if self._separator == "\t" else None

    def _starting_lines(self, text: str, pattern: re.Pattern[str], line: int) -> list[int]:
        lines = []
        for record in pattern.finditer(text):
            lines.append(line)
            line += record[0].count(self._newline)
        return lines


def _misfits(cells: Cells, unfinished: str) -> tuple[int, int]:
    """The records with broken quotes, and all that do not fit. An unfinished one hides its own."""
    hidden = len(unfinished.splitlines())
    return hidden + list(cells.odd.values()).count(None), hidden + len(cells.odd)
