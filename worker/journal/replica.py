"""The fold: a model kept equal to a prefix of the journal."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import replace

from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import Capture, Snapshot, capture, decode
from worker.journal.cursor import Cursor, batches
from worker.journal.history import Folded, applied, bring_up, refold
from worker.journal.lineage import Lineage, Origin, Skips
from worker.journal.records import Begin, Checkpoint, Entry, Labelled, Restore
from worker.journal.spans import Spans
from worker.journal.topic import Journal

log = logging.getLogger(__name__)


class Replica:
    def __init__(self, model: Model, cursor: Cursor, lineage: Lineage) -> None:
        self.model = model
        self.cursor = cursor
        self.lineage = lineage
        self.lock: AbstractContextManager[object] = nullcontext()
        """Held while the model learns, for those who read it from another thread."""
        self.on_long_work: Callable[[], None] = lambda: None
        """Called often while one record takes long. It may raise."""

    @classmethod
    def at_beginning(cls, journal: Journal) -> Self:
        """At the earliest place from which the journal can still be folded."""
        if (beginning := journal.beginning()) is None:
            raise TallybirdError(f"the journal {journal.name} is empty; no worker has used it")
        offset, record = beginning
        if isinstance(record, Checkpoint):
            return cls.at_checkpoint(journal, record)
        cursor, lineage = Cursor.after(journal.topic_id, offset, record), Lineage()
        if isinstance(record, Begin):
            words = msgspec.msgpack.decode(journal.read_blob(record.lexicon))
            model = Model(Settings.from_preset(**record.settings), words)
        else:
            adopted = decode(journal.read_blob(record.blob)).model
            model = adopted.emptied()
            if adopted.version:  # An empty one names its encoder's weights, or is of format 1.
                adopted.succeed(model)
                model, lineage = adopted, lineage.after_import(record, 0)
        cursor.settings = [model.settings.as_dict()]
        return cls(model, cursor, lineage)

    @classmethod
    def at_checkpoint(cls, journal: Journal, record: Checkpoint) -> Self:
        snapshot = decode(journal.read_blob(record.snapshot))
        model, origin = snapshot.model, Origin.of(snapshot.origin)
        assert origin
        if not snapshot.is_current:
            cursor = replace(origin.cursor, checkpoint=record)
            model = refold(journal, Origin(cursor, origin.lineage.after_checkpoint(record)), model)
            model.succeed(snapshot.model)
        return cls(model, origin.cursor, origin.lineage)

    @classmethod
    def resumed(cls, journal: Journal, stored: Snapshot | None) -> Self:
        """At the stored model, if that is a prefix of this journal; else at the beginning."""
        origin = Origin.of(stored.origin) if stored else None
        if stored and origin and not origin.rebuilt and journal.led_to(origin.cursor):
            # An outdated model is better than none, where the journal cannot replace it.
            is_best = stored.is_current or not journal.holds_history(origin.cursor)
            if is_best and origin.cursor.position >= journal.start():
                return cls(stored.model, origin.cursor, origin.lineage)
        return cls.at_beginning(journal)

    @property
    def origin(self) -> Origin:
        return Origin(self.cursor, self.lineage)

    def capture(self) -> Capture:
        with self.lock:
            return capture(self.model, self.origin.stored())

    def skip_gap(self, journal: Journal) -> None:
        """Go on from the checkpoint, if the records that come next were deleted behind one."""
        if self.cursor.position < journal.start():
            ahead = Replica.at_beginning(journal)
            with self.lock:
                self.model, self.cursor, self.lineage = ahead.model, ahead.cursor, ahead.lineage
            log.info("Went on from the journal's checkpoint, at version %d", self.model.version)

    def fold(self, journal: Journal, batch: Sequence[Entry]) -> Folded | None:
        """Apply one of the journal's `batches`, which starts at the cursor's position."""
        offset, record = batch[0]
        if record is None:
            log.warning("Ignored a foreign message at offset %d of %s", offset, journal.name)
        elif isinstance(record, Restore) and self.cursor.heeds(record):
            self._restore(journal, record)
        elif isinstance(record, Checkpoint) and self.cursor.heeds(record):
            self.lineage = self.lineage.after_checkpoint(record)
        labelled = self.cursor.admit_all(batch)
        return self._learn(labelled) if labelled else None

    def follow(self, journal: Journal, end: int | None = None) -> Iterator[Folded]:
        """Fold up to `end`, by default the journal's present end."""
        end = journal.end() if end is None else end
        for batch in batches(journal.read(self.cursor.position, end)):
            if folded := self.fold(journal, batch):
                yield folded
        self.cursor.position = max(self.cursor.position, end)

    def catch_up(self, journal: Journal, end: int | None = None) -> Self:
        for _ in self.follow(journal, end):
            pass
        return self

    def _learn(self, new: Labelled) -> Folded | None:
        with self.lock:
            version = self.model.version
            outcomes = self.model.learn(new.for_model())
        versions = version + np.cumsum(applied(outcomes), dtype=np.int64)
        return Folded(new, self.cursor.numbers_of(new), versions, outcomes)

    def _restore(self, journal: Journal, record: Restore) -> None:
        """Whatever can fail comes before the first change, so a retry starts clean."""
        snapshot, cursor = decode(journal.read_blob(record.blob)), self.cursor
        origin = Origin.of(snapshot.origin) if record.provenance == cursor.journal else None
        if origin is None:
            model, lineage = snapshot.model, self.lineage.after_import(record, cursor.seen)
        else:
            lineage = self._format_1_lineage(origin) if record.position is None else origin.lineage
            model = self._completed(journal, snapshot, origin.cursor, Origin(cursor, lineage))
        if model.settings.as_dict() not in cursor.settings:
            cursor.settings.append(model.settings.as_dict())
        with self.lock:
            model.succeed(self.model)
            self.model, self.lineage = model, lineage

    def _completed(
        self, journal: Journal, snapshot: Snapshot, stands_at: Cursor, target: Origin
    ) -> Model:
        if snapshot.is_current or not journal.holds_history(target.cursor):
            return bring_up(journal, snapshot.model, stands_at, target)
        return refold(journal, target, snapshot.model, self.on_long_work)

    def _format_1_lineage(self, origin: Origin) -> Lineage:
        """Of the later examples, a rebuilt model learns those not skipped; a rollback, none."""
        later = Spans.between(origin.cursor.seen + 1, self.cursor.seen)
        if origin.rebuilt:
            later &= self.lineage.skips.numbers
        return replace(origin.lineage, skips=origin.lineage.skips | Skips(later))
