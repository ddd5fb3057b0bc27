"""Per-class counts over a run of labels, and the scores that the detector reads from them."""

from typing import Any

import numpy as np

from model_store.kernels.compiler import kernel, step
from model_store.limits import MAX_CLASSES

type Record = Any
"""One element of a structured array. Kernels read and write its fields in place, by name."""

WINDOW = np.dtype(
    [
        ("size", "<i8"),
        ("correct", "<i8"),
        ("hits", "<i4", MAX_CLASSES),
        ("actual", "<i4", MAX_CLASSES),
        ("predicted", "<i4", MAX_CLASSES),
    ],
    align=True,
)
HANDFUL = 10


@step
def count(window: Record, actual: int, predicted: int, sign: int) -> None:
    """Add one scored label (sign 1) or take it out again (sign -1)."""
    hit = sign * (actual == predicted)
    window.size += sign
    window.correct += hit
    window.hits[actual] += hit
    window.actual[actual] += sign
    window.predicted[predicted] += sign


@step
def overwrite(window: Record, source: Record, times: int) -> None:
    """window = times * source: a copy with 1, empty with 0."""
    window.size = times * source.size
    window.correct = times * source.correct
    for column in range(MAX_CLASSES):
        window.hits[column] = times * source.hits[column]
        window.actual[column] = times * source.actual[column]
        window.predicted[column] = times * source.predicted[column]


@step
def is_established(window: Record, column: int) -> bool:
    """Whether a class has more than a handful of labels, or 5% of a window that is still small."""
    labels: int = window.actual[column]
    return labels >= HANDFUL or (labels > 0 and 20 * labels >= int(window.size))


@kernel
def compare_macro_f1(first: Record, second: Record) -> tuple[float, float, float]:
    """Both macro F1s over the classes established in both, and their difference's standard error.

    A class's F = 2·hits / m, with m = actual + predicted, has variance F(1 - F)(2 - F) / m. A
    mistake counts against two classes, which at most doubles the variance of the sum.
    All three are NaN when the windows share no class.
    """
    classes, first_sum, second_sum, variance = 0, 0.0, 0.0, 0.0
    for column in range(MAX_CLASSES):
        if is_established(first, column) and is_established(second, column):
            first_mass = first.actual[column] + first.predicted[column]
            second_mass = second.actual[column] + second.predicted[column]
            pooled = 2 * (first.hits[column] + second.hits[column]) / (first_mass + second_mass)
            classes += 1
            first_sum += 2 * first.hits[column] / first_mass
            second_sum += 2 * second.hits[column] / second_mass
            variance += pooled * (1 - pooled) * (2 - pooled) * (1 / first_mass + 1 / second_mass)
    if classes == 0:
        return np.nan, np.nan, np.nan
    return first_sum / classes, second_sum / classes, (2 * variance) ** 0.5 / classes
