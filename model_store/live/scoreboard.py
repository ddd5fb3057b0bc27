"""The scores of each example before it was learned. Part of the fold, so equal on every worker."""

import zlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from model_store.limits import MAX_CLASSES
from model_store.live.board import BOARD, MAX_SLICES, fold_scores
from model_store.live.roster import Roster
from model_store.live.tally import Record

_NO_SLICES = np.empty(0, np.intp)
_NO_TIMES = np.empty(0, np.int64)
# Room for a full set of mistaken classes and a full set of the right ones after a restore.
_LIFETIME_CLASSES = 2 * MAX_CLASSES


class Scoreboard:
    """Windows, totals and the drift detector. `model_store.live.report` reads them."""

    def __init__(self) -> None:
        self._boards = np.zeros(1, BOARD)
        self.slices = Roster(MAX_SLICES)
        self._inherited_classes: list[str] = []
        self._inherited_confusion = np.zeros((0, 0), np.int64)

    @property
    def board(self) -> Record:
        return self._boards[0]

    def record(
        self,
        actual: NDArray[np.integer],
        predicted: NDArray[np.integer],
        confidence: NDArray[np.floating],
        versions: NDArray[np.integer],
        groups: Sequence[str | None] | None = None,
        times: Sequence[int] | NDArray[np.int64] | None = None,
    ) -> None:
        """Score learned examples. One that met an empty model (predicted -1) gets no score."""
        slices = _NO_SLICES if groups is None else self.slices.numbers(groups)
        times_ms = _NO_TIMES if times is None else np.asarray(times, np.int64)
        fold_scores(self._boards, actual, predicted, confidence, versions, slices, times_ms)

    def succeed(self, previous: "Scoreboard", previous_classes: Sequence[str]) -> None:
        """Take over on a restore: totals and history go on; windows and detector start afresh."""
        inherited = previous.lifetime_confusion(previous_classes)
        self._inherited_classes, self._inherited_confusion = inherited
        self._boards = np.zeros(1, BOARD)
        self._boards["ledger"] = previous._boards["ledger"]
        self.slices = Roster(MAX_SLICES)

    def lifetime_confusion(self, classes: Sequence[str]) -> tuple[list[str], NDArray[np.int64]]:
        """Class names and confusion counts across restores. Names keep their places for good."""
        names = list(dict.fromkeys([*self._inherited_classes, *classes]))
        place = {name: index for index, name in enumerate(names)}
        places = np.array([place[name] for name in classes], np.intp)
        confusion = np.pad(
            self._inherited_confusion, (0, len(names) - len(self._inherited_classes))
        )
        confusion[np.ix_(places, places)] += self.board["confusion"][: len(places), : len(places)]
        return names[:_LIFETIME_CLASSES], confusion[:_LIFETIME_CLASSES, :_LIFETIME_CLASSES]

    def copy(self) -> Self:
        twin = type(self)()
        twin._boards = np.frombuffer(bytearray(self._boards.tobytes()), BOARD)
        twin.slices = Roster(MAX_SLICES, self.slices.names)
        twin._inherited_classes = self._inherited_classes
        twin._inherited_confusion = self._inherited_confusion
        return twin

    def state(self) -> dict[str, Any]:
        return {
            "board": zlib.compress(self._boards.tobytes(), 1),
            "slices": list(self.slices.names),
            "inherited_classes": list(self._inherited_classes),
            "inherited_confusion": self._inherited_confusion.tolist(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Raises ValueError, KeyError or TypeError on anything that `state()` did not give."""
        scoreboard = cls()
        try:
            board = zlib.decompressobj().decompress(state["board"], BOARD.itemsize + 1)
        except zlib.error as error:
            raise ValueError(f"unreadable scoreboard: {error}") from error
        scoreboard._boards = np.frombuffer(bytearray(board), BOARD).reshape(1)
        scoreboard.slices = Roster(MAX_SLICES, state["slices"])
        names = scoreboard._inherited_classes = list(state["inherited_classes"])
        confusion = np.array(state["inherited_confusion"], np.int64)
        scoreboard._inherited_confusion = confusion.reshape(len(names), len(names))
        return scoreboard
