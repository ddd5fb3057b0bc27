"""The scores of each example before it was learned. Part of the fold, so equal on every worker."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Doubles, Integers
from model_store.kernels.compiler import brief_kernel, step
from model_store.limits import MAX_CLASSES
from model_store.prequential.capped_names import CappedNames
from model_store.prequential.detector import (
    CAUSES,
    DETECTOR,
    QUIET,
    RECENT_LABELS,
    REVIEW_EVERY,
    observe,
)
from model_store.prequential.history import (
    HISTORY,
    extend_alarm,
    note_alarm,
    note_label,
    note_scores,
)
from model_store.prequential.latest_labels import LatestLabels
from model_store.prequential.record_state import fields_of, fill
from model_store.prequential.served import GRADES
from model_store.prequential.window import Record

MAX_SLICES = 50
SLICE_RECENT_LABELS = 200

# What a prediction was a test of: a new text, a copy of a counted one, or a model of one class.
NEW, COPY, UNCONTESTED = range(3)
# With more copies than this among the recent labels, the new texts are too few to judge by.
_MOSTLY_COPIES = 0.9 * RECENT_LABELS
# Room for a full set of mistaken classes and a full set of the right ones after a restore.
_LIFETIME_CLASSES = 2 * MAX_CLASSES
_NOTHING = np.empty(0, np.int64)

# One record, because each argument of a kernel costs more than scoring a label does.
BOARD = np.dtype(
    [
        ("detector", DETECTOR),
        ("detector_of_new", DETECTOR),
        ("alarm", "<i8"),
        ("history", HISTORY),
        ("confusion", "<i8", (MAX_CLASSES, MAX_CLASSES)),
        ("recent_confidence", "<f4", RECENT_LABELS),
        ("recent_surprise", "<f4", RECENT_LABELS),
        ("recent_is_copy", "u1", RECENT_LABELS),
        ("recent_copies", "<i8"),
        ("slice_scored", "<i8", MAX_SLICES + 1),
        ("slice_correct", "<i8", MAX_SLICES + 1),
        ("slice_recent_hits", "u1", (MAX_SLICES + 1, SLICE_RECENT_LABELS)),
        ("served", "<i8", GRADES),
    ],
    align=True,
)


class Scoreboard:
    """Windows, totals and the drift alarm. `LiveScores` reads them."""

    def __init__(self) -> None:
        self._boards = np.zeros(1, BOARD)
        self.slices = CappedNames(MAX_SLICES)
        self._inherited_classes: list[str] = []
        self._inherited_confusion = np.zeros((0, 0), np.int64)

    @property
    def board(self) -> Record:
        return self._boards[0]

    @property
    def drifting(self) -> bool:
        return bool(self.board["alarm"] != QUIET)

    @property
    def scored(self) -> int:
        return int(self.board["detector"]["observed"])

    def record(
        self,
        actual: Integers,
        predicted: Integers,
        confidence: Doubles,
        versions: Integers,
        groups: Sequence[str | None] | None = None,
        times: Sequence[int] | None = None,
        surprise: Doubles | None = None,
        novelty: Integers = _NOTHING,
    ) -> None:
        """Note learned examples. One that is predicted as -1 gets no score."""
        slices = _NOTHING if groups is None else self.slices.numbers(groups)
        times_ms = _NOTHING if times is None else np.asarray(times, np.int64)
        surprise = np.zeros(len(actual)) if surprise is None else surprise
        columns = actual, predicted, confidence, surprise, versions, novelty, slices, times_ms
        _fold_scores(self._boards, *columns)

    def regrade(self, grades: NDArray[np.uint8], replaced: NDArray[np.uint8]) -> None:
        """Count verdicts on what was served, in place of earlier ones for the same examples."""
        change = np.bincount(grades, minlength=GRADES) - np.bincount(replaced, minlength=GRADES)
        self.board["served"][1:] += change[1:]

    def latest(self, labels: int) -> LatestLabels:
        """At most as many as the recent window holds."""
        board, detector = self.board, self.board["detector"]
        slots = np.arange(max(self.scored - labels, 0), self.scored) % RECENT_LABELS
        actual = detector["recent_actual"][slots]
        is_wrong = actual != detector["recent_predicted"][slots]
        return LatestLabels(
            actual, is_wrong, board["recent_surprise"][slots], detector["reference"]
        )

    def succeed(self, previous: Scoreboard, previous_classes: Sequence[str]) -> None:
        """Take over on a restore: totals and history go on; windows and detector start afresh."""
        inherited = previous.lifetime_confusion(previous_classes)
        self._inherited_classes, self._inherited_confusion = inherited
        served, self._boards = self._boards["served"], np.zeros(1, BOARD)
        self._boards["history"], self._boards["served"] = previous._boards["history"], served
        self.slices = CappedNames(MAX_SLICES)

    def lifetime_confusion(self, classes: Sequence[str]) -> tuple[list[str], Integers]:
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
            "board": fields_of(self._boards),
            "slices": list(self.slices.names),
            "inherited_classes": list(self._inherited_classes),
            "inherited_confusion": self._inherited_confusion,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Raises ValueError, LookupError or TypeError on what `state()` cannot have given."""
        scoreboard = cls()
        fill(scoreboard._boards, state["board"])
        scoreboard.slices = CappedNames(MAX_SLICES, state["slices"])
        names = scoreboard._inherited_classes = list(state["inherited_classes"])
        confusion = np.array(state["inherited_confusion"], np.int64)
        scoreboard._inherited_confusion = confusion.reshape(len(names), len(names))
        # The kernel takes these as indexes, unchecked.
        for detector in (scoreboard.board["detector"], scoreboard.board["detector_of_new"]):
            columns = np.concatenate([detector["recent_actual"], detector["recent_predicted"]])
            is_known = detector["alarm"] in (QUIET, *CAUSES)
            if not (is_known and columns.min() >= 0 and columns.max() < MAX_CLASSES):
                raise ValueError("scoreboard")
        return scoreboard


