"""Everything that a model has learned, as plain data."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from model_store.counting.tally import Counts
from model_store.kernels.arrays import Integers, Keys, Singles
from model_store.prequential.scoreboard import Scoreboard


@dataclass
class Progress:
    version: int = 0
    """Rises by one with each example applied, and on a restore."""
    applied: int = 0
    """The examples behind these counts. It times the forgetting."""
    repeats: int = 0
    corrections: int = 0
    rejections: int = 0
    pruned_features: int = 0


@dataclass(frozen=True)
class State:
    """Shares nothing with a model that learns on."""

    classes: list[str]
    examples: Integers
    counts: Counts
    keys: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    spellings: bytes = b""
    recent_keys: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    recent_labels: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))
    combiner: Singles | None = None
    progress: Progress = field(default_factory=Progress)
    scoreboard: Scoreboard = field(default_factory=Scoreboard)

    @classmethod
    def blank(cls, classes: list[str]) -> "State":
        return cls(classes, np.zeros(len(classes), np.int64), np.zeros((0, len(classes)), np.int32))
