"""Tweets per CPU second from raw strings, beside the peers: python -m benchmarks.model_speed

Contenders take turns in each round. A ratio is against the round's fastest peer, as the median
and range over the rounds. Our learning includes the test-then-train score; the peers' does not.
"""

import argparse
import gzip
import json
import time
from statistics import median

import numpy as np

from benchmarks.accuracy import print_header, print_row, sample
from benchmarks.datasets import Tweets, load, path
from benchmarks.peers import FastText, HashingNaiveBayes, River, Tallybird, VowpalWabbit, clean

LEARNED, CLASSIFIED = 14_000, 6_000
# River is too slow for more, and never the fastest.
RIVER_LEARNED, ONE_AT_A_TIME = 2_000, 500
PRESETS = ("standard", "plain")
PRE_CLEANED = ", pre-cleaned"


def crisis_by_event():
    """Each of 26 events, informative or not."""
    with gzip.open(path("crisis", "stream"), "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    labels = [f"{row['event']} {row['label'] == 'Related and informative'}" for row in rows]
    return Tweets([row["text"] for row in rows], labels)


def at_the_cap(preset, classes):
    """A model that has just pruned for the first time, and the seconds that its last batch took."""
    model, random = Tallybird(preset=preset), np.random.default_rng(0)
    inner = model.classifier.model
    while not inner.pruned_features:
        letters = random.integers(ord("a"), ord("z") + 1, (200, 20, 9), np.uint8)
        letters[:, :, -1] = ord(" ")
        texts = [text.tobytes().decode() for text in letters]
        start = time.process_time()
        model.learn(Tweets(texts, random.choice(sorted(classes), len(texts)).tolist()))
    return model, time.process_time() - start


def rate(work, items):
    start = time.process_time()
    work(items)
    return len(items) / (time.process_time() - start)


def one_round(train, texts, fasttexts, at_cap):
    """Each contender's rates of learning and of classifying."""
    classes = set(train.labels)
    cleaned = Tweets(list(map(clean, train.texts)), train.labels), list(map(clean, texts))
    contenders = {
        preset: at_the_cap(preset, classes)[0] if at_cap else Tallybird(preset=preset)
        for preset in PRESETS
    } | {
        "scikit-learn": HashingNaiveBayes(classes),
        "Vowpal Wabbit": VowpalWabbit(classes),
        "Vowpal Wabbit" + PRE_CLEANED: VowpalWabbit(classes, cleaning=False),
    }
    learn, classify = {"River": rate(River().learn, train[:RIVER_LEARNED])}, {}
    for name, model in (contenders | fasttexts).items():
        examples, unseen = cleaned if name.endswith(PRE_CLEANED) else (train, texts)
        if name in contenders:
            learn[name] = rate(model.learn, examples)
        classify[name] = rate(model.classify, unseen)
    return {"learn": learn, "classify": classify}


def spread(ratios):
    return f"{median(ratios):.1f}× ({min(ratios):.1f}–{max(ratios):.1f})"


def print_race(scenario, work, rounds):
    peers = [name for name in rounds[0] if name not in PRESETS]
    raw = [name for name in peers if not name.endswith(PRE_CLEANED)]
    typical = {name: median(rates[name] for rates in rounds) for name in rounds[0]}
    cells = []
    for preset in PRESETS:
        ratios = [rates[preset] / max(rates[name] for name in raw) for rates in rounds]
        cells += [f"{typical[preset]:,.0f}", spread(ratios)]
    for group in (raw, [name for name in peers if name not in raw]):
        fastest = max(group, key=typical.get)
        cells.append(f"{fastest.removesuffix(PRE_CLEANED)} {typical[fastest]:,.0f}")
    print_row(scenario, work, *cells)


def print_batches(rounds):
    corona = load("corona")
    scenarios = {
        "long, 5 classes (corona)": (corona, False),
        "short, 3 classes (sentiment)": (load("sentiment"), False),
        "Thai, 4 classes": (load("thai"), False),
        "short, 52 classes (crisis)": (crisis_by_event(), False),
        "long, between prunings at the cap": (corona, True),
    }
    print_header(
        "tweets", "work", "standard /s", "ratio", "plain /s", "ratio", "fastest peer /s",
        "fastest on pre-cleaned text /s",
    )  # fmt: skip
    for scenario, (tweets, at_cap) in scenarios.items():
        tweets = sample(tweets, LEARNED + CLASSIFIED, seed=0)
        train, texts = tweets[:LEARNED], tweets.texts[LEARNED:]
        quickest = {"dim": 10, "wordNgrams": 1, "epoch": 2}
        fasttexts = {"fastText": FastText(**quickest)}
        fasttexts["fastText" + PRE_CLEANED] = FastText(cleaning=False, **quickest)
        fasttexts["fastText"].learn(train)
        fasttexts["fastText" + PRE_CLEANED].learn(Tweets([*map(clean, train.texts)], train.labels))
        results = [one_round(train, texts, fasttexts, at_cap) for _ in range(rounds)]
        for work in ("classify", "learn"):
            print_race(scenario, work, [result[work] for result in results])


def print_one_at_a_time(rounds):
    corona = load("corona")
    train, texts = corona[:LEARNED], corona.texts[-ONE_AT_A_TIME:]
    ours, river = Tallybird(), River()
    ours.learn(train)
    river.learn(train)

    def singly(classify):
        return rate(lambda texts: [classify([text]) for text in texts], texts)

    rates = [(singly(ours.classifier.predict), singly(river.classify)) for _ in range(rounds)]
    print_header("work", "standard /s", "River /s", "ratio")
    typical = [f"{median(column):,.0f}" for column in zip(*rates, strict=True)]
    print_row("classify one tweet a call", *typical, spread([a / b for a, b in rates]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    for preset in PRESETS:  # Load the kernels before any clock runs.
        Tallybird(preset=preset).test_then_train(Tweets(["a", "b"], ["x", "y"]))
    print_batches(rounds)
    print_one_at_a_time(rounds)
    model, seconds = at_the_cap("standard", {"a", "b", "c"})
    pruned = model.classifier.model.pruned_features
    print(f"\nPruning {pruned:,} features at the cap takes {1000 * seconds:.0f} ms.")


if __name__ == "__main__":
    main()
