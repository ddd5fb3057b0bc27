"""What goes into the model and what comes out: examples, their outcomes, and predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

UNSURE, AUDIT = "unsure", "audit"


def pick[Item](column: Sequence[Item], rows: Sequence[int]) -> list[Item]:
    """Some entries of a column. A range of rows is much the quickest."""
    if isinstance(rows, range):
        return list(column[rows.start : rows.stop : rows.step])
    return list(map(column.__getitem__, rows))


@dataclass(frozen=True, slots=True)
class Examples:
    """Labelled texts as parallel columns. Times are milliseconds since the epoch."""

    texts: Sequence[str]
    labels: Sequence[str]
    ids: Sequence[str | None] | None = None
    groups: Sequence[str | None] | None = None
    times: Sequence[int] | None = None
    served: Sequence[str | None] | None = None
    """The label that went out when the text was classified, where one did."""
    reviews: Sequence[str | None] | None = None
    """Why a person was asked for the label: UNSURE or AUDIT, if either."""
    vectors: Sequence[bytes | None] | None = None
    """What the model's encoder made of each text, where that is known already."""

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, span: slice) -> Examples:
        return self._with_columns(itemgetter(span))

    def take(self, rows: Sequence[int]) -> Examples:
        return self._with_columns(lambda column: pick(column, rows))

    def _with_columns(self, change: Callable[[Any], Any]) -> Examples:
        columns = (getattr(self, field.name) for field in fields(self))
        changed: list[Any] = [column if column is None else change(column) for column in columns]
        return Examples(*changed)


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
