"""The layer: a softmax regression over a text's votes.

    score(c) = log prior(c) + shared · votes for c + own(c) · (summary, votes for the first classes)

The shared weights serve every class, so they work from the first examples and for a new class.
A text's inputs are a table with a column for each class: a row for each vote, then its summary.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Doubles, Singles, aligned_zeros
from model_store.kernels.compiler import step
from model_store.kernels.simd import Lanes, blocks, load, padded, spread, store
from model_store.scoring.votes import DECISIVE, RARE, RATIO, VOTES, VOTES_A_FAMILY

_POSITIVE, _NEGATIVE, _MOST_POSITIVE, _MOST_NEGATIVE, _BALANCE, _SIGN, _LENGTH, _BIAS = range(8)
LEXICON_FIGURES, SUMMARY_FIGURES = 6, 8
# Votes for later classes have no own weights, so that the work grows only in step with the classes.
MOST_VOTERS = 8

_STARTING_WEIGHTS = {RATIO: 0.7, DECISIVE: 0.3, RARE: 0.1}
# An encoder says much of what the features say.
_BESIDE_AN_ENCODER = 0.5
_LARGEST_SUM = 4
_LOG_USUAL_LENGTH = 2.5
_Four = tuple[float, float, float, float]


class Layer(NamedTuple):
    shared: Singles
    """A weight for each vote: the features', then an encoder's, in fours."""
    own: Singles
    """A column for each class. A row for each figure of the summary, then each voter's votes."""

    @property
    def voters(self) -> int:
        """How many of the first classes have their votes weighed by every class."""
        return (len(self.own) - SUMMARY_FIGURES) // VOTES


def starting_layer(classes: int, encoder_weights: Sequence[float] = ()) -> Layer:
    """What is served before any fit, and what each fit is drawn towards."""
    shared = np.array([0] * VOTES + [*encoder_weights], np.float32)
    for vote, weight in _STARTING_WEIGHTS.items():
        shared[vote:VOTES:VOTES_A_FAMILY] = weight * (_BESIDE_AN_ENCODER if encoder_weights else 1)
    return Layer(shared, aligned_zeros((SUMMARY_FIGURES, padded(classes)), np.float32))


def resized(layer: Layer, classes: int, voters: int) -> Layer:
    """A copy, in which weights that are new are 0."""
    own = aligned_zeros((SUMMARY_FIGURES + voters * VOTES, padded(classes)), np.float32)
    own[: len(layer.own), : layer.own.shape[1]] = layer.own[: len(own)]
    return Layer(layer.shared.astype(np.float32), own)


def layer_of(shared: Singles, own: Singles, votes: int, classes: int) -> Layer:
    """Raises ValueError for stored weights of other shapes than today's."""
    layer = Layer(shared, own)
    voters = max(min(layer.voters, classes, MOST_VOTERS), 0)
    if (shared.shape, own.shape) != ((votes,), (SUMMARY_FIGURES + voters * VOTES, classes)):
        raise ValueError("layer")
    return resized(layer, classes, voters)


@step
def summarise_lexicon(valences: Singles, table: Singles, row: int) -> None:
    positive = negative = highest = lowest = zero = np.float32(0)
    for token in range(len(valences)):
        positive += max(valences[token], zero)
        negative += min(valences[token], zero)
        highest, lowest = max(highest, valences[token]), min(lowest, valences[token])
    balance = positive + negative
    table[row, _POSITIVE] = min(float(positive), _LARGEST_SUM)
    table[row, _NEGATIVE] = max(float(negative), -_LARGEST_SUM)
    table[row, _MOST_POSITIVE], table[row, _MOST_NEGATIVE] = highest, lowest
    table[row, _BALANCE] = balance / np.sqrt(balance * balance + 1)
    table[row, _SIGN] = balance / (abs(balance) + 0.05)


