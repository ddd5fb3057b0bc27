"""The features of each text, as 64-bit keys grouped by family."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Integers, Keys, Singles
from model_store.kernels.compiler import kernel, step
from model_store.text.characters import code_of
from model_store.text.hashing import EMPTY, extend
from model_store.text.tokens import Tokens

WORDS, PAIRS, PIECES = range(3)
FAMILIES = 3

_LEXICON_HIT = 3
_FAMILY_BITS = np.uint64(7)
_NEVER_ZERO = np.uint64(8)


class Features(NamedTuple):
    """Text i has keys[bounds[i, f]:bounds[i, f + 1]] in family f."""

    keys: Keys
    bounds: Integers


@step
def _key(content: np.uint64, family: int) -> np.uint64:
    """The low bits name the family. Tables place a key by its high bits."""
    return content & ~_FAMILY_BITS | _NEVER_ZERO | np.uint64(family)


@step
def word_key(word: np.uint64, negated: bool) -> np.uint64:
    return _key(extend(word, negated), WORDS)


def are_words(keys: Keys) -> "np.ndarray":
    return keys & _FAMILY_BITS == WORDS


@step
def is_word(key: np.uint64) -> bool:
    return key & _FAMILY_BITS == WORDS


@kernel
def words_only(tokens: Tokens, valences: Singles) -> Features:
    """The textbook's features: each word, and one more for each positive or negative one."""
    texts = len(tokens.firsts) - 1
    keys = np.empty(2 * tokens.firsts[texts], np.uint64)
    bounds = np.empty((texts, 2), np.int64)
    count = 0
    for text in range(texts):
        bounds[text, 0] = count
        for token in range(tokens.firsts[text], tokens.firsts[text + 1]):
            keys[count] = word_key(tokens.hashes[token], tokens.negated[token])
            count += 1
            if valences[token] != 0:
                keys[count] = _key(extend(EMPTY, valences[token] > 0), _LEXICON_HIT)
                count += 1
        bounds[text, 1] = count
    return Features(keys[:count], bounds)


@kernel
def all_families(tokens: Tokens) -> Features:
    texts = len(tokens.firsts) - 1
    most = 0
    for token in range(tokens.firsts[texts]):
        most += 4 + tokens.ends[token] - tokens.starts[token]
    keys = np.empty(most, np.uint64)
    bounds = np.empty((texts, FAMILIES + 1), np.int64)
    count = 0
    for text in range(texts):
        first, last = tokens.firsts[text], tokens.firsts[text + 1]
        bounds[text, WORDS] = count
        for token in range(first, last):
            keys[count] = word_key(tokens.hashes[token], tokens.negated[token])
            count += 1
        bounds[text, PAIRS] = count
        for token in range(first + 1, last):
            keys[count] = _key(
                extend(extend(EMPTY, tokens.hashes[token - 1]), tokens.hashes[token]), PAIRS
            )
            count += 1
        bounds[text, PIECES] = count
        for token in range(first, last):
            piece = EMPTY
            for at in range(
                tokens.starts[token], min(tokens.ends[token], tokens.starts[token] + 5)
            ):
                piece = extend(piece, code_of(tokens.letters[at]))
            keys[count] = _key(piece, PIECES)
            count += 1
        bounds[text, FAMILIES] = count
    return Features(keys[:count], bounds)


@kernel
def without_repeats(features: Features) -> Features:
    """Keep each text's first use of each key. Works in place."""
    keys, bounds = features
    longest = 0
    for text in range(len(bounds)):
        longest = max(longest, bounds[text, -1] - bounds[text, 0])
    bits = 6
    while 1 << bits < 8 * longest:
        bits += 1
    # An entry that points before the current text is free, so the table is never cleared.
    seen_at = np.full(1 << bits, -1, np.int32)
    shift, mask = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    count = 0
    for text in range(len(bounds)):
        first, start = count, bounds[text, 0]
        bounds[text, 0] = count
        for family in range(1, bounds.shape[1]):
            for at in range(start, bounds[text, family]):
                key = keys[np.uint64(at)]
                slot = key >> shift
                while seen_at[slot] >= first and keys[np.uint64(seen_at[slot])] != key:
                    slot = slot + np.uint64(1) & mask
                if seen_at[slot] < first:
                    seen_at[slot], keys[np.uint64(count)] = count, key
                    count += 1
            start, bounds[text, family] = bounds[text, family], count
    return Features(keys[:count], bounds)
