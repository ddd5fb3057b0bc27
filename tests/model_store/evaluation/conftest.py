import pytest

from model_store.data import Examples
from model_store.model import Model
from model_store.settings import Settings


@pytest.fixture
def trained():
    """Make a textbook model from a mapping of text to label."""

    def train(examples, **settings):
        model = Model(Settings.from_preset(preset="plain", **settings))
        model.learn(Examples(list(examples), list(examples.values())))
        return model

    return train
