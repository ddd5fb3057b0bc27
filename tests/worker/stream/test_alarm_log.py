import logging
import random

import pytest

from model_store.data import Examples
from model_store.model import Model
from model_store.settings import Settings
from worker.stream.alarm_log import AlarmLog


@pytest.fixture
def model():
    return Model(Settings.from_preset(preset="plain"))


@pytest.fixture
def told(caplog, model):
    """Learn right and wrong labels in turn, then give what the log says of them."""
    caplog.set_level(logging.INFO)
    alarms, luck = AlarmLog(), random.Random(0)

    def after(*counts):
        for turn, count in enumerate(counts):
            texts = luck.choices(["yes", "no"], k=count)
            wrong = [{"yes": "no", "no": "yes"}[text] for text in texts]
            model.learn(Examples(texts, wrong if turn % 2 else texts))
        caplog.clear()
        alarms.tell(model)
        return [" ".join(message.split()[:3]) for message in caplog.messages]

    return after


RAISED, ENDED, STILL_ON = "Drift alarm: accuracy", "The drift alarm", "A drift alarm"


def test_each_alarm_and_its_end_is_told_once(told):
    assert told(3000) == []
    assert told(0, 100) == [RAISED]
    assert told(0, 10) == []
    assert told(4000) == [ENDED]
    assert told(3000, 100, 4000) == [RAISED, ENDED]
    assert told(0, 100) == [RAISED]
    assert told(7000, 100) == [ENDED, RAISED]


def test_of_a_catch_up_only_the_alarm_that_is_still_on_is_told(told):
    assert told(3000, 100, 7000, 100) == [STILL_ON]
    assert told(4000) == [ENDED]
