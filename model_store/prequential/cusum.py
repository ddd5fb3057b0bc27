"""Page's CUSUM test for a rise in the rate of mistakes."""

import math

import numpy as np

from model_store.kernels.compiler import step
from model_store.prequential.window import Record

LABELS_PER_FALSE_ALARM = 10_000_000

# All zeros is a test that is not aimed yet, and never fires.
CUSUM = np.dtype(
    [
        ("evidence", "<f8"),
        ("on_hit", "<f8"),
        ("on_miss", "<f8"),
        ("threshold", "<f8"),
        ("onset", "<i8"),
    ]
)


@step
def aim(test: Record, accuracy: float, odds: float) -> None:
    """Set `accuracy` against the same with the odds of a mistake multiplied by `odds`.

    While the accuracy holds, evidence drains by D a label, the Kullback-Leibler divergence of the
    two, and reaches a threshold h about once in exp(h) / D labels.
    """
    accuracy = max(accuracy, 0.001)
    test.on_hit = -math.log(accuracy + (1 - accuracy) * odds)
    test.on_miss = test.on_hit + math.log(odds)
    divergence = -(accuracy * test.on_hit + (1 - accuracy) * test.on_miss)
    test.threshold = math.log(LABELS_PER_FALSE_ALARM * divergence)


@step
def weigh(test: Record, hit: bool, version: int) -> bool:
    """evidence = max(0, evidence + log likelihood ratio). True once it passes the threshold."""
    test.onset = version if test.evidence == 0 else test.onset
    evidence: float = test.evidence + (test.on_hit if hit else test.on_miss)
    test.evidence = min(max(0.0, evidence), test.threshold)
    return evidence > float(test.threshold)


@step
def is_suspicious(test: Record) -> bool:
    return bool(test.evidence > test.threshold / 3)
