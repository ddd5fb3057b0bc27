"""The Python interface: a scikit-learn estimator that does not need scikit-learn."""

# ruff: noqa: N803 - scikit-learn passes the texts as X.

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_store.columns import Label, plain, spell, spelt, texts_of, typed
from model_store.data import Examples, Outcome, Predictions
from model_store.errors import NotFittedError, TallybirdError
from model_store.explain import Explanation, explain
from model_store.kernels.arrays import Doubles
from model_store.labels import label_key
from model_store.limits import MAX_CLASSES, MAX_LABEL_CHARACTERS, MAX_TEXT_CHARACTERS
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots import store
from model_store.snapshots.format import Capture, Snapshot, capture, decode, encode

_SETTINGS = [setting.name for setting in fields(Settings)]


class Classifier:
    """A text classifier that learns as it goes. A setting that is None is the preset's.

    >>> model = Classifier().partial_fit(["what a lovely day", "late again"], ["good", "bad"])
    >>> model.predict(["so lovely"])
    ['good']
    """

    _model: Model | None = None
    _label_type = "str"

    def __init__(
        self,
        preset: str = "standard",
        *,
        tokeniser: str | None = None,
        scoring: str | None = None,
        alpha: float | None = None,
        binary: bool | None = None,
        negation: bool | None = None,
        min_count: int | None = None,
        label_map: Mapping[Any, Any] | None = None,
        lexicon: str | os.PathLike[str] | None = None,
        classes: Iterable[Label] | None = None,
        half_life: int | None = None,
        max_features: int | None = None,
        encoder: str | os.PathLike[str] | None = None,
        describe: Mapping[Any, str] | None = None,
    ) -> None:
        # scikit-learn wants them in the signature, and kept unchecked, as they were given.
        given = locals()
        vars(self).update({name: given[name] for name in _SETTINGS})

    @property
    def model(self) -> Model:
        """Begun on first use, which is when the settings are checked."""
        if self._model is None:
            self._model = Model(_settings_from(self.get_params()))
        return self._model

    @property
    def classes_(self) -> NDArray[Any]:
        """Sorted."""
        return np.array(sorted(self._classes()))

    def fit(
        self, X: Iterable[str], y: Iterable[Label], ids: Iterable[str | int] | None = None
    ) -> Self:
        """Learn afresh. If it raises, what was learned before stays."""
        fresh = type(self)(**self.get_params()).partial_fit(X, y, ids)
        self._model, self._label_type = fresh.model, fresh._label_type
        return self

    def partial_fit(
        self,
        texts: Iterable[str],
        labels: Iterable[Label],
        ids: Iterable[str | int] | None = None,
        *,
        classes: Iterable[Label] | None = None,
    ) -> Self:
        """Learn in order. With ids, a text seen before is ignored, or has its label corrected.

        If any example is past a limit, the others are learned and then the error is raised.
        """
        spellings, label_type = spelt("labels", labels)
        columns = {"texts": texts_of(texts), "labels": spellings}
        if ids is not None:
            columns["ids"], _ = spelt("ids", ids)
        if len(set(map(len, columns.values()))) > 1:
            sizes = " and ".join(f"{len(column)} {name}" for name, column in columns.items())
            raise TallybirdError(f"Got {sizes}; give the same number of each.")
        if classes is not None:
            self._allow_only(spelt("classes", classes)[0])
        outcomes = self.model.learn(Examples(columns["texts"], spellings, columns.get("ids")))
        self._label_type = label_type if spellings else self._label_type
        if len(rejected := np.flatnonzero(outcomes == Outcome.REJECTED)):
            first, allowed = rejected[0], ", ".join(self.model.settings.classes)
            raise TallybirdError(
                f"Learned all but {len(rejected)} of the examples. The first left out, at index "
                f"{first}, is labelled {spellings[first][:40]!r}; use "
                f"{f'the classes {allowed}' if allowed else f'at most {MAX_CLASSES} classes'}, "
                f"labels of 1 to {MAX_LABEL_CHARACTERS} characters and texts of at most "
                f"{MAX_TEXT_CHARACTERS:,}."
            )
        return self

    def predict(self, texts: Iterable[str]) -> list[Label]:
        return list(map(self._classes().__getitem__, self._predict(texts).best.tolist()))

    def predict_proba(self, texts: Iterable[str]) -> Doubles:
        """A row for each text, and a column for each of `classes_`."""
        probabilities, classes = self._predict(texts).probabilities, self._classes()
        return probabilities[:, sorted(range(len(classes)), key=classes.__getitem__)]

    def score(
        self, X: Iterable[str], y: Iterable[Label], sample_weight: ArrayLike | None = None
    ) -> float:
        """The accuracy. Labels are read as in learning, so through the label map."""
        said, (labels, _) = self._predict(X), spelt("labels", y)
        if len(said) != len(labels) or not labels:
            raise TallybirdError(f"Got {len(said)} texts and {len(labels)} labels to score on.")
        classes = {label: self.model.class_of(label) for label in set(labels)}
        pairs = zip(said.best.tolist(), labels, strict=True)
        is_right = [said.classes[best] == classes[label] for best, label in pairs]
        return float(np.average(is_right, weights=sample_weight))  # type: ignore[arg-type]

    def explain(self, text: str) -> Explanation:
        if not isinstance(text, str):
            raise TallybirdError(f"The text is {text!r:.40}; give one string.")
        return explain(self.model, text)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SETTINGS}

    def set_params(self, **settings: Any) -> Self:
        """They hold from the next `fit`, or at once if nothing has been learned."""
        if unknown := sorted(settings.keys() - _SETTINGS):
            raise TallybirdError(f"There is no setting {unknown[0]}; use {', '.join(_SETTINGS)}.")
        vars(self).update(settings)
        if self._model and not self._model.version:
            self._model = None
        return self

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Add a snapshot to a folder that the command line can use as its --store."""
        return store.Store(Path(folder).expanduser()).save(self._capture())

    @classmethod
    def load(cls, folder_or_file: str | os.PathLike[str]) -> Self:
        snapshot = store.load(Path(folder_or_file).expanduser())
        classifier = cls(**snapshot.model.settings.as_dict())
        classifier._adopt(snapshot)
        return classifier

    def __repr__(self) -> str:
        given = (
            f"{name}={value!r}" for name, value in self.get_params().items() if value is not None
        )
        return f"{type(self).__name__}({', '.join(given)})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"_model": encode(self._capture())} if self._model else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if snapshot := state.get("_model"):
            self._adopt(decode(snapshot))

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self._model and self._model.version)

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is installed."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        texts = InputTags(one_d_array=True, two_d_array=False, string=True)
        return Tags(
            "classifier",
            TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=texts,
        )

    def _classes(self) -> list[Label]:
        """In the order of the model's columns."""
        return typed(self.model.classes, self._label_type)

    def _allow_only(self, classes: list[str]) -> None:
        settings = self.model.settings
        if not self.model.version and not settings.classes:
            self._model = Model(replace(settings, classes=tuple(classes)), self.model.lexicon)
        elif not set(map(label_key, settings.classes or self.model.classes)) <= set(
            map(label_key, classes)
        ):
            had = ", ".join(self.model.classes)
            raise TallybirdError(f"The classifier has the classes {had}; `fit` starts afresh.")

    def _predict(self, texts: Iterable[str]) -> Predictions:
        predictions = self.model.predict(texts_of(texts))
        if not predictions.classes:
            raise NotFittedError("The classifier has learned nothing yet; call partial_fit first.")
        return predictions

    def _capture(self) -> Capture:
        return replace(capture(self.model, None), label_type=self._label_type)

    def _adopt(self, snapshot: Snapshot) -> None:
        self._model, self._label_type = snapshot.model, snapshot.label_type


def _settings_from(parameters: Mapping[str, Any]) -> Settings:
    """Users also pass paths, numpy's numbers and arrays, and labels that are numbers."""
    given = {name: plain(value) for name, value in parameters.items() if value is not None}
    for name, value in given.items():
        if isinstance(value, os.PathLike):
            given[name] = os.fspath(value)
        elif isinstance(value, Set):
            given[name] = sorted(spell(plain(label)) for label in value)
        elif isinstance(value, Mapping):
            given[name] = {spell(plain(old)): spell(plain(new)) for old, new in value.items()}
        elif isinstance(value, list | tuple | range):
            given[name] = [spell(plain(label)) for label in value]
    return Settings.from_preset(**given)
