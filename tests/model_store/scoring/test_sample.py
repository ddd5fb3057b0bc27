import random

from model_store.scoring.sample import MOST_FEATURES, MOST_MEMBERS
from tests.model_store.samples import examples_of, new_model, trained


def sample_of(model):
    return model.state().layer["sample"]


def test_which_texts_are_members_depends_on_their_hashes_and_not_on_their_order():
    pairs = [(f"text {n}", "ab"[n < 10_000]) for n in range(40_000)]
    orders = pairs, random.Random(0).sample(pairs, len(pairs))
    smaller, larger = sorted((set(sample_of(trained(each))["hashes"]) for each in orders), key=len)
    assert smaller <= larger
    assert MOST_MEMBERS * 0.7 < len(smaller) <= len(larger) <= MOST_MEMBERS


def test_long_texts_make_a_smaller_sample():
    text = " ".join(f"w{n}" for n in range(2000))
    sample = sample_of(trained([(f"{text} {n}", "ab"[n % 2]) for n in range(500)]))
    assert MOST_FEATURES * 0.7 < len(sample["rows"]) <= MOST_FEATURES


def test_a_text_has_one_place_with_its_latest_label():
    model = new_model()
    model.learn(examples_of([("same", "a"), ("same", "a"), ("same", "b")], ["1", "2", "2"]))
    assert (sample_of(model)["labels"].tolist(), sample_of(model)["arrivals"].tolist()) == (
        [1],
        [2],
    )
