from itertools import pairwise

import numpy as np
import pytest
from numba import njit

from model_store.scoring.votes import VOTES, blank_ballot, cast, note_shares
from tests.model_store.samples import topic_stream, trained


@njit
def cast_votes(tally, features, rows):
    ballot = blank_ballot(tally, features.bounds, VOTES)
    cast(tally, note_shares(tally, 1.0, ballot), features.bounds, rows, 0, ballot)
    return ballot.votes


def family_votes(counts, share):
    """The formulas in the module's docstring, for a row of counts a feature."""
    smoothing = 12 / np.sqrt(3 * np.sum(share**2))
    seen = counts.sum(axis=1, keepdims=True)
    excess = counts - seen * share
    lean, cautious = excess / (seen + smoothing), excess / (seen + 4 * smoothing)

    def decisive(d):
        return d * np.sqrt((d**2 / (share + 0.03)).sum(axis=1, keepdims=True))

    ratio = excess / (counts + (seen + smoothing) * share)
    rare = lean * smoothing / (seen + smoothing)
    sums = [ratio, 4 * decisive(lean), 8 * decisive(cautious), 4 * rare]
    extremes = [2 * lean.max(axis=0, initial=0), 2 * lean.min(axis=0, initial=0)]
    return [vote.sum(axis=0) / np.sqrt(len(counts) + 1) for vote in sums] + extremes


@pytest.mark.parametrize(("classes", "min_count"), [(3, 1), (8, 5), (19, 1)])
def test_the_kernel_casts_the_votes_of_the_formulas(classes, min_count):
    pairs = topic_stream(400, classes)
    model = trained(pairs, min_count=min_count)
    features = model.vectoriser.read(
        model.vectoriser.tokenise([f"{pairs[0][0]} new {pairs[1][0]}"])
    )
    rows, *_ = model.table.vocabulary.look_up(features.keys)
    table = model.table.tally.counts[:, :classes].astype(float)
    in_use = table.sum(axis=1) >= min_count
    share = table[in_use].sum(axis=0) / table[in_use].sum()

    families = [rows[start:stop] for start, stop in pairwise(features.bounds[0])]
    expected = [
        vote for each in families for vote in family_votes(table[each[in_use[each]]], share)
    ]
    votes = cast_votes(model.table.tally, features, rows)[:, :classes]
    np.testing.assert_allclose(votes, expected, rtol=1e-3, atol=1e-5)
