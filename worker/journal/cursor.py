"""A place in the journal: the part of the fold that needs no model."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, Self

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from worker.journal.records import (
    Begin,
    Checkpoint,
    Claim,
    Entry,
    Erased,
    Labelled,
    Record,
    ResetMark,
    Restore,
    Source,
)
from worker.journal.tombstones import Tombstones

# About a tenth of a second's work, in characters of text or their equivalent.
_BATCH_WORK = 6_000_000
_EXAMPLE_WORK, _RECORD_WORK = 100, 1000


class Cursor(Struct):
    """How far a reader has come, and what it needs to judge the next record."""

    journal: str
    """The journal's UUID."""
    topic_id: bytes
    began_at: int
    """The offset of the record that carries the UUID."""
    position: int
    """The offset of the next record."""
    seen: int = 0
    """How many examples have been admitted. They are numbered from 1, for good."""
    marks: dict[Source, int] = field(default_factory=dict)
    """The high-water mark of each source: the offset of its last example."""
    mark_times: dict[Source, int] = field(default_factory=dict)
    """The timestamps of those examples."""
    tombstones: Tombstones = field(default_factory=Tombstones)
    changed_at: int = -1
    """The offset of the last restore or checkpoint that counted."""
    checkpoint: Checkpoint | None = None
    group: str | None = None
    imports: list[str] = field(default_factory=list)
    """The provenance of each snapshot that came from elsewhere."""
    settings: list[dict[str, Any]] = field(default_factory=list)
    """All the settings that the journal has had."""

    @classmethod
    def after(cls, topic_id: bytes, offset: int, first: Begin | Restore) -> Self:
        cursor = cls(str(first.begins), topic_id, offset, offset + 1)
        if isinstance(first, Restore):
            cursor._import(first)
        return cursor

    def heeds(self, record: Restore | Checkpoint) -> bool:
        """One that was written without knowing of another is void, and its writer tries again."""
        if isinstance(record, Restore) and record.begins:
            return False
        return record.position is None or self.changed_at < record.position

    def admit(self, offset: int, record: Record | None) -> Labelled | None:
        """Move past one record; return its examples, bar replays and erased ids."""
        self.position = offset + 1
        match record:
            case Labelled():
                new = self._sift(record, self.marks, self.mark_times)
                self.seen += len(new)
                return new
            case Restore() if self.heeds(record):
                self.changed_at = offset
                if record.provenance != self.journal:
                    self._import(record)
            case Checkpoint() if self.heeds(record):
                self.changed_at, self.checkpoint = offset, record
            case Erased(hashes):
                self.tombstones = self.tombstones.with_hashes(hashes)
            case ResetMark(source, only_at) if only_at in (None, self.mark_of(source)):
                self.marks.pop(source, None)
                self.mark_times.pop(source, None)
            case Claim(group, takes_over) if takes_over or self.group is None:
                self.group = group
        return None

    def admit_all(self, batch: Iterable[Entry]) -> Labelled | None:
        admitted = [new for entry in batch if (new := self.admit(*entry))]
        return Labelled.joined(admitted) if admitted else None

    def would_admit(self, record: Labelled) -> Labelled:
        return self._sift(record, dict(self.marks), {})

    def numbers_of(self, just_admitted: Labelled) -> NDArray[np.int64]:
        return np.arange(self.seen - len(just_admitted), self.seen) + 1

    def mark_of(self, source: Source) -> tuple[int, int | None]:
        return self.marks.get(source, -1), self.mark_times.get(source)

    @property
    def cut(self) -> int:
        return self.checkpoint.cut if self.checkpoint else 0

    def _sift(
        self, record: Labelled, marks: dict[Source, int], times: dict[Source, int]
    ) -> Labelled:
        highest, fresh, last_rows = [marks.get(source, -1) for source in record.sources], [], {}
        for row, index in enumerate(record.source_indexes):
            if record.offsets[row] > highest[index]:
                highest[index], last_rows[index] = record.offsets[row], row
                fresh.append(row)
        for index, row in last_rows.items():
            source = record.sources[index]
            marks[source], times[source] = record.offsets[row], record.times[row]
        if self.tombstones:
            is_erased = self.tombstones.covers(record.ids).tolist()
            fresh = [row for row in fresh if not is_erased[row]]
        return record if len(fresh) == len(record) else record.take(fresh)

    def _import(self, record: Restore) -> None:
        """What a snapshot from another journal has learned must not be learned again."""
        self.imports.append(record.provenance)
        for source, mark in record.marks:
            if mark > self.marks.get(source, -1):
                self.marks[source] = mark
                self.mark_times.pop(source, None)


def batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Neighbouring records of examples with the same columns, or any other record alone.

    A slow stream writes one example a record, and folding those one by one would be slow.
    """
    for _, alike in groupby(entries, _kind):
        batch, work = [], 0
        for offset, record in alike:
            batch.append((offset, record))
            work += _work(record)
            if work >= _BATCH_WORK:
                yield batch
                batch, work = [], 0
        if batch:
            yield batch


def _kind(entry: Entry) -> bool | None:
    _, record = entry
    return record.groups is None if isinstance(record, Labelled) else None


def _work(record: Record | None) -> int:
    if not isinstance(record, Labelled):
        return _BATCH_WORK
    return sum(map(len, record.texts)) + _EXAMPLE_WORK * len(record) + _RECORD_WORK
