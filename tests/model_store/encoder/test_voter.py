"""A model with the real small encoder."""

import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from model_store import Classifier
from model_store.encoder import weights
from model_store.encoder.sentence_encoder import SentenceEncoder, load
from model_store.errors import TallybirdError
from model_store.explain import ENCODER, explain
from model_store.snapshots.format import decode
from tests.model_store.samples import accuracy, everything_in, examples_of, new_model, trained

THINGS = {
    "a": ["pizza", "soup", "cheese", "pasta", "salad"],
    "b": ["football", "tennis", "hockey", "golf", "rugby"],
    "c": ["rain", "snow", "thunder", "fog", "wind"],
}
PAIRS = [
    (frame.format(THINGS[label][at]), label)
    for frame, at, label in product(["{} today", "so much {}", "more {} again"], range(5), THINGS)
]
UNSEEN = [("burgers with fries", "a"), ("basketball playoffs", "b"), ("a stormy hurricane", "c")]
TEXTS = [text for text, _ in UNSEEN]
MEANINGS = {"a": "food", "b": "sports", "c": "weather"}


def sums_of(model):
    state = model.state().encoder
    return dict(zip(model.classes, state["sums"].tolist(), strict=True)), state["scatter"].tolist()


def test_it_knows_words_that_no_label_had(encoder):
    probabilities = trained(PAIRS, encoder=encoder).predict(TEXTS).probabilities
    assert probabilities.diagonal().min() > 0.6
    assert trained(PAIRS).predict(TEXTS).probabilities.diagonal().min() < 0.4


def test_described_classes_are_predicted_before_any_label_and_after_the_first(encoder):
    model = new_model(encoder=encoder, classes=tuple(THINGS), describe=MEANINGS)
    assert accuracy(model, UNSEEN) == 1
    assert model.predict(["hmm"]).probabilities.max() < 0.6
    model.learn(examples_of(PAIRS[:1]))
    assert accuracy(model, UNSEEN) == 1


def test_names_that_say_nothing_give_even_chances(encoder):
    model = Classifier(encoder=encoder, classes=[0, 1])
    assert model.predict_proba(["one", ""]).tolist() == [[0.5, 0.5]] * 2


def test_the_layer_trusts_descriptions_less_if_they_mislead(encoder):
    misleading = dict(zip("bca", MEANINGS.values(), strict=True))
    wrong, right = (
        trained(PAIRS, encoder=encoder, describe=describe).state().layer["shared"][-1]
        for describe in (misleading, MEANINGS)
    )
    assert wrong < 0.8 * right


def test_batches_and_restarts_change_no_byte_even_across_a_halving(encoder):
    pairs = PAIRS * 3
    whole, parts = (
        trained(pairs, encoder=encoder, half_life=100),
        trained([], encoder=encoder, half_life=100),
    )
    for start in range(0, len(pairs), 11):
        parts.learn(examples_of(pairs[start : start + 11]))
        parts = decode(everything_in(parts)).model
    assert everything_in(parts) == everything_in(whole)
    assert whole.state().encoder["scatter"][-1, -1] == 1024 * (50 + 35)


def test_corrections_and_merges_leave_the_sums_of_the_right_labels(encoder):
    ids, model = list(map(str, range(len(PAIRS)))), new_model(encoder=encoder)
    model.learn(examples_of([(text, "c") for text, _ in PAIRS], ids))
    model.learn(examples_of(PAIRS, ids))
    assert sums_of(model) == sums_of(trained(PAIRS[::-1], encoder=encoder))

    merged = model.with_settings(replace(model.settings, label_map={"b": "a"}))
    assert sums_of(merged) == sums_of(trained(PAIRS, encoder=encoder, label_map={"b": "a"}))
    assert accuracy(merged, [UNSEEN[0], UNSEEN[2]]) == 1


def test_only_texts_without_a_vector_of_this_encoder_are_encoded(encoder, monkeypatch):
    model, examples = new_model(encoder=encoder, classes=tuple(THINGS)), examples_of(PAIRS)
    vectors = model.encoder.to_store(examples.texts)
    vectors[:2] = None, bytes(len(vectors[1]))
    encoded, encode = [], SentenceEncoder.encode
    monkeypatch.setattr(
        SentenceEncoder, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts)
    )
    model.learn(replace(examples, vectors=vectors))
    assert encoded == examples.texts[:2]
    assert sums_of(model) == sums_of(trained(PAIRS, encoder=encoder))


def test_an_explanation_shows_the_encoders_share_and_still_adds_up(encoder):
    why = explain(trained(PAIRS, encoder=encoder), "basketball playoffs")
    share = why.words[-1]
    assert (share.word, max(share.scores, key=share.scores.get)) == (ENCODER, "b")
    parts = [why.base, *(word.scores for word in why.words)]
    summed = softmax(np.sum([list(part.values()) for part in parts], axis=0))
    assert list(why.probabilities.values()) == pytest.approx(summed)
    assert max(map(abs, why.base.values())) < 0.01


def test_vectors_are_those_of_sentence_transformers_whatever_the_length(encoder):
    from sentence_transformers import SentenceTransformer

    texts = ["", "Late again!", "wet สวัสดี 😀", "The crew was kind. " * 200]
    ours = np.array([np.frombuffer(each, np.int8) for each in load(encoder).encode(texts)], float)
    theirs = SentenceTransformer(str(weights.locate(encoder))).encode(texts)
    assert ((ours * theirs).sum(axis=1) / np.linalg.norm(ours, axis=1)).min() > 0.97


def test_a_retweet_and_a_broken_character_give_the_plain_texts_vector(encoder):
    texts = ["fish & chips", "RT @ann: fish &amp; chips https://t.co/x", "fish & chips\ud83d"]
    assert len(set(load(encoder).encode(texts))) == 1


def test_changed_weights_are_refused_but_stored_vectors_still_fold(encoder, tmp_path):
    folder = shutil.copytree(weights.locate(encoder), tmp_path / "encoder")
    model, examples = new_model(encoder=str(folder)), examples_of(PAIRS)
    stored, vectors = everything_in(model), model.encoder.to_store(examples.texts)
    with (folder / "model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(b"else")

    model = decode(stored).model
    with pytest.raises(TallybirdError, match="has other weights"):
        model.learn(examples)
    assert everything_in(model) == stored
    model.learn(replace(examples, vectors=vectors))
    assert model.version == len(PAIRS)
    with pytest.raises(TallybirdError, match="has other weights"):
        model.predict(TEXTS)


def test_a_models_own_code_is_not_run(encoder, tmp_path):
    folder = shutil.copytree(weights.locate(encoder), tmp_path / "encoder")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]')
    with pytest.raises(TallybirdError, match="cannot be used") as refusal:
        new_model(encoder=str(folder))
    assert "\n" not in str(refusal.value)
    assert not (tmp_path / "ran").exists()


def test_what_is_no_encoder_is_named_in_one_line(encoder, tmp_path):
    with pytest.raises(TallybirdError, match="no weights in the safetensors format"):
        new_model(encoder=str(tmp_path))
    with pytest.raises(TallybirdError, match=r"^The encoder .* is no folder.* the network\.$"):
        new_model(encoder=str(tmp_path / "mistyped"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(TallybirdError, match=r"pip install 'tallybird\[encoder\]'"):
        new_model(encoder="any")


def test_the_default_model_imports_none_of_it():
    program = """
import sys, model_store
model_store.Classifier().fit(["a"], ["b"]).explain("a")
print([name for name in sys.modules if name.startswith(("model_store.encoder", "onnx", "torch"))])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
