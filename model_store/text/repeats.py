"""Count a feature once per text."""

import numpy as np

from model_store.kernels.arrays import Keys
from model_store.kernels.compiler import allocating_step, step
from model_store.text.features import FeatureKeys

# An entry is a text's stamp above 52 bits of a key. Other texts' entries count as free slots, so
# the table is seldom cleared.
_STAMPS = 4095
_KEY_BITS, _DROPPED_BITS = np.uint64(52), np.uint64(12)
_ONE = np.uint64(1)


@allocating_step
def without_repeats(features: FeatureKeys) -> FeatureKeys:
    """Keep each text's first use of each key. Works in place."""
    keys, bounds = features
    longest = 0
    for text in range(len(bounds)):
        longest = max(longest, bounds[text, -1] - bounds[text, 0])
    seen = np.empty(1 << _table_bits(longest), np.uint64)
    count = 0
    for text in range(len(bounds)):
        if text % _STAMPS == 0:
            seen[:] = 0
        stamp = np.uint64(text % _STAMPS + 1) << _KEY_BITS
        bits = _table_bits(bounds[text, -1] - bounds[text, 0])
        start, bounds[text, 0] = bounds[text, 0], count
        for family in range(1, bounds.shape[1]):
            for at in range(start, bounds[text, family]):
                key = keys[np.uint64(count)] = keys[np.uint64(at)]
                count += _add(seen, bits, stamp, key)
            start, bounds[text, family] = bounds[text, family], count
    return FeatureKeys(keys[:count], bounds)


@step
def _table_bits(keys: int) -> int:
    bits = 6
    while 1 << bits < 16 * keys:
        bits += 1
    return bits


@step
def _add(seen: Keys, bits: int, stamp: np.uint64, key: np.uint64) -> bool:
    """Whether the key is new to this text."""
    entry, slot = stamp | key >> _DROPPED_BITS, key >> np.uint64(64 - bits)
    # One comparison for "the same stamp, but another key": a repeat then costs no misprediction.
    while (seen[slot] ^ entry) - _ONE < (_ONE << _KEY_BITS) - _ONE:
        slot = slot + _ONE & np.uint64((1 << bits) - 1)
    is_new = seen[slot] != entry
    seen[slot] = entry
    return bool(is_new)
