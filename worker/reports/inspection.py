"""Gather what `inspect` reports."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from model_store.explain import telling_words
from model_store.snapshots.store import Store, load


@dataclass(frozen=True)
class KeptSnapshot:
    path: str
    written: str
    bytes: int


@dataclass(frozen=True)
class Inspection:
    version: int
    classes: list[str]
    features_seen: int
    vocabulary: int
    digest: str
    pruned_features: int
    corrections: int
    repeats: int
    rejections: int
    from_journal: bool
    settings: dict[str, Any]
    telling_words: dict[str, list[str]]
    snapshots: list[KeptSnapshot]


def inspect_store(store: Path, words: int) -> Inspection:
    snapshot = load(store)
    model = snapshot.model
    return Inspection(
        version=model.version,
        classes=list(model.classes),
        features_seen=model.features_seen,
        vocabulary=model.vocabulary_size,
        digest=model.digest(),
        pruned_features=model.pruned_features,
        corrections=model.corrections,
        repeats=model.repeats,
        rejections=model.rejections,
        from_journal=snapshot.origin is not None,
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
