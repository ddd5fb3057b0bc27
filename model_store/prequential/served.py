"""How often the label that was served matched the verdict that came later."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from model_store.data import AUDIT
from model_store.intervals import Interval, wilson
from model_store.kernels.arrays import Integers
from model_store.labels import NO_CLASS

# An example's grade is a sum of these, or 0 if nothing was served.
_GRADED, _RIGHT, _AUDITED = 1, 2, 4
GRADES = 8


@dataclass(frozen=True)
class ServedScores:
    labels: int
    accuracy: float | None
    interval: Interval | None
    """Wilson's, at 95%. It says something about all tweets only for a random sample of them."""

    @classmethod
    def of(cls, right: int, labels: int) -> Self:
        return cls(labels, right / labels, wilson(right, labels)) if labels else cls(0, None, None)


def grades_of(
    labels: Integers, served: Sequence[int | None], reviews: Sequence[str | None] | None
) -> NDArray[np.uint8]:
    """`labels` and `served` are classes' columns."""
    rows = zip(labels.tolist(), served, reviews or [None] * len(served), strict=True)
    grades = [
        0
        if said is None or label == NO_CLASS
        else _GRADED + _RIGHT * (said == label) + _AUDITED * (review == AUDIT)
        for label, said, review in rows
    ]
    return np.array(grades, np.uint8)


def served_scores(by_grade: Integers) -> dict[str, ServedScores]:
    """For the audit sample, and for all verdicts."""

    def having(parts: int) -> int:
        return int(by_grade[np.arange(GRADES) & parts == parts].sum())

    samples = {"audit": _GRADED + _AUDITED, "all": _GRADED}
    return {
        name: ServedScores.of(having(parts + _RIGHT), having(parts))
        for name, parts in samples.items()
    }
