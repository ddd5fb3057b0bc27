from collections import Counter

import numpy as np
import pytest
from hypothesis import given

from tests.model_store.samples import (
    accuracy,
    examples_of,
    labelled,
    new_model,
    seeded,
    topic_stream,
    trained,
    word_counts,
    words,
)


def ever_new(size, classes=2):
    return [(f"common new{n}a new{n}b", f"c{n % classes}") for n in range(size)]


@pytest.mark.parametrize("preset", ["standard", "plain"])
@seeded
@given(labelled)
def test_the_counts_are_those_of_counting_by_hand(preset, pairs):
    model = trained(pairs, preset)
    once = set if model.settings.binary else list
    expected = Counter((word, label) for text, label in pairs for word in once(words(model, text)))
    assert word_counts(model) == expected


def test_at_the_cap_the_rarest_and_oldest_features_go():
    model = trained(ever_new(3000), "plain", max_features=500)
    counts = word_counts(model)
    assert 375 <= model.features_seen <= 500
    assert model.features_seen + model.pruned_features == 6001
    assert counts["common", "c0"] == 1500
    assert counts["new2999b", "c1"] == 1
    assert ("new0a", "c0") not in counts


def test_many_classes_lower_the_cap_so_that_the_table_stays_the_same_size():
    model = trained(ever_new(3000) + ever_new(128, 128), "plain", max_features=4000)
    assert model.features_seen <= 4000 * 16 // 128


def test_one_text_with_more_features_than_the_cap_is_cut_down():
    model = trained([(" ".join(f"w{n}" for n in range(5000)), "a")], max_features=100)
    assert model.features_seen == 75


def test_each_half_life_halves_the_counts():
    pairs = [("old", "a")] * 64 + [("new", "b")] * 36
    model = trained(pairs, "plain", half_life=100)
    assert word_counts(model) == {("old", "a"): 32, ("new", "b"): 18}
    model.learn(examples_of([("", "b")] * 100))
    assert word_counts(model) == {("old", "a"): 16, ("new", "b"): 9}


def test_halving_keeps_half_of_the_words_that_were_seen_once():
    assert 900 < trained(ever_new(1000), "plain", half_life=1000).features_seen < 1100


def test_forgetting_recovers_from_swapped_classes():
    def swapped(pairs):
        return [(text, {"topic0": "topic1", "topic1": "topic0"}[label]) for text, label in pairs]

    stream = topic_stream(3000, 2) + swapped(topic_stream(1500, 2, seed=1))
    test = swapped(topic_stream(300, 2, seed=2))
    assert accuracy(trained(stream, "plain"), test) < 0.3
    assert accuracy(trained(stream, "plain", half_life=500), test) > 0.9


def test_the_running_totals_stay_right_through_corrections_pruning_and_halving():
    model = new_model("plain", min_count=3, max_features=200, half_life=700)
    pairs = topic_stream(500)
    for seed in range(4):
        labels = np.random.default_rng(seed).choice(list("abc"), len(pairs)).tolist()
        relabelled = [(text, label) for (text, _), label in zip(pairs, labels, strict=True)]
        model.learn(examples_of(relabelled, ids=[str(n) for n in range(len(pairs))]))
        in_use = model.table.counts[model.table.counts.sum(axis=1) >= 3]
        assert list(model.table.tally.totals) == list(in_use.sum(axis=0))
        assert model.vocabulary_size == len(in_use)
        assert model.table.counts.min() == 0
    assert model.corrections > 500
