"""Which predictions go to people."""

import logging
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from model_store.data import AUDIT, UNSURE, Predictions
from model_store.labels import label_key
from worker.options import Labelling, Topics

_REASONS = np.array([None, UNSURE, AUDIT], object)

log = logging.getLogger(__name__)


class ReviewPolicy:
    """`below` gives the confidence that each class needs; under None, that of any other.

    >>> nothing_learned = Predictions([], np.empty((2, 0)), np.array([-1, -1]), 0, 0, 0)
    >>> ReviewPolicy("review", {None: 0.75}, audit_rate=0).reasons(nothing_learned)
    ['unsure', 'unsure']
    """

    def __init__(
        self,
        topic: str,
        below: Mapping[str | None, float],
        audit_rate: float,
        seed: int | None = None,
    ) -> None:
        self.topic = topic
        self._below = {name and label_key(name): needed for name, needed in below.items()}
        self._audit_rate = audit_rate
        self._chance = np.random.default_rng(seed)

    @classmethod
    def of(cls, labelling: Labelling, topics: Topics) -> Self | None:
        if not labelling.wants_reviews:
            return None
        return cls(labelling.topic(topics), labelling.thresholds(), labelling.audit_rate)

    def warn_of_unknown_classes(self, classes: Sequence[str]) -> None:
        for name in self._below.keys() - {None, *map(label_key, classes)} if classes else ():
            log.warning("--review-below names %r, which is not a class of the model", name)

    def reasons(self, predictions: Predictions) -> list[str | None]:
        """The audit draws from all alike, the unsure too, or it would be no fair sample."""
        is_audited = self._chance.random(len(predictions)) < self._audit_rate
        reasons: list[str | None] = _REASONS[
            np.where(is_audited, 2, self._is_unsure(predictions))
        ].tolist()
        return reasons

    def _is_unsure(self, predictions: Predictions) -> NDArray[np.bool_]:
        if not predictions.classes:
            return np.full(len(predictions), any(self._below.values()))
        usual = self._below.get(None, 0.0)
        needed = np.array([self._below.get(label_key(each), usual) for each in predictions.classes])
        confidence: NDArray[np.float64] = predictions.probabilities.max(axis=1)
        return confidence < needed[predictions.best]
