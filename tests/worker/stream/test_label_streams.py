"""Unkind streams of labels through Kafka give the model that Python makes of them."""

import random

import numpy as np
import pytest

from benchmarks import label_streams
from benchmarks.accuracy import macro_f1
from model_store import Classifier
from tests.support import shared


@pytest.mark.parametrize(
    ("arrange", "against"),
    [
        (label_streams.by_label, lambda rows, _: rows),
        (label_streams.two_noisy_passes, label_streams.noisy_pass),
    ],
    ids=["sorted", "two noisy passes"],
)
def test_a_worker_is_as_steady_as_the_classifier(pipeline, arrange, against):
    shared("data/airline")
    rows, held_out = label_streams.split("airline", seed=20)
    stream, kinder = (make(rows, random.Random(0)) for make in (arrange, against))
    expected, baseline = (Classifier().fit(*zip(*each, strict=True)) for each in (stream, kinder))

    pipeline.create(pipeline.input)
    pipeline.produce(row._asdict() for row in stream)
    worker = pipeline.start()
    worker.wait_version(expected.model.version)
    worker.stop()

    served = Classifier.load(worker.store)
    np.testing.assert_array_equal(*(m.predict_proba(held_out.texts) for m in (served, expected)))
    scores = [macro_f1(held_out.labels, m.predict(held_out.texts)) for m in (served, baseline)]
    assert scores[0] > scores[1] - 2
