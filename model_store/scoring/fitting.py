"""Fitting the layer to a sample: softmax regression, with a Gaussian prior on the weights."""

import math
from typing import NamedTuple

import numpy as np

from model_store.counting.tally import Tally
from model_store.kernels.arrays import Doubles, Integers, Singles, aligned_zeros
from model_store.kernels.compiler import kernel
from model_store.kernels.simd import padded
from model_store.scoring.layer import (
    LEXICON_FIGURES,
    MOST_VOTERS,
    SUMMARY_FIGURES,
    Layer,
    add_gradient,
    combine,
    own_inputs,
    resized,
    starting_layer,
)
from model_store.scoring.leave_one_out import leave_one_out
from model_store.scoring.optimiser import dot, inverse_curvature, minimise
from model_store.scoring.sample import Members
from model_store.scoring.scorer import IMPOSSIBLE, VectorVoter, softmax, surprise_at
from model_store.scoring.votes import VOTES

_SHARED_VARIANCE, _LEXICON_VARIANCE, _LENGTH_VARIANCE = 0.05, 1.0, 0.3
# The votes' many own weights would fit the noise of a small sample, so they are freed as it grows.
_FEWEST_FOR_VOTERS, _MEMBERS_TO_FREE_VOTES = 300, 10_000
# In nats for each member: far less than what the luck of the sample costs.
_TOLERANCE = 4e-4
_MEMBERS_FOR_CURVATURE = 2000
# Of a mistake by a layer that has hardly made any, as by a guess between two or three classes.
_USUAL_SURPRISE, _ITS_WEIGHT = 1.0, 5
# A few labels cannot correct the prior of an encoder's weights, which is too sure on hard texts.
_DOUBT, _DOUBT_FADES = 14, 54


class Fit(NamedTuple):
    layer: Layer
    surprise: float
    """The mean of −log P(label) over the members that it gets wrong."""


class _Problem(NamedTuple):
    inputs: Singles
    labels: Integers
    weights: Doubles
    log_prior: Doubles


def fit(
    tally: Tally, alpha: float, members: Members, previous: Layer, voter: VectorVoter | None
) -> Fit:
    """The search begins at `previous`, which stays if the sample has under two classes."""
    classes = len(tally.examples)
    start = starting_layer(classes, voter.starting_weights if voter else ())
    votes = len(start.shared)
    stacked = aligned_zeros((len(members.labels), votes + 1, start.own.shape[1]), np.float32)
    inputs = stacked.reshape(-1, stacked.shape[2])
    copies = np.empty((len(members.labels), classes), np.int64)
    weights = leave_one_out(tally, alpha, members, inputs, copies)
    shared_variances = np.full(votes, _SHARED_VARIANCE)
    if voter:
        stacked[:, VOTES:votes, :classes] = voter.votes_without(members.vectors, copies)
        shared_variances[VOTES:] = voter.variances
    # A class with nothing to learn from takes no part, or it would only be argued against.
    class_weights = np.bincount(members.labels, weights, classes)
    takes_part = class_weights > 0
    if takes_part.sum() < 2:
        return Fit(previous, _USUAL_SURPRISE)
    log_prior = np.where(takes_part, np.log(np.maximum(tally.examples, 1)), IMPOSSIBLE)
    problem, size = _Problem(inputs, members.labels, weights, log_prior), float(weights.sum())
    # Among dozens of classes, the votes for the first few would be dear and tell little.
    has_voters = size >= _FEWEST_FOR_VOTERS and class_weights[:MOST_VOTERS].sum() >= size / 2
    voters = min(classes, MOST_VOTERS) * bool(has_voters)

    own_variances = _own_variances(voters, size)
    precisions = 1 / np.concatenate([shared_variances, np.tile(own_variances, classes)])
    layer, height = resized(start, classes, voters), len(own_variances)
    mistakes = np.zeros(2)

    def flat(shared: Singles, own: Singles) -> Doubles:
        return np.concatenate([shared, own[:, :classes].T.ravel()], dtype=np.float64)

    def set_weights(point: Doubles) -> None:
        layer.shared[:] = point[:votes]
        layer.own[:, :classes] = point[votes:].reshape(classes, height).T

    centre = flat(*layer)

    def loss_and_gradient(point: Doubles) -> tuple[float, Doubles]:
        set_weights(point)
        loss, by_vote, own = _loss_and_gradient(layer, problem, mistakes)
        pull = (point - centre) * precisions
        return loss + dot(point - centre, pull) / 2, flat(by_vote.sum(axis=1), own) + pull

    # Votes are strongly correlated, so plain gradients would need hundreds of steps.
    some = stacked[:: 1 + len(stacked) // _MEMBERS_FOR_CURVATURE]
    scale = 0.5 * size / len(some) / takes_part.sum()
    by_class = some[:, :votes, :classes].transpose(0, 2, 1).reshape(-1, votes)
    spare = 0, padded(votes) - votes
    for_shared = inverse_curvature(
        np.ascontiguousarray(np.pad(by_class, ((0, 0), spare))),
        scale,
        np.pad(shared_variances, spare, "edge"),
    )[:votes, :votes]
    for_own = inverse_curvature(own_inputs(some, voters), scale, own_variances)

    def precondition(gradient: Doubles) -> Doubles:
        own = np.einsum("cj,ij->ci", gradient[votes:].reshape(classes, height), for_own)
        return np.concatenate([np.einsum("ij,j", for_shared, gradient[:votes]), own.ravel()])

    tolerance = _TOLERANCE * (size + 50)
    warm_start = flat(*resized(previous, classes, voters))
    best = minimise(loss_and_gradient, precondition, warm_start, tolerance)
    set_weights(best * (1 - _DOUBT / (size + _DOUBT_FADES)) if voter else best)
    wrong, surprise = mistakes.tolist()
    return Fit(layer, (surprise + _USUAL_SURPRISE * _ITS_WEIGHT) / (wrong + _ITS_WEIGHT))


def _own_variances(voters: int, members: float) -> Doubles:
    rows = SUMMARY_FIGURES + VOTES * voters
    variances = np.full(rows, min(members / _MEMBERS_TO_FREE_VOTES, 1.0))
    variances[:SUMMARY_FIGURES] = _LENGTH_VARIANCE
    variances[:LEXICON_FIGURES] = _LEXICON_VARIANCE
    return variances


@kernel
def _loss_and_gradient(
    layer: Layer, problem: _Problem, mistakes: Doubles
) -> tuple[float, Singles, Singles]:
    """The weighted sum of −log P(label). Sets `mistakes` to their weight and their part of it."""
    inputs, labels, weights, log_prior = problem
    classes, width, votes = len(log_prior), layer.own.shape[1], len(layer.shared)
    by_vote, own = np.zeros((votes, width), np.float32), np.zeros(layer.own.shape, np.float32)
    combined, errors = np.empty((1, width), np.float32), np.zeros((1, width), np.float32)
    chances, loss = np.empty(classes), 0.0
    mistakes[0] = mistakes[1] = 0
    for member, label in enumerate(labels):
        weight = weights[member]
        if weight == 0:
            continue
        combine(layer, inputs, member * (votes + 1), combined)
        for column in range(classes):
            chances[column] = log_prior[column] + combined[0, column]
        is_wrong = softmax(chances) != label
        loss -= weight * math.log(max(chances[label], 1e-300))
        if is_wrong:
            mistakes[0] += weight
            mistakes[1] += weight * surprise_at(chances[label])
        for column in range(classes):
            errors[0, column] = weight * (chances[column] - (column == label))
        add_gradient(inputs, member * (votes + 1), errors, by_vote, own)
    return loss, by_vote, own
