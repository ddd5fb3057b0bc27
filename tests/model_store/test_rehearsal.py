import numpy as np
import pytest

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


def test_examples_that_were_never_learned_cannot_be_rehearsed():
    with pytest.raises(ValueError, match="not learned"):
        new_model().rehearse(examples_of([("a text", "a label")]))
