"""Turns a reading of the monitor into Prometheus's metric families."""

import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from model_store.prequential.capped_names import OTHER
from model_store.prequential.live_scores import LiveScores
from worker.monitoring.catalogue import METRICS
from worker.monitoring.histogram import Histogram
from worker.monitoring.monitor import Activity, ModelReading, Monitor, Reading
from worker.monitoring.signals import Signals
from worker.monitoring.trouble import Reason

# Every pair of 128 classes would be 16,384 series for each worker.
FULL_CONFUSION_CLASSES = 32
_FAMILIES: dict[str, Any] = {
    "counter": CounterMetricFamily,
    "gauge": GaugeMetricFamily,
    "histogram": HistogramMetricFamily,
}

Sample = tuple[str, tuple[str, ...], float | Histogram | None]
"""A name in the catalogue, label values, and a value; None leaves the series out."""


def registry_of(monitor: Monitor) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_MonitorCollector(monitor))
    ProcessCollector(registry=registry)
    return registry


class _MonitorCollector(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> list[Metric]:
        families = {
            name: _FAMILIES[metric.kind](metric.name, metric.meaning, labels=metric.labels)
            for name, metric in METRICS.items()
        }
        for name, labels, value in _samples(self._monitor.read()):
            family = families[name]
            if isinstance(value, Histogram):
                family.add_metric(labels, value.buckets(), value.sum)
            elif value is not None:
                family.add_metric(labels, float(value))
        return [family for family in families.values() if family.samples]


def _samples(reading: Reading) -> Iterator[Sample]:
    yield "alive", (), reading.alive
    yield "ready", (), reading.ready
    yield from _activity(reading.activity)
    model = reading.model
    yield from _signals(reading.activity.signals, model.report.classes if model else [])
    if model:
        yield from _model(model)
        yield from _scores(model.report)
        yield from _served(model.report)
        yield from _drift(model.report)
        yield from _confusion(model.report)


def _activity(activity: Activity) -> Iterator[Sample]:
    for outcome, count in activity.messages.items():
        yield "messages_total", (outcome,), count
    yield "input_lag_messages", (), activity.input_lag
    yield "journal_lag_records", (), activity.journal_lag
    yield "batch_duration_seconds", (), activity.batch_seconds
    yield "end_to_end_duration_seconds", (), activity.latency_seconds
    yield "snapshot_duration_seconds", (), activity.snapshot_seconds
    yield "last_snapshot_timestamp_seconds", (), activity.last_snapshot_time
    yield "snapshot_failures_total", (), activity.snapshot_failures
    yield "kafka_failures_total", (), activity.kafka_failures
    yield "expired_messages_total", (), activity.expired_messages
    for outcome, count in activity.verdicts.items():
        yield "verdicts_total", (outcome,), count
    yield "waiting_verdicts", (), activity.waiting_verdicts.held
    yield "verdict_wait_seconds", (), activity.waiting_verdicts.longest_seconds
    yield "verdict_lookup_failing", (), activity.waiting_verdicts.trouble is not None
    for why, count in activity.reviews.items():
        yield "reviews_total", (why,), count
    trouble = activity.trouble
    for reason in Reason:
        lasted = time.time() - trouble.since if trouble and trouble.reason is reason else 0
        yield "trouble_seconds", (reason.value,), lasted


def _signals(signals: Signals, classes: list[str]) -> Iterator[Sample]:
    total = signals.total()
    for name, count in (dict.fromkeys(classes, 0) | signals.by_class(total)).items():
        yield "predictions_total", (name,), count
    for cell, count in signals.by_slice_and_class().items():
        yield "slice_predictions_total", cell, count
    yield "confidence_total", (), total.confidence
    yield "words_total", (), total.words
    yield "unknown_words_total", (), total.unknown_words
    yield "prediction_mix_shift_ratio", (), signals.mix_shift()
    for window, read in signals.windows().items():
        yield "confidence_ratio", (window,), read.confidence
        yield "unknown_word_ratio", (window,), read.unknown_words
        for name, share in read.mix.items():
            yield "prediction_mix_ratio", (name, window), share


def _model(model: ModelReading) -> Iterator[Sample]:
    yield "model_version", (), model.version
    yield "vocabulary_features", (), model.vocabulary
    yield "seen_features", (), model.features_seen
    yield "pruned_features_total", (), model.pruned_features
    yield "repeats_total", (), model.repeats
    yield "corrections_total", (), model.corrections
    yield "rejections_total", (), model.rejections
    if model.report.last_label_ms:
        yield "last_label_timestamp_seconds", (), model.report.last_label_ms / 1000
    for stride, checkpoint in model.report.fingerprints().items():
        yield "checkpoint_labels", (str(stride),), checkpoint.labels
        yield "checkpoint_fingerprint", (str(stride),), checkpoint.fingerprint


def _scores(report: LiveScores) -> Iterator[Sample]:
    for window, scores in report.windows().items():
        yield "window_labels", (window,), scores.labels
        yield "accuracy_ratio", (window,), scores.accuracy
        yield "f1_ratio", (window, "macro"), scores.macro_f1
        # With one label a tweet, each mistake is one false positive and one false negative.
        yield "f1_ratio", (window, "micro"), scores.accuracy
    for name, of_class in report.recent_classes().items():
        yield "class_precision_ratio", (name,), of_class.precision
        yield "class_recall_ratio", (name,), of_class.recall
        yield "class_f1_ratio", (name,), of_class.f1
    for name, of_slice in report.slices().items():
        yield "slice_labels", (name,), of_slice.labels
        yield "slice_accuracy_ratio", (name, "recent"), of_slice.recent_accuracy
        yield "slice_accuracy_ratio", (name, "all"), of_slice.accuracy
    yield "labelled_confidence_ratio", (), report.recent_confidence()


def _served(report: LiveScores) -> Iterator[Sample]:
    served = report.served()
    for sample, scores in served.items():
        yield "served_labels", (sample,), scores.labels
        yield "served_accuracy_ratio", (sample,), scores.accuracy
    for bound, value in zip(("lower", "upper"), served["audit"].interval or (), strict=False):
        yield "audit_interval_ratio", (bound,), value


def _drift(report: LiveScores) -> Iterator[Sample]:
    yield "drift_active", (), report.drifting
    yield "drift_events_total", (), report.alarm_count
    for metric, drop in report.drift().items():
        yield "drift_ratio", (metric,), drop
    if alarms := report.alarms():
        yield "drift_onset_version", (), alarms[-1].onset


def _confusion(report: LiveScores) -> Iterator[Sample]:
    """Every pair of the first classes. Of the rest: the hits, and the mistakes added together."""
    names, confusion = report.lifetime_confusion()
    for row, (actual, counts) in enumerate(zip(names, confusion.tolist(), strict=True)):
        named = (
            range(len(names))[:FULL_CONFUSION_CLASSES] if row < FULL_CONFUSION_CLASSES else [row]
        )
        cells = {names[column]: counts[column] for column in named}
        if len(names) > FULL_CONFUSION_CLASSES:
            cells[OTHER] = cells.get(OTHER, 0) + sum(counts) - sum(cells.values())
        for predicted, count in cells.items():
            yield "confusion_total", (actual, predicted), count
