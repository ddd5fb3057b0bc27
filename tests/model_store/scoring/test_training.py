"""No ordinary stream of labels wrecks the model, and a change that lasts is followed."""

import random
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
