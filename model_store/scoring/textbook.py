"""Multinomial Naive Bayes.

P(c) = examples in c / examples
P(w | c) = (count(w, c) + α) / (words in c + α·|V|), where V is the features in use
score(c) = log P(c) + Σ log P(w | c), over the text's words in V
"""

from typing import NamedTuple

import numpy as np

from model_store.counting.tally import Counts, Tally, count_example, row_sum, row_sums, take_back
from model_store.kernels.arrays import Doubles, Integers, Rows, Vectors
from model_store.kernels.compiler import allocating_step, kernel, step
from model_store.kernels.simd import LANES, load_doubles, store
from model_store.labels import NO_CLASS
from model_store.scoring.scorer import IMPOSSIBLE, Lesson, note_prediction
from model_store.settings import Settings
from model_store.text.vectoriser import Features

# One logarithm serves a product of this many counts, which float64 holds for any allowed α.
_FACTORS_PER_LOG = 32
_LOG_PRIOR, _LOG_DENOMINATOR, _PRODUCT = range(3)


class TextbookScorer:
    def __init__(self, alpha: float) -> None:
        self._alpha = float(alpha)

    def scores(self, tally: Tally, features: Features, rows: Rows, vectors: Vectors) -> Doubles:
        return _scores(tally, self._alpha, features.bounds, rows)

    def learn(
        self, tally: Tally, features: Features, rows: Rows, lesson: Lesson, span: range
    ) -> None:
        _learn(tally, self._alpha, features.bounds, rows, lesson, span.start, span.stop)


def log_prior(examples: Integers) -> Doubles:
    shares = np.maximum(examples, 1) / max(examples.sum(), 1)
    return np.where(examples > 0, np.log(shares), IMPOSSIBLE)


def smoothed_totals(tally: Tally, alpha: float) -> Doubles:
    return tally.totals.astype(np.float64) + alpha * max(int(tally.in_use[0]), 1)


def log_likelihood(counts: Counts, denominators: Doubles, settings: Settings) -> Doubles:
    """log P(w | c) for some rows of counts, over `smoothed_totals`. A feature out of use has 0."""
    table = np.log((counts + float(settings.alpha)) / denominators)
    table[row_sums(counts) < settings.min_count] = 0
    return table


class _TextbookWorkspace(NamedTuple):
    by_class: Doubles
    known: Rows


@kernel
def _scores(tally: Tally, alpha: float, bounds: Integers, rows: Rows) -> Doubles:
    scores, work = np.empty((len(bounds), len(tally.examples))), _workspace(tally, rows)
    _prepare(tally, alpha, work.by_class)
    for text in range(len(bounds)):
        _score(tally, alpha, rows[bounds[text, 0] : bounds[text, -1]], work, scores[text])
    return scores


@kernel
def _learn(
    tally: Tally, alpha: float, bounds: Integers, rows: Rows, lesson: Lesson, start: int, stop: int
) -> None:
    scores, work = np.empty(len(tally.examples)), _workspace(tally, rows)
    for text in range(start, stop):
        own_rows = rows[bounds[text, 0] : bounds[text, -1]]
        if lesson.old_labels[text] == NO_CLASS:
            _prepare(tally, alpha, work.by_class)
            _score(tally, alpha, own_rows, work, scores)
            note_prediction(lesson, text, scores)
        else:
            take_back(tally, own_rows, lesson.old_labels[text], 1)
        count_example(tally, own_rows, lesson.labels[text])


@allocating_step
def _workspace(tally: Tally, rows: Rows) -> _TextbookWorkspace:
    return _TextbookWorkspace(np.empty((3, tally.counts.shape[1])), np.empty(len(rows), np.uint32))


@step
def _prepare(tally: Tally, alpha: float, by_class: Doubles) -> None:
    """Work out what does not depend on the text."""
    for column in range(len(tally.examples)):
        by_class[_LOG_PRIOR, column] = np.log(max(tally.examples[column], 1))
        smoothed_total = tally.totals[column] + alpha * max(tally.in_use[0], 1)
        by_class[_LOG_DENOMINATOR, column] = np.log(smoothed_total)


@step
def _score(
    tally: Tally, alpha: float, rows: Rows, work: _TextbookWorkspace, scores: Doubles
) -> None:
    counts, (by_class, known) = tally.counts, work
    words = 0
    for at in range(len(rows)):
        known[np.uint64(words)] = rows[at]
        words += bool(row_sum(counts, rows[at], counts.shape[1]) >= np.float32(tally.min_count))
    for column in range(len(scores)):
        scores[column] = by_class[_LOG_PRIOR, column]
    for first in range(0, words, _FACTORS_PER_LOG):
        for block in range(0, counts.shape[1], LANES):
            product = load_doubles(counts, known[first], block) + alpha
            for at in range(first + 1, min(first + _FACTORS_PER_LOG, words)):
                product *= load_doubles(counts, known[np.uint64(at)], block) + alpha
            store(by_class, _PRODUCT, block, product)
        for column in range(len(scores)):
            scores[column] += np.log(by_class[_PRODUCT, column])
    for column in range(len(scores)):
        scores[column] -= words * by_class[_LOG_DENOMINATOR, column]
        if tally.examples[column] == 0:
            scores[column] = IMPOSSIBLE
