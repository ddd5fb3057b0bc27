"""The scores of each example before it was learned. Part of the fold, so equal on every worker."""

import zlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.compiler import kernel, step
from model_store.limits import MAX_CLASSES
from model_store.prequential.capped_names import CappedNames
from model_store.prequential.detector import (
    DETECTOR,
    QUIET,
    RECENT_LABELS,
    REVIEW_EVERY,
    observe,
    review,
)
from model_store.prequential.history import LEDGER, note_alarm, note_label, note_scores
from model_store.prequential.window import Record, count

MAX_SLICES = 50
SLICE_RECENT_LABELS = 200

# One record, because each argument of a kernel costs more than scoring a label does.
BOARD = np.dtype(
    [
        ("detector", DETECTOR),
        ("ledger", LEDGER),
        ("scored", "<i8"),
        ("confusion", "<i8", (MAX_CLASSES, MAX_CLASSES)),
        ("recent_actual", "<i2", RECENT_LABELS),
        ("recent_predicted", "<i2", RECENT_LABELS),
        ("recent_confidence", "<f4", RECENT_LABELS),
        ("slice_scored", "<i8", MAX_SLICES + 1),
        ("slice_correct", "<i8", MAX_SLICES + 1),
        ("slice_recent_hits", "u1", (MAX_SLICES + 1, SLICE_RECENT_LABELS)),
    ],
    align=True,
)


@kernel
def fold_scores(
    boards: NDArray[np.void],
    actual: NDArray[np.integer],
    predicted: NDArray[np.integer],
    confidence: NDArray[np.floating],
    versions: NDArray[np.integer],
    slices: NDArray[np.intp],
    times_ms: NDArray[np.int64],
) -> None:
    """Fold labels into boards[0], one by one. `slices` and `times_ms` may be empty."""
    board: Record = boards[0]
    detector, ledger = board.detector, board.ledger
    for row in range(len(actual)):
        label, guess, version = int(actual[row]), int(predicted[row]), int(versions[row])
        if len(times_ms):
            ledger.last_label_ms = times_ms[row]
        note_label(ledger, label, guess, version)
        if guess < 0:
            continue
        _slide_recent_window(board, label, guess, confidence[row])
        if len(slices):
            _score_slice(board, slices[row], label == guess)

        earlier_alarm = detector.alarm
        observe(detector, label, guess, version)
        if board.scored % REVIEW_EVERY == 0:
            review(detector, version)
            note_scores(ledger, detector, version)
        if detector.alarm != QUIET:
            note_alarm(ledger, detector, earlier_alarm, version)


@step
def _slide_recent_window(board: Record, actual: int, predicted: int, confidence: float) -> None:
    slot = board.scored % RECENT_LABELS
    if board.scored >= RECENT_LABELS:
        count(board.detector.recent, board.recent_actual[slot], board.recent_predicted[slot], -1)
    board.recent_actual[slot] = actual
    board.recent_predicted[slot] = predicted
    board.recent_confidence[slot] = confidence
    board.confusion[actual, predicted] += 1
    board.scored += 1


@step
def _score_slice(board: Record, number: int, hit: bool) -> None:
    board.slice_recent_hits[number, board.slice_scored[number] % SLICE_RECENT_LABELS] = hit
    board.slice_scored[number] += 1
    board.slice_correct[number] += hit


_NO_SLICES = np.empty(0, np.intp)
_NO_TIMES = np.empty(0, np.int64)
# Room for a full set of mistaken classes and a full set of the right ones after a restore.
_LIFETIME_CLASSES = 2 * MAX_CLASSES


class Scoreboard:
    """Windows, totals and the drift detector. `model_store.prequential.live_scores` reads them."""

    def __init__(self) -> None:
        self._boards = np.zeros(1, BOARD)
        self.slices = CappedNames(MAX_SLICES)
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
        self.slices = CappedNames(MAX_SLICES)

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
        twin.slices = CappedNames(MAX_SLICES, self.slices.names)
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
        scoreboard.slices = CappedNames(MAX_SLICES, state["slices"])
        names = scoreboard._inherited_classes = list(state["inherited_classes"])
        confusion = np.array(state["inherited_confusion"], np.int64)
        scoreboard._inherited_confusion = confusion.reshape(len(names), len(names))
        return scoreboard
