"""What the last few hundred labels say about the stream that they came from."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.limits import MAX_CLASSES

# A class is missing if it was expected this often, and only the odd stray label came.
_MISSED_AT, _STRAYS = 20, 4
_FEWEST_MISTAKES = 25
# How much more surprising than usual mistakes must be: a share, and so many standard errors.
_MORE_SURPRISE, _SURPRISE_ERRORS = 0.2, 3


@dataclass(frozen=True)
class LatestLabels:
    actual: NDArray[np.int16]
    is_wrong: NDArray[np.bool_]
    surprises: NDArray[np.float32]
    reference: Any
    """The detector's reference window."""

    @cached_property
    def are_mixed(self) -> bool:
        """Not if they came sorted, or in runs, or without one of the usual classes."""
        size, counts = len(self.actual), np.bincount(self.actual, minlength=MAX_CLASSES)
        expected = self.reference["actual"] * (size / max(self.reference["size"], 1))
        is_missing = (expected >= _MISSED_AT) & (
            counts < np.minimum(expected / _MISSED_AT, _STRAYS)
        )
        changes_by_chance = size - (counts**2).sum() / max(size, 1)
        changes = np.count_nonzero(np.diff(self.actual))
        return bool(changes > changes_by_chance / 2 and not is_missing.any())

    @property
    def are_fair(self) -> bool:
        """Mixed, and not mostly mistakes of a model that used to be right."""
        usual_accuracy = self.reference["correct"] / max(self.reference["size"], 1)
        return self.are_mixed and bool(1 - self.is_wrong.mean() > usual_accuracy * 2 / 3)

    @property
    def surprise(self) -> float | None:
        """The mean of −log P(label) over the mistakes, if the labels are fair."""
        mistakes = self.surprises[self.is_wrong]
        return float(mistakes.mean()) if len(mistakes) and self.are_fair else None

    def contradict(self, usual_surprise: float | None) -> bool:
        """Whether they say that the classes mean something else now.

        Accuracy also falls when only mistakes are labelled. But those are of the usual kind, in
        which the label was a close second.
        """
        surprise = self.surprises[self.is_wrong].astype(float)
        if usual_surprise is None or not self.are_mixed or len(surprise) < _FEWEST_MISTAKES:
            return False
        error = surprise.std() / math.sqrt(len(surprise))
        least = usual_surprise * (1 + _MORE_SURPRISE) + _SURPRISE_ERRORS * error
        return bool(surprise.mean() > least)
