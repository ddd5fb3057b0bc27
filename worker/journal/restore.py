"""Putting a snapshot in service, on every worker, through the journal."""

import uuid

from model_store.snapshots.format import Snapshot, capture, encode

from model_store.errors import TallybirdError
from worker.journal.ledger import Ledger
from worker.journal.records import Restore
from worker.journal.replica import Replica
from worker.journal.topic import Journal


def provenance(snapshot: Snapshot) -> str:
    if snapshot.origin:
        return Ledger.from_origin(snapshot.origin).journal
    return snapshot.model.digest()


def publish(journal: Journal, snapshot: Snapshot, *, begins: bool = False) -> int:
    """Append the snapshot, then the record that makes it count; return that record's offset."""
    parcel = journal.append_parcel(encode(capture(snapshot.model, snapshot.origin)))
    identity = str(uuid.uuid4()) if begins else None
    return journal.append(Restore(parcel, provenance(snapshot), identity))


def restore(journal: Journal, snapshot: Snapshot) -> int:
    """Put the snapshot in service; return how many of the journal's labels that sets aside."""
    if journal.beginning() is None:
        offset = publish(journal, snapshot, begins=True)
        if (beginning := journal.beginning()) and beginning[0] == offset:
            return 0
    ledger = Replica.at_beginning(journal).ledger
    origin = Ledger.from_origin(snapshot.origin) if snapshot.origin else None
    if origin and origin.journal == ledger.journal:
        require_within(journal, origin)
        ledger = origin
    seen, offset = ledger.seen, publish(journal, snapshot)
    if ledger.rebuilt:
        return 0
    for entry in journal.read(ledger.position, offset):
        ledger.admit(*entry)
    return ledger.seen - seen


def require_within(journal: Journal, origin: Ledger) -> None:
    if origin.position > (end := journal.end()):
        raise TallybirdError(
            f"the journal {journal.name} ends at offset {end}, before the snapshot's "
            f"{origin.position}: it has lost records. `tallybird restore` the snapshot on a new "
            "--journal"
        )
