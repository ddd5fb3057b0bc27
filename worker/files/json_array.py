"""Cuts a JSON array, or indented objects one after another, into messages without loading it."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from worker.files.input_file import FileError
from worker.messages.any_shape import MAX_MESSAGE_BYTES

Messages = tuple[list[str], list[int]]
"""Messages, and the line on which each starts."""

_BETWEEN_ITEMS = re.compile(r"[\s,\[\]]*")
# Only an item's end is wanted here. What it holds is for the message decoder to judge.
_SCANNER = json.JSONDecoder(strict=False, parse_int=len)


def array_items(texts: Iterable[str]) -> Iterator[Messages]:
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
            except (ValueError, RecursionError):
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
