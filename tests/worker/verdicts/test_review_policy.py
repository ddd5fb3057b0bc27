import numpy as np
import pytest

from benchmarks.datasets import load
from benchmarks.review_loop import simulate
from model_store.data import Predictions
from model_store.errors import TallybirdError
from tests.support import shared
from worker.options import Labelling, Topics
from worker.verdicts.review_policy import ReviewPolicy


def predictions(*rows):
    probabilities = np.array(rows)
    return Predictions(["Negative", "a=b"], probabilities, probabilities.argmax(axis=1), 1, 0, 0)


def test_a_class_s_own_threshold_beats_the_common_one():
    labelling = Labelling(review_below=("negative=0.9", "0.75"))
    some = predictions([0.89, 0.11], [0.9, 0.1], [0.26, 0.74], [0.25, 0.75])
    assert ReviewPolicy.of(labelling, Topics()).reasons(some) == ["unsure", None, "unsure", None]
    only_one = ReviewPolicy.of(Labelling(review_below=("a=b=1",)), Topics())
    assert only_one.reasons(some) == [None, None, "unsure", "unsure"]


def test_the_audit_takes_its_share_of_the_sure_and_the_unsure_alike():
    policy = ReviewPolicy("review", {None: 0.75}, 0.1, seed=0)
    reasons = policy.reasons(predictions(*[[0.6, 0.4], [0.99, 0.01]] * 20_000))
    assert set(reasons[::2]) == {"unsure", "audit"}
    for half in (reasons[::2], reasons[1::2]):
        assert half.count("audit") == pytest.approx(2_000, abs=150)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"review_below": ("75",)}, "from 0 to 1"),
        ({"review_below": ("Negative",)}, "from 0 to 1"),
        ({"audit_rate": float("nan")}, "from 0 to 1"),
        ({"audit_rate": 0.1, "review_topic": "tweets"}, "two roles"),
    ],
)
def test_a_mistaken_option_is_refused(options, complaint):
    with pytest.raises(TallybirdError, match=complaint):
        ReviewPolicy.of(Labelling(**options), Topics())


@pytest.mark.slow
def test_labelling_the_unsure_raises_no_alarm_and_the_audit_tells_the_truth():
    shared("data/airline")
    tweets = load("airline")
    runs = [simulate(tweets, seed) for seed in range(20)]
    assert not any(run.alarms_at for run in runs)
    assert sum(run.is_covered for run in runs) >= 17
    assert all(run.served["all"].accuracy < run.accuracy - 0.1 for run in runs)
    assert simulate(tweets, 0, marked=False).alarms_at
    assert simulate(tweets, 0, swap_at=6_000).alarms_at[0] > 6_000
