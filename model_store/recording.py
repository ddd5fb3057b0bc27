"""Entering on the scoreboard what the model said of each example before it knew."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from model_store.data import UNSURE, Examples
from model_store.kernels.arrays import Integers
from model_store.labels import NO_CLASS, Classes
from model_store.prequential.scoreboard import Scoreboard
from model_store.prequential.served import grades_of
from model_store.scoring.scorer import Lesson

Item = TypeVar("Item")


def grade_served(classes: Classes, examples: Examples, labels: Integers) -> NDArray[np.uint8]:
    if examples.served is None:
        return np.zeros(len(labels), np.uint8)
    columns = {name: classes.column_of(name) for name in set(examples.served) if name}
    served = [columns.get(name or "") for name in examples.served]
    return grades_of(labels, served, examples.reviews)


def record_scores(
    scoreboard: Scoreboard, examples: Examples, lesson: Lesson, span: range, version: int
) -> None:
    """Corrections are not scored, nor are labels that were chosen for being doubtful."""
    new = span.start + np.flatnonzero(lesson.old_labels[span.start : span.stop] == NO_CLASS)
    predicted = lesson.predicted[new]
    if reviews := _pick(examples.reviews, new):
        predicted[[review == UNSURE for review in reviews]] = NO_CLASS
    scoreboard.record(
        lesson.labels[new],
        predicted,
        lesson.confidence[new],
        version + 1 - span.start + new,
        _pick(examples.groups, new),
        _pick(examples.times, new),
        lesson.surprise[new],
        lesson.novelty[new],
    )


def _pick(column: Sequence[Item] | None, rows: Integers) -> Sequence[Item] | None:
    if column is None or not len(rows):
        return None
    first, last = rows[0], rows[-1]
    if last - first + 1 == len(rows):
        return column[first : last + 1]
    return list(map(column.__getitem__, rows.tolist()))
