"""What the two ways of scoring have in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from model_store.counting.tally import Tally
from model_store.kernels.arrays import Doubles, Integers, Rows, Singles, Vectors
from model_store.kernels.compiler import brief_kernel, step
from model_store.labels import NO_CLASS
from model_store.prequential.scoreboard import NEW, UNCONTESTED
from model_store.text.vectoriser import Features

# The score of a class with no examples: finite, yet a probability of exactly 0.
IMPOSSIBLE = -1e9
# So that a few wild labels do not pass for many surprising ones.
_LEAST_CHANCE = 0.002


class Lesson(NamedTuple):
    """For each text: its labels and vector, and room for what the model said before it knew."""

    labels: Integers
    old_labels: Integers
    vectors: Vectors
    predicted: Integers
    confidence: Doubles
    surprise: Doubles
    """−log P(label)."""
    novelty: Integers

    @classmethod
    def of(cls, labels: Integers, old_labels: Integers, vectors: Vectors) -> Lesson:
        size = len(labels)
        blanks = np.full(size, NO_CLASS), np.zeros(size), np.zeros(size), np.full(size, NEW)
        return cls(labels, old_labels, vectors, *blanks)


class Scorer(Protocol):
    def scores(self, tally: Tally, features: Features, rows: Rows, vectors: Vectors) -> Doubles:
        """Log probabilities, up to a constant for each text. Changes nothing."""

    def learn(
        self, tally: Tally, features: Features, rows: Rows, lesson: Lesson, span: range
    ) -> None:
        """Score each text in `span` exactly as `scores` would, and then count it."""


class VectorVoter(Protocol):
    """Casts further votes from an encoder's vectors: for each text, votes by classes."""

    dimensions: int
    starting_weights: Sequence[float]
    variances: Sequence[float]
    """Of the prior on each vote's weight."""
    declared: int
    """How many of the first classes can be predicted though they have no example."""

    def learn(self, vectors: Vectors, labels: Integers, old_labels: Integers) -> None:
        """Changes no vote until `solve` is called."""

    def solve(self) -> None: ...

    def votes(self, vectors: Vectors) -> Singles: ...

    def votes_without(self, vectors: Vectors, copies: Integers) -> Singles:
        """Solve, and vote as if each text's `copies` in each class had not been learned."""


@step
def softmax(scores: Doubles) -> int:
    """Turn scores into probabilities in place, and give the first of the most probable."""
    best = 0
    for column in range(len(scores)):
        if scores[column] > scores[best]:
            best = column
    highest, total = scores[best], 0.0
    for column in range(len(scores)):
        scores[column] = np.exp(scores[column] - highest)
        total += scores[column]
    for column in range(len(scores)):
        scores[column] /= total
    return best


@brief_kernel
def decide(scores: Doubles) -> Integers:
    """Apply `softmax` to each row."""
    best = np.empty(len(scores), np.int64)
    for text in range(len(scores)):
        best[text] = softmax(scores[text])
    return best


@step
def note_prediction(lesson: Lesson, text: int, scores: Doubles) -> None:
    """With nothing learned, the lesson's blanks stay."""
    possible = 0
    for score in scores:
        possible += score > IMPOSSIBLE
    if possible:
        best = softmax(scores)
        lesson.predicted[text], lesson.confidence[text] = best, scores[best]
        lesson.surprise[text] = surprise_at(scores[lesson.labels[text]])
        lesson.novelty[text] = UNCONTESTED if possible == 1 else NEW


@step
def surprise_at(chance: float) -> float:
    return -float(np.log(max(chance, _LEAST_CHANCE)))
