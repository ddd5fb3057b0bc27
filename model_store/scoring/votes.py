"""The standard scorer: each family of features votes, and a small layer combines the votes."""

import numpy as np

from model_store.counting.tally import Tally, count_example
from model_store.kernels.arrays import Doubles, Rows, Singles
from model_store.kernels.compiler import kernel, step
from model_store.kernels.lanes import LANES, load, spread, store, total
from model_store.scoring.scorer import IMPOSSIBLE, Lesson, note_prediction
from model_store.text.features import FAMILIES
from model_store.text.reader import Reading


class VotesScorer:
    def __init__(self, alpha: float, classes: int, state: Singles | None) -> None:
        self._alpha = float(alpha)
        self._weights = np.full(FAMILIES, 0.3, np.float32) if state is None else state.copy()

    def scores(self, tally: Tally, reading: Reading, rows: Rows) -> Doubles:
        return _scores(tally, self._weights, reading, rows)

    def learn(
        self, tally: Tally, reading: Reading, rows: Rows, lesson: Lesson, span: range
    ) -> None:
        _learn(tally, self._weights, reading, rows, lesson, span.start, span.stop)

    def add_class(self) -> None:
        """The weights are shared by all classes."""

    def state(self) -> Singles:
        return self._weights.copy()


@step
def _cast(tally: Tally, reading: Reading, rows: Rows, text: int, votes: Singles) -> None:
    counts, width = tally.counts, tally.counts.shape[1]
    prior = np.zeros((1, width), np.float32)
    for column in range(len(tally.examples)):
        prior[0, column] = (tally.totals[column] + 1) / (tally.totals.sum() + len(tally.totals))
    for family in range(FAMILIES):
        for block in range(0, width, LANES):
            vote = spread(0)
            for at in range(reading.bounds[text, family], reading.bounds[text, family + 1]):
                seen = np.float32(0)
                for other in range(0, width, LANES):
                    seen += total(load(counts, rows[at], other))
                if seen >= tally.min_count:
                    count, share = load(counts, rows[at], block), load(prior, 0, block)
                    vote += (count - share * seen) * 2 / (count + share * (seen + 6) + 1e-9)
            store(votes, family, block, vote)


@step
def _combine(tally: Tally, weights: Singles, votes: Singles, scores: Doubles) -> None:
    for column in range(len(scores)):
        scores[column] = np.log(tally.examples[column]) if tally.examples[column] else IMPOSSIBLE
        for family in range(FAMILIES * (tally.examples[column] > 0)):
            scores[column] += weights[family] * votes[family, column]


@kernel
def _scores(tally: Tally, weights: Singles, reading: Reading, rows: Rows) -> Doubles:
    scores = np.empty((len(reading.bounds), len(tally.examples)))
    votes = np.empty((FAMILIES, tally.counts.shape[1]), np.float32)
    for text in range(len(scores)):
        _cast(tally, reading, rows, text, votes)
        _combine(tally, weights, votes, scores[text])
    return scores


@kernel
def _learn(
    tally: Tally,
    weights: Singles,
    reading: Reading,
    rows: Rows,
    lesson: Lesson,
    start: int,
    stop: int,
) -> None:
    scores = np.empty(len(tally.examples))
    votes = np.empty((FAMILIES, tally.counts.shape[1]), np.float32)
    for text in range(start, stop):
        _cast(tally, reading, rows, text, votes)
        _combine(tally, weights, votes, scores)
        note_prediction(lesson, text, scores)
        for family in range(FAMILIES):
            slope = votes[family, lesson.labels[text]]
            for column in range(len(scores)):
                slope -= scores[column] * votes[family, column]
            weights[family] += 0.001 * min(max(slope, -5), 5)
        features = rows[reading.bounds[text, 0] : reading.bounds[text, -1]]
        count_example(tally, features, lesson.labels[text], lesson.old_labels[text])
