"""The paired bootstrap: is one model better than another, or was it luck in the test set?

Examples on which the two models did the same pair of things are interchangeable, so resampling
the examples is drawing the count of each such outcome from a multinomial. The cost then depends
on the number of classes, not of examples.
"""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from model_store.data import Examples
from model_store.errors import TallybirdError
from model_store.evaluation.evaluator import ClassNumbers
from model_store.metrics import Frequencies, Margins, Ratios
from model_store.model import Model

log = logging.getLogger(__name__)

Metric = Literal["macro-f1", "accuracy"]
Outcomes = Counter[tuple[int, int, int, int]]
"""How many examples had each (actual class for A, A's answer, actual class for B, B's answer)."""

RESAMPLES = 10_000
SIGNIFICANCE = 0.05
FEWEST_EXAMPLES = 30
"""With fewer, resamples say too little about other test sets for a verdict."""
ROUNDING = 1e-12
NUMBERS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Comparison:
    metric: Metric
    examples: int
    resamples: int
    a: float
    b: float
    difference: float
    """A's score minus B's."""
    interval: tuple[float, float]
    """The middle 95% of the resamples' differences."""
    p_value: float
    """For "A is better": the share of resamples with at least twice the observed difference."""
    p_value_two_sided: float
    """For "they differ": the share that stray from the observed difference by its own size."""
    better: Literal["A", "B"] | None
    """The winner, if the two-sided p is significant."""


def paired_outcomes(a: Model, b: Model, batches: Iterable[Examples]) -> tuple[Outcomes, list[int]]:
    """With how many of the examples each model has learned. Each has its own label map."""
    judged = [(model, ClassNumbers(model)) for model in (a, b)]
    outcomes: Outcomes = Counter()
    learned = np.zeros(2, np.int64)
    for batch in batches:
        learned += [a.has_learned(batch).sum(), b.has_learned(batch).sum()]
        columns = [
            column.tolist()
            for model, classes in judged
            for column in (classes.of(batch.labels), model.predict(batch.texts).best)
        ]
        outcomes.update(zip(*columns, strict=True))
    pairings = {(for_a, for_b) for for_a, _, for_b, _ in outcomes}
    if any(len(set(side)) < len(pairings) for side in zip(*pairings, strict=True)):
        raise TallybirdError(
            "The models merge these labels differently, so their scores cannot be compared; "
            "learn both with the same --label-map."
        )
    for name, (_, classes) in zip("AB", judged, strict=True):
        if classes.unlearned:
            log.warning("%s never learned %s", name, ", ".join(map(repr, classes.unlearned)))
    return outcomes, learned.tolist()


def bootstrap(
    outcomes: Outcomes, metric: Metric, seed: int = 0, resamples: int = RESAMPLES
) -> Comparison:
    kinds = sorted(outcomes)
    counts = np.array([outcomes[kind] for kind in kinds])
    for_a, for_b = np.hsplit(np.array(kinds), 2)
    examples = outcomes.total()
    a, b = (float(score(metric, pairs, counts[np.newaxis])[0]) for pairs in (for_a, for_b))
    observed = a - b

    random = np.random.default_rng(seed)
    differences = np.empty(resamples)
    at_once = max(1, NUMBERS_AT_ONCE // len(kinds))
    for start in range(0, resamples, at_once):
        chunk = differences[start : start + at_once]
        drawn = random.multinomial(examples, counts / examples, size=len(chunk))
        chunk[:] = score(metric, for_a, drawn) - score(metric, for_b, drawn)

    low, high = np.quantile(differences, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
    two_sided = float(np.mean(np.abs(differences - observed) >= abs(observed) - ROUNDING))
    is_significant = two_sided < SIGNIFICANCE and examples >= FEWEST_EXAMPLES
    return Comparison(
        metric=metric,
        examples=examples,
        resamples=resamples,
        a=a,
        b=b,
        difference=observed,
        interval=(float(low), float(high)),
        p_value=float(np.mean(differences >= 2 * observed - ROUNDING)),
        p_value_two_sided=two_sided,
        better=("A" if observed > 0 else "B") if is_significant else None,
    )


def score(metric: Metric, pairs: NDArray[np.intp], counts: Frequencies) -> Ratios:
    """One score for each row of `counts`, which says how often each (actual, answer) pair came."""
    actual, predicted = pairs.T
    rows, width = len(counts), int(pairs.max()) + 1
    row_starts = np.arange(rows)[:, np.newaxis] * width

    def by_class(classes: NDArray[np.intp], weights: Frequencies) -> Frequencies:
        totals = np.bincount((row_starts + classes).ravel(), weights.ravel(), rows * width)
        return totals.reshape(rows, width)

    margins = Margins(
        right=by_class(actual, counts * (actual == predicted)),
        actual=by_class(actual, counts),
        predicted=by_class(predicted, counts),
    )
    return margins.accuracy() if metric == "accuracy" else margins.macro().f1
