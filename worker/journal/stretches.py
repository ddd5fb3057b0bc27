"""Records that are folded together, as a slow stream writes only one example a record."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from worker.journal.records import Entry, Labelled, Record

# About a tenth of a second's work, in characters of text or their equivalent.
_STRETCH_WORK = 6_000_000
_EXAMPLE_WORK, _RECORD_WORK = 100, 1000


def stretches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Neighbouring records of examples with the same columns, or any other record alone."""
    for _, alike in groupby(entries, _kind):
        stretch, work = [], 0
        for offset, record in alike:
            stretch.append((offset, record))
            work += _work(record)
            if work >= _STRETCH_WORK:
                yield stretch
                stretch, work = [], 0
        if stretch:
            yield stretch


def _kind(entry: Entry) -> bool | None:
    _, record = entry
    return record.groups is None if isinstance(record, Labelled) else None


def _work(record: Record | None) -> int:
    if not isinstance(record, Labelled):
        return _STRETCH_WORK
    return sum(map(len, record.texts)) + _EXAMPLE_WORK * len(record) + _RECORD_WORK
