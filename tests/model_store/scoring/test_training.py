"""No ordinary stream of labels wrecks the model, and a change that lasts is followed."""

import random
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from benchmarks import label_streams
from benchmarks.accuracy import macro_f1, sample, score_on
from benchmarks.datasets import Tweets, load
from benchmarks.label_streams import STREAMS, feed
from benchmarks.peers import Tallybird
from model_store.data import Examples
from model_store.model import Model
from model_store.prequential.live_scores import LiveScores
from model_store.snapshots.format import decode
from tests.model_store.samples import (
    accuracy,
    everything_in,
    examples_of,
    new_model,
    topic_stream,
    trained,
)
from tests.support import shared

SWAP = {"topic0": "topic1", "topic1": "topic0"}


@cache
def split(name):
    shared(f"data/{name}")
    return label_streams.split(name, seed=20)


@cache
def score(name, stream):
    return label_streams.score(Tallybird(), STREAMS[stream], *split(name), seed=20)


def swapped(pairs):
    return [(text, SWAP.get(label, label)) for text, label in pairs]


def alarms(model):
    return LiveScores(model.scoreboard, model.classes).alarms()


@pytest.mark.parametrize("stream", [name for name in STREAMS if "pass" not in name][1:])
@pytest.mark.parametrize("name", ["airline", "sentiment"])
def test_an_unkind_stream_costs_under_two_points(name, stream):
    assert score(name, stream) > score(name, "clean") - 2


def test_a_second_noisy_pass_costs_no_more_than_one():
    once = score("airline", "one pass, 10% wrong")
    assert score("airline", "two such passes over the same ids") > once - 2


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


def test_a_young_model_that_is_shown_only_its_mistakes_gets_no_worse():
    (rows, held_out), learner = split("sentiment"), Tallybird()
    feed(learner, rows[:1000])
    before = macro_f1(held_out.labels, learner.classify(held_out.texts))
    for start in range(1000, len(rows), 50):
        batch = rows[start : start + 50]
        said = learner.classify([row.text for row in batch])
        feed(learner, [row for row, label in zip(batch, said, strict=True) if label != row.label])
    assert macro_f1(held_out.labels, learner.classify(held_out.texts)) > before - 2


def test_a_swap_is_followed_once_it_has_lasted_and_so_is_its_end():
    model, test = trained(topic_stream(12_000)), topic_stream(300, seed=9)
    model.learn(examples_of(swapped(topic_stream(700, seed=1))))
    assert accuracy(model, test) > 0.95
    model.learn(examples_of(swapped(topic_stream(1500, seed=2))))
    assert accuracy(model, swapped(test)) > 0.95
    model.learn(examples_of(topic_stream(2500, seed=3)))
    assert accuracy(model, test) > 0.95


@pytest.mark.parametrize("name", ["airline", "sentiment"])
def test_a_young_model_of_two_classes_follows_a_swap(name):
    rows, held_out = split(name)
    swap = {"positive": "negative", "negative": "positive"}
    pairs = [(row.text, row.label) for row in rows if row.label in swap]
    test = [(t, swap[y]) for t, y in zip(held_out.texts, held_out.labels, strict=True) if y in swap]
    model = trained(pairs[:4000] + [(text, swap[label]) for text, label in pairs[4000:6000]])
    assert accuracy(model, test) > 0.7


def test_a_swap_of_very_unequal_classes_is_followed():
    def unequal(size, seed):
        pairs = enumerate(topic_stream(2 * size, 2, seed))
        return [pair for n, pair in pairs if pair[1] == "topic0" or n % 30 == 0]

    model = trained(unequal(12_000, 0) + swapped(unequal(2500, 1)))
    assert accuracy(model, swapped(unequal(500, 2))) > 0.9


@pytest.mark.parametrize("seed", [1, 5])
def test_templates_with_one_telling_word_are_not_taken_for_copies(seed):
    chance = random.Random(seed)
    products = [("".join(chance.choices("abcdefghijklmnop", k=7)), "ab"[n % 2]) for n in range(150)]
    forms = ["my {} has not come", "please help with the {}", "is the {} in stock", "{} broke"]
    forms += ["where can I buy a {}", "how much is {}", "refund for {} please", "a new {}"]
    everything = [(form.format(name), label) for form in forms for name, label in products]
    model = trained(chance.choices(everything, k=2000))
    for _ in range(16):
        model.learn(examples_of(chance.choices(everything, k=500)))
        assert accuracy(model, everything) > 0.97
    assert alarms(model) == []


def inherited(pairs):
    """A model as it comes from format 1: with weights, and with no sample."""
    model = trained(pairs)
    state = model.state()
    standing = {"fitted_on": len(pairs), "surprise": None, "is_inherited": True}
    layer = {"shared": state.layer["shared"], "own": state.layer["own"], "standing": standing}
    return Model(model.settings, model.lexicon, replace(state, layer=layer))


def test_an_inherited_layer_outlasts_sorted_labels_and_mistakes_and_is_then_fitted_again():
    rows, held_out = split("sentiment")
    pairs, test = [row[:2] for row in rows], list(zip(held_out.texts, held_out.labels, strict=True))
    before = accuracy(model := inherited(pairs[:4000]), test)
    model.learn(examples_of([pair for pair in pairs[4000:] if pair[1] == "neutral"][:2500]))
    assert np.array_equal(
        model.state().layer["shared"], inherited(pairs[:4000]).state().layer["shared"]
    )

    model = inherited(pairs[:4000])
    for start in range(4000, 10_000, 50):
        batch = pairs[start : start + 50]
        model.learn(examples_of([pair for pair in batch if not accuracy(model, [pair])]))
    assert accuracy(model, test) > before - 0.02
    model.learn(examples_of(pairs[10_000:]))
    assert not model.state().layer["standing"]["is_inherited"]


def test_batches_and_restarts_change_nothing_while_a_change_is_followed():
    examples = examples_of(topic_stream(6000) + swapped(topic_stream(2500, seed=1)))
    whole, pieces = new_model(), new_model()
    whole.learn(examples)
    for start, stop in pairwise([0, *sorted(random.Random(0).sample(range(5500, 8500), 9)), 8500]):
        pieces.learn(examples[start:stop])
        pieces = decode(everything_in(pieces)).model
    assert whole.state().layer["sample"]["offered"].sum() < 2500
    assert everything_in(pieces) == everything_in(whole)


def test_a_mix_of_classes_that_keeps_moving_is_followed():
    """The texts say nothing, so a model that missed the mix would get half right."""
    chance = random.Random(0)
    shares = [(0.8, 0.2), (0.2, 0.8)] * 8
    labels = [label for mix in shares for label in chance.choices("ab", mix, k=700)]
    model = new_model()
    _, said = model.test_then_train(
        Examples([text for text, _ in topic_stream(len(labels))], labels)
    )
    assert np.mean((np.array(model.classes)[said] == labels)[3000:]) > 0.65


def test_retweets_and_a_start_of_one_class_raise_no_alarm():
    rows, _ = split("sentiment")
    start = [row for row in rows if row.label == "neutral"][:250]
    for stream in (
        label_streams.half_retweets(rows, random.Random(0)),
        start + [row for row in rows if row not in start],
    ):
        feed(learner := Tallybird(), stream)
        assert alarms(learner.classifier.model) == []
