"""The scoreboard's numbers as one record, and the kernel that folds scored labels into it."""

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.compiler import kernel, step
from model_store.limits import MAX_CLASSES
from model_store.live.detector import DETECTOR, QUIET, RECENT_LABELS, REVIEW_EVERY, observe, review
from model_store.live.ledger import LEDGER, note_alarm, note_label, note_scores
from model_store.live.tally import Record, count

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
