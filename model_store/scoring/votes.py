"""The votes that a text's features cast for each class.

For a feature seen n times, n_c of them in class c, where π_c is that class's share of all counts:

    excess   e_c = n_c − n·π_c
    lean     d_c = e_c / (n + s), where s is the smoothing
    strength |d| = sqrt(Σ d_k² / π_k)

Each family of features casts six votes. The sums are divided by sqrt(its known features + 1).

    ratio     Σ e_c / (n_c + (n + s)·π_c)     half the log likelihood ratio, but within ±1
    decisive  Σ d_c·|d|                       favours features that lean hard
    proven    the same with four times s      favours those that are also common
    rare      Σ d_c·s / (n + s)               favours rare features
    strongest max d_c,  weakest min d_c
"""

import math
from typing import NamedTuple

import numpy as np

from model_store.counting.tally import Counts, Tally
from model_store.kernels.arrays import Integers, Rows, Singles
from model_store.kernels.compiler import allocating_step, step
from model_store.kernels.simd import (
    LANES,
    Lanes,
    blocks,
    larger,
    load,
    padded,
    prefetch,
    root,
    smaller,
    spread,
    store,
    totals,
)
from model_store.text.features import FAMILIES, WORDS

RATIO, DECISIVE, PROVEN, RARE, STRONGEST, WEAKEST = range(6)
VOTES_A_FAMILY = 6
# The layer takes them eight at a time. Any that no family casts stay 0.
VOTES = padded(FAMILIES * VOTES_A_FAMILY)

_SHARE, _INVERSE_SHARE = range(2)
_SEEN, _CHI_SQUARED, _SMOOTHED, _LEAN, _DECISIVE, _PROVEN, _RARE = range(7)
# Keeps one mistyped label from making its features look very decisive.
_SHARE_FLOOR = 0.03
_SMOOTHING_FOR_THREE_CLASSES = 12
_LOOK_AHEAD = 64
_OWN_FEATURES = 3


class Ballot(NamedTuple):
    """Working space, used again for each text."""

    votes: Singles
    """A column for each class. A row for each family's votes, then for the layer's other inputs."""
    shares: Singles
    rows: Rows
    weights: Singles
    """A column for each of the text's features."""
    terms: Singles
    """A row for each feature, with eight terms that are yet to be summed."""


@allocating_step
def blank_ballot(tally: Tally, bounds: Integers, inputs: int) -> Ballot:
    longest = LANES
    for text in range(len(bounds)):
        longest = max(longest, bounds[text, -1] - bounds[text, 0] + LANES)
    width = tally.counts.shape[1]
    votes, shares = np.zeros((inputs, width), np.float32), np.empty((2, width), np.float32)
    weights, terms = np.empty((7, longest), np.float32), np.zeros((longest, LANES), np.float32)
    return Ballot(votes, shares, np.empty(longest, np.uint32), weights, terms)


@step
def note_shares(tally: Tally, alpha: float, ballot: Ballot) -> float:
    """Set π from the counts, and give the smoothing, which grows with the number of classes."""
    everything = concentration = 0.0
    for counted in tally.totals:
        everything += counted
    for column in range(ballot.shares.shape[1]):
        counted = tally.totals[column] if column < len(tally.totals) else 0
        share = max(counted / max(everything, 1), 1e-9)
        ballot.shares[_SHARE, column] = share
        ballot.shares[_INVERSE_SHARE, column] = 1 / (share + _SHARE_FLOOR)
        concentration += share * share
    return alpha * _SMOOTHING_FOR_THREE_CLASSES / math.sqrt(3 * max(concentration, 1e-3))


@step
def cast(
    tally: Tally, smoothing: float, bounds: Integers, rows: Rows, text: int, ballot: Ballot
) -> int:
    """Fill in `ballot.votes`, and give the number of known words."""
    width = tally.counts.shape[1]
    start, stop = bounds[text, 0], bounds[text, FAMILIES]
    if width == LANES:  # As a constant, it lets the compiler drop the inner loops.
        _measure(tally, LANES, rows, start, stop, ballot)
    else:
        _measure(tally, width, rows, start, stop, ballot)
    _weigh(ballot.weights, stop - start, smoothing)
    known_words = 0
    for family in range(FAMILIES):
        first, last = bounds[text, family] - start, bounds[text, family + 1] - start
        for block in blocks(tally.counts):
            known = _add_up(tally, ballot, first, last, family * VOTES_A_FAMILY, block)
            known_words = known if family == WORDS else known_words
    return known_words


