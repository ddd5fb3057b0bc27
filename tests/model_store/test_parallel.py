import numpy as np
import pytest

from model_store.data import Examples
from model_store.model import Model
from model_store.parallel import predict_ahead
from model_store.settings import Settings
from tests.model_store.samples import everything_in, examples_of, new_model, topic_stream


@pytest.mark.parametrize("preset", ["standard", "plain"])
def test_threads_give_the_predictions_of_one_thread_in_order(preset):
    words = np.random.default_rng(0).integers(0, 5_000, (20_000, 12))
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    examples = Examples(texts, [f"c{row[0] % 3}" for row in words])
    model = Model(Settings.from_preset(preset=preset))
    model.learn(examples)
    batches = [examples[start : start + 1_000] for start in range(0, len(examples), 1_000)]

    threaded = [predictions.probabilities for _, predictions in predict_ahead(model, batches)]
    np.testing.assert_array_equal(np.concatenate(threaded), model.predict(texts).probabilities)


def test_learning_on_two_threads_gives_the_model_of_one():
    pairs = topic_stream(3000) * 4
    examples = examples_of(pairs, [str(number % 7000) for number in range(len(pairs))])
    alone, threaded = new_model(), new_model()
    outcomes = [alone.learn(examples[start : start + 500]) for start in range(0, len(pairs), 500)]
    np.testing.assert_array_equal(threaded.learn(examples), np.concatenate(outcomes))
    assert threaded.digest() == alone.digest()
    assert everything_in(threaded) == everything_in(alone)
