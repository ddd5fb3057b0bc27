"""Finds the columns of a table that is read by column numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from worker.files.columns import LABEL, TEXT
from worker.files.header import SEPARATORS, Header
from worker.files.input_file import FileError
from worker.messages.fields import Fields

_SAMPLED_LINES = 1000
_MANY_ROWS = 20
_QUOTED = re.compile(r'"[^"]*+"')


class Split(NamedTuple):
    """How the first lines divide at one separator."""

    separator: str
    width: int
    """The most common number of cells."""
    share: float
    """Of the records, those that have this width."""
    tight_share: float
    """Those that also look like no sentence: no space follows a separator, no quote is parted."""


def is_by_number(fields: Fields) -> bool:
    return (fields.text_field or "").isdecimal()


def agreed_split(lines: Sequence[str], fields: Fields) -> Split:
    """The separator and width on which most lines agree."""
    names = (fields.text_field, fields.label_field, fields.id_field, *fields.extras)
    needed = max(int(name) for name in names if name and name.isdecimal())

    def kind(split: Split) -> tuple[bool, ...]:
        is_tab = split.separator == "\t" and split.share >= 0.5  # No sentence has tabs.
        return is_tab, split.share > 0.5, split.tight_share > 0, split.width >= needed

    lines = lines[:_SAMPLED_LINES]
    splits = [_split_at(separator, lines) for separator in SEPARATORS]
    # In many tab-separated files a quote is just a character.
    unquoted = _split_at("\t", [line.replace('"', "") for line in lines])
    splits[0] = max(splits[0], unquoted, key=lambda split: split.share)
    splits.sort(key=lambda split: (kind(split), split.tight_share, split.share), reverse=True)
    best, second = splits[:2]
    if needed == 1 and best.tight_share <= 0.5:
        return best if kind(best)[0] else Split("\t", 1, 1, 1)
    if kind(best) == kind(second) and second.tight_share > max(0.5, 0.9 * best.tight_share):
        raise FileError(
            f"its lines divide evenly at both {best.separator!r} and {second.separator!r}; "
            "add a first line that names the columns"
        )
    return best


def _split_at(separator: str, lines: Sequence[str]) -> Split:
    records = list(_records(separator, lines))
    widths = Counter(width for width, _ in records if width > 1)
    tight = Counter(width for width, is_tight in records if width > 1 and is_tight)
    if not widths:
        return Split(separator, 1, 0, 0)
    votes = tight or widths
    width = max(sorted(votes), key=votes.__getitem__)
    return Split(separator, width, widths[width] / len(records), tight[width] / len(records))


def _records(separator: str, lines: Sequence[str]) -> Iterator[tuple[int, bool]]:
    """Each record's width, and whether it is tight."""
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    with suppress(csv.Error):
        for cells in reader:
            text, start = "".join(lines[start : reader.line_num]), reader.line_num
            unquoted = _QUOTED.sub("", text)
            if text.strip():
                is_parted = unquoted.count(separator) != len(cells) - 1
                yield len(cells), not is_parted and f"{separator} " not in unquoted


def numbered_header(rows: Sequence[Header], width: int, separator: str, fields: Fields) -> Header:
    """The names 1, 2, 3 and so on. If one of the first `rows` is a header, it is passed over."""
    numbers = [str(at + 1) for at in range(width)]
    fitting = [row for row in rows if row.separator == separator and len(row.names) == width]
    cells = [dict(zip(numbers, row.names, strict=True)) for row in fitting]
    texts = [row.get(fields.text_field or "", "") for row in cells]
    labels = [row.get(fields.label_field or "", "") for row in cells]
    # As in "v1,v2": one word for a text, and a label that no other row has.
    stands_out = (
        len(fitting) > max(_MANY_ROWS, 4 * len(set(labels)))
        and labels.count(labels[0]) == 1
        and len(texts[0].split()) == 1
    )
    is_named = LABEL.usual_among(labels[:1]) and labels.count(labels[0]) == 1
    if stands_out or is_named or TEXT.usual_among(texts[:1]):
        return Header(numbers, fitting[0].line, separator, fitting[0].line)
    return Header(numbers, 0, separator, 0)
