"""The document behind the status page, served at /status.json."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from model_store.metrics import ratio
from model_store.prequential.live_scores import LiveScores
from worker.monitoring.monitor import PULSE_SECONDS, ModelReading, Pulse, Reading
from worker.options import Topics

RATE_SECONDS = 5
LATEST_MESSAGES = 100
CONFUSIONS_NAMED = 3
BEYOND_CHANCE = 2.5


def status_of(reading: Reading, topics: Topics) -> dict[str, Any]:
    activity = reading.activity
    # A loop that stands still takes no pulse, and its last rate must not pass for the present one.
    pulses = [*reading.pulses, activity.pulse()]
    return {
        "time": pulses[-1].time,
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
        "per_second": _per_second(pulses),
        "dead_letter_share": _dead_letter_share(pulses),
        "traffic": list(_traffic(pulses)),
        "trouble": activity.trouble and activity.trouble._asdict(),
        "verdicts": activity.verdicts,
        "waiting_verdicts": activity.waiting_verdicts._asdict(),
        "reviews": activity.reviews,
        "signals": activity.signals.windows(),
        "mix_shift": activity.signals.mix_shift(),
        "snapshot_failures": activity.snapshot_failures,
        "model": reading.model and _model(reading.model),
    }


def _per_second(pulses: list[Pulse]) -> float:
    times, messages = [each.time for each in pulses], [each.messages for each in pulses]
    earlier = np.interp(times[-1] - RATE_SECONDS, times, messages)
    return float(messages[-1] - earlier) / max(
        min(times[-1] - times[0], RATE_SECONDS), PULSE_SECONDS
    )


def _dead_letter_share(pulses: list[Pulse]) -> float:
    """Of the latest hundred messages or so, or of all if there are fewer."""
    now = pulses[-1]
    older = [each for each in pulses if each.messages <= now.messages - LATEST_MESSAGES]
    messages, dead_letters = (older[-1].messages, older[-1].dead_letters) if older else (0, 0)
    return (now.dead_letters - dead_letters) / max(now.messages - messages, 1)


def _traffic(pulses: list[Pulse]) -> Iterator[dict[str, float]]:
    for before, now in pairwise(pulses):
        seconds = now.time - before.time
        if seconds >= PULSE_SECONDS / 2:
            rate = (now.messages - before.messages) / seconds
            # One rate holds for all of a long gap, so it is drawn flat.
            starts = [before.time + PULSE_SECONDS] if seconds > 2 * PULSE_SECONDS else []
            for time in (*starts, now.time):
                yield {"time": time, "per_second": rate, "input_lag": now.input_lag}


def _model(model: ModelReading) -> dict[str, Any]:
    report = model.report
    return {
        "version": model.version,
        "preset": model.preset,
        "vocabulary": model.vocabulary,
        "classes": report.classes,
        "last_label_ms": report.last_label_ms,
        "windows": report.windows(),
        "served": report.served(),
        "drift": report.drift(),
        "drifting": report.drifting,
        "alarm_count": report.alarm_count,
        "alarms": report.alarms(),
        "history": report.history(),
        "class_scores": report.recent_classes(),
        "confusion": {"classes": report.classes, "counts": report.recent_confusion().tolist()},
        "grown_confusions": _grown_confusions(report),
        "scores_restarted": bool(
            report.lifetime_confusion()[1].sum() > report.windows()["all"].labels
        ),
        "slices": report.slices(),
    }


def _grown_confusions(report: LiveScores) -> list[dict[str, Any]]:
    """The recent mistakes that most exceed what the earlier labels would lead one to expect."""
    recent, (names, lifetime) = report.recent_confusion(), report.lifetime_confusion()
    # Classes past the cap on names share a row and a column of zeros.
    places = [names.index(name) if name in names else len(names) for name in report.classes]
    earlier = np.maximum(np.pad(lifetime, (0, 1))[np.ix_(places, places)] - recent, 0)
    labels = recent.sum(axis=1, keepdims=True)
    expected = labels * ratio(
        earlier, np.broadcast_to(earlier.sum(1, keepdims=True), earlier.shape)
    )
    # In standard deviations of a count, so that a small class can stand out beside large ones.
    excess = (recent - expected) / np.sqrt(expected + 1)
    np.fill_diagonal(excess, 0)
    worst = sorted(map(tuple, np.argwhere(excess > BEYOND_CHANCE)), key=lambda cell: -excess[cell])
    return [
        {
            "actual": report.classes[row],
            "predicted": report.classes[column],
            "count": int(recent[row, column]),
            "labels": int(labels[row, 0]),
        }
        for row, column in worst[:CONFUSIONS_NAMED]
    ]
