from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.text.features import PAIRS, PIECES, STEMS, WORDS
from model_store.text.vectoriser import chunks
from tests.model_store.samples import new_model, seeded, texts


def families(batch, **given):
    reader = new_model(**given).vectoriser
    keys, bounds, *_ = reader.read(reader.tokenise(batch))
    return [[keys[start:stop].tolist() for start, stop in pairwise(row)] for row in bounds]


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("delayed", "delays", {STEMS, PIECES}),
        ("#wonderful", "wonderful", {STEMS, PIECES}),
        ("running", "walking", {PIECES}),
        ("الكتاب", "كتاب", {STEMS, PIECES}),
        ("a big dog", "my big dog ran", {WORDS, PAIRS, STEMS, PIECES}),
        ("cat", "dog", set()),
    ],
)
def test_related_texts_share_features_in_the_right_families(first, second, shared):
    pairs = zip(*families([first, second]), strict=True)
    assert {family for family, (a, b) in enumerate(pairs) if set(a) & set(b)} == shared


@seeded
@given(st.lists(texts, max_size=5))
def test_binary_keeps_the_first_use_of_each_feature(batch):
    every = families(batch, binary=False)
    assert families(batch) == [[list(dict.fromkeys(keys)) for keys in text] for text in every]


def test_binary_holds_over_more_texts_than_there_are_stamps():
    batch = ["one two one", *["other"] * 4094, "one two one"]
    first, *_, last = families(batch)
    assert last == first


def test_chunks_cover_the_texts_in_order_and_stay_small():
    batch = ["x" * 140_000] * 5 + ["short"] * 2000
    parts = [batch[span] for span in chunks(batch)]
    assert [text for part in parts for text in part] == batch
    assert max(sum(map(len, part)) for part in parts) < 280_000
