"""A hash table from keys to row numbers. Row 0 stands for every unknown key.

Each slot is a (key, row) pair, and a key of 0 marks a free one.
"""

import numpy as np

from model_store.kernels.arrays import Keys, Rows, aligned_zeros
from model_store.kernels.compiler import kernel, step
from model_store.kernels.simd import prefetch

MAX_LOAD = 0.6
_LOOK_AHEAD = 128

_HALF = np.uint64(32)


def build_index(keys: Keys, spare: int) -> Keys:
    """An index of keys[1:], with room for `spare` more."""
    slots = 1 << int((len(keys) + spare) / MAX_LOAD).bit_length()
    index = aligned_zeros((slots, 2), np.uint64)
    _fill(index, keys)
    return index


@step
def _home(index: Keys, key: np.uint64) -> np.uint64:
    return (key >> _HALF) * np.uint64(len(index)) >> _HALF


@step
def slot_of(index: Keys, key: np.uint64) -> np.uint64:
    """The slot that holds `key`, or the free one where it belongs."""
    slot = _home(index, key)
    while (index[slot, 0] != key) & (index[slot, 0] != 0):
        slot = slot + np.uint64(1) & np.uint64(len(index) - 1)
    return slot


@step
def find(index: Keys, key: np.uint64) -> int:
    return np.int64(index[slot_of(index, key), 1])  # type: ignore[return-value]


@step
def look_ahead(index: Keys, keys: Keys, at: int) -> None:
    """Start fetching the slot of a later key, so that cache misses overlap."""
    prefetch(index, _home(index, keys[np.uint64(min(at + _LOOK_AHEAD, len(keys) - 1))]), 0)


@kernel
def find_all(index: Keys, keys: Keys) -> Rows:
    """Most keys are settled by their first slot, in a pass with no branch to mispredict."""
    rows, displaced = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    count = 0
    for at in range(len(keys)):
        look_ahead(index, keys, at)
        slot = _home(index, keys[at])
        rows[at], displaced[np.uint64(count)] = index[slot, 1], at
        count += (index[slot, 0] != keys[at]) & (index[slot, 0] != 0)
    for at in range(count):
        prefetch(index, _home(index, keys[displaced[min(at + 16, count - 1)]]) + np.uint64(2), 0)
        rows[displaced[at]] = find(index, keys[displaced[at]])
    return rows


@kernel
def _fill(index: Keys, keys: Keys) -> None:
    for row in range(1, len(keys)):
        look_ahead(index, keys, row)
        slot = slot_of(index, keys[row])
        index[slot, 0], index[slot, 1] = keys[row], row
