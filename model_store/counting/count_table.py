"""The vocabulary and its counts, kept in step as they grow, are pruned and are halved."""

import hashlib
from collections.abc import Sequence

import numpy as np

from model_store.counting.tally import Counts, keep_only, row_sums, tally_of, with_room
from model_store.counting.vocabulary import Vocabulary
from model_store.kernels.arrays import Flags, Integers, Rows
from model_store.kernels.simd import padded
from model_store.labels import label_key
from model_store.settings import Settings
from model_store.text.tokens import Tokens
from model_store.text.vectoriser import Features

# With more classes than this the vocabulary cap shrinks, so that the table's size stays the same.
CLASSES_AT_FULL_CAP = 16


class CountTable:
    def __init__(
        self, settings: Settings, vocabulary: Vocabulary, counts: Counts, examples: Integers
    ) -> None:
        self._settings = settings
        self.vocabulary = vocabulary
        self.tally = tally_of(counts, examples, settings.min_count)

    @property
    def classes(self) -> int:
        return len(self.tally.examples)

    @property
    def counts(self) -> Counts:
        """A row for each of the vocabulary's keys, a column for each class."""
        return self.tally.counts[1 : self.vocabulary.size + 1, : self.classes]

    def copy_of_counts(self) -> Counts:
        """Copies the padding too, because one block is much quicker to copy than short rows."""
        return self.tally.counts[1 : self.vocabulary.size + 1].copy()[:, : self.classes]

    def add_class(self) -> None:
        size = self.vocabulary.size
        self.tally = with_room(self.tally, size, size, self.classes + 1)

    def admit(self, tokens: Tokens, features: Features, span: range) -> tuple[Rows, range]:
        """See `Vocabulary.admit`. New rows are all zero, which scores like an unknown feature."""
        size, classes = self.vocabulary.size, self.classes
        admitted = self.vocabulary.admit(tokens, features, span, self._cap(classes))
        self.tally = with_room(self.tally, size, self.vocabulary.size, classes)
        return admitted

    def prune(self, classes: int) -> Flags | None:
        """Over the cap, keep three quarters of it: the commonest features, then the newest.

        Gives a flag for each feature that was there, or None if none was dropped.
        """
        size, cap = self.vocabulary.size, self._cap(classes)
        if size <= cap:
            return None
        rank = np.minimum(row_sums(self.counts), 2**32) * size + np.arange(size)
        dropped = size - cap * 3 // 4
        kept: Flags = rank >= np.partition(rank, dropped)[dropped]
        self._keep(kept)
        return kept

    def halve(self, round_number: int) -> None:
        """An odd count rounds up for half of the keys, a different half each round."""
        coins = self.vocabulary.keys * np.uint64(2 * round_number + 1) >> np.uint64(63)
        counts, examples = self.counts, self.tally.examples
        counts[:] = (counts >> 1) + (counts & coins.astype(np.int32)[:, np.newaxis])
        examples -= examples >> 1
        self._keep(row_sums(counts) > 0)

    def digest(self, classes: Sequence[str]) -> str:
        """Covers what each class has counted, whatever the order of rows and columns."""
        order = np.argsort(self.vocabulary.keys)
        keys = self.vocabulary.keys[order]
        digest = hashlib.sha256()
        for name, column in sorted(zip(map(label_key, classes), range(self.classes), strict=True)):
            counts, examples = self.counts[order, column], self.tally.examples[column]
            seen = counts > 0
            if examples or seen.any():
                digest.update(f"{len(name)} {name} {examples} {seen.sum()} ".encode())
                digest.update(keys[seen].astype("<u8").tobytes())
                digest.update(counts[seen].astype("<i4").tobytes())
        return digest.hexdigest()

    def _cap(self, classes: int) -> int:
        width = max(padded(classes), CLASSES_AT_FULL_CAP)
        return self._settings.max_features * CLASSES_AT_FULL_CAP // width

    def _keep(self, kept: Flags) -> None:
        keep_only(self.tally, kept)
        self.vocabulary = self.vocabulary.only(kept)
