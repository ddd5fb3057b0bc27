"""The labels of the last million examples that had an id, for repeats and corrections."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Flags, Integers, Keys
from model_store.kernels.compiler import brief_kernel, kernel, step
from model_store.labels import NO_CLASS
from model_store.text.characters import Texts, join
from model_store.text.hashing import EMPTY, extend

REMEMBERED_IDS = 1_000_000

_BUCKET_BITS = 20
_LETTER_BITS = 21
_NO_ID = np.uint64(0)


class _Ring(NamedTuple):
    """Entry number n, counted from 1, lives at n % size until a later one overwrites it.

    Each links to the one before it in its hash bucket, so an old entry needs no deleting.
    """

    keys: Keys
    labels: NDArray[np.uint8]
    grades: NDArray[np.uint8]
    earlier: Integers
    latest: Integers


class Remembered(NamedTuple):
    """Oldest first. A grade says how the label compared with what was served."""

    keys: Keys
    labels: NDArray[np.uint8]
    grades: NDArray[np.uint8]


NOTHING_REMEMBERED = Remembered(
    np.zeros(0, np.uint64), np.zeros(0, np.uint8), np.zeros(0, np.uint8)
)


class RecentLabels:
    def __init__(self, remembered: Remembered, size: int = REMEMBERED_IDS) -> None:
        self._ring = _Ring(
            np.zeros(size, np.uint64),
            np.zeros(size, np.uint8),
            np.zeros(size, np.uint8),
            np.zeros(size, np.int64),
            np.zeros(1 << _BUCKET_BITS, np.int64),
        )
        self._entries = 0
        keys, labels, grades = remembered
        if len(keys):
            self.exchange(keys.copy(), labels.astype(np.int64), grades.copy())

    def exchange(
        self, keys: Keys, labels: Integers, grades: NDArray[np.uint8]
    ) -> tuple[Integers, NDArray[np.uint8]]:
        """Remember each label, and each grade but 0. Gives those replaced, or NO_CLASS and 0."""
        old_labels, old_grades, self._entries = _exchange(
            self._ring, self._entries, keys, labels, grades
        )
        return old_labels, old_grades

    def holds(self, keys: Keys) -> Flags:
        return _holds(self._ring, self._entries, keys)

    def remembered(self) -> Remembered:
        """A copy."""
        size = len(self._ring.keys)
        end = self._entries % size + 1
        spans = [slice(end, size), slice(end)] if self._entries >= size else [slice(1, end)]
        columns = self._ring[: len(Remembered._fields)]
        return Remembered._make(np.concatenate([each[span] for span in spans]) for each in columns)


def keys_of(ids: Sequence[str | None], texts: Sequence[str]) -> Keys:
    """A hash of each id with its text."""
    return _keys(join([id_ or "" for id_ in ids]), join(texts))


@brief_kernel
def _keys(ids: Texts, texts: Texts) -> Keys:
    keys = np.full(len(ids.starts) - 1, _NO_ID)
    for example in range(len(keys)):
        if ids.starts[example + 1] - ids.starts[example] > 1:
            keys[example] = _with_text(_with_text(EMPTY, ids, example), texts, example)
    return keys


@step
def _with_text(key: np.uint64, texts: Texts, text: int) -> np.uint64:
    """Three letters a step, as each step waits for the last. The added space pads the end."""
    letters, start, last = texts.letters, texts.starts[text], texts.starts[text + 1] - 1
    for at in range(start, last, 3):
        first, second = np.int64(letters[np.uint64(at)]), np.int64(letters[np.uint64(at + 1)])
        third = np.int64(letters[np.uint64(min(at + 2, last))])
        key = extend(key, first | second << _LETTER_BITS | third << 2 * _LETTER_BITS)
    return extend(key, last - start)


@brief_kernel
def _exchange(
    ring: _Ring, entries: int, keys: Keys, labels: Integers, grades: NDArray[np.uint8]
) -> tuple[Integers, NDArray[np.uint8], int]:
    size = len(ring.keys)
    old_labels, old_grades = np.full(len(keys), NO_CLASS, np.int64), np.zeros(len(keys), np.uint8)
    for example, key in enumerate(keys):
        if key == _NO_ID or labels[example] == NO_CLASS:
            continue
        entry = _find(ring, entries, key)
        if entry > 0:
            old_labels[example] = ring.labels[entry % size]
        else:
            entry = entries = entries + 1
            bucket = _bucket(key)
            ring.keys[entry % size], ring.earlier[entry % size] = key, ring.latest[bucket]
            ring.latest[bucket], ring.grades[entry % size] = entry, 0
        ring.labels[entry % size] = labels[example]
        if grades[example]:
            old_grades[example], ring.grades[entry % size] = (
                ring.grades[entry % size],
                grades[example],
            )
    return old_labels, old_grades, entries


@kernel
def _holds(ring: _Ring, entries: int, keys: Keys) -> Flags:
    held = np.empty(len(keys), np.bool_)
    for example, key in enumerate(keys):
        held[example] = _find(ring, entries, key) > 0
    return held


@step
def _find(ring: _Ring, entries: int, key: np.uint64) -> int:
    """The number of the key's entry, or 0."""
    size = len(ring.keys)
    entry, overwritten = ring.latest[_bucket(key)], max(entries - size, 0)
    while entry > overwritten and ring.keys[entry % size] != key:
        entry = ring.earlier[entry % size]
    return entry * (entry > overwritten)  # type: ignore[no-any-return]


@step
def _bucket(key: np.uint64) -> np.uint64:
    return key >> np.uint64(64 - _BUCKET_BITS)