@step
def copies_counted(ballot: Ballot, bounds: Integers, text: int) -> int:
    """How many copies the counts seem to hold of the text that was just cast, such as retweets.

    The features that are a text's own have been seen once for each copy. So this is the lowest
    count that several features share, if hardly any is rarer: a retweet adds a pair or two.
    """
    size, passed, rarer = bounds[text, FAMILIES] - bounds[text, 0], -1.0, 0
    while rarer < min(_OWN_FEATURES, size):
        lowest, ties = np.inf, 0
        for place in range(size):
            seen = ballot.weights[_SEEN, place]
            if passed < seen <= lowest:
                lowest, ties = seen, 1 + ties * (seen == lowest)
                if ties == _OWN_FEATURES and lowest == passed + 1:
                    break
        if ties >= _OWN_FEATURES:
            return int(lowest)
        passed, rarer = lowest, rarer + ties
    return 0


@step
def _measure(tally: Tally, width: int, rows: Rows, start: int, stop: int, ballot: Ballot) -> None:
    """Note each feature's row, its n and its Σ e_k² / π_k.

    Short passes are quicker than one long one, as the processor works on more features at once.
    """
    counts, shares, weights, terms = tally.counts, ballot.shares, ballot.weights, ballot.terms
    for place in range(stop - start):
        at = start + place
        row, later = rows[np.uint64(at)], rows[np.uint64(min(at + _LOOK_AHEAD, len(rows) - 1))]
        prefetch(counts, later, 0)
        sums, block = load(counts, row, 0), LANES
        while block < width:
            prefetch(counts, later, block)
            sums += load(counts, row, block)
            block += LANES
        store(terms, place, 0, sums)
    _sum_terms(ballot, _SEEN, stop - start)
    for place in range(stop - start):
        row, seen = rows[np.uint64(start + place)], weights[_SEEN, place]
        squares, block = _excess_squared(counts, shares, row, 0, seen), LANES
        while block < width:
            squares += _excess_squared(counts, shares, row, block, seen)
            block += LANES
        store(terms, place, 0, squares)
        # A feature out of use takes the empty row, which adds nothing to any vote.
        is_used = seen >= np.float32(tally.min_count)
        ballot.rows[place] = row * is_used
        weights[_SEEN, place] = seen * np.float32(is_used)
    _sum_terms(ballot, _CHI_SQUARED, stop - start)


@step
def _sum_terms(ballot: Ballot, weight: int, features: int) -> None:
    for first in range(0, features, LANES):
        store(ballot.weights, weight, first, totals(ballot.terms, first, 0))


@step
def _excess_squared(counts: Counts, shares: Singles, row: int, block: int, seen: float) -> Lanes:
    excess = load(counts, row, block) - load(shares, _SHARE, block) * seen
    return excess * excess * load(shares, _INVERSE_SHARE, block)


@step
def _weigh(weights: Singles, features: int, smoothing: float) -> None:
    """What each feature's excess is multiplied by in each vote. Here the lanes hold features."""
    for first in range(0, features, LANES):
        seen, chi = load(weights, _SEEN, first), root(load(weights, _CHI_SQUARED, first))
        lean, cautious = 1 / (seen + smoothing), 1 / (seen + 4 * smoothing)
        store(weights, _SMOOTHED, first, seen + smoothing)
        store(weights, _LEAN, first, lean)
        store(weights, _DECISIVE, first, chi * lean * lean)
        store(weights, _PROVEN, first, chi * cautious * cautious)
        store(weights, _RARE, first, lean * lean * smoothing)


@step
def _add_up(
    tally: Tally, ballot: Ballot, start: int, stop: int, first_vote: int, block: int
) -> int:
    """One family's votes for eight classes, each of the order of 1. Gives its known features."""
    weights, share = ballot.weights, load(ballot.shares, _SHARE, block)
    ratio = decisive = proven = rare = strongest = weakest = spread(0)
    known = 0
    for place in range(start, stop):
        at = np.uint64(place)
        known += ballot.rows[at] != 0
        count = load(tally.counts, ballot.rows[at], block)
        excess = count - share * weights[_SEEN, at]
        ratio += excess / (count + share * weights[_SMOOTHED, at])
        decisive += excess * weights[_DECISIVE, at]
        proven += excess * weights[_PROVEN, at]
        rare += excess * weights[_RARE, at]
        lean = excess * weights[_LEAN, at]
        strongest, weakest = larger(strongest, lean), smaller(weakest, lean)
    scale = 1 / np.sqrt(np.float32(known + 1))
    store(ballot.votes, first_vote + RATIO, block, ratio * scale)
    store(ballot.votes, first_vote + DECISIVE, block, decisive * (4 * scale))
    store(ballot.votes, first_vote + PROVEN, block, proven * (8 * scale))
    store(ballot.votes, first_vote + RARE, block, rare * (4 * scale))
    store(ballot.votes, first_vote + STRONGEST, block, strongest * 2)
    store(ballot.votes, first_vote + WEAKEST, block, weakest * 2)
    return known
