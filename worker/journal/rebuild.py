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
from worker.journal.cursor import Cursor, Lineage
from worker.journal.ranges import Range, Selection
from worker.journal.replica import Replica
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
    cursor = copy.deepcopy(serving.cursor)
    skipped = _skipped(journal, serving, skip, unskip)
    model, end = _fresh_model(serving.model, given), serving.cursor
    del serving

    if journal_only or end.lineage.base is None:
        lineage = Lineage()
    else:
        lineage = end.lineage
        model = _imported_model(decode(journal.read_blob(end.lineage.base)).model, model)
    cursor.lineage, cursor.rebuilt = lineage.skipping(skipped), True
    Replica(model, cursor).replay(journal, until=end)
    examples = int(cursor.lineage.wanted(end.seen).sum())
    left_out = end.seen - lineage.since - examples
    return Rebuilt(Snapshot(model, cursor.to_origin()), examples, left_out)


def save(snapshot: Snapshot, folder: Path) -> Path:
    """Beside, never among, the snapshots of a worker or of `learn`."""
    stored = Store(folder).load()
    if stored and not (stored.origin and Cursor.from_origin(stored.origin).rebuilt):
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
    if not imported.settings.learns_like(fresh.settings) or imported.lexicon != fresh.lexicon:
        raise TallybirdError(
            "the model in service began as an imported snapshot, whose examples are not in the "
            "journal and cannot be learned under other settings or another lexicon; `learn` and "
            "`restore` it anew, or leave it out with --journal-only"
        )
    return imported.with_settings(fresh.settings)


def _skipped(
    journal: Journal, serving: Replica, skip: Sequence[Range], unskip: Sequence[Range]
) -> NDArray[np.bool_]:
    """Fold `serving` to the journal's end, and flag each example that is to be left out."""
    selections = {each: Selection(each) for each in (*skip, *unskip)}
    for folded in serving.follow(journal):
        for selection in selections.values():
            selection.extend(folded)
    skipped = serving.cursor.lineage.skipped(serving.cursor.seen)
    for each in unskip:
        taken_back = skipped & selections[each].flags
        if not taken_back.any():
            raise TallybirdError(
                f"--unskip {each.text} matches no skipped example; those from before an imported "
                "model come back with --journal-only"
            )
        skipped ^= taken_back
    for each in skip:
        if not selections[each].flags.any():
            raise TallybirdError(
                f"--skip {each.text} matches no example; find the range with `tallybird journal`"
            )
        skipped |= selections[each].flags
    return skipped
