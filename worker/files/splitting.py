"""Cuts JSON and Parquet files into one JSON message for each row."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from worker.files.columns import LABEL, TEXT
from worker.files.input_file import FileError, split_lines
from worker.messages.any_shape import MAX_MESSAGE_BYTES
from worker.messages.deserialise import Document, parse_text
from worker.messages.refusals import RefusalError
from worker.messages.shapes import at_path, text_of, unwrap
from worker.messages.values import spell

Messages = tuple[list[str], list[int]]
"""Messages, and the line on which each starts."""

_BETWEEN_ITEMS = re.compile(r"[\s,\[\]]*")
# Only an item's end is wanted here. What it holds is for the message decoder to judge.
_SCANNER = json.JSONDecoder(strict=False, parse_int=len)
_PAGE_KEYS = ("data", "statuses", "tweets", "posts", "results", "items", "records", "rows")
_PARQUET_ROWS = 2000
_as_json = json.JSONEncoder(default=spell).encode


def numbered(blocks: Iterable[str]) -> Iterator[Messages]:
    """The lines that are not blank."""
    first = 1
    for block in map(split_lines, blocks):
        if any(map(str.isspace, block)):
            lines = [line for line, text in enumerate(block, first) if not text.isspace()]
            yield [block[line - first] for line in lines], lines
        else:
            yield block, list(range(first, first + len(block)))
        first += len(block)


def array_items(texts: Iterable[str]) -> Iterator[Messages]:
    """The items of an array, or indented objects one after another, without loading them all.

    ijson would refuse the whole file for one NaN or raw line break, and gives no line numbers.
    """
    pending, line, open_brackets = "", 1, 0
    for text in chain(texts, [None]):
        pending += text or ""
        items: list[str] = []
        lines: list[int] = []
        at = 0
        while True:
            gap = _BETWEEN_ITEMS.match(pending, at)[0]  # type: ignore[index]
            at += len(gap)
            line += gap.count("\n")
            open_brackets += gap.count("[") - gap.count("]")
            try:
                _, end = _SCANNER.raw_decode(pending, at)
            except ValueError, RecursionError:
                break
            items.append(pending[at:end])
            lines.append(line)
            line += items[-1].count("\n")
            at = end
        pending = pending[at:]
        if items:
            yield items, lines
        if len(pending) > MAX_MESSAGE_BYTES or (text is None and (pending or open_brackets)):
            raise FileError(
                f"the JSON from line {line:,} on is broken, cut off or one huge value; "
                "mend it, or save it as JSON Lines"
            )


def page_rows(message: str, text_field: str | None) -> list[Document] | None:
    """The rows of a page of an API's results, such as {"data": [...]}; None for other messages."""
    try:
        page = parse_text(message)
        if not isinstance(page, dict) or unwrap(page):
            return None
    except RefusalError, RecursionError:
        return None  # The decoder will report it.
    if at_path(page, text_field or "text") is not None:
        return None
    for key in _PAGE_KEYS:
        rows = page.get(key)
        if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            others = [name for name in page if name != key]
            is_row = TEXT.candidates(others, None) or LABEL.usual_among(others)
            return None if is_row else [_with_fullest_text(row, page) for row in rows]
    return [] if at_path(page, "meta.result_count") == 0 else None


def _with_fullest_text(row: Document, page: Document) -> Document:
    """A retweet's original is among the page's includes."""
    return row | {"text": text_of(row, page, None)} if "includes" in page and "text" in row else row


def pages_opened(block: Messages, text_field: str | None) -> Messages:
    messages: list[str] = []
    lines: list[int] = []
    for message, line in zip(*block, strict=True):
        rows = page_rows(message, text_field)
        messages += [message] if rows is None else map(_as_json, rows)
        lines += [line] * (len(messages) - len(lines))
    return messages, lines


def parquet_rows(file: IO[bytes]) -> Iterator[Messages]:
    """As messages, so that nested columns and lists of labels mean what they do in JSON."""
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise FileError(
            'Parquet needs an extra; install it with pip install ".[parquet]"'
        ) from None
    first = 1
    try:
        # Without a buffer, each column of a row group would be read whole.
        table = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        for batch in table.iter_batches(_PARQUET_ROWS):
            yield list(map(_as_json, batch.to_pylist())), list(range(first, first + len(batch)))
            first += len(batch)
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise FileError(f"it is not readable as Parquet ({error}); fetch it again") from None
