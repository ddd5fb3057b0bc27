"""What unkind streams of labels cost, beside Vowpal Wabbit: python -m benchmarks.label_streams

Each stream is made of four fifths of a training split, and scored on the other fifth.
"""

import argparse
import random
from collections import Counter
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import macro_f1, print_header, print_row, sample
from benchmarks.datasets import Tweets, load
from benchmarks.peers import Tallybird, VowpalWabbit

SETS = ("airline", "sentiment", "thai")
MOST_LEARNED, MOST_HELD_OUT = 16_000, 5_000
BLOCK, BAD_LABELS, WRONG_SHARE, RARE_SHARE = 1000, 300, 0.1, 0.01


class Row(NamedTuple):
    text: str
    label: str
    id: str


def split(name, seed):
    """Rows to learn, and tweets to score on."""
    tweets = load(name)
    tweets = sample(tweets, len(tweets), seed)
    cut = len(tweets) * 4 // 5
    rows = map(Row, tweets.texts[:cut], tweets.labels, map(str, range(MOST_LEARNED)), strict=False)
    return list(rows), tweets[cut:][:MOST_HELD_OUT]


def largest_first(rows):
    return [label for label, _ in Counter(row.label for row in rows).most_common()]


def mislabelled(row, classes, chance):
    return row._replace(label=chance.choice([name for name in classes if name != row.label]))


def by_label(rows, _):
    return sorted(rows, key=lambda row: row.label)


def in_blocks(rows, _):
    blocks = (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))
    return [row for block in blocks for row in by_label(block, None)]


def class_absent(rows, _):
    largest = largest_first(rows)[0]
    last = [row for row in rows if row.label != largest][-BLOCK:]
    moved = set(last)
    return [row for row in rows if row not in moved] + last


def last_swapped(rows, _):
    first, second, *_ = largest_first(rows)
    swap = {first: second, second: first}
    last = [row._replace(label=swap.get(row.label, row.label)) for row in rows[-BAD_LABELS:]]
    return rows[:-BAD_LABELS] + last


def wrong_corrections(rows, chance):
    classes = largest_first(rows)
    return rows + [mislabelled(row, classes, chance) for row in chance.sample(rows, BAD_LABELS)]


def noisy_pass(rows, chance):
    classes = largest_first(rows)
    return [
        mislabelled(row, classes, chance) if chance.random() < WRONG_SHARE else row for row in rows
    ]


def two_noisy_passes(rows, chance):
    """The pass that stands is that of `noisy_pass`."""
    last = noisy_pass(rows, chance)
    return noisy_pass(rows, chance) + last


def twice(rows, _):
    return rows + [row._replace(id=f"again {row.id}") for row in rows]


def half_retweets(rows, chance):
    """Each tweet is followed by a retweet of one of the last few thousand, mostly a recent one."""
    stream = []
    for at, row in enumerate(rows):
        text, label, _ = rows[max(at - int(chance.expovariate(1 / 500)), 0)]
        stream += [row, Row(f"RT @user{at}: {text}", label, f"retweet {at}")]
    return stream


def feed(learner, rows):
    if rows and isinstance(learner, Tallybird):
        learner.classifier.partial_fit(*zip(*rows, strict=True))
    elif rows:
        learner.learn(Tweets([row.text for row in rows], [row.label for row in rows]))


def only_mistakes(learner, rows, _):
    """After the first half, people label a tweet only if the model has it wrong."""
    half = len(rows) // 2
    feed(learner, rows[:half])
    for start in range(half, len(rows), 50):
        batch = rows[start : start + 50]
        said = learner.classify([row.text for row in batch])
        feed(learner, [row for row, label in zip(batch, said, strict=True) if label != row.label])


def playing(arrange):
    return lambda learner, rows, chance: feed(learner, arrange(rows, chance))


STREAMS = {
    "clean": playing(lambda rows, _: rows),
    "sorted by label": playing(by_label),
    "sorted in blocks of 1,000": playing(in_blocks),
    "the largest class absent from the last 1,000": playing(class_absent),
    "only mistakes labelled in the second half": only_mistakes,
    "the last 300 swapped": playing(last_swapped),
    "300 wrong corrections": playing(wrong_corrections),
    "everything twice, under new ids": playing(twice),
    "half retweets": playing(half_retweets),
    "one pass, 10% wrong": playing(noisy_pass),
    "two such passes over the same ids": playing(two_noisy_passes),
}


def score(learner, play, rows, held_out, seed):
    play(learner, rows, random.Random(seed))
    return macro_f1(held_out.labels, learner.classify(held_out.texts))


def print_streams(seeds, with_peer):
    print_header("macro F1: standard" + " / Vowpal Wabbit" * with_peer, *SETS)
    splits = {name: [split(name, seed) for seed in seeds] for name in SETS}
    learners = [lambda _: Tallybird(), VowpalWabbit][: 1 + with_peer]
    for title, play in STREAMS.items():
        cells = []
        for name in SETS:
            scores = [
                [score(new(largest_first(rows)), play, rows, held_out, seed) for new in learners]
                for seed, (rows, held_out) in zip(seeds, splits[name], strict=True)
            ]
            cells.append(" / ".join(f"{mean:.1f}" for mean in np.mean(scores, axis=0)))
        print_row(title, *cells)


def print_rare_class(seed):
    """The smallest class of `sentiment` is thinned out, in training and held-out tweets alike."""
    tweets, chance = load("sentiment"), random.Random(seed)
    *_, (rare, size) = Counter(tweets.labels).most_common()
    odds = RARE_SHARE * (len(tweets) - size) / size
    pairs = zip(tweets.texts, tweets.labels, strict=True)
    kept = [pair for pair in pairs if pair[1] != rare or chance.random() < odds]
    thinned = Tweets(*map(list, zip(*kept, strict=True)))
    learned, held_out = thinned[:MOST_LEARNED], thinned[MOST_LEARNED:]
    print_header("a class of 1%", "tweets", "of that class", "predicted as it", "rightly")
    for name, learner in [
        ("standard", Tallybird()),
        ("Vowpal Wabbit", VowpalWabbit(set(tweets.labels))),
    ]:
        learner.learn(learned)
        actual = np.array(held_out.labels) == rare
        said = np.array(learner.classify(held_out.texts)) == rare
        counts = len(held_out), actual.sum(), said.sum(), (actual & said).sum()
        print_row(name, *(f"{count:,}" for count in counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="one split each")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    print_streams(options.seeds, not options.no_peers)
    print_rare_class(options.seeds[0])


if __name__ == "__main__":
    main()
