"""A softmax layer over the votes.

    score(c) = shared · votes for c + own(c) · inputs

The shared weights serve every class, so they work from the first examples and for a new class.
Each class's own weights see the text's inputs and all the votes for the first eight classes.
"""

import math
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Doubles, Singles, aligned_zeros
from model_store.kernels.compiler import step
from model_store.kernels.simd import LANES, load, spread, store, total
from model_store.limits import MAX_CLASSES
from model_store.scoring.inputs import BIAS, INPUTS, LEXICON_INPUTS, TEXT_INPUTS
from model_store.scoring.newton import direction, four_from, tighten, weighted_rows
from model_store.scoring.sampling import RECENT_FIGURES
from model_store.scoring.votes import DECISIVE, RARE, RATIO, VOTES, VOTES_A_FAMILY

_STARTING_WEIGHTS = {RATIO: 0.7, DECISIVE: 0.3, RARE: 0.1}
_SHARED_VARIANCE, _OWN_VARIANCE = 0.03, 0.3
# Own weights are set free over this many steps, or they would fit the noise of the first few.
_TEXT_RAMP, _VOTE_RAMP = 300, 5000
_LEAK = 1e-5
# A layer that is always sure sees no curvature, so one wrong label could turn it upside down. Sure
# answers therefore count as evidence too, and no step moves its example's scores by more than this.
_LEAST_CURVATURE, _LARGEST_STEP = 0.02, 2.0
# How fast the mix of classes is expected to change.
_BIAS_WANDER = 3e-5
# The large covariance soon changes slowly, and updating it is the dearest part of a step.
_SETTLED_AFTER, _SETTLED_STRIDE = 2000, 4

_OWN_SHAPE = (MAX_CLASSES // LANES * INPUTS, LANES)
_SHAPES = [(1, VOTES), (VOTES, VOTES), _OWN_SHAPE, (INPUTS, INPUTS), (1,), (RECENT_FIGURES,)]


class Combiner(NamedTuple):
    shared: Singles
    shared_covariance: Singles
    own: Singles
    """For each block of eight classes, a row for each input."""
    own_covariance: Singles
    steps: Singles
    recent: Singles
    """What `sampling` remembers of the latest labels."""


def combiner_in(state: Singles) -> Combiner:
    """Views of the parts of one flat array."""
    parts = np.split(state, np.cumsum([math.prod(shape) for shape in _SHAPES[:-1]]))
    return Combiner._make(part.reshape(shape) for part, shape in zip(parts, _SHAPES, strict=True))


def untrained_state() -> Singles:
    state = aligned_zeros((sum(map(math.prod, _SHAPES)),), np.float32)
    combiner = combiner_in(state)
    for vote, weight in _STARTING_WEIGHTS.items():
        combiner.shared[0, vote::VOTES_A_FAMILY] = weight
    np.fill_diagonal(combiner.shared_covariance, _SHARED_VARIANCE)
    np.fill_diagonal(combiner.own_covariance[:LEXICON_INPUTS], _OWN_VARIANCE)
    return state


@step
def combine(combiner: Combiner, votes: Singles, inputs: Singles, size: int, out: Singles) -> None:
    """Set `out`, a table of one row, from the first `size` inputs."""
    shared, own = combiner.shared, combiner.own
    for block in range(0, votes.shape[1], LANES):
        first = block // LANES * INPUTS
        sums = spread(0)
        for vote in range(0, VOTES, 4):
            sums += weighted_rows(votes, vote, block, four_from(shared, vote))
        for at in range(0, size, 4):
            sums += weighted_rows(own, first + at, 0, four_from(inputs, at))
        store(out, 0, block, sums)


class Errors(NamedTuple):
    """Working space for training: three tables of one row."""

    by_class: Singles
    by_vote: Singles
    toward: Singles


@step
def blank_errors(width: int) -> Errors:
    by_vote, toward = np.empty((1, VOTES), np.float32), np.empty((1, INPUTS), np.float32)
    return Errors(np.zeros((1, width), np.float32), by_vote, toward)


@step
def note_errors(probabilities: Doubles, label: int, errors: Errors) -> float:
    """Gives the curvature p·(1 − p) of the loss, supposing that a few classes share the doubt."""
    doubt = 1.0
    for column in range(len(probabilities)):
        errors.by_class[0, column] = (column == label) - probabilities[column]
        doubt -= probabilities[column] * probabilities[column]
    return max(doubt / min(len(probabilities) - 1, 3), _LEAST_CURVATURE)


@step
def train_shared(combiner: Combiner, votes: Singles, errors: Errors) -> None:
    covariance, toward = combiner.shared_covariance, errors.toward
    for vote in range(VOTES):
        sums = spread(0)
        for block in range(0, votes.shape[1], LANES):
            sums += load(votes, vote, block) * load(errors.by_class, 0, block)
        errors.by_vote[0, vote] = total(sums)
    rate = 1 / (1 + direction(covariance, errors.by_vote, VOTES, toward))
    for vote in range(VOTES):
        combiner.shared[0, vote] += rate * toward[0, vote]
    tighten(covariance, toward, VOTES, rate, _SHARED_VARIANCE, _LEAK)


@step
def train_own(
    combiner: Combiner, inputs: Singles, size: int, errors: Errors, curvature: float
) -> None:
    own, covariance, toward = combiner.own, combiner.own_covariance, errors.toward
    steps = int(combiner.steps[0])
    # Past the ramps only the place in the stride matters, and a float32 cannot count for ever.
    combiner.steps[0] = steps + 1 if steps + 1 < _VOTE_RAMP + _SETTLED_STRIDE else _VOTE_RAMP
    for at in range(LEXICON_INPUTS, INPUTS if steps < _VOTE_RAMP else 0):
        ramp = _TEXT_RAMP if at < TEXT_INPUTS else _VOTE_RAMP
        covariance[at, at] += (steps < ramp) * _OWN_VARIANCE / ramp

    reach = direction(covariance, inputs, size, toward)
    damping = max(1 + curvature * reach, reach / _LARGEST_STEP)
    for block in range(0, errors.by_class.shape[1], LANES):
        first = block // LANES * INPUTS
        error = load(errors.by_class, 0, block) / damping
        for at in range(size):
            store(own, first + at, 0, load(own, first + at, 0) + error * toward[0, at])

    stride = 1 if steps < _SETTLED_AFTER else _SETTLED_STRIDE
    if steps % stride == 0:
        gain = stride * curvature / (1 + stride * curvature * reach)
        tighten(covariance, toward, size, gain, _OWN_VARIANCE, stride * _LEAK)
        covariance[BIAS, BIAS] += stride * _BIAS_WANDER
