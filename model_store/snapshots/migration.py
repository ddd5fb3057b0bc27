"""Reading a snapshot of format 1 as one of format 2.

Format 1 stored its layer as one flat array and its scoreboard as the bytes of a struct. Their
layouts are written out here, and must not follow the code.
"""

import zlib
from typing import Any

import numpy as np

from model_store.labels import label_key
from model_store.prequential.record_state import fields_of

# The layer has no sample, so it serves until a new one is half of this size or of its examples.
_WORTH_OF_THE_OLD_LAYER = 10_000
_VOTES, _OWN_WEIGHTS, _BLOCKS, _LANES = 24, 200, 16, 8


def _struct(*groups: tuple[str, Any, Any]) -> np.dtype[np.void]:
    """Each group has the names of consecutive fields, their type and their shape."""
    fields = [(name, kind, shape) for names, kind, shape in groups for name in names.split()]
    return np.dtype(fields, align=True)


_WINDOW = _struct(("size correct", "<i8", ()), ("hits actual predicted", "<i4", 128))
_CUSUM = np.dtype(
    [*((n, "<f8") for n in ("evidence", "on_hit", "on_miss", "threshold")), ("onset", "<i8")]
)
_DETECTOR = _struct(
    ("recent reference block", _WINDOW, ()),
    ("blocks", "<i8", ()),
    ("running_size running_correct", "<f8", ()),
    ("collapse sudden slow", _CUSUM, ()),
    ("alarm alarm_onset labels_in_alarm", "<i8", ()),
)
_HISTORY = _struct(
    ("labels last_label_ms label_hash prediction_hash", "<i8", ()),
    ("fingerprints", "<i8", 3),
    ("points", "<i8", ()),
    ("point_version", "<i8", 1000),
    ("point_accuracy point_macro_f1 point_reference", "<f4", 1000),
    ("alarms", "<i8", ()),
    ("alarm_cause alarm_onset alarm_raised alarm_raised_ms alarm_until", "<i8", 20),
)
_BOARD = _struct(
    ("detector", _DETECTOR, ()),
    ("history", _HISTORY, ()),
    ("observed", "<i8", ()),
    ("confusion", "<i8", (128, 128)),
    ("recent_actual recent_predicted", "<i2", 1000),
    ("recent_confidence", "<f4", 1000),
    ("slice_scored slice_correct", "<i8", 51),
    ("slice_recent_hits", "u1", (51, 200)),
)


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Takes and gives a document whose arrays have been read."""
    return document | {
        "fold_version": 1,
        "settings": _settings(document["settings"]),
        "layer": _layer(document["combiner"], document["examples"]),
        "recent_grades": np.zeros_like(document["recent_labels"]),
        "scoreboard": document["scoreboard"] | {"board": _board(document["scoreboard"]["board"])},
    }


def _settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Labels that differ in width were different then. The first spelling of each stays."""

    def distinct(labels: list[str]) -> list[str]:
        firsts = {label_key(label): label for label in reversed(labels)}
        return [label for label in labels if firsts[label_key(label)] == label]

    label_map = {old: settings["label_map"][old] for old in distinct(list(settings["label_map"]))}
    return settings | {"classes": distinct(settings["classes"]), "label_map": label_map}


def _layer(flat: Any, examples: Any) -> dict[str, Any]:
    """The same weights. Those that ran away, as they could, are left behind."""
    if not len(flat) or not (abs(flat) < 1e5).all():
        return {}
    own = flat[_VOTES + _VOTES**2 :][: _BLOCKS * _OWN_WEIGHTS * _LANES]
    by_class = own.reshape(_BLOCKS, _OWN_WEIGHTS, _LANES).transpose(1, 0, 2)
    in_use = _LANES + _VOTES * min(len(examples), _LANES)
    return {
        "shared": flat[:_VOTES],
        "own": by_class.reshape(_OWN_WEIGHTS, -1)[:in_use, : len(examples)],
        "standing": {
            "fitted_on": min(int(examples.sum()), _WORTH_OF_THE_OLD_LAYER),
            "surprise": None,
            "is_inherited": True,
        },
    }


def _board(compressed: bytes) -> dict[str, Any]:
    try:
        data = zlib.decompressobj().decompress(compressed, _BOARD.itemsize + 1)
    except zlib.error as error:
        raise ValueError("scoreboard") from error
    board: dict[str, Any] = fields_of(np.frombuffer(data, _BOARD).reshape(1))
    moved = {name: board.pop(name) for name in ("observed", "recent_actual", "recent_predicted")}
    detector = board["detector"] | moved
    # They were not counted, so as many as the mistakes could be.
    detector["running_shocks"] = detector["running_size"] - detector["running_correct"]
    return board | {"detector": detector, "detector_of_new": detector, "alarm": detector["alarm"]}
