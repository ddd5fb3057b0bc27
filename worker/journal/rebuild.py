"""Folding the journal again, under other settings or without some of its examples."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import Snapshot, capture, decode
from model_store.snapshots.store import Store
from worker.journal.ledger import Ledger, Lineage, Span
from worker.journal.ranges import Range
from worker.journal.replica import Folded, Replica
from worker.journal.topic import Journal

# A preset is about reading texts; which labels there are stays as it was.
_KEPT_ACROSS_PRESETS = ("label_map", "classes", "half_life", "max_features")


class Rebuilt(NamedTuple):
    snapshot: Snapshot
    examples: int
    skipped: int


def rebuild(
    journal: Journal,
    given: Mapping[str, Any],
    skip: Sequence[Range] = (),
    unskip: Sequence[Range] = (),
    journal_only: bool = False,
) -> Rebuilt:
    """Two passes: the fold in service gives each example its version, then the new fold runs."""
    serving = Replica.at_beginning(journal)
    replica = Replica(serving.model, copy.deepcopy(serving.ledger))
    to_skip, to_unskip = [np.zeros(0, bool)], [np.zeros(0, bool)]
    for folded in serving.follow(journal):
        to_skip.append(_covered(skip, folded))
        to_unskip.append(_covered(unskip, folded))
    lineage = serving.ledger.lineage
    skipped = _mask(lineage.skips, serving.ledger.seen) & ~np.concatenate(to_unskip)
    skipped |= np.concatenate(to_skip)
    if skip and not any(covered.any() for covered in to_skip):
        raise TallybirdError("--skip matches no example; find the range with `tallybird journal`")

    replica.model = _fresh_model(serving.model, given)
    if journal_only or lineage.base is None:
        lineage = Lineage()
    else:
        replica.model = _imported_model(
            decode(journal.read_parcel(lineage.base)).model, replica.model
        )
    wanted = ~skipped
    wanted[: lineage.since] = False
    end, ledger = serving.ledger.position, replica.ledger
    del serving

    for entry in journal.read(ledger.position, end):
        if labelled := ledger.admit(*entry):
            rows = np.flatnonzero(wanted[ledger.seen - len(labelled) : ledger.seen])
            replica.learn(labelled if len(rows) == len(labelled) else labelled.take(rows.tolist()))
    ledger.lineage = Lineage(lineage.base, lineage.since, _spans(skipped))
    ledger.rebuilt = True
    snapshot = Snapshot(replica.model, ledger.to_origin())
    return Rebuilt(snapshot, int(wanted.sum()), int(skipped[lineage.since :].sum()))


def save(snapshot: Snapshot, folder: Path) -> Path:
    """Beside, never among, the snapshots of a worker or of `learn`."""
    stored = Store(folder).load()
    if stored and not (stored.origin and Ledger.from_origin(stored.origin).rebuilt):
        folder /= "rebuilt"
    return Store(folder).save(capture(snapshot.model, snapshot.origin))


def _fresh_model(serving: Model, given: Mapping[str, Any]) -> Model:
    current = serving.settings.as_dict()
    if given.get("preset", current["preset"]) != current["preset"]:
        current = {name: current[name] for name in _KEPT_ACROSS_PRESETS}
    # The journal carries its lexicon's contents; the file may be long gone.
    lexicon = serving.lexicon if "lexicon" in current and "lexicon" not in given else None
    return Model(Settings.from_preset(**current | dict(given)), lexicon)


def _imported_model(imported: Model, fresh: Model) -> Model:
    if not imported.settings.counts_like(fresh.settings):
        raise TallybirdError(
            "the model in service began as an imported snapshot, whose examples are not in the "
            "journal and cannot be counted under these settings; `learn` and `restore` it anew, "
            "or leave it out with --journal-only"
        )
    return imported.with_settings(fresh.settings, fresh.lexicon)


def _covered(ranges: Sequence[Range], folded: Folded) -> NDArray[np.bool_]:
    covered = np.zeros(len(folded.examples), bool)
    for each in ranges:
        covered |= each.covers(folded)
    return covered


def _mask(spans: Sequence[Span], length: int) -> NDArray[np.bool_]:
    mask = np.zeros(length, bool)
    for first, last in spans:
        mask[first - 1 : last] = True
    return mask


def _spans(mask: NDArray[np.bool_]) -> tuple[Span, ...]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return tuple(zip((edges[::2] + 1).tolist(), edges[1::2].tolist(), strict=True))
