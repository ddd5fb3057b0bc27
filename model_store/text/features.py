"""The features of each text, as 64-bit keys grouped by family."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Flags, Integers, Keys, Letters, Singles
from model_store.kernels.compiler import allocating_step, step
from model_store.text.characters import UNSPACED, code_of, codes, is_among, kind_of
from model_store.text.hashing import EMPTY, extend, hash_of
from model_store.text.tokens import Tokens

WORDS, PAIRS, STEMS, PIECES = range(4)
FAMILIES = 4

# Only the textbook has this one, and it has no family but words, so the number is free for votes.
_LEXICON_HIT = 4
_FAMILY_BITS = np.uint64(7)
_NEVER_ZERO = np.uint64(8)
_HASH = ord("#")
_FIRST_AFTER_LATIN = 0x250
_ALEF, _LAM = codes("\u0627\u0644")
_BEFORE_ARTICLE = codes("\u0648\u0628\u0641")
_FIRST_LETTERS = np.array([0, 2**16 - 1, 2**32 - 1, 2**48 - 1, -1])
_EDGE, _OPENING, _INNER, _ENDING = map(hash_of, ("<edge>", "<opening>", "<inner>", "<ending>"))


class FeatureKeys(NamedTuple):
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


@allocating_step
def words_only(tokens: Tokens, valences: Singles) -> FeatureKeys:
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
    return FeatureKeys(keys[:count], bounds)


@allocating_step
def all_families(tokens: Tokens) -> FeatureKeys:
    letters, starts, ends, hashes, negated, firsts = tokens
    texts = len(firsts) - 1
    most = texts
    for each in range(firsts[texts]):
        most += 5 + ends[each] - starts[each]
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
            token = np.uint64(first + place)
            start, end, word = starts[token], ends[token], hashes[token]
            if start < end and kind_of(letters[np.uint64(start)]) == UNSPACED:
                stem, count = _cut_run(letters, start, keys, count)
            else:
                stem, count = _cut_word(letters, start, end, keys, count)
            keys[np.uint64(words + place)] = word_key(word, negated[token])
            keys[np.uint64(pairs + place)] = _pair(before, word)
            keys[np.uint64(stems + place)] = stem
            before = word
        if size:
            keys[pairs + size] = _pair(before, _EDGE)
        bounds[text, FAMILIES] = count
    return FeatureKeys(keys[:count], bounds)


@step
def _pair(first: np.uint64, second: np.uint64) -> np.uint64:
    return _key(extend(extend(EMPTY, first), second), PAIRS)


@step
def _cut_word(
    letters: Letters, start: int, end: int, keys: Keys, count: int
) -> tuple[np.uint64, int]:
    """Append a word's pieces, its first four letters and last three, and give its first five.

    Hashtags and other scripts glue more together, so they also give every four letters in a row.
    """
    initial = code_of(letters[np.uint64(start)]) * (start < end)
    start += initial == _HASH
    is_glued = initial == _HASH or initial >= _FIRST_AFTER_LATIN
    if is_glued:
        start = _after_article(letters, start, end)
    opening = _piece(_OPENING, letters, start, end)
    keys[np.uint64(count)] = _key(opening, PIECES)
    keys[np.uint64(count + 1)] = _key(_piece(_ENDING, letters, max(start, end - 3), end), PIECES)
    count += 2
    if is_glued:
        if end - start > 3:
            keys[count] = _key(_piece(_OPENING, letters, start, start + 3), PIECES)
            count += 1
        for at in range(start, end - 3):
            keys[count] = _key(_piece(_INNER, letters, at, end), PIECES)
            count += 1
    return _key(_with_fifth(opening, letters, start, end), STEMS), count


@step
def _after_article(letters: Letters, start: int, end: int) -> int:
    """Arabic joins its article, and a one-letter word before that, to the front of a word."""
    at = start + is_among(code_of(letters[np.uint64(start)]), _BEFORE_ARTICLE)
    first, second = code_of(letters[np.uint64(at)]), code_of(letters[np.uint64(at + 1)])
    return at + 2 if (first == _ALEF) & (second == _LAM) & (end - at >= 5) else start


@step
def _cut_run(letters: Letters, start: int, keys: Keys, count: int) -> tuple[np.uint64, int]:
    """In a script without spaces: append one character and five as pieces, and give four."""
    end = start + 1
    for _ in range(4):
        end += kind_of(letters[np.uint64(end)]) == UNSPACED
    four = _piece(_INNER, letters, start, end)
    keys[np.uint64(count)] = _key(_piece(_OPENING, letters, start, start + 1), PIECES)
    keys[np.uint64(count + 1)] = _key(_with_fifth(four, letters, start, end), PIECES)
    return _key(four, STEMS), count + 2


@step
def _piece(place: np.uint64, letters: Letters, start: int, end: int) -> np.uint64:
    """The hash of up to four letters, 16 bits of each. Masking is quicker than branching."""
    packed = 0
    for offset in range(4):
        packed ^= code_of(letters[np.uint64(start + offset)]) << 16 * offset
    return extend(place, packed & _FIRST_LETTERS[np.uint64(min(end - start, 4))])


@step
def _with_fifth(four: np.uint64, letters: Letters, start: int, end: int) -> np.uint64:
    return extend(four, code_of(letters[np.uint64(start + 4)]) * (end - start > 4))
