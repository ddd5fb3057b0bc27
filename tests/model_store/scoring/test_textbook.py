import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from tests.model_store.samples import labelled, seeded, texts, trained, words


def oracle(model, pairs, queries):
    settings = model.settings
    vectoriser = CountVectorizer(analyzer=lambda text: words(model, text), binary=settings.binary)
    counts = vectoriser.fit([*(text for text, _ in pairs), "spare"]).transform(
        [t for t, _ in pairs]
    )
    kept = np.flatnonzero(settings.min_count <= counts.sum(axis=0).A1)
    assert model.vocabulary_size == len(kept)
    labels = [label for _, label in pairs]
    if not len(kept):
        return [[labels.count(name) / len(labels) for name in model.classes]] * len(queries)
    bayes = MultinomialNB(alpha=settings.alpha).fit(counts[:, kept], labels)
    columns = [list(bayes.classes_).index(name) for name in model.classes]
    return bayes.predict_proba(vectoriser.transform(queries)[:, kept])[:, columns]


@pytest.mark.parametrize(
    "given_settings",
    [{}, {"alpha": 0.1, "binary": True}, {"min_count": 3, "negation": True}],
    ids=str,
)
@seeded
@given(pairs=labelled, queries=st.lists(texts, min_size=1, max_size=5))
@example(pairs=[("good day", "a")] * 20 + [("bad day", "late")], queries=["bad", "day"])
@example(pairs=[("good", "only"), ("bad", "only")], queries=["good", ""])
@example(pairs=[("", "a"), ("", "b"), ("", "a")], queries=["", "good"])
def test_plain_equals_scikit_learn_on_the_same_tokens(given_settings, pairs, queries):
    model = trained(pairs, "plain", **given_settings)
    expected = oracle(model, pairs, queries)
    np.testing.assert_allclose(model.predict(queries).probabilities, expected, atol=1e-10)


@pytest.mark.parametrize("alpha", [1e-6, 1e6])
def test_long_texts_neither_overflow_nor_underflow(alpha):
    pairs = [("good " * 19_000, "a"), ("bad " * 20_000, "b")]
    model, queries = trained(pairs, "plain", alpha=alpha), ["good bad " * 5_000, "bad " * 99]
    expected = oracle(model, pairs, queries)
    np.testing.assert_allclose(model.predict(queries).probabilities, expected, atol=1e-8)
