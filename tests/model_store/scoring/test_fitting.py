import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from model_store.kernels.arrays import aligned_zeros
from model_store.scoring import fitting
from model_store.scoring.layer import starting_layer
from model_store.scoring.leave_one_out import leave_one_out
from model_store.scoring.optimiser import inverse_curvature
from model_store.scoring.sample import Sample
from model_store.scoring.votes import VOTES
from tests.model_store.samples import topic_stream, trained
from tests.model_store.scoring.test_votes import cast_votes


def members_of(model):
    state = model.state()
    return Sample.from_state(state.layer["sample"], len(state.keys), len(model.classes)).members


def left_out(model):
    members, tally = members_of(model), model.table.tally
    inputs = aligned_zeros((len(members.labels), VOTES + 1, tally.counts.shape[1]), np.float32)
    copies = np.empty((len(members.labels), len(tally.examples)), np.int64)
    weights = leave_one_out(tally, 1.0, members, inputs.reshape(-1, inputs.shape[2]), copies)
    return inputs, weights


@pytest.mark.parametrize("settings", [{}, {"binary": False}, {"min_count": 3}])
@pytest.mark.parametrize("retweets", [0, 3])
def test_a_member_gets_the_votes_of_a_model_that_never_saw_it_or_its_copies(settings, retweets):
    if retweets and settings.get("binary") is False:
        text = "some entirely novel words"
    else:
        text = "some entirely novel words words"
    others = topic_stream(300, 11)
    text += f" {others[0][0]}"
    model = trained([*others, *[(text, "topic1")] * (1 + retweets)], **settings)
    digest, totals = model.digest(), model.table.tally.totals.tolist()
    inputs, weights = left_out(model)
    assert (model.digest(), model.table.tally.totals.tolist()) == (digest, totals)

    without = trained(others, **settings)
    features = without.vectoriser.read(without.vectoriser.tokenise([text]))
    rows, *_ = without.table.vocabulary.look_up(features.keys)
    expected = cast_votes(without.table.tally, features, rows)
    np.testing.assert_allclose(inputs[-1, :VOTES], expected, atol=1e-4)
    assert (len(weights), weights[-1]) == (301, 1)


def test_a_retweet_is_its_tweet_a_quote_shares_its_weight_and_a_class_of_one_text_has_none():
    tweet = "some entirely novel words in a row"
    copies = [tweet, f"RT @someone: {tweet}", f"wow {tweet}", f"wow {tweet}"]
    common = [(f"RT wow {text}", label) for text, label in topic_stream(300)]
    odd = [*((text, "topic1") for text in copies), ("all alone", "rare")]
    _, weights = left_out(trained(common + odd))
    assert weights[300:].tolist() == [0.5, 0.5, 0]


def test_the_fit_reaches_the_optimum_that_scipy_finds():
    noise = np.random.default_rng(0)
    pairs = [(t, y if noise.random() < 0.7 else "topic0") for t, y in topic_stream(600)]
    model = trained(pairs)
    (inputs, weights), labels = left_out(model), members_of(model).labels
    votes = inputs[:, :VOTES, :3].astype(float)
    own_inputs = np.hstack([inputs[:, -1], *votes.transpose(2, 0, 1)])
    variances = fitting._own_variances(3, weights.sum())[:, np.newaxis]
    start = starting_layer(3)

    def loss(point):
        shared, own = point[:VOTES], point[VOTES:].reshape(-1, 3)
        scores = np.log(model.table.tally.examples) + shared @ votes + own_inputs @ own
        fit = -weights @ log_softmax(scores, axis=1)[np.arange(len(labels)), labels]
        drift = ((shared - start.shared) ** 2).sum() / fitting._SHARED_VARIANCE
        return fit + (drift + (own**2 / variances).sum()) / 2

    shared, own = fitting.fit(model.table.tally, 1.0, members_of(model), start, None).layer
    ours = np.concatenate([shared, own[:, :3].ravel()]).astype(float)
    best = minimize(loss, ours, method="L-BFGS-B", options={"maxiter": 15}).fun
    assert loss(ours) < best + 1 < loss(np.concatenate([start.shared, 0 * ours[VOTES:]])) - 20


def test_the_inverse_curvature_is_that_of_numpy():
    inputs = np.random.default_rng(0).normal(size=(50, 24)).astype(np.float32)
    variances = np.linspace(0.1, 2, 24)
    expected = np.linalg.inv(0.3 * inputs.T @ inputs + np.diag(1 / variances))
    np.testing.assert_allclose(inverse_curvature(inputs, 0.3, variances), expected, atol=1e-5)
