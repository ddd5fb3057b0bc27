"""The part of the fold that needs no model: how far it has read, and what it has seen."""

from collections.abc import Iterable
from typing import Any, Self

import msgspec
import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from model_store.errors import TallybirdError
from worker.journal.records import Blob, Entry, Labelled, Record, ResetMark, Restore, Source

# The first and last of a run of examples, numbered from 1 in journal order.
Span = tuple[int, int]


class Lineage(Struct, frozen=True):
    """What a model is made of: an imported snapshot, plus later examples, less those skipped."""

    base: Blob | None = None
    since: int = 0
    """How many examples came before the base."""
    skips: tuple[Span, ...] = ()

    def skipped(self, seen: int) -> NDArray[np.bool_]:
        """A flag for each of the journal's first `seen` examples."""
        flags = np.zeros(seen, bool)
        for first, last in self.skips:
            flags[first - 1 : last] = True
        return flags

    def wanted(self, seen: int) -> NDArray[np.bool_]:
        """Which of those examples the model learns."""
        flags = ~self.skipped(seen)
        flags[: self.since] = False
        return flags

    def skipping(self, skipped: NDArray[np.bool_]) -> Self:
        edges = np.flatnonzero(np.diff(skipped, prepend=False, append=False))
        skips = zip((edges[::2] + 1).tolist(), edges[1::2].tolist(), strict=True)
        return msgspec.structs.replace(self, skips=tuple(skips))


class Cursor(Struct):
    """Stored in each snapshot as its origin."""

    journal: str
    """The journal's UUID."""
    topic_id: bytes
    began_at: int
    """The offset of the record that carries the UUID."""
    position: int
    """The offset of the next record to fold."""
    lineage: Lineage
    seen: int = 0
    """How many examples have passed the marks."""
    marks: dict[Source, int] = field(default_factory=dict)
    """The high-water mark of each source: the offset of its last example."""
    settings: list[dict[str, Any]] = field(default_factory=list)
    """All the settings that the journal has had."""
    rebuilt: bool = False
    """True for a model from `rebuild`, which is not the one in service."""

    def admit(self, offset: int, record: Record | None) -> Labelled | None:
        """Move past one record; return those of its examples that lie above the marks."""
        self.position = offset + 1
        if isinstance(record, ResetMark):
            self.marks.pop(record.source, None)
        if isinstance(record, Restore) and not record.begins and record.provenance != self.journal:
            # What a snapshot from another journal has learned must not be learned again.
            for source, mark in record.marks:
                self.marks[source] = max(mark, self.marks.get(source, -1))
        if not isinstance(record, Labelled):
            return None
        marks, fresh = [self.marks.get(source, -1) for source in record.sources], []
        for row, index in enumerate(record.source_indexes):
            if record.offsets[row] > marks[index]:
                marks[index] = record.offsets[row]
                fresh.append(row)
        self.marks.update(zip(record.sources, marks, strict=True))
        self.seen += len(fresh)
        return record if len(fresh) == len(record) else record.take(fresh)

    def admit_all(self, batch: Iterable[Entry]) -> Labelled | None:
        admitted = [new for entry in batch if (new := self.admit(*entry))]
        return Labelled.joined(admitted) if admitted else None

    def to_origin(self) -> dict[str, Any]:
        # Marks go as pairs: most msgpack readers refuse a map whose keys are arrays.
        fields = msgspec.structs.asdict(self) | {"marks": list(self.marks.items())}
        origin: dict[str, Any] = msgspec.to_builtins(fields, builtin_types=[bytes])
        return origin

    @classmethod
    def from_origin(cls, origin: dict[str, Any]) -> Self:
        try:
            marks = {tuple(source): mark for source, mark in origin["marks"]}
            return msgspec.convert(origin | {"marks": marks}, cls)
        except (KeyError, TypeError, ValueError) as error:
            raise TallybirdError(
                f"the snapshot's place in its journal cannot be read ({error}); use another"
            ) from error
