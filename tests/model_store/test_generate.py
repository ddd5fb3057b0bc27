from collections import Counter

import pytest

from model_store.generate import generate
from tests.model_store.samples import trained

PAIRS = [("sun sun sun sea", "pos"), ("not rain", "neg"), ("", "silent")]


def test_words_are_drawn_in_proportion_to_their_counts():
    sentences = generate(trained(PAIRS, "plain", negation=True), 1000, seed=0)
    drawn = Counter(" ".join(sentences["pos"]).split())
    assert drawn == pytest.approx({"sun": 3000, "sea": 1000}, abs=100)
    assert set(" ".join(sentences["neg"]).split()) == {"not", "rain"}
    assert sentences["silent"] == []


def test_the_seed_decides_the_sentences():
    model = trained(PAIRS)
    assert generate(model, 20, 1) == generate(model, 20, 1) != generate(model, 20, 2)
