"""The document behind the status page, served at /status.json."""

import time
from itertools import pairwise
from typing import Any

import numpy as np

from model_store.prequential.live_scores import LiveScores
from worker.monitoring.monitor import ModelReading, Reading
from worker.options import Topics

CONFUSION_CLASSES = 12


def status_of(reading: Reading, topics: Topics) -> dict[str, Any]:
    activity = reading.activity
    return {
        "time": time.time(),
        "alive": reading.alive,
        "ready": reading.ready,
        "topics": {
            "group": topics.group,
            "input": topics.input,
            "output": topics.output,
            "dead_letters": topics.dead_letter_topic,
        },
        "messages": activity.messages,
        "lag": {"input_messages": activity.input_lag, "journal_records": activity.journal_lag},
        "traffic": [
            {
                "time": now.time,
                "per_second": (now.messages - before.messages) / (now.time - before.time),
                "input_lag": now.input_lag,
            }
            for before, now in pairwise(reading.pulses)
            if now.time > before.time
        ],
        "signals": activity.signals.windows(),
        "mix_shift": activity.signals.mix_shift(),
        "snapshot_failures": activity.snapshot_failures,
        "model": reading.model and _model(reading.model),
    }


def _model(model: ModelReading) -> dict[str, Any]:
    report = model.report
    return {
        "version": model.version,
        "preset": model.preset,
        "vocabulary": model.vocabulary,
        "classes": report.classes,
        "last_label_ms": report.last_label_ms,
        "windows": report.windows(),
        "drift": report.drift(),
        "drifting": report.drifting,
        "alarm_count": report.alarm_count,
        "alarms": report.alarms(),
        "history": report.history(),
        "class_scores": report.recent_classes(),
        "confusion": _confusion(report),
        "slices": report.slices(),
    }


def _confusion(report: LiveScores) -> dict[str, Any]:
    """The recent window's matrix, for as many of its largest classes as a page can show."""
    confusion = report.recent_confusion()
    largest = np.sort(np.argsort(-confusion.sum(axis=1), kind="stable")[:CONFUSION_CLASSES])
    return {
        "classes": [report.classes[column] for column in largest],
        "counts": confusion[np.ix_(largest, largest)].tolist(),
    }
