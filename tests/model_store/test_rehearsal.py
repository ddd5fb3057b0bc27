import numpy as np
import pytest

from benchmarks.accuracy import sample, score_on
from benchmarks.datasets import Tweets, load
from benchmarks.peers import Tallybird
from model_store import Classifier, rehearsal
from model_store.rehearsal import Rehearsal
from tests.model_store.samples import examples_of, new_model, topic_stream, trained
from tests.support import shared
from worker.files.reader import read_rows
from worker.messages.fields import Fields


def corona(split):
    batches = read_rows([shared(f"data/corona/Corona_NLP_{split}.csv")], Fields(), True)
    return [pair for rows in batches for pair in zip(rows.texts, rows.labels, strict=True)]


def test_tweets_sorted_by_label_give_as_good_a_model():
    train = corona("train")
    texts, labels = zip(*corona("test"), strict=True)
    accuracies = []
    for pairs in (train, sorted(train, key=lambda pair: pair[1])):
        model = Classifier(lexicon="none").partial_fit(*zip(*pairs, strict=True))
        accuracies.append(np.mean(np.array(model.predict(texts)) == labels))
    assert accuracies[1] > accuracies[0] - 0.01


@pytest.mark.parametrize("size", [30, 150])
def test_a_small_file_grouped_by_label_gives_as_good_a_model(size):
    shared("data/airline")
    train, scores = load("airline"), []
    for seed in range(20):
        few = sample(train[:-2000], size, seed)
        labels, texts = zip(*sorted(zip(few.labels, few.texts, strict=True)), strict=True)
        orders = few, Tweets(texts, labels)
        scores.append([score_on(Tallybird(), each, train[-2000:]) for each in orders])
    shuffled, grouped = np.mean(scores, axis=0)
    assert grouped > shuffled - 2


@pytest.mark.parametrize("is_sorted", [False, True])
def test_only_sorted_examples_are_rehearsed_and_the_counts_stay(is_sorted, monkeypatch):
    monkeypatch.setattr(rehearsal, "_MOST_EXAMPLES", 500)
    pairs = sorted(topic_stream(3000), key=lambda pair: is_sorted and pair[1])
    model, watching, folded = new_model(), Rehearsal(), trained(pairs)
    batches = [examples_of(pairs[start : start + 70]) for start in range(0, len(pairs), 70)]
    for examples, outcomes in model.learn_batches(batches):
        watching.watch(examples, outcomes)
    watching.hold_if_sorted(model)
    assert (model.digest(), model.version) == (folded.digest(), 3000)
    assert np.array_equal(model.state().combiner, folded.state().combiner) != is_sorted


def test_small_batches_that_are_grouped_by_chance_give_the_model_of_one_batch():
    pairs, model = topic_stream(5000, classes=2), Classifier()
    for start in range(0, len(pairs), 10):
        model.partial_fit(*zip(*pairs[start : start + 10], strict=True))
    whole = Classifier().partial_fit(*zip(*pairs, strict=True))
    assert np.array_equal(model.model.state().combiner, whole.model.state().combiner)


def test_examples_that_were_never_learned_cannot_be_rehearsed():
    with pytest.raises(ValueError, match="not learned"):
        new_model().rehearse(examples_of([("a text", "a label")]))
