"""The features seen so far, each with a row number in order of first appearance."""

import numpy as np

from model_store.kernels.arrays import Flags, Integers, Keys, Rows
from model_store.kernels.compiler import brief_kernel, kernel
from model_store.kernels.hash_index import MAX_LOAD, build_index, find, find_all, slot_of
from model_store.text.features import WORDS, are_words, is_word, word_key
from model_store.text.tokens import Tokens, spell
from model_store.text.vectoriser import Features

# A small index grows fourfold, as building it anew is the dearest part of admitting features.
_QUICK_GROWTH = 300_000


class Vocabulary:
    """Rows start at 1. Only words keep their spelling; other features are known by key alone."""

    def __init__(self, keys: Keys, spellings: bytes) -> None:
        self.size = len(keys)
        self.spellings = bytearray(spellings)
        """The words in row order, as UTF-8, each followed by a line feed."""
        self._keys = np.concatenate([np.zeros(1, np.uint64), keys])
        self._index = build_index(self._keys, 0)

    @property
    def keys(self) -> Keys:
        return self._keys[1 : self.size + 1]

    def words(self) -> tuple[list[str], Integers]:
        """The words, and their positions in `keys`."""
        return self.spellings.decode().split("\n")[:-1], np.flatnonzero(are_words(self.keys))

    def look_up(self, keys: Keys) -> tuple[Rows, int, int]:
        """Each key's row, the number of words among the keys, and of unknown words."""
        return _look_up(self._index, keys)

    def admit(
        self, tokens: Tokens, features: Features, span: range, cap: int
    ) -> tuple[Rows, range]:
        """Give a row to every feature of the texts in `span`, or until one takes it over `cap`.

        Returns the rows, placed like the features' keys, and the texts that were admitted.
        """
        self._reserve(features.bounds[span.stop - 1, -1] - features.bounds[span.start, 0])
        known = self.size
        rows, stop, self.size = _admit(
            self._index, self._keys, known, cap, features, span.start, span.stop
        )
        if self.size > known:
            new_words = _first_uses(
                self._index, tokens, features.bounds, rows, span.start, stop, known
            )
            self.spellings += spell(tokens, new_words).encode()
        return rows, range(span.start, stop)

    def only(self, kept: Flags) -> Vocabulary:
        spellings = np.frombuffer(self.spellings, np.uint8)
        lengths = np.diff(np.flatnonzero(spellings == ord("\n")), prepend=-1)
        kept_bytes = np.repeat(kept[are_words(self.keys)], lengths)
        return Vocabulary(self.keys[kept], spellings[kept_bytes].tobytes())

    def _reserve(self, more: int) -> None:
        needed = self.size + 1 + more
        if needed > len(self._keys):
            self._keys = np.pad(self._keys, (0, needed * 3 // 2 - len(self._keys)))
        if needed > MAX_LOAD * len(self._index):
            self._index = build_index(
                self._keys[: self.size + 1], more + min(self.size, _QUICK_GROWTH)
            )


@kernel
def _look_up(index: Keys, keys: Keys) -> tuple[Rows, int, int]:
    rows = find_all(index, keys)
    words = unknown_words = 0
    for at in range(len(keys)):
        words += is_word(keys[at])
        unknown_words += is_word(keys[at]) & (rows[at] == 0)
    return rows, words, unknown_words


@kernel
def _admit(
    index: Keys, known: Keys, size: int, cap: int, features: Features, start: int, stop: int
) -> tuple[Rows, int, int]:
    keys, bounds = features.keys, features.bounds
    rows, first, last = np.empty(len(keys), np.uint32), bounds[start, 0], bounds[stop - 1, -1]
    for at, row in enumerate(find_all(index, keys[first:last])):
        rows[np.uint64(first + at)] = row
    for text in range(start, stop):
        for at in range(bounds[text, 0], bounds[text, -1]):
            if rows[np.uint64(at)] == 0:
                slot = slot_of(index, keys[at])
                if index[slot, 0] == 0:
                    size += 1
                    index[slot, 0], index[slot, 1], known[size] = keys[at], size, keys[at]
                rows[at] = index[slot, 1]
        if size > cap:
            return rows, text + 1, size
    return rows, stop, size


@brief_kernel
def _first_uses(
    index: Keys, tokens: Tokens, bounds: Integers, rows: Rows, start: int, stop: int, last_row: int
) -> Integers:
    """The tokens that brought in the words after `last_row`. Their rows can only rise."""
    uses = np.empty(tokens.firsts[stop] - tokens.firsts[start], np.int64)
    count = 0
    for text in range(start, stop):
        has_new = False
        for at in range(bounds[text, WORDS], bounds[text, WORDS + 1]):
            has_new |= rows[np.uint64(at)] > last_row
        for token in range(tokens.firsts[text], tokens.firsts[text + 1] if has_new else 0):
            row = find(index, word_key(tokens.hashes[token], tokens.negated[token]))
            if row > last_row:
                uses[count], last_row = token, row
                count += 1
    return uses[:count]