@step
def summarise_length(known_words: int, table: Singles, row: int) -> None:
    """Both are 0 for a text with no known word, which leaves it the prior."""
    table[row, _LENGTH] = np.log(known_words + 1) - _LOG_USUAL_LENGTH if known_words else 0
    table[row, _BIAS] = known_words > 0


@step
def combine(layer: Layer, inputs: Singles, top: int, out: Singles) -> None:
    """Set `out`, a table of one row, from the text whose inputs begin at row `top`."""
    shared, own = layer
    summary = top + len(shared)
    for block in blocks(own):
        sums = spread(0)
        for at in range(0, len(shared), 4):
            factors = shared[at], shared[at + 1], shared[at + 2], shared[at + 3]
            sums += _four_rows(inputs, top + at, block, factors)
        for at in range(SUMMARY_FIGURES):
            sums += load(own, at, block) * inputs[summary, at]
        for column in range((len(own) - SUMMARY_FIGURES) // VOTES):
            for at in range(0, VOTES, 4):
                factors = _four_down(inputs, top + at, column)
                sums += _four_rows(own, SUMMARY_FIGURES + column * VOTES + at, block, factors)
        store(out, 0, block, sums)


@step
def add_gradient(
    inputs: Singles, top: int, errors: Singles, by_vote: Singles, own: Singles
) -> None:
    """The derivative of `combine`, times a row of errors. `by_vote` is yet to be summed by row."""
    summary = top + len(by_vote)
    for block in blocks(own):
        error = load(errors, 0, block)
        for at in range(len(by_vote)):
            _add(by_vote, at, block, error * load(inputs, top + at, block))
        for at in range(SUMMARY_FIGURES):
            _add(own, at, block, error * inputs[summary, at])
        for column in range((len(own) - SUMMARY_FIGURES) // VOTES):
            first = SUMMARY_FIGURES + column * VOTES
            for at in range(VOTES):
                _add(own, first + at, block, error * inputs[np.uint64(top + at), np.uint64(column)])


def own_inputs(inputs: Singles, voters: int) -> Singles:
    """From a stack of texts' inputs: a row for each text, ordered as the own weights are."""
    votes = inputs[:, :VOTES, :voters].transpose(0, 2, 1)
    return np.hstack([inputs[:, -1, :SUMMARY_FIGURES], votes.reshape(len(inputs), voters * VOTES)])


def for_merged_classes(own: Singles, into: Doubles, sizes: Doubles) -> Singles:
    """`into` has a row for each old class, with a 1 in its new column. Weights are averaged."""
    shares = into * sizes[:, np.newaxis] / np.maximum(np.einsum("o,on->n", sizes, into), 1)
    averaged = np.einsum("io,on->in", own, shares)
    by_voter = averaged[SUMMARY_FIGURES:].reshape(-1, VOTES, into.shape[1])
    voters = into[: len(by_voter), :MOST_VOTERS]
    votes = np.einsum("ovc,on->nvc", by_voter, voters).reshape(-1, into.shape[1])
    return np.vstack([averaged[:SUMMARY_FIGURES], votes]).astype(np.float32)


@step
def _four_down(table: Singles, row: int, column: int) -> _Four:
    down, across = np.uint64(row), np.uint64(column)
    one, two, three = down + np.uint64(1), down + np.uint64(2), down + np.uint64(3)
    return table[down, across], table[one, across], table[two, across], table[three, across]


@step
def _four_rows(table: Singles, row: int, block: int, factors: _Four) -> Lanes:
    """Their weighted sum, added in pairs so that few additions wait for another."""
    upper = load(table, row, block) * factors[0] + load(table, row + 1, block) * factors[1]
    lower = load(table, row + 2, block) * factors[2] + load(table, row + 3, block) * factors[3]
    return upper + lower


@step
def _add(table: Singles, row: int, block: int, terms: Lanes) -> None:
    store(table, row, block, load(table, row, block) + terms)
