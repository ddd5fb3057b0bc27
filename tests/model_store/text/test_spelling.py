import unicodedata

import pytest

from model_store.data import Examples, Outcome
from tests.model_store.samples import new_model, trained, words

ACCENTED = ["Très déçu du café", "Tôi rất thích", "정말 좋아요", "ガラスが割れた", "أحب هذا"]


@pytest.mark.parametrize("preset", ["standard", "plain"])
def test_composed_and_decomposed_texts_are_one_text(preset):
    decomposed = [unicodedata.normalize("NFD", text) for text in ACCENTED]
    assert not set(decomposed) & set(ACCENTED)
    first, second = (Examples(texts, "ababa", "12345") for texts in (ACCENTED, decomposed))
    model, other = new_model(preset), new_model(preset)
    model.learn(first)
    other.learn(second)
    assert model.digest() == other.digest()
    assert set(model.learn(second)) == {Outcome.REPEAT}


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("so good &#128525;", ["so", "good", "😍"]),
        ("&#x1F60D; &#X1f60d;", ["😍", "😍"]),
        ("don&#8217;t like", ["don't", "NOT_like"]),
        ("don&#146;t like", ["don't", "NOT_like"]),
        ("cafe&#769; &#9999999; &#55357;", ["café"]),
        ("R&regular; &#12", ["r", "regular", "#12"]),
    ],
)
def test_entities_are_read_as_their_characters(text, tokens):
    assert words(new_model(), text) == tokens


def test_a_decomposed_lexicon_entry_is_usable():
    assert new_model(lexicon={"de\u0301c\u0327u": -1.0}).vectoriser.unusable_entries == []


def test_a_pile_of_accents_is_one_word():
    assert len(words(new_model(), "a" + "\u0301" * 49_000 + "\u0316" * 49_000)) == 1


def test_labels_that_differ_only_in_width_are_one_class():
    labels = ["positive", "ｐｏｓｉｔｉｖｅ", "ネガ", "ﾈｶﾞ", "x2", "x²"]
    assert trained([("text", label) for label in labels]).classes == [
        "positive",
        "ネガ",
        "x2",
        "x²",
    ]
