"""What outlives a restore: the score history, the alarm log and the fingerprints."""

import numpy as np

from model_store.kernels.compiler import step
from model_store.prequential.detector import REVIEW_EVERY
from model_store.prequential.window import Record, compare_macro_f1

HISTORY_POINTS = 1_000
ALARMS_KEPT = 20
# Workers are scraped at different versions. Whatever the rate of labels, two of them have passed
# the same last multiple of one of these, so there is a fingerprint to compare.
FINGERPRINT_STRIDES = (REVIEW_EVERY, 10_000, 1_000_000)
# A Prometheus sample is a float64, which holds 53 bits exactly.
FINGERPRINT_MASK = 2**48 - 1

HISTORY = np.dtype(
    [
        ("labels", "<i8"),
        ("last_label_ms", "<i8"),
        ("label_hash", "<i8"),
        ("prediction_hash", "<i8"),
        ("fingerprints", "<i8", len(FINGERPRINT_STRIDES)),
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
def note_label(history: Record, actual: int, predicted: int, version: int) -> None:
    """Count a label and fingerprint it.

    Labels are hashed for ever, predictions only since the last fingerprint: two CPUs may round a
    near tie differently, and that must not set their workers apart for good.
    """
    history.labels += 1
    history.label_hash = _mix(_mix(history.label_hash, version), actual)
    history.prediction_hash = _mix(history.prediction_hash, predicted)
    if history.labels % REVIEW_EVERY == 0:
        for index in range(len(FINGERPRINT_STRIDES)):
            if history.labels % FINGERPRINT_STRIDES[index] == 0:
                history.fingerprints[index] = history.label_hash ^ history.prediction_hash
        history.prediction_hash = 0


@step
def note_scores(history: Record, detector: Record, version: int) -> None:
    recent, reference = detector.recent, detector.reference
    point = history.points % HISTORY_POINTS
    history.points += 1
    history.point_version[point] = version
    history.point_accuracy[point] = recent.correct / recent.size
    history.point_macro_f1[point] = compare_macro_f1(recent, recent)[0]
    history.point_reference[point] = (
        reference.correct / reference.size if reference.size else np.nan
    )


@step
def note_alarm(history: Record, cause: int, onset: int, version: int) -> None:
    """Open an entry of the alarm log."""
    entry = history.alarms % ALARMS_KEPT
    history.alarms += 1
    history.alarm_cause[entry], history.alarm_onset[entry] = cause, onset
    history.alarm_raised[entry], history.alarm_raised_ms[entry] = version, history.last_label_ms


@step
def extend_alarm(history: Record, version: int) -> None:
    history.alarm_until[(history.alarms - 1) % ALARMS_KEPT] = version
