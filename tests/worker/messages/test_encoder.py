import json

import msgpack
import numpy as np
import pytest

from model_store.data import Predictions
from worker.messages.decoder import Decoder
from worker.messages.encoder import Encoder, encode_messages
from worker.messages.fields import Fields
from worker.messages.rows import Rows

PARSERS = {"json": json.loads, "msgpack": msgpack.unpackb}


def predictions(classes, probabilities, version=7):
    table = np.array(probabilities, dtype=float)
    best = table.argmax(axis=1) if classes else np.full(len(table), -1)
    return Predictions(classes, table, best, version, words=0, unknown_words=0)


def encoded(rows, predicted, format="json"):
    sources = [f"tweets/0/{position}" for position in rows.positions]
    return list(map(PARSERS[format], Encoder(format).encode(rows, predicted, sources)))


@pytest.mark.parametrize("format", PARSERS)
@pytest.mark.parametrize("name", ["Very Good", "__class__", 'a "b"\\\n', "ดี"])
def test_a_prediction_has_the_documented_fields_whatever_its_classes_are_called(format, name):
    rows = Rows([0, 1], ["42", None], ["a", "b"], [None, None])
    first, second = encoded(rows, predictions(["bad", name], [[0.25, 0.75], [1, 0]]), format)
    assert first == {
        "id": "42",
        "label": name,
        "confidence": 0.75,
        "probabilities": {"bad": 0.25, name: 0.75},
        "model": 7,
        "source": "tweets/0/0",
    }
    assert (second["id"], second["label"], second["confidence"]) == (None, "bad", 1)


def test_before_any_label_the_prediction_is_null():
    [message] = encoded(Rows([0], ["1"], ["a"], [None]), predictions([], [[]], version=0))
    assert (message["label"], message["confidence"], message["model"]) == (None, None, 0)
    assert message["probabilities"] == {}


def test_a_kept_field_never_replaces_one_of_the_prediction():
    rows = Rows([0], ["1"], ["a"], [None], kept=[{"source": "iPhone", "user.lang": "en"}])
    [message] = encoded(rows, predictions(["x"], [[1]]))
    assert message["source"] == "tweets/0/0"
    assert (message["input_source"], message["user.lang"]) == ("iPhone", "en")


@pytest.mark.parametrize("format", PARSERS)
def test_sent_rows_decode_to_the_same_rows(format):
    rows = Rows(
        range(2),
        ids=["1", "2"],
        texts=["a", "b"],
        labels=["x", None],
        groups=["en", None],
        kept=[{"n": 1}, {"n": [2]}],
        group_field="user.lang",
    )
    decoder = Decoder(Fields(keep=("n",), slice_by="user.lang"))
    assert decoder.decode(encode_messages(rows, True, format)).rows == rows


@pytest.mark.parametrize(
    ("label_field", "name", "value"),
    [(None, "label", "x"), ("mood", "mood", "x"), ("mood", "label", "x"), ("a.b", "a", {"b": "x"})],
)
def test_rows_sent_unlabelled_teach_nothing_even_when_the_label_is_kept(label_field, name, value):
    rows = Rows([0], ["1"], ["a"], ["x"], kept=[{name: value}])
    [message] = encode_messages(rows, False, "json", Fields(label_field=label_field, keep=(name,)))
    assert json.loads(message) == {"id": "1", "text": "a", f"input_{name}": value}


@pytest.mark.parametrize("name", ["text", "full_text", "id", "id_str"])
def test_a_kept_column_is_neither_lost_nor_taken_for_the_text_or_the_id(name):
    rows = Rows([0], ["1"], ["clean"], ["x"], kept=[{name: "raw"}])
    messages = encode_messages(rows, True, "json", Fields("cleaned", None, "key", (name,)))
    read = Decoder(Fields(keep=(f"input_{name}",))).decode(messages).rows
    assert (read.ids, read.texts, read.kept) == (["1"], ["clean"], [{f"input_{name}": "raw"}])


def test_sent_rows_suit_a_worker_with_the_same_field_options_or_none():
    fields = Fields(text_field="post.body", label_field="Mood", id_field="key")
    rows = Rows(range(1), ["7"], ["hello"], ["good"])
    messages = encode_messages(rows, True, "json", fields)
    assert Decoder(fields).decode(messages).rows == Decoder(Fields()).decode(messages).rows == rows
