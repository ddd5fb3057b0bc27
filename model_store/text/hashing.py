"""64-bit hashes. Snapshots and digests hold them, so they must never change."""

import numpy as np

from model_store.kernels.compiler import step

EMPTY = np.uint64(0xCBF29CE484222325)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@step
def extend(state: np.uint64, value: int | np.integer) -> np.uint64:
    """The hash of a sequence with one more value."""
    return ((state << _HALF | state >> _HALF) ^ np.uint64(value)) * _ODD


def hash_of(word: str) -> np.uint64:
    """The same hash outside kernels, for the words that they have to recognise."""
    state = int(EMPTY)
    for letter in word:
        state = ((state << 32 | state >> 32) ^ ord(letter)) * int(_ODD) % 2**64
    return np.uint64(state)
