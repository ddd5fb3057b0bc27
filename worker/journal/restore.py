"""Putting a snapshot in service, on every worker, through the journal."""

import uuid
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.snapshots.format import Snapshot, capture, encode
from model_store.snapshots.store import Store
from worker.journal import stores
from worker.journal.compaction import compact
from worker.journal.cursor import Cursor
from worker.journal.history import bring_up, examples, refold
from worker.journal.lineage import Lineage, Origin, Skips
from worker.journal.records import Begin, Restore
from worker.journal.replica import Replica
from worker.journal.spans import Spans
from worker.journal.survey import Survey
from worker.journal.topic import Journal, OvertakenError, persistently


class Restored(NamedTuple):
    set_aside: int
    """The labels that were in service, and that came after the snapshot."""
    skipped_since: int
    """The examples that were taken out of the snapshot, as they have been skipped since."""
    replaced: Path | None
    """The snapshot that undoes this."""


def provenance(snapshot: Snapshot) -> str:
    origin = Origin.of(snapshot.origin)
    return origin.cursor.journal if origin else snapshot.model.digest()


def begin_empty(journal: Journal, model: Model) -> None:
    if model.encoder:  # Settings alone do not say which weights it has.
        import_snapshot(journal, Snapshot(model, None), begins=True)
        return
    lexicon = journal.append_blob(msgspec.msgpack.encode(dict(model.lexicon)))
    journal.append(Begin(str(uuid.uuid4()), model.settings.as_dict(), lexicon))


def import_snapshot(journal: Journal, snapshot: Snapshot, *, begins: bool = False) -> int:
    """Append a snapshot from elsewhere, then the record that makes it count; give its offset."""
    origin = Origin.of(snapshot.origin)
    blob = journal.append_blob(encode(capture(snapshot.model, snapshot.origin)))
    marks = tuple(origin.cursor.marks.items()) if origin else ()
    identity = str(uuid.uuid4()) if begins else None
    offset = journal.append(Restore(blob, provenance(snapshot), identity, marks))
    for record in origin.cursor.tombstones.records() if origin else ():
        journal.append(record)
    return offset


def put_in_service(journal: Journal, model: Model, origin: Origin) -> None:
    """With the labels after the origin's cursor. Raises `OvertakenError` if that is too late."""

    def moved_on(start: Cursor, end: int | None = None) -> Cursor:
        cursor = deepcopy(start)
        for entry in journal.read(cursor.position, end):
            cursor.admit(*entry)
        if cursor.changed_at != start.changed_at:
            raise OvertakenError(journal.name)
        return cursor

    # Workers would add these labels too, but they classify nothing meanwhile.
    now = Origin(moved_on(origin.cursor), origin.lineage)
    model = bring_up(journal, model, origin.cursor, now)
    blob = journal.append_blob(encode(capture(model, now.stored())))
    offset = journal.append(Restore(blob, now.cursor.journal, position=now.cursor.position))
    moved_on(now.cursor, offset)


def restore(
    journal: Journal, snapshot: Snapshot, store: Path, serving: Replica | None = None
) -> Restored | None:
    """None if the snapshot began the journal. `serving` saves folding it again."""
    origin = Origin.of(snapshot.origin)
    if not (origin and journal.led_to(origin.cursor)):
        origin = None
        if journal.beginning() is None:
            offset = import_snapshot(journal, snapshot, begins=True)
            if (beginning := journal.beginning()) and beginning[0] == offset:
                return None
    shortcuts = iter([serving])

    def attempt() -> Restored:
        folded = next(shortcuts, None) or Replica.resumed(journal, Store(store).load())
        folded.catch_up(journal)
        if origin:
            return _go_back(journal, snapshot, origin, folded, store)
        set_aside = _labels_in_service(journal, folded)
        replaced = _keep(folded, folded.lineage, store)
        import_snapshot(journal, snapshot)
        return Restored(set_aside, 0, replaced)

    return persistently(attempt)


