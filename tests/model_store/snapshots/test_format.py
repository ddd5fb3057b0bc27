import random
import re
import zlib

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from model_store.errors import TallybirdError
from model_store.snapshots.format import DamagedSnapshotError, capture, decode, encode
from tests.model_store.samples import (
    PRESETS,
    accuracy,
    everything_in,
    examples_of,
    new_model,
    seeded,
    topic_stream,
    trained,
)
from tests.support import ROOT

PAIRS = [("good good day", "pos"), ("bad day", "neg"), ("good", "pos")]


@pytest.fixture(scope="module")
def data():
    model = new_model()
    model.learn(examples_of(PAIRS, ids=["1", "2", "3"]))
    return encode(capture(model, {"offset": 7}))


def with_checksum(data):
    return data[:-4] + zlib.crc32(data[:-4]).to_bytes(4)


def with_entry(data, name, value):
    return with_checksum(msgpack.packb(msgpack.unpackb(data) | {name: value}))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("size", [0, 3000])
def test_a_model_comes_back_whole(preset, size):
    model, texts = trained(topic_stream(size), preset), [text for text, _ in topic_stream(9)]
    snapshot = decode(encode(capture(model, {"marks": {3: b"x"}})))
    assert snapshot.origin == {"marks": {3: b"x"}}
    assert (snapshot.model.digest(), snapshot.model.version) == (model.digest(), size)
    expected = model.predict(texts).probabilities
    np.testing.assert_array_equal(snapshot.model.predict(texts).probabilities, expected)


runs = st.lists(
    st.tuples(
        st.sampled_from(["", "same text", "a b c d e f g h", "w{} common", "w{} " * 9]),
        st.sampled_from(["a", "b", "c", "ab", "abcdefghijkl"]),
        st.sampled_from([1, 2, 40, 700]),
        st.booleans(),
    ),
    min_size=1,
    max_size=5,
)


@seeded
@given(runs=runs, half_life=st.sampled_from([0, 0, 100]), cap=st.sampled_from([100, 10**6]))
def test_whatever_was_learned_opens_again(runs, half_life, cap):
    """Runs of one label or of several in turn, of equal or new texts, corrected or not."""
    model = new_model(half_life=half_life, max_features=cap)
    for text, labels, size, has_ids in runs:
        pairs = [(text.replace("{}", str(n)), labels[n % len(labels)]) for n in range(size)]
        model.learn(examples_of(pairs, list(map(str, range(size))) if has_ids else None))
        saved = everything_in(model)
        model = decode(saved).model
        assert everything_in(model) == saved
        assert np.isfinite(model.predict(["same text", "w1 common"]).probabilities).all()


def test_eighty_thousand_of_one_label_and_then_of_another_open_again():
    model = new_model()
    for label, word in [("pos", "good"), ("neg", "bad")]:
        model.learn(examples_of([(f"a {word} day {n}", label) for n in range(80_000)]))
        model = decode(everything_in(model)).model
    assert accuracy(model, [("a good day", "pos"), ("a bad day", "neg")]) == 1


def test_a_layer_of_another_size_is_fitted_again_and_marks_the_snapshot_as_earlier():
    model = trained(topic_stream(2000))
    document = msgpack.unpackb(everything_in(model))
    document["layer"]["own"] = document["layer"]["shared"]
    document["scoreboard"]["board"]["no longer known"] = 1
    snapshot = decode(with_checksum(msgpack.packb(document | {"fold_version": 1})))
    assert not snapshot.is_current
    assert snapshot.model.digest() == model.digest()
    assert accuracy(snapshot.model, topic_stream(300, seed=1)) > 0.97


def test_the_sample_does_not_keep_the_order_of_words():
    model = trained([("one two three four", "a"), ("four two one three", "b")])
    assert model.state().layer["sample"]["rows"][-(4 + 5 + 4 + 8) :][:4].tolist() == [1, 2, 3, 4]


def test_a_capture_is_not_touched_by_later_learning():
    model, origin = trained(PAIRS), {"marks": [1]}
    captured = capture(model, origin)
    before = encode(captured)
    model.learn(examples_of(topic_stream(50) + PAIRS, ids=["1"] * 53))
    origin["marks"].append(2)
    assert encode(captured) == before


def test_the_recipe_in_the_docs_reads_tables_that_give_the_predictions(tmp_path):
    model = trained(PAIRS, "plain", min_count=2)
    (tmp_path / "snapshot").write_bytes(encode(capture(model, None)))
    recipe = re.search(r"```python\n(.*?)```", (ROOT / "docs/snapshots.md").read_text(), re.S)[1]
    read = {"path": tmp_path / "snapshot"}
    exec(recipe, read)
    scores = read["log_prior"] + sum(read["log_likelihood"][w] for w in ("good", "bad", "day"))
    expected = model.predict(["good bad day"]).probabilities[0]
    np.testing.assert_allclose(softmax(scores), expected, rtol=1e-6)


@seeded
@given(junk=st.binary(max_size=200), is_sealed=st.booleans())
def test_arbitrary_bytes_are_refused(junk, is_sealed):
    with pytest.raises(DamagedSnapshotError):
        decode(with_checksum(junk) if is_sealed else junk)


@seeded
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_cut_or_a_flipped_bit_is_noticed(data, place, bit):
    at = int(place * len(data))
    for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]):
        with pytest.raises(DamagedSnapshotError):
            decode(damaged)


def use_or_refuse(data):
    try:
        model = decode(data).model
    except TallybirdError:
        return
    model.learn(examples_of(PAIRS))
    assert np.isfinite(model.predict(["good day"]).probabilities).all()


def test_an_altered_file_with_a_right_checksum_is_refused_or_works(data):
    rng = random.Random(0)
    for at in rng.sample(range(1500), 400):
        use_or_refuse(with_checksum(data[:at] + rng.randbytes(1) + data[at + 1 :]))


def test_any_entry_of_the_wrong_kind_is_refused_or_harmless(data):
    document = msgpack.unpackb(data)
    del document["checksum"]
    for name in document:
        for value in [None, -1, "x", [], ["a"], {}, {"a": 1}, document["recent_keys"]]:
            use_or_refuse(with_entry(data, name, value))


def test_a_newer_format_asks_for_an_upgrade_and_is_not_damage(data):
    with pytest.raises(TallybirdError, match="upgrade") as caught:
        decode(with_entry(data, "format_version", 3))
    assert not isinstance(caught.value, DamagedSnapshotError)
