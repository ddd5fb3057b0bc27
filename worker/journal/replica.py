"""The fold: a model kept equal to a prefix of the journal."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from model_store.data import Examples, Outcome, Outcomes
from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.snapshots.format import Capture, capture, decode
from worker.journal.ledger import Ledger, Lineage
from worker.journal.records import Entry, Labelled, Restore
from worker.journal.stretches import stretches
from worker.journal.topic import Journal

log = logging.getLogger(__name__)


class Folded(NamedTuple):
    """The new examples of one stretch, and what became of each."""

    examples: Labelled
    outcomes: Outcomes
    first_version: int
    """The model's version before them."""

    def versions(self) -> NDArray[np.int64]:
        """The model's version after each example."""
        applied = np.isin(self.outcomes, (Outcome.LEARNED, Outcome.CORRECTED))
        return self.first_version + np.cumsum(applied, dtype=np.int64)


class Replica:
    def __init__(self, model: Model, ledger: Ledger) -> None:
        self.model = model
        self.ledger = ledger
        self.lock: AbstractContextManager[object] = nullcontext()
        """Held while the model learns, for those who read it from another thread."""

    @classmethod
    def at_beginning(cls, journal: Journal) -> Self:
        if (beginning := journal.beginning()) is None:
            raise TallybirdError(f"the journal {journal.name} is empty; no worker has used it")
        offset, record = beginning
        model, _ = _unpack(journal, record)
        ledger = Ledger(str(record.begins), journal.topic_id, offset, offset + 1, Lineage())
        if model.version:
            model.succeed(Model(model.settings, model.lexicon))
            ledger.lineage = Lineage(record.parcel)
        ledger.marks = dict(record.marks)
        ledger.settings = [model.settings.as_dict()]
        return cls(model, ledger)

    def capture(self) -> Capture:
        with self.lock:
            return capture(self.model, self.ledger.to_origin())

    def fold(self, journal: Journal, stretch: Sequence[Entry]) -> Folded | None:
        """Apply one of the journal's `stretches`, which starts at the ledger's position."""
        offset, record = stretch[0]
        if record is None:
            log.warning("Ignored a foreign message at offset %d of %s", offset, journal.name)
        elif isinstance(record, Restore) and not record.begins:
            self._restore(journal, record)
        labelled = self.ledger.admit_all(stretch)
        return self._learn(labelled) if labelled else None

    def follow(self, journal: Journal) -> Iterator[Folded]:
        """Fold up to the journal's present end."""
        for stretch in stretches(journal.read(self.ledger.position)):
            if folded := self.fold(journal, stretch):
                yield folded

    def replay(self, journal: Journal, until: Ledger) -> None:
        """Learn what the lineage wants, as far as another fold has come. Restores are passed by."""
        ledger = self.ledger
        wanted = ledger.lineage.wanted(until.seen)
        for stretch in stretches(journal.read(ledger.position, until.position)):
            if new := ledger.admit_all(stretch):
                rows = np.flatnonzero(wanted[ledger.seen - len(new) : ledger.seen])
                self._learn(new if len(rows) == len(new) else new.take(rows.tolist()))

    def _learn(self, new: Labelled) -> Folded:
        with self.lock:
            version = self.model.version
            examples = Examples(new.texts, new.labels, new.ids, new.groups, new.times)
            return Folded(new, self.model.learn(examples), version)

    def _restore(self, journal: Journal, record: Restore) -> None:
        """Whatever can fail comes before the first change, so a retry starts clean."""
        model, origin = _unpack(journal, record)
        ledger = self.ledger
        if origin is None or origin.journal != ledger.journal:
            ledger.lineage = Lineage(record.parcel, ledger.seen, ledger.lineage.skips)
        else:
            # Of the later examples, a rebuilt model learns those not skipped; a rollback, none.
            later = ledger.lineage.skipped(ledger.seen)[origin.seen :] | (not origin.rebuilt)
            skipped = np.concatenate([origin.lineage.skipped(origin.seen), later])
            origin.lineage = origin.lineage.skipping(skipped)
            if origin.rebuilt:
                Replica(model, origin).replay(journal, until=ledger)
            ledger.lineage = origin.lineage
        if model.settings.as_dict() not in ledger.settings:
            ledger.settings.append(model.settings.as_dict())
        with self.lock:
            model.succeed(self.model)
            self.model = model
        log.info("Version %d came from a restore", model.version)


def _unpack(journal: Journal, record: Restore) -> tuple[Model, Ledger | None]:
    snapshot = decode(journal.read_parcel(record.parcel))
    return snapshot.model, Ledger.from_origin(snapshot.origin) if snapshot.origin else None
