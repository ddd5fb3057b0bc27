"""CSV, TSV and their relatives. A broken quote costs one reported row, never its neighbours."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from worker.files.header import SEARCHED_LINES, Header, candidate
from worker.files.request import Block, Request
from worker.files.table import UNBALANCED, Record, Table
from worker.messages.any_shape import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from _csv import Reader

# The tab is first so that a table of one column, which any separator fits, keeps its commas.
SEPARATORS = "\t,;|"

csv.field_size_limit(MAX_MESSAGE_BYTES)


def header_candidates(lines: list[str]) -> list[Header]:
    return [
        candidate(
            next(csv.reader([text[:100_000]], delimiter=separator, skipinitialspace=True)),
            line,
            separator,
        )
        for line, text in enumerate(lines[:SEARCHED_LINES], 1)
        for separator in SEPARATORS
    ]


def read_delimited(
    header: Header, first: list[str], rest: Iterable[list[str]], request: Request
) -> Iterator[Block]:
    table = Table(header, request)
    padded = header.line > 0 and f"{header.separator} " in first[header.line - 1]
    splitter = RecordSplitter(header, padded)
    for lines in chain([first[header.line :]], rest):
        yield table.read(splitter.feed(lines))
    yield table.read(splitter.feed([], last=True))


class RecordSplitter:
    """Runs `csv.reader` over blocks of lines, and picks it up again when it trips."""

    def __init__(self, header: Header, padded: bool) -> None:
        self._separator = header.separator
        self._width = len(header.names)
        self._padded = padded
        self._unfinished: list[str] = []
        self._next_line = header.line + 1

    def feed(self, block: list[str], last: bool = False) -> Iterator[Record]:
        """The records that end in this block."""
        lines, first_line = self._unfinished + block, self._next_line
        tabbed = self._separator == "\t" and self._width > 1
        start = 0
        while start < len(lines):
            offset = start
            reader = self._reader(map(lines.__getitem__, range(start, len(lines))))
            try:
                for cells in reader:
                    end = offset + reader.line_num
                    if tabbed and end - start > 1 and self._are_whole_rows(lines[start:end]):
                        yield from self._each_alone(lines[start:end], first_line + start)
                    else:
                        yield first_line + start, cells
                    start = end
            except csv.Error as error:
                end = offset + reader.line_num
                cut_by_block = "end of data" in str(error) and not last
                if cut_by_block and sum(map(len, lines[start:])) <= MAX_MESSAGE_BYTES:
                    break
                # An open quote swallowed lines up to one that may well start a good record.
                end = max(end - 1, start + 1)
                yield from self._each_alone(lines[start:end], first_line + start)
                start = end
        self._unfinished, self._next_line = lines[start:], first_line + start

    def _reader(self, lines: Iterable[str]) -> "Reader":
        return csv.reader(
            lines, delimiter=self._separator, skipinitialspace=self._padded, strict=True
        )

    def _are_whole_rows(self, lines: list[str]) -> bool:
        return all(line.count("\t") == self._width - 1 for line in lines)

    def _each_alone(self, lines: list[str], first_line: int) -> Iterator[Record]:
        for line, text in enumerate(lines, first_line):
            try:
                yield line, next(self._reader([text]))
            except csv.Error:
                # Many tab-separated files have no quoting: there a quote is just a character.
                tabs = self._separator == "\t"
                yield line, text.rstrip("\r\n").split("\t") if tabs else UNBALANCED
