"""A scoreboard read out as named scores. A score with no examples behind it is None."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from model_store.metrics import Margins
from model_store.prequential.detector import CAUSES
from model_store.prequential.history import ALARMS_KEPT, FINGERPRINT_STRIDES, HISTORY_POINTS
from model_store.prequential.scoreboard import SLICE_RECENT_LABELS, Scoreboard
from model_store.prequential.served import ServedScores, served_scores
from model_store.prequential.window import Record, compare_macro_f1


@dataclass(frozen=True)
class WindowScores:
    labels: int
    accuracy: float | None
    macro_f1: float | None


@dataclass(frozen=True)
class RecentClassScores:
    labels: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class SliceScores:
    labels: int
    accuracy: float
    recent_accuracy: float


@dataclass(frozen=True)
class Alarm:
    cause: str
    onset: int
    """The version at which the trouble most likely began."""
    raised: int
    until: int
    """The last version at which the alarm was on."""
    raised_ms: int | None


@dataclass(frozen=True)
class Fingerprint:
    labels: int
    fingerprint: int


class LiveScores:
    """The scores at one moment. Making one is a quick copy; the arithmetic comes on reading."""

    def __init__(self, scoreboard: Scoreboard, classes: Sequence[str]) -> None:
        self.classes = list(classes)
        self._scoreboard = scoreboard.copy()
        self._board = self._scoreboard.board
        self._detector, self._history = self._board["detector"], self._board["history"]
        self.drifting = scoreboard.drifting
        self.alarm_count = int(self._history["alarms"])
        self.last_label_ms = _known_time(self._history["last_label_ms"])

    def windows(self) -> dict[str, WindowScores]:
        """Recent and reference F1 average over the same classes: those established in both."""
        recent, reference = self._detector["recent"], self._detector["reference"]
        recent_f1, reference_f1, _ = compare_macro_f1(
            recent, reference if reference["size"] else recent
        )
        totals = Margins.of(self._board["confusion"])
        labels = self._scoreboard.scored
        return {
            "recent": _window(recent["size"], recent["correct"], recent_f1),
            "reference": _window(reference["size"], reference["correct"], reference_f1),
            "all": _window(labels, totals.right.sum(), float(totals.macro().f1)),
        }

    def drift(self) -> dict[str, float | None]:
        windows = self.windows()
        recent, reference = windows["recent"], windows["reference"]
        return {
            "accuracy": _difference(reference.accuracy, recent.accuracy),
            "macro_f1": _difference(reference.macro_f1, recent.macro_f1),
        }

    def served(self) -> dict[str, ServedScores]:
        """Of the verdicts that the model holds: the random "audit" sample, and "all"."""
        return served_scores(self._board["served"])

    def recent_classes(self) -> dict[str, RecentClassScores]:
        recent = self._detector["recent"]
        margins = Margins(recent["hits"], recent["actual"], recent["predicted"])
        precision, recall, f1 = (scores.tolist() for scores in margins.per_class())
        return {
            name: RecentClassScores(
                labels=int(margins.actual[column]),
                precision=precision[column] if margins.predicted[column] else None,
                recall=recall[column] if margins.actual[column] else None,
                f1=f1[column] if margins.actual[column] or margins.predicted[column] else None,
            )
            for column, name in enumerate(self.classes)
        }

    def recent_confusion(self) -> NDArray[np.int64]:
        confusion = np.zeros((len(self.classes), len(self.classes)), np.int64)
        np.add.at(
            confusion,
            (
                self._recent(self._detector["recent_actual"]),
                self._recent(self._detector["recent_predicted"]),
            ),
            1,
        )
        return confusion

    def recent_confidence(self) -> float | None:
        confidence = self._recent(self._board["recent_confidence"])
        return float(confidence.mean()) if len(confidence) else None

    def lifetime_confusion(self) -> tuple[list[str], NDArray[np.int64]]:
        return self._scoreboard.lifetime_confusion(self.classes)

    def slices(self) -> dict[str, SliceScores]:
        recent_hits = self._board["slice_recent_hits"].sum(axis=1)
        return {
            self._scoreboard.slices.name(number): SliceScores(
                labels=labels,
                accuracy=int(self._board["slice_correct"][number]) / labels,
                recent_accuracy=int(recent_hits[number]) / min(labels, SLICE_RECENT_LABELS),
            )
            for number, labels in enumerate(self._board["slice_scored"].tolist())
            if labels
        }

    def history(self) -> dict[str, list[float]]:
        """Parallel columns, oldest first. A score that was undefined at the time is NaN."""
        order = _oldest_first(self._history["points"], HISTORY_POINTS)
        columns = ("version", "accuracy", "macro_f1", "reference")
        return {name: self._history[f"point_{name}"][order].tolist() for name in columns}

    def alarms(self) -> list[Alarm]:
        history = self._history
        return [
            Alarm(
                cause=CAUSES[history["alarm_cause"][entry]],
                onset=int(history["alarm_onset"][entry]),
                raised=int(history["alarm_raised"][entry]),
                until=int(history["alarm_until"][entry]),
                raised_ms=_known_time(history["alarm_raised_ms"][entry]),
            )
            for entry in _oldest_first(self.alarm_count, ALARMS_KEPT)
        ]

    def fingerprints(self) -> dict[int, Fingerprint]:
        labels = int(self._history["labels"])
        fingerprints = self._history["fingerprints"].tolist()
        return {
            stride: Fingerprint(labels - labels % stride, fingerprint)
            for stride, fingerprint in zip(FINGERPRINT_STRIDES, fingerprints, strict=True)
        }

    def _recent(self, ring: Record) -> Record:
        return ring[: self._detector["recent"]["size"]]


def _window(labels: int, correct: int, macro_f1: float) -> WindowScores:
    if not labels:
        return WindowScores(0, None, None)
    return WindowScores(
        int(labels), float(correct / labels), None if math.isnan(macro_f1) else macro_f1
    )


def _known_time(milliseconds: int) -> int | None:
    return int(milliseconds) if milliseconds > 0 else None


def _difference(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second


def _oldest_first(written: int, capacity: int) -> NDArray[np.int64]:
    return np.arange(max(0, written - capacity), written) % capacity
