"""The inputs that each member of the sample would get if neither it nor a copy had been counted.

Fitted on these, the layer learns how far to trust the votes for a text that is new to the counts.
"""

import numpy as np

from model_store.counting.tally import Counts, Tally, row_sum, take_back
from model_store.kernels.arrays import Doubles, Integers, Rows, Singles
from model_store.kernels.compiler import kernel, step
from model_store.kernels.simd import blocks, load, store
from model_store.scoring.layer import LEXICON_FIGURES, summarise_length
from model_store.scoring.sample import Members
from model_store.scoring.votes import VOTES, Ballot, blank_ballot, cast, copies_counted, note_shares

# What is commoner than both of these is no near copy but a way of speaking, and stays counted.
_MOST_COPIES, _MOST_COPIED_SHARE = 5, 0.01


@kernel
def leave_one_out(
    tally: Tally, alpha: float, members: Members, inputs: Singles, left_out: Integers
) -> Doubles:
    """Fill in the members' inputs, one below the other, and give each member's weight.

    Exact copies are taken out of the counts, and put back; `left_out` gets how many in each class.
    A near copy, such as a quote, is only a guess. Taking one out that is not there would argue
    against the label, so just the features that it would explain are hidden, and it shares the
    text's weight. The only text of its class has no weight, as nothing could have told its label.
    """
    bounds, height = members.bounds, len(inputs) // len(members.labels)
    ballot, weights = blank_ballot(tally, bounds, VOTES), np.zeros(len(bounds))
    copies = np.empty(len(tally.examples), np.int64)
    saved = np.empty((len(copies), len(ballot.rows)), np.int32)
    hidden = np.empty(len(ballot.rows), np.uint32)
    sums = np.empty((2, len(copies)), np.int64)
    everything = 0
    for column in range(len(copies)):
        sums[0, column], sums[1, column] = tally.examples[column], tally.totals[column]
        everything += tally.examples[column]
    for member, label in enumerate(members.labels):
        rows = members.rows[bounds[member, 0] : bounds[member, -1]]
        exact, near = max(members.arrivals[member], 1), 0
        _copies_by_class(tally.counts, rows, exact, label, copies)
        while True:
            known_words = _cast_without(tally, alpha, members, member, copies, saved, sums, ballot)
            found = copies_counted(ballot, bounds, member)
            if near or not 0 < found <= max(_MOST_COPIES, _MOST_COPIED_SHARE * everything):
                break
            near = found
            for at, row in enumerate(rows):
                is_explained = row_sum(tally.counts, row, tally.counts.shape[1]) <= exact + near
                hidden[at], rows[at] = row, 0 if is_explained else row
        for at in range(len(rows) if near else 0):
            rows[at] = hidden[at]

        for column in range(len(copies)):
            left_out[member, column] = copies[column]
        top, summary = member * height, (member + 1) * height - 1
        for block in blocks(inputs):
            for vote in range(VOTES):
                store(inputs, top + vote, block, load(ballot.votes, vote, block))
        for figure in range(LEXICON_FIGURES):
            inputs[summary, figure] = members.lexicon[member, figure]
        summarise_length(known_words, inputs, summary)
        if tally.examples[label] > copies[label]:
            weights[member] = exact / (exact + near)
    return weights


@step
def _cast_without(
    tally: Tally,
    alpha: float,
    members: Members,
    member: int,
    copies: Integers,
    saved: Counts,
    sums: Integers,
    ballot: Ballot,
) -> int:
    rows = members.rows[members.bounds[member, 0] : members.bounds[member, -1]]
    counts, in_use = tally.counts, tally.in_use[0]
    for column in range(len(copies)):
        if copies[column]:
            for at in range(len(rows)):
                saved[column, at] = counts[rows[at], column]
            take_back(tally, rows, column, copies[column])
    smoothing = note_shares(tally, alpha, ballot)
    known_words = cast(tally, smoothing, members.bounds, members.rows, member, ballot)
    for column in range(len(copies)):
        tally.examples[column], tally.totals[column] = sums[0, column], sums[1, column]
        for at in range(len(rows) if copies[column] else 0):
            counts[rows[at], column] = saved[column, at]
    tally.in_use[0] = in_use
    return known_words


@step
def _copies_by_class(counts: Counts, rows: Rows, exact: int, label: int, copies: Integers) -> None:
    """A class has at most as many as it has of the scarcest feature that all copies share."""
    for column in range(len(copies)):
        copies[column] = exact * (exact > 1 and len(rows) > 0)
    for at in range(len(rows) if exact > 1 else 0):
        if row_sum(counts, rows[at], counts.shape[1]) >= exact:
            for column in range(len(copies)):
                copies[column] = min(copies[column], counts[rows[at], column])
    # A text of common features allows more than came. Its own class is then the likeliest.
    copies[label] = max(copies[label], 1)
    spare = exact - copies[label]
    for column in range(len(copies)):
        if column != label:
            copies[column] = min(copies[column], spare)
            spare -= copies[column]
