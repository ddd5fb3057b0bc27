"""The drift detector: CUSUM tests on each mistake and a z-test on macro F1. See docs/drift.md."""

import math

import numpy as np

from model_store.kernels.compiler import step
from model_store.prequential.cusum import CUSUM, aim, is_suspicious, weigh
from model_store.prequential.window import WINDOW, Record, compare_macro_f1, count, overwrite

RECENT_LABELS = 1_000
BLOCK_LABELS = 5_000
RUNNING_LABELS = 2_500
MINIMUM_LABELS = 200
REVIEW_EVERY = 100
# A lower level is accepted once it has lasted for this many times the reference's labels.
ACCEPT_AFTER = 4

# Each test looks for the odds of a mistake to be multiplied by this much.
COLLAPSE_ODDS = 20.0
SUDDEN_ODDS = 2.5
SLOW_ODDS = 1.12
# A shock is a label that was given a chance of under 10%. A calibrated model has few, but how few
# changes with each fit, so they are never expected to be rarer than this.
SHOCK_SURPRISE, RAREST_SHOCKS, SHOCK_ODDS = -math.log(0.1), 0.05, 4.0
# The running accuracy is an estimate; this many more mistakes make up for its noise.
BENEFIT_OF_DOUBT = 10
SMALLEST_ACCURACY_DROP = 0.01
SMALLEST_F1_DROP = 0.05
F1_STANDARD_ERRORS = 4.5

QUIET, ACCURACY, MACRO_F1 = range(3)
CAUSES = {ACCURACY: "accuracy", MACRO_F1: "macro_f1"}

DETECTOR = np.dtype(
    [
        ("observed", "<i8"),
        ("recent_actual", "<i2", RECENT_LABELS),
        ("recent_predicted", "<i2", RECENT_LABELS),
        ("recent", WINDOW),
        ("reference", WINDOW),
        ("block", WINDOW),  # The run of labels that may become the next reference.
        ("blocks", "<i8"),
        ("running_size", "<f8"),
        ("running_correct", "<f8"),
        ("running_shocks", "<f8"),
        ("shocks", CUSUM),
        ("collapse", CUSUM),
        ("sudden", CUSUM),
        ("slow", CUSUM),
        ("alarm", "<i8"),
        ("alarm_onset", "<i8"),
        ("labels_in_alarm", "<i8"),
    ],
    align=True,
)


@step
def observe(detector: Record, actual: int, predicted: int, surprise: float, version: int) -> None:
    slot = detector.observed % RECENT_LABELS
    if detector.observed >= RECENT_LABELS:
        count(detector.recent, detector.recent_actual[slot], detector.recent_predicted[slot], -1)
    detector.recent_actual[slot], detector.recent_predicted[slot] = actual, predicted
    count(detector.recent, actual, predicted, 1)
    detector.observed += 1
    _test_accuracy(detector, actual, predicted, surprise, version)
    if detector.observed % REVIEW_EVERY == 0:
        _review(detector, version)


@step
def _test_accuracy(
    detector: Record, actual: int, predicted: int, surprise: float, version: int
) -> None:
    hit = actual == predicted
    if detector.alarm != QUIET:
        detector.labels_in_alarm += 1
        # A small drop hides in one window's noise, so the test that found it must see it go.
        if is_suspicious(detector.slow):
            weigh(detector.slow, hit, version)
        return
    count(detector.block, actual, predicted, 1)
    detector.running_size = detector.running_size * (1 - 1 / RUNNING_LABELS) + 1
    detector.running_correct = detector.running_correct * (1 - 1 / RUNNING_LABELS) + hit
    is_shock = surprise > SHOCK_SURPRISE
    detector.running_shocks = detector.running_shocks * (1 - 1 / RUNNING_LABELS) + is_shock
    are_shocking = weigh(detector.shocks, not is_shock, version)
    for test in (detector.collapse, detector.sudden):
        if weigh(test, hit, version) or (are_shocking and is_suspicious(test)):
            detector.alarm, detector.alarm_onset = ACCURACY, test.onset
            detector.slow.evidence = 0.0
            return
    if weigh(detector.slow, hit, version):
        detector.alarm, detector.alarm_onset = ACCURACY, detector.slow.onset


