import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.data import Examples, Outcome
from model_store.limits import MAX_CLASSES, MAX_TEXT_CHARACTERS
from model_store.settings import Settings
from model_store.snapshots.format import decode
from tests.model_store.samples import (
    PRESETS,
    accuracy,
    everything_in,
    examples_of,
    labelled,
    new_model,
    seeded,
    texts,
    topic_stream,
    trained,
)

every_preset = pytest.mark.parametrize("preset", PRESETS)


@every_preset
@seeded
@given(pairs=labelled, cuts=st.lists(st.integers(0, 30), max_size=4))
def test_any_split_into_batches_gives_the_model_of_one_batch(preset, pairs, cuts):
    model = new_model(preset)
    for start, stop in pairwise([0, *sorted(cuts), 30]):
        model.learn(examples_of(pairs[start:stop]))
    assert everything_in(model) == everything_in(trained(pairs, preset))


@every_preset
def test_batches_and_restarts_change_nothing_with_pruning_forgetting_and_corrections(preset):
    rng = random.Random(0)
    pairs = topic_stream(600, 3) + topic_stream(2000, 20, seed=1)
    pairs += [(text, rng.choice([label, "topic1"])) for text, label in rng.choices(pairs, k=500)]
    examples = examples_of(pairs, ids=[text for text, _ in pairs])
    whole, pieces = (new_model(preset, max_features=600, half_life=777) for _ in range(2))
    whole.learn(examples)
    for start, stop in pairwise([0, *sorted(rng.sample(range(len(pairs)), 20)), len(pairs)]):
        pieces.learn(examples[start:stop])
        pieces = decode(everything_in(pieces)).model
    assert min(whole.pruned_features, whole.corrections, whole.repeats) > 0
    assert everything_in(pieces) == everything_in(whole)


@every_preset
@seeded
@given(pairs=labelled, queries=st.lists(texts | st.text(), max_size=5))
def test_predicting_is_pure_and_gives_finite_probabilities(preset, pairs, queries):
    model = trained(pairs, preset)
    before = everything_in(model)
    together = model.predict(queries)
    np.testing.assert_allclose(together.probabilities.sum(axis=1), 1)
    assert list(together.best) == [row.argmax() for row in together.probabilities]
    for text, row in zip(queries, together.probabilities, strict=True):
        assert list(model.predict([text]).probabilities[0]) == list(row)
    assert everything_in(model) == before


@every_preset
def test_each_example_is_scored_by_the_serving_model_before_it_is_learned(preset):
    pairs = topic_stream(100, 2) + topic_stream(200, 11, seed=1)
    model, served = new_model(preset), []
    for pair in pairs:
        said = model.predict([pair[0]])
        served.append((said.best[0], said.probabilities.max(initial=0)))
        model.learn(examples_of([pair]))

    folded, recorded = new_model(preset), []
    folded.scoreboard.record = lambda _, *scores: recorded.extend(zip(*scores[:2], strict=True))
    folded.learn(examples_of(pairs))
    np.testing.assert_allclose(recorded, served, rtol=1e-6)


@every_preset
@seeded
@given(pairs=labelled, rng=st.randoms())
def test_the_digest_covers_the_counts_but_not_their_order(preset, pairs, rng):
    digest = trained(pairs, preset).digest()
    assert trained(rng.sample(pairs, len(pairs)), preset).digest() == digest
    assert trained([(pairs[0][0] + " extra", pairs[0][1]), *pairs[1:]], preset).digest() != digest
    assert trained([(pairs[0][0], "other"), *pairs[1:]], preset).digest() != digest


@every_preset
def test_labelling_pos_pos_neg_leaves_the_counts_of_labelling_neg_once(preset):
    model = new_model(preset)
    outcomes = model.learn(Examples(["so so good"] * 3, ["pos", "pos", "neg"], ["7"] * 3))
    assert list(outcomes) == [Outcome.LEARNED, Outcome.REPEAT, Outcome.CORRECTED]
    assert model.digest() == trained([("so so good", "neg")], preset).digest()
    assert (model.version, model.repeats, model.corrections) == (2, 1, 1)
    assert model.predict(["good"]).probabilities.tolist() == [[0, 1]]


def test_repeats_and_corrections_are_not_scored():
    pairs, ids = topic_stream(50), [str(n) for n in range(50)]
    model = new_model()
    model.learn(examples_of(pairs, ids))
    scores = model.scoreboard.board.tobytes()
    model.learn(examples_of(pairs + [(text, "topic0") for text, _ in pairs], ids * 2))
    assert model.scoreboard.board.tobytes() == scores


