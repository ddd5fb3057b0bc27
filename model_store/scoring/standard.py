"""The standard scorer: features vote, and a small layer combines the votes.

The layer is trained on the votes that each example gets with neither it nor any copy of it counted,
so it learns how far to trust them on texts that the counts have never seen.
"""

from typing import NamedTuple

import numpy as np

from model_store.counting.tally import Tally, count_example, note_copies, take_back, without_copies
from model_store.kernels.arrays import Doubles, Rows, Singles
from model_store.kernels.compiler import kernel, step
from model_store.labels import NO_CLASS
from model_store.scoring.combiner import (
    Combiner,
    blank_errors,
    combine,
    combiner_in,
    note_errors,
    train_own,
    train_shared,
    untrained_state,
)
from model_store.scoring.inputs import INPUTS, gather_inputs
from model_store.scoring.sampling import is_worth_training_on
from model_store.scoring.scorer import IMPOSSIBLE, Lesson, note_prediction, softmax
from model_store.scoring.votes import Ballot, blank_ballot, cast, note_shares
from model_store.text.vectoriser import Features

# The layer is trained with the whole log prior and served with this much less of it. That gives
# rare classes a fairer chance, at little cost in accuracy or calibration.
_PRIOR_DISCOUNT = 0.4
# A text with this many features, all of which one class has counted, is taken for a copy.
_DISTINCTIVE_FEATURES = 60
# Further copies, as of a much retweeted text, have nothing new to teach the layer.
_MOST_COPIES = 4


class StandardScorer:
    def __init__(self, alpha: float, state: Singles | None) -> None:
        self._alpha = float(alpha)
        self._state = untrained_state()
        if state is not None:
            self._state[:] = state.reshape(self._state.shape)
        self._combiner = combiner_in(self._state)

    def scores(self, tally: Tally, reading: Features, rows: Rows) -> Doubles:
        return _scores(tally, self._alpha, self._combiner, reading, rows)

    def learn(
        self, tally: Tally, reading: Features, rows: Rows, lesson: Lesson, span: range
    ) -> None:
        _learn(tally, self._alpha, self._combiner, reading, rows, lesson, span.start, span.stop)

    def state(self) -> Singles:
        return self._state.copy()


class _Workspace(NamedTuple):
    ballot: Ballot
    inputs: Singles
    combined: Singles
    log_prior: Doubles


@kernel
def _scores(
    tally: Tally, alpha: float, combiner: Combiner, reading: Features, rows: Rows
) -> Doubles:
    scores = np.empty((len(reading.bounds), len(tally.examples)))
    work = _workspace(tally, reading)
    smoothing = _prepare(tally, alpha, work)
    for text in range(len(scores)):
        _score(tally, smoothing, combiner, reading, rows, text, work, scores[text])
    return scores


@kernel
def _learn(
    tally: Tally,
    alpha: float,
    combiner: Combiner,
    reading: Features,
    rows: Rows,
    lesson: Lesson,
    start: int,
    stop: int,
) -> None:
    scores, probabilities = np.empty(len(tally.examples)), np.empty(len(tally.examples))
    work, errors = _workspace(tally, reading), blank_errors(tally.counts.shape[1])
    copies, scratch_rows = np.empty_like(work.combined), np.empty_like(rows)
    for text in range(start, stop):
        label, old_label = lesson.labels[text], lesson.old_labels[text]
        first, last = reading.bounds[text, 0], reading.bounds[text, -1]
        features = rows[first:last]
        take_back(tally, features, old_label)
        smoothing = _prepare(tally, alpha, work)
        size = _score(tally, smoothing, combiner, reading, rows, text, work, scores)
        for column in range(len(scores)):
            probabilities[column] = scores[column]
        note_prediction(lesson, text, probabilities)

        is_distinctive = len(features) >= _DISTINCTIVE_FEATURES
        copied = note_copies(tally, features, copies) if is_distinctive else 0
        if is_worth_training_on(tally, lesson, text, combiner.recent) and copied <= _MOST_COPIES:
            if copied:
                for at in range(first, last):
                    scratch_rows[at] = at - first + 1
                scratch = without_copies(tally, features, copies)
                _score(scratch, smoothing, combiner, reading, scratch_rows, text, work, scores)
            _fit(scores, work.log_prior, label, old_label)
            curvature = note_errors(scores, label, errors)
            train_shared(combiner, work.ballot.votes, errors)
            train_own(combiner, work.inputs, size, errors, curvature)
        count_example(tally, features, label)


@step
def _fit(scores: Doubles, log_prior: Doubles, label: int, old_label: int) -> None:
    """Turn served scores into the probabilities that the layer is trained on.

    A correction only says which of two classes is right; the others never needed one.
    """
    for column in range(len(scores)):
        scores[column] += _PRIOR_DISCOUNT * log_prior[column]
        if old_label != NO_CLASS and column != old_label and column != label:
            scores[column] = IMPOSSIBLE
    softmax(scores)


@step
def _workspace(tally: Tally, reading: Features) -> _Workspace:
    inputs = np.empty((1, INPUTS), np.float32)
    combined = np.empty((1, tally.counts.shape[1]), np.float32)
    return _Workspace(blank_ballot(tally, reading), inputs, combined, np.empty(len(tally.examples)))


@step
def _prepare(tally: Tally, alpha: float, work: _Workspace) -> float:
    """Work out what does not depend on the text. Gives the smoothing."""
    for column in range(len(tally.examples)):
        work.log_prior[column] = np.log(max(tally.examples[column], 1))
    return note_shares(tally, alpha, work.ballot)


@step
def _score(
    tally: Tally,
    smoothing: float,
    combiner: Combiner,
    reading: Features,
    rows: Rows,
    text: int,
    work: _Workspace,
    scores: Doubles,
) -> int:
    """Set `scores`, and give the number of inputs that went into them."""
    known_words = cast(tally, smoothing, reading, rows, text, work.ballot)
    valences = reading.valences[reading.firsts[text] : reading.firsts[text + 1]]
    size = gather_inputs(work.ballot.votes, valences, known_words, len(scores), work.inputs)
    combine(combiner, work.ballot.votes, work.inputs, size, work.combined)
    for column in range(len(scores)):
        score = (1 - _PRIOR_DISCOUNT) * work.log_prior[column] + work.combined[0, column]
        scores[column] = score if tally.examples[column] else IMPOSSIBLE
    return size
