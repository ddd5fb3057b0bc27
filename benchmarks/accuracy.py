"""Macro F1 on each test split, beside the peers: python -m benchmarks.accuracy

A peer with several set-ups is given the best of their test scores.
"""

import argparse

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from threadpoolctl import threadpool_limits

from benchmarks.datasets import SPLIT_SETS, Tweets, load
from benchmarks.peers import FastText, River, ScikitLearn, Tallybird, VowpalWabbit

FEW_LABELS = (20, 100, 1000)
SHUFFLES = 30


def vowpal_wabbits(classes):
    return [VowpalWabbit(classes, options) for options in ("", "--ngram 2", "--affix +4,-3")]


def logistic_regressions(_):
    grams = [{"ngram_range": (1, 2)}, {"ngram_range": (2, 5), "analyzer": "char_wb"}]
    return [
        ScikitLearn(
            TfidfVectorizer(sublinear_tf=True, min_df=2, **options),
            LogisticRegression(C=5, max_iter=1000),
        )
        for options in grams
    ]


PEERS = {
    "MultinomialNB": lambda _: [ScikitLearn(CountVectorizer(), MultinomialNB())],
    "ComplementNB": lambda _: [ScikitLearn(CountVectorizer(), ComplementNB())],
    "Vowpal Wabbit": vowpal_wabbits,
    "fastText": lambda _: [FastText(), FastText(epoch=30, lr=0.5, minn=3, maxn=5)],
    "tf-idf + LR": logistic_regressions,
}


def macro_f1(actual, predicted):
    return 100 * f1_score(actual, predicted, average="macro")


def score_on(model, train, test):
    model.learn(train)
    return macro_f1(test.labels, model.classify(test.texts))


def calibration_error(model, test):
    confidence = model.classifier.predict_proba(test.texts).max(axis=1)
    return over_ten_bins(confidence, np.array(model.classify(test.texts)) == test.labels)


def calibration_error_on(stream):
    model, confidence, right = Tallybird().classifier, [], []
    for text, label in zip(stream.texts, stream.labels, strict=True):
        if model.model.version:
            (probabilities,) = model.predict_proba([text])
            confidence.append(probabilities.max())
            right.append(model.classes_[probabilities.argmax()] == label)
        model.partial_fit([text], [label])
    return over_ten_bins(np.array(confidence), np.array(right))


def over_ten_bins(confidence, right):
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def print_row(*cells):
    print(
        "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_test_splits(peers):
    print_header("set", "standard", "its ECE", "no lexicon", "plain", *peers)
    for name in SPLIT_SETS:
        train, test = load(name), load(name, "test")
        ours = [Tallybird(), Tallybird(lexicon="none"), Tallybird(preset="plain")]
        standard, no_lexicon, plain = (score_on(model, train, test) for model in ours)
        error = max(calibration_error(model, test) for model in ours[:2])
        theirs = [
            max(score_on(model, train, test) for model in set_ups(set(train.labels)))
            for set_ups in peers.values()
        ]
        print_row(name, standard, f"{error:.3f}", no_lexicon, plain, *theirs)


def print_crisis_stream():
    stream = load("crisis", "stream")
    print_header("crisis, test then train", "accuracy", "macro F1")
    contenders = {
        "standard": [Tallybird()],
        "plain": [Tallybird(preset="plain")],
        "Vowpal Wabbit": vowpal_wabbits(set(stream.labels)),
        "River MultinomialNB": [River()],
    }
    for name, models in contenders.items():
        # Nobody can predict the first label.
        actual, runs = stream.labels[1:], [model.test_then_train(stream)[1:] for model in models]
        f1, accuracy = max((macro_f1(actual, run), accuracy_score(actual, run)) for run in runs)
        print_row(name, 100 * accuracy, f1)
    print(f"\nThe ECE of standard on this stream is {calibration_error_on(stream):.3f}.")


def print_few_labels():
    print_header("standard / plain", *(f"{size:,} labels" for size in FEW_LABELS))
    for name in SPLIT_SETS:
        train, test = load(name), load(name, "test")[:2000]
        standard = {"lexicon": "none"} if name == "corona" else {}
        cells = []
        for size in FEW_LABELS:
            samples = [sample(train, size, seed) for seed in range(SHUFFLES)]
            means = [
                np.mean([score_on(Tallybird(**settings), few, test) for few in samples])
                for settings in (standard, {"preset": "plain"})
            ]
            cells.append("{:.1f} / {:.1f}".format(*means))
        print_row(name, *cells)


def sample(tweets, size, seed):
    chosen = np.random.default_rng(seed).choice(len(tweets), size, replace=False)
    return Tweets([tweets.texts[at] for at in chosen], [tweets.labels[at] for at in chosen])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true", help="skip the slow columns")
    with threadpool_limits(1):
        print_test_splits({} if parser.parse_args().no_peers else PEERS)
        print_crisis_stream()
        print_few_labels()


if __name__ == "__main__":
    main()
