"""Precision, recall and F1 from confusion matrices, as scikit-learn defines them.

A confusion matrix has a row for each actual class and a column for each predicted one. Every
function here also takes a stack of them, shaped (..., classes, classes).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Frequencies = NDArray[Any]
Ratios = NDArray[np.float64]


class Scores(NamedTuple):
    precision: Ratios
    recall: Ratios
    f1: Ratios


class Margins(NamedTuple):
    """All that the scores need of a confusion matrix: three counts for each class."""

    right: Frequencies
    actual: Frequencies
    predicted: Frequencies

    @classmethod
    def of(cls, confusion: Frequencies) -> Margins:
        right = np.diagonal(confusion, axis1=-2, axis2=-1)
        return cls(right, confusion.sum(axis=-1), confusion.sum(axis=-2))

    def accuracy(self) -> Ratios:
        return ratio(self.right.sum(axis=-1), self.actual.sum(axis=-1))

    def per_class(self) -> Scores:
        return Scores(
            precision=ratio(self.right, self.predicted),
            recall=ratio(self.right, self.actual),
            f1=ratio(2 * self.right, self.actual + self.predicted),
        )

    def macro(self, counted: NDArray[np.bool_] | None = None) -> Scores:
        """Means over the `counted` classes: by default, those that occur or were predicted."""
        if counted is None:
            counted = self.actual + self.predicted > 0
        classes = counted.sum(axis=-1)
        return Scores(*(ratio((each * counted).sum(axis=-1), classes) for each in self.per_class()))

    def micro(self) -> Scores:
        """The scores of all classes' counts pooled."""
        return Margins(*(counts.sum(axis=-1) for counts in self)).per_class()


def ratio(part: Frequencies, whole: Frequencies) -> Ratios:
    """part / whole, and 0 where there is no whole."""
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)