def _labels_in_service(journal: Journal, serving: Replica) -> int:
    """Erased examples keep their numbers, so only the journal can tell which are left."""
    wanted = serving.lineage.wanted(serving.cursor.seen)
    if not journal.holds_history(serving.cursor):
        return len(wanted)
    return sum(int(wanted.covers(each).sum()) for _, each in examples(journal, serving.cursor))


def _go_back(
    journal: Journal, snapshot: Snapshot, origin: Origin, serving: Replica, store: Path
) -> Restored:
    if origin.lineage.erasures != serving.lineage.erasures:
        stores.purge(store, serving.origin)
        raise TallybirdError(
            "examples were erased after this model was made, and it would bring them back; get "
            "the same effect with `tallybird rebuild`, as in --skip "
            f"{snapshot.model.version + 1}.. --promote"
        )
    seen, lineage = origin.cursor.seen, _lineage_now(snapshot.model, origin, serving)
    target = Origin(serving.cursor, lineage)
    skipped_since = origin.lineage.wanted(seen) - lineage.wanted(seen)
    is_before_checkpoint = origin.cursor.checkpoint != serving.cursor.checkpoint
    if is_before_checkpoint:
        target.lineage = _on_present_base(lineage, serving)
    is_outdated = not snapshot.is_current and journal.holds_history(serving.cursor)
    if skipped_since or is_before_checkpoint or is_outdated:
        model = refold(journal, target, snapshot.model)
    else:
        # A copy, as another attempt needs the snapshot as it was.
        model = snapshot.model.with_settings(snapshot.model.settings)
        model = bring_up(journal, model, origin.cursor, target)
    replaced = _keep(serving, lineage, store)
    try:
        put_in_service(journal, model, target)
    except OvertakenError:
        if replaced:
            replaced.unlink(missing_ok=True)
        survey = persistently(lambda: Survey.of(journal))
        if survey.lineage.erasures > lineage.erasures:
            compact(journal, survey=survey)  # The void snapshot spells the erased words.
        raise
    later = serving.lineage.wanted(serving.cursor.seen) - Spans.between(1, seen)
    return Restored(0 if origin.rebuilt else len(later), len(skipped_since), replaced)


def _lineage_now(model: Model, origin: Origin, serving: Replica) -> Lineage:
    """What was skipped stays so. A rebuilt model takes the later labels; a rollback does not."""
    then, now = origin.lineage, serving.lineage
    if origin.rebuilt:
        later = now.set_aside - origin.unskips
    else:
        later = Skips(
            Spans.between(origin.cursor.seen + 1, serving.cursor.seen),
            Spans.between(model.version + 1, serving.model.version),
        )
    skips = then.skips | (now.skips - origin.unskips)
    return replace(then, skips=skips, set_aside=then.set_aside | later, erased=now.erased)


def _on_present_base(lineage: Lineage, serving: Replica) -> Lineage:
    """A checkpoint keeps only the base that was in service, with what the cut added to it."""
    now, cut = serving.lineage, serving.cursor.cut
    if not cut and lineage.base is None:
        return lineage
    is_alike = lineage.wanted(cut) == now.wanted(cut)
    if not is_alike or (lineage.root, lineage.since) != (now.root, now.since):
        raise TallybirdError(
            "this model differs from the one in service in examples or imported counts that "
            "`erase` has since dropped from the journal; restore a later one, or go back with "
            "`tallybird rebuild --skip`"
        )
    return replace(lineage, base=now.base)


def _keep(serving: Replica, successor: Lineage, store: Path) -> Path | None:
    """Save the model in service so that restoring it undoes this change, and no other."""
    if not serving.model.version:
        return None
    unskips = successor.left_out - serving.lineage.left_out
    return stores.save_replaced(
        serving.model, replace(serving.origin, rebuilt=True, unskips=unskips), store
    )
