import random

import numpy as np
import pytest

from model_store.text.lexicon import load_lexicon
from tests.model_store.samples import accuracy, examples_of, topic_stream, trained

TYPED = [
    ("I love this phone", "positive"),
    ("what a great day", "positive"),
    ("the staff were wonderful", "positive"),
    ("best pizza in town", "positive"),
    ("so happy with my order", "positive"),
    ("I hate this phone", "negative"),
    ("what a terrible day", "negative"),
    ("the staff were rude", "negative"),
    ("worst pizza in town", "negative"),
    ("my order is late again", "negative"),
]


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_ten_typed_examples_give_sensible_predictions(seed):
    pairs = TYPED if seed is None else random.Random(seed).sample(TYPED, len(TYPED))
    model = trained(pairs, lexicon=load_lexicon("vader"))
    good = ["I love this pizza", "great staff", "wonderful", "so happy today"]
    bad = ["I hate this town", "terrible staff", "late again", "the worst"]
    expected = [(text, "positive") for text in good] + [(text, "negative") for text in bad]
    assert accuracy(model, expected) == 1


def test_unseen_words_do_not_favour_the_rare_class():
    stream = topic_stream(3000, classes=12)
    model = trained([(text, "rare" if label == "topic0" else "common") for text, label in stream])
    rare = model.classes.index("rare")
    empty, unseen = model.predict(["", "xyxy wuwu " * 20]).probabilities[:, rare]
    assert unseen == empty < 0.25

    fresh = [text for text, _ in topic_stream(300, classes=12, seed=1)]
    before = model.predict(fresh).probabilities[:, rare]
    after = model.predict([f"{text} xyxy wuwu zaza" for text in fresh]).probabilities[:, rare]
    assert after.mean() < before.mean() + 0.005


@pytest.mark.parametrize("classes", [2, 5, 40])
def test_a_file_sorted_by_label_does_not_teach_it_to_give_the_last_one(classes):
    pairs = sorted(topic_stream(100 * classes, classes), key=lambda pair: pair[1])
    assert accuracy(trained(pairs), topic_stream(500, classes, seed=1)) > 0.8


def test_stray_labels_do_not_spoil_the_real_classes():
    model, test = trained(topic_stream(2000)), topic_stream(500, seed=1)
    before = accuracy(model, test)
    strays = [(text, f"typo{n}") for n, (text, _) in enumerate(topic_stream(100, seed=2))]
    model.learn(examples_of(strays))
    assert accuracy(model, test) > before - 0.02


@pytest.mark.parametrize("size", [30, 300, 20_000])
def test_one_wrong_label_does_not_upset_a_model_that_was_always_right(size):
    clean = [
        ("lovely kind staff", "good"),
        ("awful rude queue", "bad"),
        ("plain usual day", "fine"),
    ]
    pairs = [(f"{clean[n % 3][0]} word{n % 97}", clean[n % 3][1]) for n in range(size)]
    assert accuracy(trained([*pairs, ("lovely kind staff", "bad")]), clean) == 1


def test_confidence_is_low_when_the_labels_are_noise():
    rng = random.Random(0)
    model = trained([(text, rng.choice("ab")) for text, _ in topic_stream(4000)])
    fresh = model.predict([text for text, _ in topic_stream(500, seed=1)])
    assert fresh.probabilities.max(axis=1).mean() < 0.57


def test_huge_and_repeated_texts_leave_the_layer_sound():
    pairs = topic_stream(1000)
    huge = [(" ".join(text for text, _ in pairs[n::3]), f"topic{n}") for n in range(3)]
    model = trained(pairs + huge * 10 + pairs[:2] * 3000 + topic_stream(1000, seed=2))
    assert np.isfinite(model.predict([huge[0][0]]).probabilities).all()
    assert accuracy(model, topic_stream(500, seed=1)) > 0.95
