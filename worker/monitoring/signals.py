"""What this worker's predictions say about the input, with no labels needed."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from model_store.data import Predictions
from model_store.limits import MAX_CLASSES
from model_store.prequential.capped_names import CappedNames
from model_store.prequential.scoreboard import MAX_SLICES

BLOCK_PREDICTIONS = 500
RECENT_BLOCKS = 4
# Restores can bring new classes for ever, and the counters of the old ones must stay.
COUNTED_CLASSES = 2 * MAX_CLASSES
SLICED_CLASSES = 16


@dataclass
class Block:
    """Sums over a run of predictions."""

    counts: NDArray[np.int64] = field(
        default_factory=lambda: np.zeros(COUNTED_CLASSES + 1, np.int64)
    )
    confidence: float = 0.0
    words: int = 0
    unknown_words: int = 0

    def __add__(self, other: Block) -> Block:
        return Block(
            self.counts + other.counts,
            self.confidence + other.confidence,
            self.words + other.words,
            self.unknown_words + other.unknown_words,
        )


@dataclass(frozen=True)
class WindowSignals:
    predictions: int
    mix: dict[str, float]
    confidence: float | None
    unknown_words: float | None


class Signals:
    """Recent is the last 2,000 or so predictions; the reference is all before them."""

    def __init__(self) -> None:
        self._classes = CappedNames(COUNTED_CLASSES)
        self._slices = CappedNames(MAX_SLICES)
        self._sliced = np.zeros((MAX_SLICES + 1, SLICED_CLASSES + 1), np.int64)
        self._recent = deque([Block()])
        self._reference = Block()

    def add(self, predictions: Predictions, groups: Sequence[str | None] | None) -> None:
        if not predictions.classes or not len(predictions):
            return
        numbers = self._classes.numbers(predictions.classes)[predictions.best]
        confidence = predictions.probabilities[np.arange(len(predictions)), predictions.best]
        self._recent[-1] += Block(
            np.bincount(numbers, minlength=COUNTED_CLASSES + 1),
            float(confidence.sum()),
            predictions.words,
            predictions.unknown_words,
        )
        if self._recent[-1].counts.sum() >= BLOCK_PREDICTIONS:
            self._recent.append(Block())
            if len(self._recent) > RECENT_BLOCKS + 1:
                self._reference += self._recent.popleft()
        if groups is not None:
            cells = self._slices.numbers(groups), np.minimum(numbers, SLICED_CLASSES)
            np.add.at(self._sliced, cells, 1)

    def total(self) -> Block:
        return sum(self._recent, self._reference)

    def by_class(self, block: Block) -> dict[str, int]:
        counts = enumerate(block.counts.tolist())
        return {self._classes.name(number): count for number, count in counts if count}

    def by_slice_and_class(self) -> dict[tuple[str, str], int]:
        classes = CappedNames(SLICED_CLASSES, self._classes.names[:SLICED_CLASSES])
        return {
            (self._slices.name(row), classes.name(column)): int(self._sliced[row, column])
            for row, column in np.argwhere(self._sliced).tolist()
        }

    def windows(self) -> dict[str, WindowSignals]:
        blocks = {"recent": sum(self._recent, Block()), "reference": self._reference}
        return {window: self._read(block) for window, block in blocks.items()}

    def mix_shift(self) -> float | None:
        """The share of recent predictions that must change class to match the reference."""
        recent, reference = (window.mix for window in self.windows().values())
        if not reference:
            return None
        return sum(max(0.0, share - reference.get(name, 0.0)) for name, share in recent.items())

    def _read(self, block: Block) -> WindowSignals:
        size = int(block.counts.sum())
        return WindowSignals(
            predictions=size,
            mix={name: count / size for name, count in self.by_class(block).items()},
            confidence=block.confidence / size if size else None,
            unknown_words=block.unknown_words / block.words if block.words else None,
        )
