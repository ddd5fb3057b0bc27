"""The features of each text, as 64-bit keys grouped by family."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Flags, Integers, Keys, Letters, Singles
from model_store.kernels.compiler import kernel, step
from model_store.text.characters import UNSPACED, code_of, kind_of
from model_store.text.hashing import EMPTY, extend
from model_store.text.tokens import Tokens

WORDS, PAIRS, STEMS, PIECES = range(4)
FAMILIES = 4

_LEXICON_HIT = 4
_FAMILY_BITS = np.uint64(7)
_NEVER_ZERO = np.uint64(8)
_HASH = ord("#")
_FIRST_AFTER_LATIN = 0x250
_EDGE = np.uint64(1)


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


@step
def is_word(key: np.uint64) -> bool:
    return bool(key & _FAMILY_BITS == np.uint64(WORDS))


def are_words(keys: Keys) -> Flags:
    return np.asarray(keys & _FAMILY_BITS == WORDS)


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
    letters, starts, ends, hashes, negated, firsts = tokens
    texts = len(firsts) - 1
    most = texts
    for token in range(firsts[texts]):
        most += 5 + ends[token] - starts[token]
    keys = np.empty(most, np.uint64)
    bounds = np.empty((texts, FAMILIES + 1), np.int64)
    count = 0
    for text in range(texts):
        first, size = firsts[text], firsts[text + 1] - firsts[text]
        words, pairs, stems = count, count + size, count + 2 * size + (size > 0)
        count = stems + size
        bounds[text, WORDS], bounds[text, PAIRS] = words, pairs
        bounds[text, STEMS], bounds[text, PIECES] = stems, count
        before = _EDGE
        for place in range(size):
            token = first + place
            keys[words + place] = word_key(hashes[token], negated[token])
            keys[pairs + place] = _pair(before, hashes[token])
            before = hashes[token]
            if kind_of(letters[starts[token]]) == UNSPACED:
                keys[stems + place], count = _cut_run(letters, starts[token], keys, count)
            else:
                stem, count = _cut_word(letters, starts[token], ends[token], keys, count)
                keys[stems + place] = stem
        if size:
            keys[pairs + size] = _pair(before, _EDGE)
        bounds[text, FAMILIES] = count
    return Features(keys[:count], bounds)


@step
def _pair(first: np.uint64, second: np.uint64) -> np.uint64:
    return _key(extend(extend(EMPTY, first), second), PAIRS)


@step
def _cut_word(
    letters: Letters, start: int, end: int, keys: Keys, count: int
) -> tuple[np.uint64, int]:
    """A word's stem is its first five letters; its pieces are its first four and its last three.

    Hashtags and other scripts glue more together, so their pieces are every four letters in a row.
    """
    initial = code_of(letters[start]) if start < end else 0
    start += initial == _HASH
    opening = _span(letters, start, start + 4, start, end)
    keys[count] = _key(opening, PIECES)
    count += 1
    last = max(end - 3, start - 1)
    is_glued = initial == _HASH or initial >= _FIRST_AFTER_LATIN
    for at in range(start - 1 if is_glued else last, last + 1):
        keys[count] = _key(extend(_span(letters, at, at + 4, start, end), 0), PIECES)
        count += 1
    return _key(extend(opening, _letter_at(letters, start + 4, start, end)), STEMS), count


@step
def _cut_run(letters: Letters, start: int, keys: Keys, count: int) -> tuple[np.uint64, int]:
    """In a script without spaces: four characters as the stem, and one and five as pieces."""
    end = start + 1
    while end < start + 5 and kind_of(letters[end]) == UNSPACED:
        end += 1
    four = _span(letters, start, start + 4, start, end)
    keys[count] = _key(extend(EMPTY, code_of(letters[start])), PIECES)
    keys[count + 1] = _key(extend(four, _letter_at(letters, start + 4, start, end)), PIECES)
    return _key(four, STEMS), count + 2


@step
def _span(letters: Letters, first: int, stop: int, start: int, end: int) -> np.uint64:
    """The hash of letters[first:stop], with 0 for those outside letters[start:end]."""
    state = EMPTY
    for offset in range(stop - first):
        state = extend(state, _letter_at(letters, first + offset, start, end))
    return state


@step
def _letter_at(letters: Letters, at: int, start: int, end: int) -> int:
    """Reads a letter either way, because a branch here would often be mispredicted."""
    return code_of(letters[np.uint64(max(min(at, end - 1), start))]) * ((start <= at) & (at < end))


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
