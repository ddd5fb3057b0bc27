import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from model_store.evaluation.report import ReportBuilder
from model_store.metrics import Margins


def random_run(seed):
    """Some classes are never predicted, some never occur, and one is in neither column."""
    random = np.random.default_rng(seed)
    size = random.integers(1, 400)
    actual = random.integers(0, random.integers(1, 7), size)
    guesses = random.integers(0, random.integers(1, 7), size)
    predicted = np.where(random.random(size) < random.random(), actual, guesses)
    return actual, predicted, random.random(size).round(random.integers(1, 4))


def report_in_batches(*columns):
    tally = ReportBuilder()
    for batch in zip(*(np.array_split(column, 5) for column in columns), strict=True):
        tally.add(*batch)
    return tally.report(list("abcdefg"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(25))
def test_scores_agree_with_scikit_learn(seed):
    actual, predicted, confidence = random_run(seed)
    report = report_in_batches(actual, predicted, confidence)

    def expected(average=None, **options):
        return metrics.precision_recall_fscore_support(
            actual, predicted, average=average, **options
        )

    assert report.accuracy == pytest.approx(metrics.accuracy_score(actual, predicted))
    assert report.majority_baseline == pytest.approx(np.bincount(actual).max() / len(actual))
    assert report.confusion == metrics.confusion_matrix(actual, predicted, labels=range(7)).tolist()
    for average, ours in [("macro", report.macro), ("micro", report.micro)]:
        assert (ours.precision, ours.recall, ours.f1) == pytest.approx(
            expected(average=average)[:3]
        )
    per_class = [(c.precision, c.recall, c.f1, c.examples) for c in report.classes.values()]
    np.testing.assert_allclose(per_class, np.transpose(expected(labels=range(7))))


@pytest.mark.parametrize("seed", range(10))
def test_reliability_agrees_with_scikit_learn(seed):
    actual, predicted, confidence = random_run(seed)
    report = report_in_batches(actual, predicted, confidence)
    accuracy, mean = calibration_curve(
        actual == predicted, confidence, n_bins=10, pos_label=True, strategy="uniform"
    )

    assert [each.accuracy for each in report.reliability] == pytest.approx(accuracy)
    assert [each.confidence for each in report.reliability] == pytest.approx(mean)


def test_calibration_error_weighs_each_bin_by_its_examples():
    confidence = np.array([0.95, 0.95, 0.95, 0.95, 0.55])
    report = report_in_batches(np.array([0, 0, 0, 1, 0]), np.zeros(5, int), confidence)

    assert report.calibration_error == pytest.approx(4 / 5 * (0.95 - 0.75) + 1 / 5 * (1 - 0.55))


def test_macro_scores_can_leave_classes_out_and_take_a_stack_of_matrices():
    stack = np.array([[[3, 1], [0, 0]], [[1, 1], [1, 1]]])
    only_the_first = np.array([True, False])

    assert Margins.of(stack).macro(only_the_first).f1 == pytest.approx([6 / 7, 1 / 2])
