"""The figures in docs/model.md, on real tweets."""

import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from benchmarks import datasets
from benchmarks.accuracy import calibration_error, sample, score_on
from benchmarks.peers import Tallybird
from tests.support import shared


def splits(name):
    shared(f"data/{name}")
    return datasets.load(name), datasets.load(name, "test")


def test_classic_gives_the_published_baseline_to_the_digit():
    train, test = splits("corona")
    classic = Tallybird(preset="classic")
    classic.learn(train)
    model, predicted = classic.classifier.model, classic.classify(test.texts)
    macro = precision_recall_fscore_support(test.labels, predicted, average="macro")[:3]
    scores = [round(100 * score, 3) for score in (accuracy_score(test.labels, predicted), *macro)]
    assert (model.features_seen, model.vocabulary_size) == (45_605, 6_778)
    assert scores == [49.421, 50.793, 50.379, 50.516]


@pytest.mark.parametrize(
    ("name", "least"),
    {
        "corona": 65.5,
        "airline": 74,
        "sentiment": 62.5,
        "emotion": 70,
        "arabic": 47,
        "spanish": 56.5,
        "thai": 59.5,
    }.items(),
)
def test_standard_is_accurate_and_calibrated(name, least):
    train, test = splits(name)
    model = Tallybird(lexicon="none" if name == "corona" else "vader")
    assert score_on(model, train, test) >= least
    assert calibration_error(model, test) <= 0.05


@pytest.mark.parametrize("size", [20, 100, 1000])
def test_with_few_labels_standard_is_ahead_of_plain(size):
    train, test = splits("airline")
    samples = [sample(train, size, seed) for seed in range(6)]
    standard, plain = (
        sum(score_on(Tallybird(preset=preset), few, test) for few in samples)
        for preset in ("standard", "plain")
    )
    assert standard > plain
