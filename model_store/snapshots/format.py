"""A whole model as one msgpack map. docs/snapshots.md describes each entry."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any

import msgpack
import numpy as np

from model_store.counting.recent_labels import REMEMBERED_IDS, Remembered
from model_store.errors import TallybirdError
from model_store.kernels.arrays import Doubles
from model_store.labels import is_label
from model_store.limits import MAX_CLASSES
from model_store.model import Model
from model_store.prequential.scoreboard import Scoreboard
from model_store.prequential.served import GRADES
from model_store.scoring.textbook import log_likelihood, log_prior, smoothed_totals
from model_store.settings import Settings
from model_store.snapshots.migration import from_format_1
from model_store.snapshots.packing import Arrays, LazyArray, is_intact, pack, unpack, with_arrays
from model_store.state import Progress, State
from model_store.text.features import are_words

FORMAT = "tallybird-snapshot"
FORMAT_VERSION = 2
# Rises whenever the same examples would give another model, though the format stays.
FOLD_VERSION = 2
_TABLES = {
    "examples": np.int64,
    "counts": np.int32,
    "keys": np.uint64,
    "words": np.uint8,
    "recent_keys": np.uint64,
    "recent_labels": np.uint8,
    "recent_grades": np.uint8,
}


class DamagedSnapshotError(TallybirdError):
    """The bytes are not a whole snapshot."""


@dataclass(frozen=True)
class Snapshot:
    model: Model
    origin: dict[str, Any] | None
    """Where in which journal the model stands. None if it was learned from files."""
    is_current: bool = True
    """False if an earlier fold made it, so that today's would make another of its examples."""
    label_type: str = "str"
    """The Python type in which a `Classifier` was given its labels."""


@dataclass(frozen=True)
class Capture:
    """A model's state at one moment, which another thread may write out."""

    settings: Settings
    lexicon: Mapping[str, float]
    state: State
    denominators: Doubles
    origin: dict[str, Any] | None
    label_type: str = "str"


def capture(model: Model, origin: dict[str, Any] | None) -> Capture:
    denominators = smoothed_totals(model.table.tally, model.settings.alpha)
    return Capture(model.settings, model.lexicon, model.state(), denominators, deepcopy(origin))


def encode(capture: Capture) -> bytes:
    return b"".join(pieces(capture))


def pieces(capture: Capture) -> Iterator[bytes]:
    """The encoded snapshot, a little at a time. No piece holds the GIL for long."""
    state, settings = capture.state, capture.settings
    likelihood = LazyArray(
        np.float32,
        state.counts.shape,
        lambda rows: log_likelihood(state.counts[rows], capture.denominators, settings),
    )
    return pack(
        {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "fold_version": FOLD_VERSION,
            "settings": settings.as_dict(),
            "origin": capture.origin,
            "progress": asdict(state.progress),
            "classes": state.classes,
            "label_type": capture.label_type,
            "examples": state.examples,
            "keys": state.keys,
            "words": np.frombuffer(state.spellings, np.uint8),
            "counts": state.counts,
            "log_prior": log_prior(state.examples),
            "log_likelihood": likelihood,
            "lexicon": dict(capture.lexicon),
            "layer": Arrays(state.layer),
            "encoder": Arrays(state.encoder),
            "recent_keys": state.recent.keys,
            "recent_labels": state.recent.labels,
            "recent_grades": state.recent.grades,
            "scoreboard": Arrays(state.scoreboard.state()),
        }
    )


def decode(data: bytes) -> Snapshot:
    if not is_intact(data):
        raise DamagedSnapshotError("it is cut short, altered or not a snapshot")
    try:
        # The log tables are there for other readers; the model works from the counts.
        document = unpack(data, skipped={"log_prior", "log_likelihood"})
        del data  # At the vocabulary cap it is hundreds of megabytes.
        _require(document["format"] == FORMAT, "not a snapshot")
        version = document["format_version"]
        if version <= FORMAT_VERSION and document.get("fold_version", 1) <= FOLD_VERSION:
            for name in document.keys() & {*_TABLES, "layer", "encoder", "combiner", "scoreboard"}:
                document[name] = with_arrays(document[name])
            return _snapshot(from_format_1(document) if version == 1 else document)
    except _MALFORMED as error:
        raise DamagedSnapshotError(f"its contents make no sense ({error!r:.200})") from error
    raise TallybirdError(f"The snapshot, of format {version}, is from a later Tallybird; upgrade.")


_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    TallybirdError,
    msgpack.UnpackException,
)


def _snapshot(document: dict[str, Any]) -> Snapshot:
    for name, dtype in _TABLES.items():
        _require(document[name].dtype == dtype, name)
    state = State(
        classes=document["classes"],
        examples=document["examples"],
        counts=document["counts"],
        keys=document["keys"],
        spellings=document.pop("words").tobytes(),
        recent=Remembered._make(document[f"recent_{name}"] for name in Remembered._fields),
        layer=document["layer"],
        encoder=document.get("encoder", {}),
        progress=Progress(**document["progress"]),
        scoreboard=Scoreboard.from_state(document["scoreboard"]),
    )
    _check(state)
    lexicon = {word: float(weight) for word, weight in document["lexicon"].items()}
    _require(bool(np.isfinite(list(lexicon.values())).all()), "lexicon")
    _require(isinstance(document["origin"], dict | None), "origin")
    settings = Settings.from_preset(**document["settings"])
    _require(settings.has_encoder == bool(state.encoder), "encoder")
    # What counts as one class may have widened since.
    model = Model(settings, lexicon, state.renamed(state.classes, settings.classes))
    is_current = document["fold_version"] == FOLD_VERSION
    return Snapshot(model, document["origin"], is_current, str(document.get("label_type", "str")))


def _check(state: State) -> None:
    """Kernels do not check their bounds, so nothing that they rely on is taken on trust."""
    classes, recent = len(state.classes), len(state.recent.keys)
    _require(isinstance(state.classes, list) and all(map(is_label, state.classes)), "classes")
    _require(classes <= MAX_CLASSES, "classes")
    _require(state.examples.shape == (classes,) and state.examples.min(initial=0) >= 0, "examples")
    _require(state.keys.ndim == 1 and bool(state.keys.all()), "keys")
    _require(state.counts.shape == (len(state.keys), classes), "counts")
    _require(state.counts.min(initial=0) >= 0, "counts")
    _require(state.spellings.decode().count("\n") == are_words(state.keys).sum(), "words")
    _require(all(column.shape == (recent,) for column in state.recent), "recent ids")
    _require(recent <= REMEMBERED_IDS and bool((state.recent.labels < classes).all()), "recent ids")
    _require(bool((state.recent.grades < GRADES).all()), "recent ids")
    progress = asdict(state.progress).values()
    _require(all(isinstance(count, int) and 0 <= count < 2**62 for count in progress), "progress")
    _require(state.progress.applied > 0 or not state.examples.any(), "progress")
    _require(state.progress.applied == 0 or classes > 0, "progress")


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(part)
