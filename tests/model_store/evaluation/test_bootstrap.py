from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from model_store.evaluation.bootstrap import bootstrap

ORACLES = {"accuracy": accuracy_score, "macro-f1": lambda *run: f1_score(*run, average="macro")}
each_metric = pytest.mark.parametrize("metric", ORACLES)


def simulate(seed, size, skill_a, skill_b):
    """Two models whose mistakes go together, since some examples are hard for both."""
    random = np.random.default_rng(seed)
    actual = random.choice(3, size, p=[0.6, 0.3, 0.1])
    hardness = random.random(size)
    answers = [
        np.where(
            hardness + random.normal(0, 0.2, size) < skill, actual, random.integers(0, 3, size)
        )
        for skill in (skill_a, skill_b)
    ]
    return actual, *answers


def outcomes(actual, a, b):
    return Counter(zip(actual.tolist(), a.tolist(), actual.tolist(), b.tolist(), strict=True))


@each_metric
def test_equally_good_models_differ_significantly_about_one_time_in_twenty(metric):
    trials = [
        bootstrap(outcomes(*simulate(seed, 1000, 0.6, 0.6)), metric, seed, resamples=500)
        for seed in range(600)
    ]

    assert 0.03 < np.mean([trial.p_value < 0.05 for trial in trials]) < 0.075
    assert 0.03 < np.mean([trial.better is not None for trial in trials]) < 0.075


@each_metric
def test_identical_models_never_differ(metric):
    actual, a, _ = simulate(0, 1000, 0.6, 0.6)
    result = bootstrap(outcomes(actual, a, a), metric)

    assert (result.p_value, result.p_value_two_sided, result.better) == (1, 1, None)
    assert result.interval == (0, 0)


@each_metric
def test_the_better_model_wins_on_either_side(metric):
    actual, strong, weak = simulate(0, 2000, 0.7, 0.55)
    forward = bootstrap(outcomes(actual, strong, weak), metric)
    backward = bootstrap(outcomes(actual, weak, strong), metric)

    assert (forward.better, backward.better) == ("A", "B")
    assert forward.p_value < 0.001 < 0.999 < backward.p_value
    assert forward.a == backward.b == pytest.approx(ORACLES[metric](actual, strong))


def test_it_agrees_with_resampling_the_rows_themselves():
    actual, a, b = simulate(3, 600, 0.62, 0.6)
    gain = (a == actual).astype(int) - (b == actual)
    resampled = np.random.default_rng(1).choice(gain, (10_000, len(gain))).sum(axis=1)
    result = bootstrap(outcomes(actual, a, b), "accuracy")

    assert result.p_value == pytest.approx(np.mean(resampled >= 2 * gain.sum()), abs=0.02)
    interval = np.quantile(resampled / len(gain), [0.025, 0.975])
    assert result.interval == pytest.approx(interval, abs=0.004)


def test_the_seed_alone_decides_the_resamples():
    counted = outcomes(*simulate(0, 500, 0.6, 0.6))

    assert bootstrap(counted, "macro-f1", seed=1) == bootstrap(counted, "macro-f1", seed=1)
    assert bootstrap(counted, "macro-f1", seed=1) != bootstrap(counted, "macro-f1", seed=2)


def test_a_handful_of_examples_gives_no_verdict():
    assert bootstrap(Counter({(0, 0, 0, 1): 2}), "accuracy").better is None
