"""Tallybird with an encoder, beside its peers: python -m benchmarks.encoder accuracy|streams|speed

The peer is the same encoder under balanced logistic regression. Encoding all six sets takes about
half an hour of processor time for each of the two; `--sets` and `--most-labels` shorten that.
"""

import argparse
import random
import subprocess
import sys
from functools import cache

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import label_streams
from benchmarks.accuracy import calibration_error, print_header, print_row, sample, score_on
from benchmarks.datasets import load
from benchmarks.peers import Tallybird

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENCODERS = dict.fromkeys(["emotion", "airline", "sentiment"], ENGLISH) | dict.fromkeys(
    ["spanish", "arabic", "thai"], MULTILINGUAL
)
SAMPLES = {30: 5, 100: 5, 1000: 2}


@cache
def sentence_transformer(name):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name)


class EncoderWithRegression:
    def __init__(self, encode):
        self._encode = encode
        self._regression = LogisticRegression(class_weight="balanced", max_iter=1000)

    def learn(self, tweets):
        self._regression.fit(self._encode(tweets.texts), tweets.labels)

    def classify(self, texts):
        return self._regression.predict(self._encode(texts)).tolist()


@cache
def remembering(name):
    """`SentenceTransformer.encode`, once for each text."""
    known = {}

    def encode(texts):
        if new := list(set(texts) - known.keys()):
            known.update(zip(new, sentence_transformer(name).encode(new), strict=True))
        return np.array([known[text] for text in texts])

    return encode


def accuracy(options):
    print("Macro F1 of standard / the peer / Tallybird with the encoder (its calibration error)")
    print_header("set", "names alone", *map("{:,} labels".format, SAMPLES), "all")
    for name in options.sets:
        train, test = load(name)[: options.most_labels], load(name, "test")[: options.most_tests]
        encoder = ENCODERS[name]
        named = Tallybird(encoder=encoder, classes=sorted(set(train.labels)))
        cells = [f"{score_on(named, train[:0], test):.1f} ({calibration_error(named, test):.2f})"]
        draws = [[sample(train, size, seed) for seed in range(n)] for size, n in SAMPLES.items()]
        for samples in [*draws, [train]]:
            figures = []
            for tweets in samples:
                ours = Tallybird(encoder=encoder)
                models = Tallybird(), EncoderWithRegression(remembering(encoder)), ours
                scores = [score_on(model, tweets, test) for model in models]
                figures.append([*scores, calibration_error(ours, test)])
            cells.append("{:.1f} / {:.1f} / {:.1f} ({:.2f})".format(*np.mean(figures, axis=0)))
        print_row(name, *cells)


def streams(options):
    """Those of benchmarks.label_streams, scored on the last fifth of the training tweets."""
    for name in options.sets:
        tweets = load(name)[: options.most_labels]
        tweets, cut = sample(tweets, len(tweets), 0), len(tweets) * 4 // 5
        rows = list(
            map(label_streams.Row, tweets.texts, tweets.labels, map(str, range(cut)), strict=False)
        )
        print_header(name, "standard", "with the encoder")
        for title, play in label_streams.STREAMS.items():
            learners = Tallybird(), Tallybird(encoder=ENCODERS[name])
            print_row(
                title,
                *(label_streams.score(each, play, rows, tweets[cut:], 0) for each in learners),
            )


def speed(options):
    """Kafka to Kafka on airline tweets, none of them twice, from the first commit on."""
    from benchmarks.stream import drain_rate
    from benchmarks.traffic import kafka

    ours, train = Tallybird(encoder=ENGLISH), load("airline")
    ours.learn(train[:100])
    texts = list(dict.fromkeys(train.texts[100:]))
    random.Random(0).shuffle(texts)
    with kafka() as new_pipeline:
        feed, rates = new_pipeline(), []
        feed.create(feed.input, 6)
        feed.produce({"id": str(number), "text": text} for number, text in enumerate(texts))
        for model in (ours.classifier, None):
            pipeline = new_pipeline(model=model)
            pipeline.create(pipeline.output, 6)
            if model:
                process = pipeline.launch("--input", feed.input).process
            else:
                where = [pipeline.address, pipeline.group, feed.input, pipeline.output]
                loop = "benchmarks.stream_peers", "sentence_transformer_loop"
                process = subprocess.Popen([sys.executable, "-m", *loop, *where])
            try:
                rates.append(drain_rate(pipeline, feed.input, len(texts)))
            finally:
                process.kill()
                process.wait()
    print_header("Tallybird /s", "a loop around SentenceTransformer.encode /s", "ratio")
    print_row(*rates, f"{rates[0] / rates[1]:.2f}")


def main():
    parts = {part.__name__: part for part in (accuracy, streams, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--sets", nargs="+", choices=ENCODERS, default=list(ENCODERS))
    parser.add_argument("--most-labels", type=int, help="the first of each training split")
    parser.add_argument("--most-tests", type=int, help="the first of each test split")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
