"""Tells a file's format from its first bytes, and from its name where they leave doubt."""

import codecs
import logging
import re
from collections.abc import Iterator
from itertools import chain

from worker.files.columns import Request, no_header
from worker.files.delimited import RecordSplitter
from worker.files.header import best_header, line_candidates, looks_like_a_table, widest
from worker.files.headerless import agreed_split, is_by_number, numbered_header
from worker.files.input_file import (
    ZIP_MAGIC,
    DecodedBlock,
    FileError,
    InputFile,
    encoding_of,
    split_lines,
    whole_lines,
)
from worker.files.json_rows import read_messages
from worker.files.splitting import array_items, numbered, parquet_rows
from worker.files.table import Table
from worker.files.text_lines import is_fasttext, read_text_lines
from worker.messages.fields import FileFields

logger = logging.getLogger(__name__)

_WORKBOOK_MAGIC = (ZIP_MAGIC, b"\xd0\xcf\x11\xe0")
# These would otherwise pass for lines of text.
_FOREIGN_BYTES = {
    "Arrow": rb"ARROW1|\xff{4}",
    "Avro": rb"Obj\x01",
    "ORC": rb"ORC[\x00-\x1f]",
    "SQLite": rb"SQLite format 3\0",
    "PDF": rb"%PDF-",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a tar, 7z or RAR archive": rb"(?s).{257}ustar[\0 ][0 ]|7z\xbc\xaf|Rar!\x1a",
}
_FOREIGN_TEXT = {
    "Weka's ARFF": r"(?i)\s*+(?:%[^\n]*+\s*+)*@relation\s[\s\S]*?^@attribute\s",
    "XML or HTML": r"(?i)\s*+<(?:\?xml|!doctype|html|table)\b",
    "RTF": r"\{\\rtf",
}
_SHORT_FILE_CHARACTERS = 20_000
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".xls"}
_ARRAY_OR_INDENTED = re.compile(r"\s*+(?:\[\s*+(?:\{|\]\s*+$|$)|\{[ \t]*+[\r\n])")
# A Twitter archive's tweets.js is a JSON array after this.
_ARCHIVE_ASSIGNMENT = re.compile(r"\Awindow\.YTD\.[\w.]+ = ")
_COMMA_AFTER_OBJECT = re.compile(r"\},(?=[\r\n]|\Z)")
_JSON_LINE = re.compile(r'\s*+"?\{\s*+\\?["\'}]')


def read_blocks(source: InputFile, request: Request) -> Iterator[DecodedBlock]:
    blocks = source.blocks()
    if not (first := next(blocks, b"")):
        return iter(())
    if first.startswith(_WORKBOOK_MAGIC):
        from worker.files.workbook import read_workbook

        return read_workbook(b"".join([first, *blocks]), request)
    if first.startswith(b"PAR1"):
        return read_messages(parquet_rows(source.whole(first, blocks)), request, bare_text=False)
    _refuse_foreign(first, _FOREIGN_BYTES)
    if ".msgpack" in source.suffixes:
        raise FileError("msgpack is read only from Kafka; save it as CSV or JSON Lines")
    given = request.fields.encoding if isinstance(request.fields, FileFields) else None
    encoding = given or encoding_of(first)
    if not given and not encoding.lower().startswith("utf"):
        logger.info("%s: read as %s; if that is wrong, give --encoding", source.name, encoding)
    return _read_text(
        codecs.iterdecode(chain([first], blocks), encoding, "replace"), source, request
    )


def _refuse_foreign[Head: (bytes, str)](head: Head, patterns: dict[str, Head]) -> None:
    for name, pattern in patterns.items():
        if re.match(pattern, head, re.MULTILINE):
            raise FileError(f"it is {name}, which is not read; save it as CSV or JSON Lines")


def _read_text(texts: Iterator[str], source: InputFile, request: Request) -> Iterator[DecodedBlock]:
    head = ""
    while not head.strip() and (text := next(texts, "")):
        head += text
    if not head.strip():
        return iter(())
    head = _ARCHIVE_ASSIGNMENT.sub("", head.removeprefix("\ufeff"))
    _refuse_foreign(head, _FOREIGN_TEXT)
    texts = chain([head], texts)
    if _ARRAY_OR_INDENTED.match(head):
        return read_messages(array_items(texts), request, bare_text=False)
    if _JSON_LINE.match(head) or source.suffixes & _JSON_SUFFIXES:
        lines = (_COMMA_AFTER_OBJECT.sub("}", block) for block in whole_lines(texts))
        return read_messages(numbered(lines), request, bare_text=source.is_stdin)
    return _read_lines(whole_lines(texts), source, request)


def _read_lines(
    blocks: Iterator[str], source: InputFile, request: Request
) -> Iterator[DecodedBlock]:
    """A table, or failing that one text a line."""
    first = next(blocks)
    if not source.is_live and len(first) < _SHORT_FILE_CHARACTERS:
        first += next(blocks, "")  # Its last line, if that has no line end.
    fields = request.fields
    lines = split_lines(first)
    rows = line_candidates(lines)
    header = best_header(rows, fields)
    if header is None and is_by_number(fields):
        split = agreed_split(lines, fields)
        header = numbered_header(rows, split.width, split.separator, fields)
    if not (fields.text_field or fields.extras) and is_fasttext(lines):
        return read_text_lines(chain([first], blocks), request, labelled=True)
    needs_columns = request.need_labels or fields.text_field or fields.extras
    may_be_plain = not (needs_columns or source.suffixes & _TABLE_SUFFIXES or "\0" in first)
    if may_be_plain and not looks_like_a_table(lines, header, fields):
        return read_text_lines(chain([first], blocks), request, labelled=False)
    if header is None:
        names = widest([row for row in rows if row.line == rows[0].line]).names if rows else []
        error = no_header(names, fields)
        raise FileError(f"{error} (by number, from 1, if there is no header)")
    table = Table(header, request)
    splitter = RecordSplitter(header, lines[max(header.line - 1, 0)], table)
    return map(table.read, splitter.split(chain(["".join(lines[header.skipped :])], blocks)))
