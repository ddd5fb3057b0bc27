"""A quick pass over the journal that learns nothing, to find how things stand."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Self

from model_store.model import Model
from model_store.snapshots.format import Snapshot
from worker.journal.cursor import Cursor
from worker.journal.history import Folded, copies
from worker.journal.lineage import Lineage, Origin
from worker.journal.records import Checkpoint, Chunk, Copy, Entry, Labelled, Restore
from worker.journal.replica import Replica
from worker.journal.topic import Journal, OvertakenError

REFUSED = "refused examples"


class Survey(Replica):
    """Its cursor and lineage are those in service. Of its model, only settings and lexicon are."""

    def __init__(self, model: Model, cursor: Cursor, lineage: Lineage) -> None:
        super().__init__(model, cursor, lineage)
        self.leftovers: dict[str | int, int] = {}
        """What counts for nothing but may hold erased text, with its last offset.

        That is refused examples, and the blobs and copies of void or unfinished commands.
        """
        self.last_unvetted = -1
        """The offset of the last record that is, or once was, among the leftovers."""

    @classmethod
    def of(cls, journal: Journal) -> Self:
        return cls.at_beginning(journal).catch_up(journal)

    def recall(self, journal: Journal) -> tuple[Replica, Iterator[Folded]]:
        """Every example so far, and the replica that is folded as they are read."""
        if checkpoint := self.cursor.checkpoint:
            replica = Replica.at_checkpoint(journal, checkpoint)
        elif (replica := Replica.at_beginning(journal)).cursor.position > self.cursor.began_at + 1:
            raise OvertakenError(journal.name)
        later = replica.follow(journal, self.cursor.position)
        return replica, chain(copies(journal, checkpoint), later)

    def fold(self, journal: Journal, batch: Sequence[Entry]) -> None:
        (offset, record), seen = batch[-1], self.cursor.seen
        super().fold(journal, batch)
        match record:
            case Chunk(blob=name) | Copy(position=name):
                self.leftovers[name] = self.last_unvetted = offset
            case Labelled():
                appended = sum(len(each) for _, each in batch if isinstance(each, Labelled))
                if self.cursor.seen - seen < appended:
                    self.leftovers[REFUSED] = self.last_unvetted = offset
            case Restore() if self.cursor.changed_at == offset:
                self.leftovers.pop(record.blob.id, None)
            case Checkpoint() if self.cursor.changed_at == offset:
                own = (record.position, record.snapshot.id, record.base and record.base.id)
                self.leftovers = {
                    name: at
                    for name, at in self.leftovers.items()
                    if name not in own and at > record.position
                }

    def _learn(self, new: Labelled) -> None:
        return None

    def _completed(
        self, journal: Journal, snapshot: Snapshot, stands_at: Cursor, target: Origin
    ) -> Model:
        return snapshot.model
