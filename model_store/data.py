"""What goes into the model and what comes out: examples, their outcomes, and predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Examples:
    """Labelled texts as parallel columns. Times are milliseconds since the epoch."""

    texts: Sequence[str]
    labels: Sequence[str]
    ids: Sequence[str | None] | None = None
    groups: Sequence[str | None] | None = None
    times: Sequence[int] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, span: slice) -> "Examples":
        return Examples(
            self.texts[span],
            self.labels[span],
            None if self.ids is None else self.ids[span],
            None if self.groups is None else self.groups[span],
            None if self.times is None else self.times[span],
        )


class Outcome(IntEnum):
    LEARNED = 0
    """Scored, then counted."""
    CORRECTED = 1
    """A known id and text with another label, which replaces the first."""
    REPEAT = 2
    """A known id and text with the label that it already has."""
    REJECTED = 3
    """Past a limit, or not one of the allowed classes."""


Outcomes = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Predictions:
    """With nothing learned there are no classes, and every `best` is -1."""

    classes: Sequence[str]
    probabilities: NDArray[np.float64]
    """A row for each text, a column for each class."""
    best: NDArray[np.int64]
    """The column of each text's most probable class."""
    version: int
    words: int
    unknown_words: int

    def __len__(self) -> int:
        return len(self.best)
