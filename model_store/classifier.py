"""The Python interface, in the manner of scikit-learn."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from model_store.data import Examples, Outcome, Predictions
from model_store.errors import TallybirdError
from model_store.explain import Explanation, explain
from model_store.kernels.arrays import Doubles
from model_store.limits import MAX_CLASSES, MAX_LABEL_CHARACTERS, MAX_TEXT_CHARACTERS
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots import store
from model_store.snapshots.format import capture, decode, encode


class Classifier:
    """A text classifier that learns as it goes. Takes a preset, and any of the Settings.

    >>> model = Classifier().partial_fit(["what a lovely day", "late again"], ["good", "bad"])
    >>> model.predict(["so lovely"])
    ['good']
    """

    def __init__(self, preset: str = "standard", **settings: Any) -> None:
        plain = {name: _plain(value) for name, value in settings.items()}
        self.model = Model(Settings.from_preset(preset=preset, **plain))

    def partial_fit(
        self, texts: Iterable[str], labels: Iterable[str], ids: Iterable[str] | None = None
    ) -> Self:
        """Learn in order. With ids, a text seen before is ignored, or has its label corrected.

        If any example is past a limit, the others are learned and then the error is raised.
        """
        given = {"texts": texts, "labels": labels} | ({} if ids is None else {"ids": ids})
        columns = {name: _strings(name, column) for name, column in given.items()}
        if len(set(map(len, columns.values()))) > 1:
            sizes = " and ".join(f"{len(column)} {name}" for name, column in columns.items())
            raise TallybirdError(f"Got {sizes}; give the same number of each.")
        examples = Examples(columns["texts"], columns["labels"], columns.get("ids"))
        outcomes = self.model.learn(examples)
        if len(rejected := np.flatnonzero(outcomes == Outcome.REJECTED)):
            first, allowed = rejected[0], ", ".join(self.model.settings.classes)
            raise TallybirdError(
                f"Learned all but {len(rejected)} of the examples. The first left out, at index "
                f"{first}, is labelled {columns['labels'][first][:40]!r}; use "
                f"{f'the classes {allowed}' if allowed else f'at most {MAX_CLASSES} classes'}, "
                f"labels of 1 to {MAX_LABEL_CHARACTERS} characters and texts of at most "
                f"{MAX_TEXT_CHARACTERS:,}."
            )
        return self

    def predict(self, texts: Iterable[str]) -> list[str]:
        predictions = self._predict(texts)
        return list(map(predictions.classes.__getitem__, predictions.best.tolist()))

    def predict_proba(self, texts: Iterable[str]) -> Doubles:
        """A row for each text, and a column for each of `classes_`."""
        return self._predict(texts).probabilities

    def explain(self, text: str) -> Explanation:
        if not isinstance(text, str):
            raise TallybirdError(f"The text is {text!r:.40}; give one string.")
        return explain(self.model, text)

    @property
    def classes_(self) -> list[str]:
        return list(self.model.classes)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Add a snapshot to a folder that the command line can use as its --store."""
        return store.Store(Path(folder).expanduser()).save(capture(self.model, None))

    @classmethod
    def load(cls, folder_or_file: str | os.PathLike[str]) -> Self:
        classifier = cls.__new__(cls)
        classifier.model = store.load(Path(folder_or_file).expanduser()).model
        return classifier

    def __getstate__(self) -> bytes:
        return encode(capture(self.model, None))

    def __setstate__(self, snapshot: bytes) -> None:
        self.model = decode(snapshot).model

    def _predict(self, texts: Iterable[str]) -> Predictions:
        predictions = self.model.predict(_strings("texts", texts))
        if not predictions.classes:
            raise TallybirdError("The classifier has learned nothing yet; call partial_fit first.")
        return predictions


def _plain(setting: Any) -> Any:
    """Users also pass paths, and numpy's or pandas' numbers and arrays."""
    if isinstance(setting, os.PathLike):
        return os.fspath(setting)
    return setting.tolist() if hasattr(setting, "tolist") else setting


def _strings(name: str, column: Iterable[str]) -> list[str]:
    if isinstance(column, str):
        raise TallybirdError(f"The {name} are a single string; put it in a list.")
    if not isinstance(column, Iterable) or getattr(column, "ndim", 1) != 1:
        kind = type(column).__name__
        raise TallybirdError(
            f'The {name} are a {kind}; give a list or one column, as in df["text"].'
        )
    items = list(column)
    if not all(issubclass(kind, str) for kind in set(map(type, items))):
        index = [isinstance(item, str) for item in items].index(False)
        raise TallybirdError(f"{name}[{index}] is {items[index]!r:.40}; give only strings.")
    return items
