from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax

from model_store.explain import explain, generate, telling_words
from tests.model_store.samples import PRESETS, new_model, topic_stream, trained

PAIRS = [("good day", "pos")] * 30 + [("bad day", "neg")] * 20 + [("nice day", "pos")] * 3


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("text", ["", "not a good day! สวัสดี", "good day, bad day. " * 1300])
def test_the_words_add_up_to_the_served_probabilities(preset, text):
    classes = ["pos", "neg", "topic0", "topic1", "topic2", "never used"]
    model = trained(topic_stream(300) + PAIRS, preset, classes=classes)
    explanation = explain(model, text)
    parts = [explanation.base, *(word.scores for word in explanation.words)]
    summed = softmax(np.sum([list(part.values()) for part in parts], axis=0))
    np.testing.assert_allclose(summed, model.predict([text]).probabilities[0], atol=1e-9)
    assert list(explanation.probabilities.values()) == pytest.approx(summed)


def test_under_plain_a_word_adds_its_log_likelihood_ratio():
    good, unknown = explain(trained(PAIRS, "plain"), "Good zebra").words
    ratio = ((30 + 1) / (66 + 4)) / ((0 + 1) / (40 + 4))
    assert good.word == "good"
    assert good.scores["pos"] - good.scores["neg"] == pytest.approx(np.log(ratio))
    assert list(unknown.scores.values()) == pytest.approx([0, 0])


@pytest.mark.parametrize("text", ["day good day", "good day day", "day day good good"])
def test_under_standard_the_telling_word_gets_the_credit_wherever_it_stands(text):
    shares = explain(trained(PAIRS * 5), text).words
    assert max(shares, key=lambda share: share.scores["pos"]).word == "good"


def test_an_empty_model_explains_nothing():
    assert explain(new_model(), "hello").label is None
    assert telling_words(new_model(), 3) == {}


def test_telling_words_are_common_in_one_class_only():
    assert telling_words(trained(PAIRS), 2) == {"pos": ["good", "nice"], "neg": ["bad"]}


SEASIDE = [("sun sun sun sea", "pos"), ("not rain", "neg"), ("", "silent")]


def test_words_are_drawn_in_proportion_to_their_counts():
    sentences = generate(trained(SEASIDE, "plain", negation=True), 1000, seed=0)
    drawn = Counter(" ".join(sentences["pos"]).split())
    assert drawn == pytest.approx({"sun": 3000, "sea": 1000}, abs=100)
    assert set(" ".join(sentences["neg"]).split()) == {"not", "rain"}
    assert sentences["silent"] == []


def test_the_seed_decides_the_sentences():
    model = trained(SEASIDE)
    assert generate(model, 20, 1) == generate(model, 20, 1) != generate(model, 20, 2)
