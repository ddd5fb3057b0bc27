"""Everything that a model has learned, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from model_store.counting.recent_labels import NOTHING_REMEMBERED, Remembered
from model_store.counting.tally import Counts
from model_store.kernels.arrays import Integers, Keys
from model_store.labels import NO_CLASS, Classes
from model_store.prequential.scoreboard import Scoreboard
from model_store.scoring.training import merged_state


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
    recent: Remembered = NOTHING_REMEMBERED
    layer: Mapping[str, Any] = field(default_factory=dict)
    """The weights and the sample, by name. Empty under textbook scoring."""
    encoder: Mapping[str, Any] = field(default_factory=dict)
    """The sums of its vectors and what was solved from them, by name. Empty without one."""
    progress: Progress = field(default_factory=Progress)
    scoreboard: Scoreboard = field(default_factory=Scoreboard)

    @classmethod
    def blank(cls, classes: list[str]) -> State:
        return cls(classes, np.zeros(len(classes), np.int64), np.zeros((0, len(classes)), np.int32))

    def renamed(self, names: Sequence[str], allowed: Sequence[str]) -> State:
        """With a new name for each class. Those that share one are merged, by adding their counts.

        Raises ValueError if there are `allowed` classes, and a name is not among them.
        """
        classes = Classes(allowed, str.strip, is_open=not allowed)
        columns = np.array(classes.columns_for(names), np.int64)
        if NO_CLASS in columns:
            raise ValueError(f"the class {names[int(columns.argmin())]} would be dropped")
        if np.array_equal(columns, np.arange(len(classes.names))):
            return replace(self, classes=classes.names)
        into = np.eye(len(classes.names), dtype=np.int64)[columns]
        counts = np.zeros((len(self.counts), len(classes.names)), np.int32)
        for old, new in enumerate(columns):
            counts[:, new] = np.minimum(counts[:, new] + self.counts[:, old].astype(int), 2**31 - 1)
        scoreboard = self.scoreboard.copy()
        scoreboard.succeed(self.scoreboard, self.classes)
        return replace(
            self,
            classes=classes.names,
            examples=self.examples @ into,
            counts=counts,
            recent=self.recent._replace(labels=columns.astype(np.uint8)[self.recent.labels]),
            layer=self.layer and merged_state(self.layer, columns, into, self.examples),
            encoder=self.encoder and _merged_sums(self.encoder, into),
            scoreboard=scoreboard,
        )


def _merged_sums(encoder: Mapping[str, Any], into: Integers) -> dict[str, Any]:
    return {**encoder, "sums": into.T @ encoder["sums"], "directions": None}
