"""The fold: a model kept equal to a prefix of the journal."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from model_store.data import Outcome, Outcomes
from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.snapshots.format import Capture, capture, decode
from worker.journal.cursor import Cursor, Lineage
from worker.journal.records import Entry, Labelled, Restore, batches
from worker.journal.topic import Journal

log = logging.getLogger(__name__)


class Folded(NamedTuple):
    """The new examples of one batch, and what became of each."""

    examples: Labelled
    outcomes: Outcomes
    first_version: int
    """The model's version before them."""

    def versions(self) -> NDArray[np.int64]:
        """The model's version after each example."""
        applied = np.isin(self.outcomes, (Outcome.LEARNED, Outcome.CORRECTED))
        return self.first_version + np.cumsum(applied, dtype=np.int64)


class Replica:
    def __init__(self, model: Model, cursor: Cursor) -> None:
        self.model = model
        self.cursor = cursor
        self.lock: AbstractContextManager[object] = nullcontext()
        """Held while the model learns, for those who read it from another thread."""

    @classmethod
    def at_beginning(cls, journal: Journal) -> Self:
        if (beginning := journal.beginning()) is None:
            raise TallybirdError(f"the journal {journal.name} is empty; no worker has used it")
        offset, record = beginning
        model, _ = _unpack(journal, record)
        cursor = Cursor(str(record.begins), journal.topic_id, offset, offset + 1, Lineage())
        if model.version:
            model.succeed(Model(model.settings, model.lexicon))
            cursor.lineage = Lineage(record.blob)
        cursor.marks = dict(record.marks)
        cursor.settings = [model.settings.as_dict()]
        return cls(model, cursor)

    def capture(self) -> Capture:
        with self.lock:
            return capture(self.model, self.cursor.to_origin())

    def fold(self, journal: Journal, batch: Sequence[Entry]) -> Folded | None:
        """Apply one of the journal's `batches`, which starts at the cursor's position."""
        offset, record = batch[0]
        if record is None:
            log.warning("Ignored a foreign message at offset %d of %s", offset, journal.name)
        elif isinstance(record, Restore) and not record.begins:
            self._restore(journal, record)
        labelled = self.cursor.admit_all(batch)
        return self._learn(labelled) if labelled else None

    def follow(self, journal: Journal) -> Iterator[Folded]:
        """Fold up to the journal's present end."""
        for batch in batches(journal.read(self.cursor.position)):
            if folded := self.fold(journal, batch):
                yield folded

    def replay(self, journal: Journal, until: Cursor) -> None:
        """Learn what the lineage wants, as far as another fold has come. Restores are passed by."""
        cursor = self.cursor
        wanted = cursor.lineage.wanted(until.seen)
        for batch in batches(journal.read(cursor.position, until.position)):
            if new := cursor.admit_all(batch):
                rows = np.flatnonzero(wanted[cursor.seen - len(new) : cursor.seen])
                self._learn(new if len(rows) == len(new) else new.take(rows.tolist()))

    def _learn(self, new: Labelled) -> Folded:
        with self.lock:
            version = self.model.version
            return Folded(new, self.model.learn(new.for_model()), version)

    def _restore(self, journal: Journal, record: Restore) -> None:
        """Whatever can fail comes before the first change, so a retry starts clean."""
        model, origin = _unpack(journal, record)
        cursor = self.cursor
        if origin is None or origin.journal != cursor.journal:
            cursor.lineage = Lineage(record.blob, cursor.seen, cursor.lineage.skips)
        else:
            # Of the later examples, a rebuilt model learns those not skipped; a rollback, none.
            later = cursor.lineage.skipped(cursor.seen)[origin.seen :] | (not origin.rebuilt)
            skipped = np.concatenate([origin.lineage.skipped(origin.seen), later])
            origin.lineage = origin.lineage.skipping(skipped)
            if origin.rebuilt:
                Replica(model, origin).replay(journal, until=cursor)
            cursor.lineage = origin.lineage
        if model.settings.as_dict() not in cursor.settings:
            cursor.settings.append(model.settings.as_dict())
        with self.lock:
            model.succeed(self.model)
            self.model = model
        log.info("Version %d came from a restore", model.version)


def _unpack(journal: Journal, record: Restore) -> tuple[Model, Cursor | None]:
    snapshot = decode(journal.read_blob(record.blob))
    return snapshot.model, Cursor.from_origin(snapshot.origin) if snapshot.origin else None
