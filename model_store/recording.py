"""Entering on the scoreboard what the model said of each example before it knew."""

import numpy as np
from numpy.typing import NDArray

from model_store.data import UNSURE, Examples, pick
from model_store.kernels.arrays import Integers
from model_store.labels import NO_CLASS, Classes
from model_store.prequential.scoreboard import Scoreboard
from model_store.prequential.served import grades_of
from model_store.scoring.scorer import Lesson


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
    rows = span if len(new) == len(span) else new.tolist()
    if examples.reviews and rows:
        predicted[[review == UNSURE for review in pick(examples.reviews, rows)]] = NO_CLASS
    scoreboard.record(
        lesson.labels[new],
        predicted,
        lesson.confidence[new],
        version + 1 - span.start + new,
        examples.groups and pick(examples.groups, rows),
        examples.times and pick(examples.times, rows),
        lesson.surprise[new],
        lesson.novelty[new],
    )
