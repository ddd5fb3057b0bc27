"""Putting a snapshot in service, on every worker, through the journal."""

import uuid
from collections import deque

from model_store.errors import TallybirdError
from model_store.snapshots.format import Snapshot, capture, encode
from worker.journal.cursor import Cursor
from worker.journal.records import Restore
from worker.journal.replica import Replica
from worker.journal.topic import Journal


def provenance(snapshot: Snapshot) -> str:
    if snapshot.origin:
        return Cursor.from_origin(snapshot.origin).journal
    return snapshot.model.digest()


def publish(journal: Journal, snapshot: Snapshot, *, begins: bool = False) -> int:
    """Append the snapshot, then the record that makes it count; return that record's offset."""
    blob = journal.append_blob(encode(capture(snapshot.model, snapshot.origin)))
    identity = str(uuid.uuid4()) if begins else None
    marks = Cursor.from_origin(snapshot.origin).marks if snapshot.origin else {}
    return journal.append(Restore(blob, provenance(snapshot), identity, tuple(marks.items())))


def restore(journal: Journal, snapshot: Snapshot) -> int | None:
    """Put the snapshot in service. Gives the labels set aside, or None if it began the journal."""
    origin = Cursor.from_origin(snapshot.origin) if snapshot.origin else None
    if origin is None or not journal.led_to(origin):
        if journal.beginning() is None:
            offset = publish(journal, snapshot, begins=True)
            if (beginning := journal.beginning()) and beginning[0] == offset:
                return None
        origin = Replica.at_beginning(journal).cursor
    if origin.rebuilt:
        _require_no_later_skip(journal, origin)
    seen, offset = origin.seen, publish(journal, snapshot)
    if origin.rebuilt:
        return 0
    for entry in journal.read(origin.position, offset):
        origin.admit(*entry)
    return origin.seen - seen


def _require_no_later_skip(journal: Journal, rebuilt: Cursor) -> None:
    """A rebuild that was overtaken by another would bring back what that one left out."""
    if not any(isinstance(record, Restore) for _, record in journal.read(rebuilt.position)):
        return
    serving = Replica.at_beginning(journal)
    deque(serving.follow(journal), maxlen=0)
    unwanted = serving.cursor.lineage.skipped(rebuilt.seen) & rebuilt.lineage.wanted(rebuilt.seen)
    if unwanted.any():
        raise TallybirdError(
            f"this rebuilt model has learned {unwanted.sum():,} examples that a later rebuild or "
            "restore left out; run `tallybird rebuild` again"
        )
