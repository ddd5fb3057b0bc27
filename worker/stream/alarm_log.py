"""Drift alarms, told in the log as the fold raises and ends them."""

import logging

from model_store.model import Model
from model_store.prequential.live_scores import Alarm, LiveScores

log = logging.getLogger(__name__)


class AlarmLog:
    """Give it the model only once that has caught up: of earlier alarms it tells one still on."""

    def __init__(self) -> None:
        self._version: int | None = None
        self._raised = 0
        self._is_on = False

    def tell(self, model: Model) -> None:
        if model.version == self._version:
            return
        scores = LiveScores(model.scoreboard, model.classes)
        alarms, is_first = scores.alarms(), self._version is None
        news = 0 if is_first else min(scores.alarm_count - self._raised, len(alarms))
        earlier, new = alarms[: len(alarms) - news], alarms[len(alarms) - news :]
        if is_first and scores.drifting:
            log.warning("A drift alarm is still on: %s", _described(alarms[-1]))
        if self._is_on and earlier and (new or not scores.drifting):
            _tell_end(earlier[-1])
        for alarm in new:
            log.warning("Drift alarm: %s", _described(alarm))
            if alarm is not new[-1] or not scores.drifting:
                _tell_end(alarm)
        self._version, self._raised, self._is_on = (
            model.version,
            scores.alarm_count,
            scores.drifting,
        )


def _described(alarm: Alarm) -> str:
    score = "macro F1" if alarm.cause == "macro_f1" else alarm.cause
    return f"{score} fell from about version {alarm.onset}; raised at version {alarm.raised}"


def _tell_end(alarm: Alarm) -> None:
    log.info("The drift alarm of version %d ended after version %d", alarm.raised, alarm.until)
