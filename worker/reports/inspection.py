"""Gather what `inspect` reports."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from model_store.counters import Counters
from model_store.explain import telling_words
from model_store.snapshots.store import Store, load
from worker.journal.lineage import Origin, Skips


@dataclass(frozen=True)
class KeptSnapshot:
    path: str
    written: str
    bytes: int


@dataclass(frozen=True)
class Inspection(Counters):
    classes: list[str]
    digest: str
    from_journal: bool
    skipped: int
    """The journal's examples that a rebuild or a rollback has left out."""
    skipped_ranges: list[str]
    settings: dict[str, Any]
    telling_words: dict[str, list[str]]
    snapshots: list[KeptSnapshot]


def inspect_store(store: Path, words: int) -> Inspection:
    snapshot = load(store)
    model, origin = snapshot.model, Origin.of(snapshot.origin)
    left_out = origin.lineage.left_out if origin else Skips()
    return Inspection.of(
        model,
        classes=list(model.classes),
        digest=model.digest(),
        from_journal=origin is not None,
        skipped=len(left_out.numbers),
        skipped_ranges=[f"{first}..{last}" for first, last in left_out.versions.runs],
        settings=model.settings.as_dict(),
        telling_words=telling_words(model, words),
        snapshots=kept_snapshots(store),
    )


def kept_snapshots(store: Path) -> list[KeptSnapshot]:
    kept = []
    for path in Store(store).paths() if store.is_dir() else [store]:
        with suppress(FileNotFoundError):  # A running worker may thin it out meanwhile.
            status = path.stat()
            written = datetime.fromtimestamp(status.st_mtime).astimezone()
            kept.append(KeptSnapshot(str(path), written.isoformat(" ", "seconds"), status.st_size))
    return kept
