"""The standard scorer: features vote, and the layer combines the votes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.counting.tally import Tally, count_example, take_back, tally_of
from model_store.kernels.arrays import Doubles, Rows, Singles, Vectors
from model_store.kernels.compiler import allocating_step, kernel, step
from model_store.labels import NO_CLASS
from model_store.prequential.scoreboard import COPY
from model_store.scoring.layer import Layer, combine, summarise_length, summarise_lexicon
from model_store.scoring.mix import follow_label, is_served
from model_store.scoring.scorer import IMPOSSIBLE, Lesson, note_prediction
from model_store.scoring.training import Trainer
from model_store.scoring.votes import VOTES, Ballot, blank_ballot, cast, copies_counted, note_shares
from model_store.text.features import FAMILIES
from model_store.text.vectoriser import Features

# The layer is fitted with the whole log prior and served with this much less of it. That gives
# rare classes a fairer chance, at little cost in accuracy or calibration.
_PRIOR_DISCOUNT = 0.4
# Added to each class's examples beside an encoder, which knows more than the first labels' mix.
_ENCODER_PRIOR_EXAMPLES = 8


class _Encoded(NamedTuple):
    """An encoder's votes for the texts from `first` on. See `VectorVoter`."""

    votes: Singles
    first: int
    declared: int


_NOT_ENCODED = _Encoded(np.zeros((0, 0, 0), np.float32), 0, 0)


class StandardScorer:
    def __init__(self, alpha: float, trainer: Trainer) -> None:
        self._alpha = float(alpha)
        self._trainer = trainer

    def scores(self, tally: Tally, features: Features, rows: Rows, vectors: Vectors) -> Doubles:
        layer, mix = self._trainer.layer, self._trainer.mix
        return _scores(tally, self._alpha, layer, mix, features, rows, self._encoded(vectors, 0))

    def learn(
        self, tally: Tally, features: Features, rows: Rows, lesson: Lesson, span: range
    ) -> None:
        layer, mix = self._trainer.layer, self._trainer.mix
        encoded = self._encoded(lesson.vectors[span.start : span.stop], span.start)
        _learn(
            tally, self._alpha, layer, mix, features, rows, encoded, lesson, span.start, span.stop
        )
        self._trainer.offer(features, rows, lesson, span, len(tally.examples))

    def _encoded(self, vectors: Vectors, first: int) -> _Encoded:
        if voter := self._trainer.voter:
            return _Encoded(np.ascontiguousarray(voter.votes(vectors)), first, voter.declared)
        return _NOT_ENCODED


def warm_up_votes() -> None:
    """Compile this scorer's kernels on made-up features, which need no tokeniser."""
    labels, rows = np.array([0, 0, 1, 1]), np.arange(1, 5, dtype=np.uint32)
    bounds = np.arange(4)[:, np.newaxis] + np.array([0] + [1] * FAMILIES)
    features = Features(rows.astype(np.uint64), bounds, np.zeros(4, np.float32), np.arange(5))
    lesson = Lesson.of(labels, np.full(4, NO_CLASS), np.zeros((4, 0), np.int8))
    tally = tally_of(np.zeros((4, 2), np.int32), np.zeros(2, np.int64), 1)
    trainer = Trainer(1, tally, 4, {})
    scorer = StandardScorer(1, trainer)
    scorer.learn(tally, features, rows, lesson, range(4))
    trainer.refit(tally)
    scorer.scores(tally, features, rows, lesson.vectors)


class _Scratch(NamedTuple):
    ballot: Ballot
    combined: Singles
    log_prior: Doubles


@kernel
def _scores(
    tally: Tally,
    alpha: float,
    layer: Layer,
    mix: NDArray[np.void],
    features: Features,
    rows: Rows,
    encoded: _Encoded,
) -> Doubles:
    scores = np.empty((len(features.bounds), len(tally.examples)))
    scratch = _scratch(tally, layer, features, encoded)
    smoothing = note_shares(tally, alpha, scratch.ballot)
    for text in range(len(scores)):
        _score(tally, smoothing, layer, features, rows, encoded, text, scratch, scores[text])
        _serve(scores[text], scratch.log_prior, mix, scores[text])
    return scores


