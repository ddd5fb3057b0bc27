"""The standard scorer: features vote, and a small layer combines the votes.

The layer is trained on the votes that each example got before it was counted, so it learns how far
to trust them on texts that the counts have never seen.
"""

from typing import NamedTuple

import numpy as np

from model_store.counting.tally import NO_CLASS, Tally, count_example
from model_store.kernels.arrays import Doubles, Rows, Singles
from model_store.kernels.compiler import kernel, step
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
from model_store.scoring.scorer import IMPOSSIBLE, Lesson, note_prediction, softmax
from model_store.scoring.votes import Ballot, blank_ballot, cast, note_shares
from model_store.text.reader import Reading

# The layer is trained with the whole log prior and served with this much less of it. That gives
# rare classes a fairer chance, at little cost in accuracy or calibration.
_PRIOR_DISCOUNT = 0.4
_FEWEST_EXAMPLES = 2
_LOG_CHANCE_OF_SORTED_INPUT = -9.0


class StandardScorer:
    def __init__(self, alpha: float, state: Singles | None) -> None:
        self._alpha = float(alpha)
        self._state = untrained_state()
        if state is not None:
            self._state[:] = state.reshape(self._state.shape)
        self._combiner = combiner_in(self._state)

    def scores(self, tally: Tally, reading: Reading, rows: Rows) -> Doubles:
        return _scores(tally, self._alpha, self._combiner, reading, rows)

    def learn(
        self, tally: Tally, reading: Reading, rows: Rows, lesson: Lesson, span: range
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
    tally: Tally, alpha: float, combiner: Combiner, reading: Reading, rows: Rows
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
    reading: Reading,
    rows: Rows,
    lesson: Lesson,
    start: int,
    stop: int,
) -> None:
    scores, fitted = np.empty(len(tally.examples)), np.empty(len(tally.examples))
    work, errors = _workspace(tally, reading), blank_errors(tally.counts.shape[1])
    for text in range(start, stop):
        label, old_label = lesson.labels[text], lesson.old_labels[text]
        smoothing = _prepare(tally, alpha, work)
        size = _score(tally, smoothing, combiner, reading, rows, text, work, scores)
        # A corrected example is already in the counts, so its votes are not honest.
        if old_label == NO_CLASS and _is_worth_training_on(tally, label, combiner.run):
            for column in range(len(scores)):
                fitted[column] = scores[column] + _PRIOR_DISCOUNT * work.log_prior[column]
            softmax(fitted)
            curvature = note_errors(fitted, label, errors)
            train_shared(combiner, work.ballot.votes, errors)
            train_own(combiner, work.inputs, size, errors, curvature)
        note_prediction(lesson, text, scores)
        features = rows[reading.bounds[text, 0] : reading.bounds[text, -1]]
        count_example(tally, features, label, old_label)


@step
def _workspace(tally: Tally, reading: Reading) -> _Workspace:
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
    reading: Reading,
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


@step
def _is_worth_training_on(tally: Tally, label: int, run: Singles) -> bool:
    """Not if the counts barely know the class, or during a run of one label too long for chance.

    A file sorted by label would otherwise teach the layer to always give the last one.
    """
    everything = 0
    for examples in tally.examples:
        everything += examples
    share = (tally.examples[label] + 1) / (everything + 1)
    run[1] = run[1] + np.log(share) if run[0] == label else 0
    run[0] = label
    is_known = tally.examples[label] >= _FEWEST_EXAMPLES
    return bool(is_known and share < 1 and run[1] > _LOG_CHANCE_OF_SORTED_INPUT)
