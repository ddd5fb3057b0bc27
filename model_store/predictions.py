"""What the model says about a batch of texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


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
