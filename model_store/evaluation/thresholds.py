"""Trade coverage for precision: keep only the predictions that are confident enough."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from model_store.intervals import Interval, wilson
from model_store.metrics import ratio

# Steps of 0.0001, and finer ones towards 1, where textbook Naive Bayes puts many predictions.
_NEARLY_SURE = [round(1 - digit / 10**e, e) for e in range(5, 15) for digit in range(9, 0, -1)]
LEVELS = np.concatenate([np.arange(10_000) / 10_000, _NEARLY_SURE])


@dataclass(frozen=True)
class Threshold:
    """What is left of a class's predictions when those less sure than `confidence` are dropped."""

    confidence: float
    predictions: int
    precision: float
    interval: Interval
    coverage: float
    """Their share of the class's predictions."""
    recall: float
    """The share of the class's examples that they find."""


@dataclass(frozen=True)
class Curve:
    """One class's predictions at or above each confidence that occurred, lowest first."""

    confidence: NDArray[np.float64]
    kept: NDArray[np.int64]
    right: NDArray[np.int64]
    examples: int

    @property
    def precision(self) -> NDArray[np.float64]:
        return self.right / self.kept

    @property
    def coverage(self) -> NDArray[np.float64]:
        return self.kept / int(self.kept.max(initial=1))

    def threshold(self, precision: float) -> Threshold | None:
        """At the lowest confidence that gives this precision, if any does."""
        for at in np.flatnonzero(self.precision >= precision)[:1]:
            kept, right = int(self.kept[at]), int(self.right[at])
            return Threshold(
                confidence=float(self.confidence[at]),
                predictions=kept,
                precision=right / kept,
                interval=wilson(right, kept),
                coverage=float(self.coverage[at]),
                recall=float(ratio(np.array(right), np.array(self.examples))),
            )
        return None


class CurveBuilder:
    """Counts predictions by class and level of confidence, so memory does not grow with them."""

    def __init__(self, classes: int) -> None:
        self._wrong_and_right = np.zeros((classes, len(LEVELS), 2), np.int64)

    def add(
        self, actual: NDArray[np.intp], predicted: NDArray[np.intp], confidence: NDArray[np.float64]
    ) -> None:
        levels = np.searchsorted(LEVELS, confidence, side="right") - 1
        np.add.at(self._wrong_and_right, (predicted, levels, (actual == predicted).astype(int)), 1)

    def curve(self, column: int, examples: int) -> Curve:
        counts = self._wrong_and_right[column]
        occurred = counts.any(axis=1)
        wrong, right = np.cumsum(counts[occurred][::-1], axis=0)[::-1].T
        return Curve(LEVELS[occurred], wrong + right, right, examples)
