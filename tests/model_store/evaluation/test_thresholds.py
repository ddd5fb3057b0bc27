import numpy as np
import pytest
from scipy import stats

from model_store.evaluation.thresholds import CurveBuilder
from model_store.intervals import mean_interval, wilson


def curve_of(confidence, is_right):
    builder = CurveBuilder(2)
    for part in np.array_split(np.arange(len(confidence)), 3):
        builder.add(np.where(is_right[part], 0, 1), np.zeros(len(part), int), confidence[part])
    return builder.curve(0, examples=len(confidence)), builder.curve(1, examples=0)


@pytest.mark.parametrize("precision", [0.5, 0.8, 0.9, 0.99, 1])
def test_the_threshold_is_the_lowest_that_a_search_of_every_confidence_finds(precision):
    random = np.random.default_rng(0)
    confidence = random.integers(4000, 10_000, 2000) / 10_000
    is_right = random.random(2000) < confidence
    found = curve_of(confidence, is_right)[0].threshold(precision)

    lowest = min(each for each in confidence if is_right[confidence >= each].mean() >= precision)
    kept = confidence >= lowest
    assert (found.confidence, found.predictions) == (lowest, kept.sum())
    assert (found.precision, found.coverage) == (is_right[kept].mean(), kept.mean())
    assert found.recall == is_right[kept].sum() / 2000


def test_predictions_that_are_all_nearly_sure_are_still_told_apart():
    confidence = np.array([1 - 2e-6, 1 - 2e-6, 1 - 2e-9, 1])
    found = curve_of(confidence, np.array([False, False, True, True]))[0].threshold(0.9)

    assert (confidence >= found.confidence).tolist() == [False, False, True, True]


def test_a_precision_out_of_reach_has_no_threshold():
    wrong_when_surest, never_predicted = curve_of(np.array([0.6, 0.9]), np.array([True, False]))

    assert wrong_when_surest.threshold(0.9) is never_predicted.threshold(0.1) is None


@pytest.mark.parametrize(("right", "total"), [(0, 5), (5, 5), (4, 9), (900, 1000)])
def test_the_intervals_are_scipy_s(right, total):
    expected = stats.binomtest(right, total).proportion_ci(method="wilson")
    values = np.random.default_rng(0).normal(size=total)

    assert wilson(right, total) == pytest.approx(expected)
    assert mean_interval(values) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(), 2e-3
    )
    assert mean_interval(values[:4]) is None
