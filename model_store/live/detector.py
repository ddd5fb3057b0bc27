"""The drift detector: a CUSUM test on each mistake and a z-test on macro F1. See docs/drift.md."""

import math

import numpy as np

from model_store.kernels.compiler import step
from model_store.live.tally import TALLY, Record, compare_macro_f1, count, overwrite

RECENT_LABELS = 1_000
STRETCH_LABELS = 5_000
MINIMUM_REFERENCE = 200
REVIEW_EVERY = 100
ACCEPT_AFTER = 20_000

# One test for each size of drop: the odds of a mistake multiplied by this much.
ODDS = (1.3, 2.0, 4.0)
# By Lorden's bound a CUSUM with threshold h runs at least exp(h) labels between false alarms.
LABELS_PER_FALSE_ALARM = 1_000_000
THRESHOLD = math.log(len(ODDS) * LABELS_PER_FALSE_ALARM)
SMALLEST_ACCURACY_DROP = 0.01
SMALLEST_F1_DROP = 0.05
F1_STANDARD_ERRORS = 4.5

QUIET, ACCURACY, MACRO_F1 = range(3)
CAUSES = {ACCURACY: "accuracy", MACRO_F1: "macro_f1"}

_CUSUM = [("evidence", "<f8"), ("on_hit", "<f8"), ("on_miss", "<f8"), ("onset", "<i8")]
DETECTOR = np.dtype(
    [
        ("recent", TALLY),
        ("reference", TALLY),
        ("stretch", TALLY),  # The run of labels that may become the next reference.
        *((name, kind, len(ODDS)) for name, kind in _CUSUM),
        ("alarm", "<i8"),
        ("alarm_onset", "<i8"),
        ("labels_in_alarm", "<i8"),
    ],
    align=True,
)


@step
def accuracy_floor(tally: Record) -> float:
    """The accuracy that a tally proves: Agresti and Coull's estimate less two standard errors."""
    estimate: float = (tally.correct + 2) / (tally.size + 4)
    error = math.sqrt(estimate * (1 - estimate) / (tally.size + 4))
    return max(estimate - max(2 * error, SMALLEST_ACCURACY_DROP), 0.0)


@step
def observe(detector: Record, actual: int, predicted: int, version: int) -> None:
    """Weigh one label: evidence = max(0, evidence + log P(outcome | drop) / P(outcome | floor))."""
    count(detector.recent, actual, predicted, 1)
    count(detector.stretch, actual, predicted, 1)
    if detector.alarm != QUIET:
        detector.labels_in_alarm += 1
        return
    for test in range(len(ODDS)):
        before = detector.evidence[test]
        weight = detector.on_hit[test] if actual == predicted else detector.on_miss[test]
        detector.onset[test] = version if before == 0 else detector.onset[test]
        detector.evidence[test] = max(0.0, before + weight)
        if before + weight > THRESHOLD:
            detector.alarm = ACCURACY
            detector.alarm_onset = detector.onset[test]


@step
def review(detector: Record, version: int) -> None:
    """Every REVIEW_EVERY labels: test macro F1, move the reference, or end an alarm."""
    recent, reference = detector.recent, detector.reference
    if detector.alarm == QUIET:
        if _f1_fell(reference, recent, SMALLEST_F1_DROP, F1_STANDARD_ERRORS):
            detector.alarm = MACRO_F1
            detector.alarm_onset = version - recent.size + 1
        elif _stretch_deserves_to_be_reference(detector):
            overwrite(reference, detector.stretch, 1)
            _aim_tests(detector)
        if detector.stretch.size >= STRETCH_LABELS:
            overwrite(detector.stretch, detector.stretch, 0)
    elif detector.labels_in_alarm >= ACCEPT_AFTER:
        overwrite(reference, recent, 1)
        _aim_tests(detector)
        _end_alarm(detector)
    elif (
        detector.labels_in_alarm >= RECENT_LABELS
        and recent.correct >= accuracy_floor(reference) * recent.size
        and not _f1_fell(reference, recent, SMALLEST_F1_DROP / 2, F1_STANDARD_ERRORS / 2)
    ):
        _end_alarm(detector)


@step
def _f1_fell(before: Record, after: Record, smallest_drop: float, standard_errors: float) -> bool:
    earlier, later, error = compare_macro_f1(before, after)
    return earlier - later > max(smallest_drop, standard_errors * error)


@step
def _stretch_deserves_to_be_reference(detector: Record) -> bool:
    """A young reference grows; a full one yields only to a better one, so decay cannot drag it."""
    stretch, reference = detector.stretch, detector.reference
    for test in range(len(ODDS)):
        if detector.evidence[test] > THRESHOLD / 2:
            return False
    if reference.size < STRETCH_LABELS:
        return bool(stretch.size >= max(reference.size, MINIMUM_REFERENCE))
    return (
        stretch.size >= STRETCH_LABELS
        and accuracy_floor(stretch) > accuracy_floor(reference)
        and not _f1_fell(reference, stretch, 0.0, 1.0)
    )


@step
def _aim_tests(detector: Record) -> None:
    floor = accuracy_floor(detector.reference)
    for test in range(len(ODDS)):
        detector.on_hit[test] = -math.log(floor + (1 - floor) * ODDS[test])
        detector.on_miss[test] = detector.on_hit[test] + math.log(ODDS[test])


@step
def _end_alarm(detector: Record) -> None:
    detector.alarm = QUIET
    detector.labels_in_alarm = 0
    overwrite(detector.stretch, detector.stretch, 0)
    for test in range(len(ODDS)):
        detector.evidence[test] = 0.0
