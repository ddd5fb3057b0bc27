"""Where the loop reports what it does, and where the HTTP threads read it."""

import copy
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.counters import Counters
from model_store.data import AUDIT, UNSURE, Predictions
from model_store.model import Model
from model_store.prequential.live_scores import LiveScores
from worker.monitoring.histogram import Histogram
from worker.monitoring.signals import Signals
from worker.monitoring.trouble import Reason, Trouble

STALL_SECONDS = 120.0
PULSE_SECONDS = 1.0
PULSES_KEPT = 300
OUTCOMES = ("labelled", "classified", "skipped", "dead_letter")
VERDICT_OUTCOMES = {
    "joined": "labelled",
    "outdated": "skipped",
    "unknown_id": "dead_letter",
    "tweet_expired": "dead_letter",
    "unknown_label": "dead_letter",
}
"""With what each counts as among the messages."""


class WaitingVerdicts(NamedTuple):
    held: int = 0
    longest_seconds: float = 0
    trouble: str | None = None
    """Why their tweets cannot be looked up."""


class Pulse(NamedTuple):
    time: float
    messages: int
    dead_letters: int
    input_lag: int


@dataclass
class Activity:
    """What this process has done since it started."""

    messages: dict[str, int] = field(default_factory=lambda: dict.fromkeys(OUTCOMES, 0))
    signals: Signals = field(default_factory=Signals)
    batch_seconds: Histogram = field(default_factory=Histogram)
    latency_seconds: Histogram = field(default_factory=Histogram)
    snapshot_seconds: Histogram = field(default_factory=Histogram)
    input_lag: int = 0
    journal_lag: int = 0
    last_snapshot_time: float | None = None
    snapshot_failures: int = 0
    kafka_failures: int = 0
    expired_messages: int = 0
    trouble: Trouble | None = None
    verdicts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(VERDICT_OUTCOMES, 0))
    waiting_verdicts: WaitingVerdicts = field(default_factory=WaitingVerdicts)
    reviews: dict[str, int] = field(default_factory=lambda: dict.fromkeys((UNSURE, AUDIT), 0))

    def pulse(self) -> Pulse:
        messages = sum(self.messages.values())
        return Pulse(time.time(), messages, self.messages["dead_letter"], self.input_lag)


@dataclass(frozen=True)
class ModelReading(Counters):
    preset: str
    report: LiveScores


@dataclass(frozen=True)
class Reading:
    """A copy of everything, for a scrape or a page to work on with no lock held."""

    alive: bool
    ready: bool
    model: ModelReading | None
    activity: Activity
    pulses: list[Pulse]


class Monitor:
    """The loop holds `lock` while it changes the model; `model()` is None until loaded."""

    def __init__(self, model: Callable[[], Model | None], lock: threading.Lock) -> None:
        self.ready = False
        self._model = model
        self.model_lock = lock
        self._activity = Activity()
        self._pulses: deque[Pulse] = deque(maxlen=PULSES_KEPT)
        self._lock = threading.Lock()
        self._last_turn = time.monotonic()
        self._next_pulse = self._last_turn
        self._busy_until = self._last_turn

    @property
    def busy(self) -> bool:
        """Whether messages are flowing, or waiting to."""
        is_behind = self._activity.input_lag or self._activity.journal_lag
        return bool(is_behind) or time.monotonic() < self._busy_until

    @property
    def predicts_at_once(self) -> bool:
        """Whether the model is free, and has no encoder to wait for."""
        model = self._model()
        return not self.model_lock.locked() and not (model and model.encoder)

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._last_turn < STALL_SECONDS

    def turned(self) -> None:
        self._last_turn = time.monotonic()
        if self._last_turn >= self._next_pulse:
            self._next_pulse = self._last_turn + PULSE_SECONDS
            with self._lock:
                self._pulses.append(self._activity.pulse())

    def batch(
        self,
        *,
        labelled: int,
        classified: int,
        skipped: int,
        dead_letters: int,
        seconds: float,
        input_times_ms: NDArray[np.int64],
    ) -> None:
        """Count a committed batch. Kafka gives -1 for a message with no timestamp."""
        waited = np.maximum(time.time() - input_times_ms[input_times_ms >= 0] / 1000, 0.0)
        self._busy_until = time.monotonic() + PULSE_SECONDS
        counts = (labelled, classified, skipped, dead_letters)
        with self._lock:
            for outcome, count in zip(OUTCOMES, counts, strict=True):
                self._activity.messages[outcome] += count
            self._activity.batch_seconds.observe(np.array([seconds]))
            self._activity.latency_seconds.observe(waited)

    def predicted(
        self, predictions: Predictions, groups: Sequence[str | None] | None = None
    ) -> None:
        with self._lock:
            self._activity.signals.add(predictions, groups)

    def settled(self, verdicts: Mapping[str, int]) -> None:
        with self._lock:
            for outcome, count in verdicts.items():
                self._activity.verdicts[outcome] += count
                self._activity.messages[VERDICT_OUTCOMES[outcome]] += count

    def waiting(self, verdicts: WaitingVerdicts) -> None:
        with self._lock:
            self._activity.waiting_verdicts = verdicts

    def sent_for_review(self, reasons: Mapping[str, int]) -> None:
        with self._lock:
            for reason, count in reasons.items():
                self._activity.reviews[reason] += count

    def lag(self, input_messages: int, journal_records: int) -> None:
        with self._lock:
            self._activity.input_lag = input_messages
            self._activity.journal_lag = journal_records

    def snapshot_written(self, seconds: float) -> None:
        with self._lock:
            self._activity.snapshot_seconds.observe(np.array([seconds]))
            self._activity.last_snapshot_time = time.time()

    def snapshot_failed(self) -> None:
        with self._lock:
            self._activity.snapshot_failures += 1

    def kafka_failed(self) -> None:
        with self._lock:
            self._activity.kafka_failures += 1

    def troubled(self, reason: Reason, cause: str) -> None:
        """Report that work has stopped, or that it still is stopped, until `recovered`."""
        with self._lock:
            since = self._activity.trouble.since if self._activity.trouble else time.time()
            self._activity.trouble = Trouble(reason, cause, since)

    def recovered(self) -> Trouble | None:
        """The trouble that this ends, if there was any."""
        with self._lock:
            ended, self._activity.trouble = self._activity.trouble, None
        return ended

    def input_expired(self, count: int) -> None:
        with self._lock:
            self._activity.expired_messages += count

    def read(self) -> Reading:
        # Before the model: a worker that turns ready in between must not vouch for an older one.
        ready = self.ready
        with self.model_lock:
            model_reading = None
            if model := self._model():
                report = LiveScores(model.scoreboard, model.classes)
                model_reading = ModelReading.of(model, preset=model.settings.preset, report=report)
        with self._lock:
            activity, pulses = copy.deepcopy(self._activity), list(self._pulses)
        return Reading(self.alive, ready, model_reading, activity, pulses)

    @contextmanager
    def model(self) -> Iterator[Model | None]:
        """The serving model, which the loop cannot change meanwhile."""
        with self.model_lock:
            yield self._model()