@kernel
def _learn(
    tally: Tally,
    alpha: float,
    layer: Layer,
    mix: NDArray[np.void],
    features: Features,
    rows: Rows,
    encoded: _Encoded,
    lesson: Lesson,
    start: int,
    stop: int,
) -> None:
    scores, served = np.empty(len(tally.examples)), np.empty(len(tally.examples))
    scratch = _scratch(tally, layer, features, encoded)
    for text in range(start, stop):
        label, old_label = lesson.labels[text], lesson.old_labels[text]
        own_rows = rows[features.bounds[text, 0] : features.bounds[text, -1]]
        if old_label == NO_CLASS:
            smoothing = note_shares(tally, alpha, scratch.ballot)
            _score(tally, smoothing, layer, features, rows, encoded, text, scratch, scores)
            _serve(scores, scratch.log_prior, mix, served)
            note_prediction(lesson, text, served)
            if copies_counted(scratch.ballot, features.bounds, text):
                lesson.novelty[text] = max(lesson.novelty[text], COPY)
            else:
                follow_label(mix, scores, label)
        else:
            take_back(tally, own_rows, old_label, 1)
            scratch.log_prior[old_label] = _log_prior(tally, old_label, encoded)
        count_example(tally, own_rows, label)
        scratch.log_prior[label] = _log_prior(tally, label, encoded)


@allocating_step
def _scratch(tally: Tally, layer: Layer, features: Features, encoded: _Encoded) -> _Scratch:
    log_prior = np.empty(len(tally.examples))
    for column in range(len(log_prior)):
        log_prior[column] = _log_prior(tally, column, encoded)
    ballot = blank_ballot(tally, features.bounds, len(layer.shared) + 1)
    return _Scratch(ballot, np.empty((1, tally.counts.shape[1]), np.float32), log_prior)


@step
def _log_prior(tally: Tally, column: int, encoded: _Encoded) -> float:
    added = _ENCODER_PRIOR_EXAMPLES * (encoded.votes.shape[1] > 0)
    return float(np.log(max(tally.examples[column] + added, 1)))


@step
def _serve(scores: Doubles, log_prior: Doubles, mix: NDArray[np.void], served: Doubles) -> None:
    follows_mix, offsets = is_served(mix), mix[0]["offsets"]
    for column in range(len(scores)):
        offset = follows_mix * offsets[column]
        change = offset - _PRIOR_DISCOUNT * (log_prior[column] + offset)
        served[column] = scores[column] + change * (scores[column] > IMPOSSIBLE)


@step
def _score(
    tally: Tally,
    smoothing: float,
    layer: Layer,
    features: Features,
    rows: Rows,
    encoded: _Encoded,
    text: int,
    scratch: _Scratch,
    scores: Doubles,
) -> None:
    inputs, summary = scratch.ballot.votes, len(layer.shared)
    known_words = cast(tally, smoothing, features.bounds, rows, text, scratch.ballot)
    valences = features.valences[features.firsts[text] : features.firsts[text + 1]]
    summarise_lexicon(valences, inputs, summary)
    summarise_length(known_words, inputs, summary)
    for vote in range(encoded.votes.shape[1]):
        for column in range(len(scores)):
            inputs[VOTES + vote, column] = encoded.votes[text - encoded.first, vote, column]
    combine(layer, inputs, 0, scratch.combined)
    for column in range(len(scores)):
        score = scratch.log_prior[column] + scratch.combined[0, column]
        is_possible = tally.examples[column] > 0 or column < encoded.declared
        scores[column] = score if is_possible else IMPOSSIBLE
