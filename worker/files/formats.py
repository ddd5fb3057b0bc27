"""Tells a file's format from its first bytes, and from its name where they leave doubt."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from worker.files.columns import TEXT, Request
from worker.files.delimited import RecordSplitter
from worker.files.header import best_header, line_candidates, looks_like_a_table, widest
from worker.files.input_file import (
    DecodedBlock,
    FileError,
    InputFile,
    decode,
    split_lines,
    whole_lines,
)
from worker.files.json_rows import array_items, numbered, read_messages
from worker.files.table import Table
from worker.messages.decoder import Decoded
from worker.messages.rows import Rows
from worker.messages.values import as_text, clean_column

logger = logging.getLogger(__name__)

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FOREIGN_MAGIC = {b"PAR1": "Parquet", b"ARROW1": "Arrow", b"\x28\xb5\x2f\xfd": "Zstandard"}
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".xls"}
_ARRAY_OR_INDENTED = re.compile(r"\s*+(?:\[\s*+(?:\{|\]\s*+$|$)|\{[ \t]*+[\r\n])")
# A Twitter archive's tweets.js is a JSON array after this.
_ARCHIVE_ASSIGNMENT = re.compile(r"\Awindow\.YTD\.[\w.]+ = ")
_JSON_LINE = re.compile(r'\s*+"?\{\s*+\\?["\'}]')


def read_blocks(source: InputFile, request: Request) -> Iterator[DecodedBlock]:
    blocks = source.blocks()
    first = next(blocks, b"")
    if first.startswith(_WORKBOOK_MAGIC):
        from worker.files.workbook import read_workbook

        return read_workbook(b"".join([first, *blocks]), request)
    for magic, name in _FOREIGN_MAGIC.items():
        if first.startswith(magic):
            raise FileError(f"{name} is not read; save it as CSV or JSON Lines")
    if ".msgpack" in source.suffixes:
        raise FileError("msgpack is read only from Kafka; save it as CSV or JSON Lines")

    texts = decode(source.name, first, blocks)
    head = ""
    while not head.strip() and (text := next(texts, "")):
        head += text
    if not head.strip():
        return iter(())
    head = _ARCHIVE_ASSIGNMENT.sub("", head)
    texts = chain([head], texts)
    if _ARRAY_OR_INDENTED.match(head):
        return read_messages(array_items(texts), request, bare_text=False)
    if _JSON_LINE.match(head) or source.suffixes & _JSON_SUFFIXES:
        return read_messages(numbered(whole_lines(texts)), request, bare_text=source.is_stdin)
    return _read_lines(whole_lines(texts), source, request)


def _read_lines(
    blocks: Iterator[str], source: InputFile, request: Request
) -> Iterator[DecodedBlock]:
    """A table, or failing that one text a line."""
    first = next(blocks)
    fields = request.fields
    lines = split_lines(first)
    rows = line_candidates(lines)
    header = best_header(rows, fields)
    needs_columns = request.need_labels or fields.text_field or fields.extras
    may_be_plain = not (needs_columns or source.suffixes & _TABLE_SUFFIXES or "\0" in first)
    if may_be_plain and not looks_like_a_table(lines, header, fields):
        return _read_plain_text(chain([first], blocks), request)
    if header is None:
        names = widest([row for row in rows if row.line == rows[0].line]).names if rows else []
        error = TEXT.missing(names, fields.text_field)
        raise FileError(f"{error} (by number, from 1, if there is no header)")
    table = Table(header, request)
    splitter = RecordSplitter(header, lines[max(header.line - 1, 0)], table)
    return map(table.read, splitter.split(chain(["".join(lines[header.line :])], blocks)))


def _read_plain_text(blocks: Iterable[str], request: Request) -> Iterator[DecodedBlock]:
    logger.info("%s: no header found, so each line is one text", request.file)
    for contents, lines in numbered(blocks):
        texts = list(map(str.strip, contents))
        _, refused = clean_column(texts, as_text)
        rows = Rows(range(len(texts)), [None] * len(texts), texts, [None] * len(texts))
        failures = [refusal.at(at) for at, refusal in refused.items()]
        yield DecodedBlock(Decoded(rows.without(refused), 0, failures), lines.copy)
