import json
import subprocess

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from tests.support import TALLYBIRD


def printed(*options):
    output = subprocess.check_output([TALLYBIRD, "synthetic", *map(str, options)])
    return [json.loads(line) for line in output.splitlines()]


def test_what_is_learned_before_the_shift_fails_after_it():
    tweets = printed("--count", 4000)
    texts, labels = ([tweet[key] for tweet in tweets] for key in ("text", "label"))
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts[:1500], labels[:1500])
    assert model.score(texts[1500:2000], labels[1500:2000]) > 0.75
    assert model.score(texts[2000:2500], labels[2000:2500]) < 0.4
    assert len({tweet["id"] for tweet in tweets}) == 4000


def test_holding_out_moves_every_fifth_label_of_the_same_stream():
    labels = [tweet["label"] for tweet in printed("--count", 10)]
    tweets = printed("--count", 10, "--hold-out")
    assert [tweet["label"] is None for tweet in tweets] == [*[False] * 4, True] * 2
    assert [tweet["label"] or tweet["answer"] for tweet in tweets] == labels
