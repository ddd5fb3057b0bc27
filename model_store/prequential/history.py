"""What outlives a restore: the score history, the alarm log and the checkpoints."""

import numpy as np

from model_store.kernels.compiler import step
from model_store.prequential.detector import QUIET, REVIEW_EVERY
from model_store.prequential.window import Record, compare_macro_f1

HISTORY_POINTS = 1_000
ALARMS_KEPT = 20
# Workers are scraped at different versions. Whatever the rate of labels, two of them have passed
# the same last multiple of one of these, so there is a fingerprint to compare.
CHECKPOINT_STRIDES = (REVIEW_EVERY, 10_000, 1_000_000)
# A Prometheus sample is a float64, which holds 53 bits exactly.
FINGERPRINT_MASK = 2**48 - 1

LEDGER = np.dtype(
    [
        ("labels", "<i8"),
        ("last_label_ms", "<i8"),
        ("label_hash", "<i8"),
        ("prediction_hash", "<i8"),
        ("checkpoints", "<i8", len(CHECKPOINT_STRIDES)),
        ("points", "<i8"),
        ("point_version", "<i8", HISTORY_POINTS),
        ("point_accuracy", "<f4", HISTORY_POINTS),
        ("point_macro_f1", "<f4", HISTORY_POINTS),
        ("point_reference", "<f4", HISTORY_POINTS),
        ("alarms", "<i8"),
        ("alarm_cause", "<i8", ALARMS_KEPT),
        ("alarm_onset", "<i8", ALARMS_KEPT),
        ("alarm_raised", "<i8", ALARMS_KEPT),
        ("alarm_raised_ms", "<i8", ALARMS_KEPT),
        ("alarm_until", "<i8", ALARMS_KEPT),
    ],
    align=True,
)


@step
def _mix(state: int, value: int) -> int:
    return (state * 8_191 + value + 1) & FINGERPRINT_MASK


@step
def note_label(ledger: Record, actual: int, predicted: int, version: int) -> None:
    """Count a label and fingerprint it.

    Labels are hashed for ever, predictions only since the last checkpoint: two CPUs may round a
    near tie differently, and that must not set their workers apart for good.
    """
    ledger.labels += 1
    ledger.label_hash = _mix(_mix(ledger.label_hash, version), actual)
    ledger.prediction_hash = _mix(ledger.prediction_hash, predicted)
    if ledger.labels % REVIEW_EVERY == 0:
        for index in range(len(CHECKPOINT_STRIDES)):
            if ledger.labels % CHECKPOINT_STRIDES[index] == 0:
                ledger.checkpoints[index] = ledger.label_hash ^ ledger.prediction_hash
        ledger.prediction_hash = 0


@step
def note_scores(ledger: Record, detector: Record, version: int) -> None:
    recent, reference = detector.recent, detector.reference
    point = ledger.points % HISTORY_POINTS
    ledger.points += 1
    ledger.point_version[point] = version
    ledger.point_accuracy[point] = recent.correct / recent.size
    ledger.point_macro_f1[point] = compare_macro_f1(recent, recent)[0]
    ledger.point_reference[point] = reference.correct / reference.size if reference.size else np.nan


@step
def note_alarm(ledger: Record, detector: Record, earlier_alarm: int, version: int) -> None:
    """Open a log entry for an alarm that is new, and extend the entry of one that goes on."""
    if earlier_alarm == QUIET:
        entry = ledger.alarms % ALARMS_KEPT
        ledger.alarms += 1
        ledger.alarm_cause[entry] = detector.alarm
        ledger.alarm_onset[entry] = detector.alarm_onset
        ledger.alarm_raised[entry] = version
        ledger.alarm_raised_ms[entry] = ledger.last_label_ms
    ledger.alarm_until[(ledger.alarms - 1) % ALARMS_KEPT] = version
