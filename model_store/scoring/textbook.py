"""Multinomial Naive Bayes.

P(c) = examples in c / examples
P(w | c) = (count(w, c) + α) / (words in c + α·|V|), where V is the features in use
score(c) = log P(c) + Σ log P(w | c), over the text's words in V
"""

import numpy as np

from model_store.counting.tally import Counts, Tally, count_example, row_sum, row_sums
from model_store.kernels.arrays import Doubles, Integers, Rows, Singles
from model_store.kernels.compiler import kernel, step
from model_store.scoring.scorer import IMPOSSIBLE, Lesson, note_prediction
from model_store.settings import Settings
from model_store.text.reader import Reading

# One logarithm serves a product of this many counts, which float64 holds for any allowed α.
_FACTORS_PER_LOG = 32


class TextbookScorer:
    def __init__(self, alpha: float) -> None:
        self._alpha = float(alpha)

    def scores(self, tally: Tally, reading: Reading, rows: Rows) -> Doubles:
        return _scores(tally, self._alpha, reading.bounds, rows)

    def learn(
        self, tally: Tally, reading: Reading, rows: Rows, lesson: Lesson, span: range
    ) -> None:
        _learn(tally, self._alpha, reading.bounds, rows, lesson, span.start, span.stop)

    def state(self) -> Singles:
        """The counts are all there is."""
        return np.zeros(0, np.float32)


def log_prior(examples: Integers) -> Doubles:
    shares = np.maximum(examples, 1) / max(examples.sum(), 1)
    return np.where(examples > 0, np.log(shares), IMPOSSIBLE)


def log_likelihood(counts: Counts, totals: Integers, in_use: int, settings: Settings) -> Doubles:
    """log P(w | c) for some rows of counts. A feature out of use has 0."""
    table = np.log((counts + settings.alpha) / (totals + settings.alpha * max(in_use, 1)))
    table[row_sums(counts) < settings.min_count] = 0
    return table


@kernel
def _scores(tally: Tally, alpha: float, bounds: Integers, rows: Rows) -> Doubles:
    classes = len(tally.examples)
    scores, work = np.empty((len(bounds), classes)), np.empty((3, tally.counts.shape[1]))
    _prepare(tally, alpha, work)
    for text in range(len(bounds)):
        _score(tally, alpha, rows[bounds[text, 0] : bounds[text, -1]], work, scores[text])
    return scores


@kernel
def _learn(
    tally: Tally, alpha: float, bounds: Integers, rows: Rows, lesson: Lesson, start: int, stop: int
) -> None:
    scores, work = np.empty(len(tally.examples)), np.empty((3, tally.counts.shape[1]))
    for text in range(start, stop):
        features = rows[bounds[text, 0] : bounds[text, -1]]
        _prepare(tally, alpha, work)
        _score(tally, alpha, features, work, scores)
        note_prediction(lesson, text, scores)
        count_example(tally, features, lesson.labels[text], lesson.old_labels[text])


_PRIOR, _DENOMINATOR, _PRODUCT = range(3)


@step
def _prepare(tally: Tally, alpha: float, work: Doubles) -> None:
    """The logarithms that do not depend on the text."""
    for column in range(len(tally.examples)):
        work[_PRIOR, column] = np.log(max(tally.examples[column], 1))
        work[_DENOMINATOR, column] = np.log(tally.totals[column] + alpha * max(tally.in_use[0], 1))


@step
def _score(tally: Tally, alpha: float, rows: Rows, work: Doubles, scores: Doubles) -> None:
    counts, classes = tally.counts, len(scores)
    for column in range(classes):
        scores[column], work[_PRODUCT, column] = work[_PRIOR, column], 1.0
    known = 0
    for row in rows:
        if row_sum(counts, row) >= tally.min_count:
            known += 1
            for column in range(classes):
                work[_PRODUCT, column] *= counts[row, column] + alpha
            if known % _FACTORS_PER_LOG == 0:
                for column in range(classes):
                    scores[column] += np.log(work[_PRODUCT, column])
                    work[_PRODUCT, column] = 1.0
    for column in range(classes):
        scores[column] += np.log(work[_PRODUCT, column]) - known * work[_DENOMINATOR, column]
        if tally.examples[column] == 0:
            scores[column] = IMPOSSIBLE
