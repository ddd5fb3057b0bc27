"""A broker, tweets to send through it, and models to start from."""

import json
import random
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.datasets import load
from model_store import Classifier
from tests.pipeline import Pipeline
from worker.local.broker import Broker


@contextmanager
def kafka():
    """A function that gives a new pipeline on one broker, optionally starting from a model."""
    with tempfile.TemporaryDirectory() as root, Broker(Path(root) / "kafka") as broker:

        def pipeline(client="librdkafka", model=None):
            folder = Path(tempfile.mkdtemp(dir=root))
            if model:
                model.save(folder / "store")
            return Pipeline(broker.address, folder, client)

        yield pipeline


def messages(count, labelled_share):
    chance = random.Random(0)
    for number, (text, label) in enumerate(load("corona").spliced(count)):
        message = {"id": str(number), "text": text}
        yield message | {"label": label} if chance.random() < labelled_share else message


def write_messages(file, count, labelled_share):
    with file.open("w") as lines:
        lines.writelines(json.dumps(each) + "\n" for each in messages(count, labelled_share))
    return file


def corona_model(features=0):
    """Padded, if asked, with made-up words until it has about this many features."""
    model, tweets = Classifier(), load("corona")
    model.partial_fit(tweets.texts, tweets.labels)
    chance = random.Random(0)
    while model.model.features_seen < features:
        texts = [chance.randbytes(32).hex(" ", 4) for _ in range(500)]
        model.partial_fit(texts, tweets.labels[:500])
    return model