def test_only_the_same_id_with_the_same_text_is_a_repeat():
    batch = Examples(["a", "b", "a", "a", "a"], ["x"] * 5, ["1", "1", "2", None, None])
    assert set(new_model().learn(batch)) == {Outcome.LEARNED}


def test_a_model_tells_which_examples_it_has_learned():
    model, batch = new_model(), Examples(["a", "b", "a", "a"], ["x"] * 4, ["1", "1", "2", None])
    model.learn(batch.take([0, 3]))
    assert model.has_learned(batch).tolist() == [True, False, False, False]


def test_labels_are_mapped_and_matched_whatever_their_case_and_spaces():
    labels = [" Good", "GOOD ", "very good", "bad"]
    model = trained([("text", label) for label in labels], label_map={"Very Good": "good"})
    assert model.classes == ["Good", "bad"]
    assert [model.class_of(label) for label in ("VERY GOOD", " new ")] == ["Good", "new"]


def test_declared_classes_keep_their_order_and_shut_out_others():
    model = new_model(classes=["neg", "neu", "pos"])
    outcomes = model.learn(examples_of([("fine", "POS"), ("hm", "other")]))
    assert list(outcomes) == [Outcome.LEARNED, Outcome.REJECTED]
    predictions = model.predict(["fine"])
    assert predictions.classes == ["neg", "neu", "pos"]
    assert predictions.probabilities.tolist() == [[0, 0, 1]]


def test_examples_past_a_limit_are_rejected_and_leave_no_trace():
    pairs = [("x" * (MAX_TEXT_CHARACTERS + 1), "a"), ("x", " "), ("x", "b" * 201), ("x", "\ud800")]
    model = new_model()
    assert set(model.learn(examples_of(pairs, ids=["1"] * 4))) == {Outcome.REJECTED}
    assert (model.classes, model.version, model.features_seen, model.rejections) == ([], 0, 0, 4)
    assert list(model.learn(Examples(["x"], ["a"], ["1"]))) == [Outcome.LEARNED]


def test_ten_thousand_labels_stop_at_the_class_cap():
    model = trained([("text", f"label {n}") for n in range(10_000)])
    assert (len(model.classes), model.rejections) == (MAX_CLASSES, 10_000 - MAX_CLASSES)


def test_an_empty_model_predicts_no_class():
    predictions = new_model(classes=["a", "b"]).predict(["hello", ""])
    assert predictions.probabilities.shape == (2, 0)
    assert (list(predictions.best), predictions.version) == ([-1, -1], 0)


def test_predictions_count_the_unknown_words():
    predictions = trained([("one two", "a")]).predict(["one three", "four two five"])
    assert (predictions.words, predictions.unknown_words) == (5, 3)


def test_a_successor_has_a_higher_version_and_continues_the_counters():
    previous, restored = trained([("x", "a")] * 9 + [("x", "")]), trained([("y", "b")])
    restored.succeed(previous)
    assert (restored.version, restored.rejections, restored.classes) == (10, 1, ["b"])


@pytest.mark.parametrize("preset", ["standard", "plain"])
def test_classes_are_renamed_and_merged_on_the_counts(preset):
    pairs, ids = topic_stream(900, 4), list(map(str, range(900)))
    model = new_model(preset, label_map={"topic3": "odd"})
    model.learn(examples_of(pairs, ids))
    label_map = {"topic3": "both", "odd": "both", "topic1": "both", "topic0": "first"}
    direct = trained(pairs, preset, label_map=label_map)
    merged = model.with_settings(direct.settings)
    assert (merged.digest(), merged.classes) == (direct.digest(), direct.classes)
    assert accuracy(merged, [(t, merged.class_of(y)) for t, y in topic_stream(300, 4, 1)]) > 0.95
    assert set(merged.learn(examples_of(pairs, ids))) == {Outcome.REPEAT}

    with pytest.raises(ValueError, match="both would be split"):
        merged.with_settings(model.settings)
    with pytest.raises(ValueError, match="would be dropped"):
        model.with_settings(replace(model.settings, classes=("topic0", "topic1")))


def test_the_same_counts_can_be_read_under_other_smoothing():
    pairs, other = topic_stream(200), Settings.from_preset(preset="plain", alpha=0.2, min_count=4)
    reread = trained(pairs, "plain").with_settings(other)
    expected = trained(pairs, "plain", alpha=0.2, min_count=4).predict([pairs[0][0]])
    assert reread.predict([pairs[0][0]]).probabilities.tolist() == expected.probabilities.tolist()
    with pytest.raises(ValueError, match="another model"):
        reread.with_settings(Settings())
