"""Small generated data and short cuts for the model's tests."""

import random

from hypothesis import settings
from hypothesis import strategies as st

from model_store.data import Examples
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import capture, encode
from model_store.text.tokens import words_of

PRESETS = ("standard", "plain", "classic")
LEXICON = {"good": 2.0, "great": 3.0, "bad": -2.0}
seeded = settings(deadline=None, derandomize=True, database=None, max_examples=60)

_PARTS = ["good", "bad", "not", "day", "Day", "don't", "#win", "!", ",", "😀", "สวัสดี", "حلب", ":)"]
texts = st.lists(st.sampled_from(_PARTS) | st.text(max_size=4), max_size=8).map(" ".join)
labelled = st.lists(st.tuples(texts, st.sampled_from("abcdefghijk")), min_size=1, max_size=30)


def new_model(preset="standard", lexicon=None, **given):
    settings = Settings.from_preset(preset=preset, **given)
    if lexicon is None:
        lexicon = LEXICON if preset == "standard" else {}
    return Model(settings, lexicon)


def examples_of(pairs, ids=None):
    return Examples([text for text, _ in pairs], [label for _, label in pairs], ids)


def trained(pairs, preset="standard", **given):
    model = new_model(preset, **given)
    model.learn(examples_of(pairs))
    return model


def everything_in(model):
    return encode(capture(model, None))


def words(model, text):
    return words_of(model.vectoriser.tokenise([text]))


def word_counts(model):
    """The counts that are not 0, by word and class."""
    spellings, positions = model.table.vocabulary.words()
    return {
        (word, name): count
        for word, row in zip(spellings, model.table.counts[positions].tolist(), strict=True)
        for name, count in zip(model.classes, row, strict=True)
        if count
    }


def topic_stream(size, classes=3, seed=0):
    """Each text has two of its class's 20 words among six of 300 shared ones."""
    rng = random.Random(seed)

    def word(group, choices):
        return "".join(
            random.Random(f"{group} {rng.randrange(choices)}").choices("bcdfghjklm", k=6)
        )

    labels = [f"topic{rng.randrange(classes)}" for _ in range(size)]
    return [
        (
            " ".join(word(*each) for each in rng.sample([(label, 20)] * 2 + [("", 300)] * 6, 8)),
            label,
        )
        for label in labels
    ]


def accuracy(model, pairs):
    predictions = model.predict([text for text, _ in pairs])
    said = [predictions.classes[best] for best in predictions.best]
    return sum(guess == label for guess, (_, label) in zip(said, pairs, strict=True)) / len(pairs)
