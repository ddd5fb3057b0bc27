"""Simulated outcomes of a model, to feed a scoreboard."""

import numpy as np

from model_store.prequential.live_scores import LiveScores
from model_store.prequential.scoreboard import Scoreboard


class Stream:
    def __init__(self, shares=(0.3, 0.3, 0.2, 0.2), seed=0):
        self.shares = shares
        self.classes = [f"class {number}" for number in range(len(shares))]
        self.random = np.random.default_rng(seed)
        self.scoreboard = Scoreboard()
        self.version = 0

    def draw(self, count, accuracy):
        """`accuracy` is a number, one for each label, or a function of the actual classes."""
        classes = len(self.shares)
        actual = self.random.choice(classes, count, p=self.shares)
        wrong = (actual + self.random.integers(1, classes, count)) % classes
        accuracy = accuracy(actual) if callable(accuracy) else accuracy
        return actual, np.where(self.random.random(count) < accuracy, actual, wrong)

    def record(self, actual, predicted, groups=None, times=None, surprise=None):
        versions = self.version + 1 + np.arange(len(actual))
        self.version += len(actual)
        outcomes = np.array(actual, np.int64), np.array(predicted, np.int64)
        self.scoreboard.record(
            *outcomes, np.full(len(actual), 0.75), versions, groups, times, surprise
        )
        return LiveScores(self.scoreboard, self.classes)

    def play(self, count, accuracy):
        return self.record(*self.draw(count, accuracy))
