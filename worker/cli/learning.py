"""Fold files into the model in a store."""

import fcntl
import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from model_store.data import Outcome
from model_store.errors import TallybirdError
from model_store.limits import MAX_CLASSES
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import capture
from model_store.snapshots.store import Store
from worker.cli.sources import examples_of
from worker.messages.fields import Fields
from worker.terminal import printable

logger = logging.getLogger(__name__)

_CLASSES_SHOWN = 6


@dataclass(frozen=True)
class Summary:
    learned: int
    repeats: int
    corrections: int
    rejections: int
    version: int
    classes: dict[str, int]
    """The examples in each, largest first."""
    snapshot: str | None
    """The file written; none is when the model did not change."""

    def in_words(self) -> str:
        saved = f"saved as {printable(self.snapshot)}" if self.snapshot else "unchanged"
        sizes = [f"{printable(name)} {size:,}" for name, size in self.classes.items()]
        if len(sizes) > 2 * _CLASSES_SHOWN:  # A stray label shows among the smallest.
            sizes[_CLASSES_SHOWN:-_CLASSES_SHOWN] = ["..."]
        return (
            f"Learned {self.learned:,}, repeats {self.repeats:,}, "
            f"corrections {self.corrections:,}, rejections {self.rejections:,}.\n"
            f"Classes ({len(self.classes)}): {', '.join(sizes)}.\n"
            f"Model version {self.version:,}; {saved}"
        )


def learn_files(
    files: list[Path], fields: Fields, folder: Path, given: Mapping[str, Any]
) -> Summary:
    """All or nothing: the store changes only once every file has been read."""
    settings = Settings.from_preset(**given)
    with sole_learner(folder):
        model = model_to_continue(folder) or Model(settings)
        model.settings.require(given, f"The model in {folder}")
        totals = np.zeros(len(Outcome), np.int64)
        first_rejected = None
        for examples, outcomes in model.learn_batches(examples_of(files, fields)):
            totals += np.bincount(outcomes, minlength=len(Outcome))
            if totals[Outcome.REJECTED] and first_rejected is None:
                first_rejected = examples.labels[int(np.argmax(outcomes == Outcome.REJECTED))]
        if first_rejected is not None:
            report_rejection(first_rejected, model, totals[Outcome.REJECTED] == totals.sum())
        has_changed = totals[Outcome.LEARNED] or totals[Outcome.CORRECTED]
        sizes = dict(zip(model.classes, model.table.tally.examples.tolist(), strict=True))
        return Summary(
            learned=int(totals[Outcome.LEARNED]),
            repeats=int(totals[Outcome.REPEAT]),
            corrections=int(totals[Outcome.CORRECTED]),
            rejections=int(totals[Outcome.REJECTED]),
            version=model.version,
            classes=dict(Counter(sizes).most_common()),
            snapshot=str(Store(folder).save(capture(model, None))) if has_changed else None,
        )


@contextmanager
def sole_learner(folder: Path) -> Iterator[None]:
    """Two learners would each continue the same snapshot, and one's labels would be lost."""
    if folder.is_file():
        raise TallybirdError(f"{folder} is a file; learn needs a folder as its --store.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise TallybirdError(f"{folder} is not writable; choose another --store.")
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logger.info("Waiting for another learn to finish with %s", folder)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def model_to_continue(folder: Path) -> Model | None:
    store = Store(folder)
    snapshot = store.load()
    if snapshot is None and store.paths():
        raise TallybirdError(
            f"Every snapshot in {folder} is damaged; delete them, or choose another --store."
        )
    if snapshot and snapshot.origin is not None:
        raise TallybirdError(
            f"{folder} belongs to a worker, which learns only from its journal; "
            "publish the rows with `tallybird send`, or choose another --store."
        )
    return snapshot.model if snapshot else None


def report_rejection(label: str, model: Model, all_were: bool) -> None:
    cause = (
        f"the model already has {MAX_CLASSES} classes; check --label-field"
        if model.settings.admits(label)
        else "it is not one of --classes"
    )
    if all_were:
        raise TallybirdError(f"Every row was rejected, first the label {label!r}: {cause}.")
    logger.warning("Some rows were rejected, first the label %r: %s", label, cause)