@step
def _review(detector: Record, version: int) -> None:
    """Every REVIEW_EVERY labels: test macro F1, move the baselines, or end an alarm."""
    recent, reference = detector.recent, detector.reference
    if detector.alarm != QUIET:
        if detector.labels_in_alarm >= max(ACCEPT_AFTER * reference.size, RECENT_LABELS):
            overwrite(reference, recent, 1)
            detector.blocks = 0
        elif not _has_recovered(detector):
            return
        _end_alarm(detector)
    elif _f1_fell(reference, recent, SMALLEST_F1_DROP, F1_STANDARD_ERRORS):
        detector.alarm, detector.alarm_onset = MACRO_F1, version - recent.size + 1
        return
    if recent.size >= MINIMUM_LABELS:
        _move_baselines(detector)


@step
def _move_baselines(detector: Record) -> None:
    """Not while a test is suspicious: a drop must not lower the bar that it is judged by."""
    if not is_suspicious(detector.sudden):
        running = (detector.running_correct - BENEFIT_OF_DOUBT) / detector.running_size
        aim(detector.collapse, running, COLLAPSE_ODDS)
        aim(detector.sudden, running, SUDDEN_ODDS)
        shocks = (detector.running_shocks + BENEFIT_OF_DOUBT) / detector.running_size
        aim(detector.shocks, 1 - max(shocks, RAREST_SHOCKS), SHOCK_ODDS)
        if not is_suspicious(detector.slow) and _block_deserves_to_be_reference(detector):
            overwrite(detector.reference, detector.block, 1)
    if detector.block.size >= BLOCK_LABELS:
        overwrite(detector.block, detector.block, 0)
        detector.blocks += 1
    aim(detector.slow, _accuracy_floor(detector), SLOW_ODDS)


@step
def _block_deserves_to_be_reference(detector: Record) -> bool:
    """A young reference grows; a full one yields only to a better one, so decay cannot drag it."""
    block, reference = detector.block, detector.reference
    if reference.size < BLOCK_LABELS:
        return bool(block.size > reference.size)
    return (
        block.size >= BLOCK_LABELS
        and block.correct > reference.correct
        and not _f1_fell(reference, block, 0.0, 1.0)
    )


@step
def _accuracy_floor(detector: Record) -> float:
    """The reference's accuracy less its luck: the best of n gains up to sqrt(2 ln n) errors."""
    size = detector.reference.size + 4
    accuracy: float = (detector.reference.correct + 2) / size
    variance = accuracy * (1 - accuracy) / size
    luck = math.sqrt(variance * 2 * math.log(detector.blocks + 2))
    return accuracy - max(luck, SMALLEST_ACCURACY_DROP)


@step
def _f1_fell(before: Record, after: Record, smallest_drop: float, standard_errors: float) -> bool:
    earlier, later, error = compare_macro_f1(before, after)
    return earlier - later > max(smallest_drop, standard_errors * error)


@step
def _has_recovered(detector: Record) -> bool:
    recent, reference = detector.recent, detector.reference
    return (
        detector.labels_in_alarm >= RECENT_LABELS
        and not is_suspicious(detector.slow)
        and recent.correct >= _accuracy_floor(detector) * recent.size
        and not _f1_fell(reference, recent, SMALLEST_F1_DROP / 2, F1_STANDARD_ERRORS / 2)
    )


@step
def _end_alarm(detector: Record) -> None:
    detector.alarm, detector.labels_in_alarm = QUIET, 0
    detector.collapse.evidence = detector.sudden.evidence = detector.slow.evidence = 0.0
    detector.shocks.evidence = 0.0
    # Unknown for the recent window, so as many as the mistakes could be; it soon comes down.
    detector.running_shocks = detector.recent.size - detector.recent.correct
    detector.running_size, detector.running_correct = detector.recent.size, detector.recent.correct
    overwrite(detector.block, detector.block, 0)