@brief_kernel
def _fold_scores(
    boards: NDArray[np.void],
    actual: Integers,
    predicted: Integers,
    confidence: Doubles,
    surprise: Doubles,
    versions: Integers,
    novelty: Integers,
    slices: Integers,
    times_ms: Integers,
) -> None:
    """Fold labels into boards[0], one by one. The last three may be empty."""
    board: Record = boards[0]
    for row in range(len(actual)):
        label, guess, version = actual[row], predicted[row], versions[row]
        if len(times_ms):
            board.history.last_label_ms = times_ms[row]
        note_label(board.history, label, guess, version)
        if guess < 0:
            continue
        kind, slot = novelty[row] if len(novelty) else NEW, board.detector.observed % RECENT_LABELS
        board.recent_confidence[slot], board.recent_surprise[slot] = confidence[row], surprise[row]
        board.recent_copies += np.int64(kind == COPY) - np.int64(board.recent_is_copy[slot])
        board.recent_is_copy[slot] = kind == COPY
        board.confusion[label, guess] += 1
        if len(slices):
            _score_slice(board, slices[row], label == guess)

        for watcher in range(1 + (kind == NEW)):
            detector = board.detector_of_new if watcher else board.detector
            observe(detector, label, guess, surprise[row], version)
        if board.detector.observed % REVIEW_EVERY == 0:
            note_scores(board.history, board.detector, version)
        _update_alarm(board, version)


@step
def _update_alarm(board: Record, version: int) -> None:
    """How easy copies are says little about the model, so new texts must show the drop too."""
    of_all, of_new = board.detector, board.detector_of_new
    is_confirmed = of_new.alarm != QUIET or board.recent_copies > _MOSTLY_COPIES
    alarm = of_all.alarm if is_confirmed else QUIET
    if alarm != QUIET:
        if board.alarm == QUIET:
            onset = max(of_all.alarm_onset, of_new.alarm_onset * (of_new.alarm != QUIET))
            note_alarm(board.history, alarm, onset, version)
        extend_alarm(board.history, version)
    board.alarm = alarm


@step
def _score_slice(board: Record, number: int, hit: bool) -> None:
    board.slice_recent_hits[number, board.slice_scored[number] % SLICE_RECENT_LABELS] = hit
    board.slice_scored[number] += 1
    board.slice_correct[number] += hit
