"""A bounded sample of the examples that stand, for fitting the layer. It holds no text.

A text is a member if its hash is below a threshold, which falls whenever the sample is full. So
the choice does not depend on order, and a text that comes again finds its place and relabels it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from model_store.kernels.arrays import Flags, Integers, Keys, Rows, Singles, Vectors
from model_store.kernels.compiler import brief_kernel, step
from model_store.kernels.hash_index import build_index, slot_of
from model_store.kernels.simd import LANES, padded
from model_store.limits import MAX_CLASSES
from model_store.scoring.layer import LEXICON_FIGURES, summarise_lexicon
from model_store.scoring.scorer import Lesson
from model_store.text.features import FAMILIES, WORDS, word_key
from model_store.text.hashing import EMPTY, extend, hash_of
from model_store.text.vectoriser import Features

MOST_MEMBERS, MOST_FEATURES = 14_000, 2_000_000
# A few very long texts must not push thousands of others out.
_LONGEST_MEMBER = 50_000
_RANKS, _ONE_PICKED_IN = 2**24, 16
_RANK_SHIFT = np.uint64(16)
_RT = hash_of("rt")


class Members(NamedTuple):
    """Member m has rows[bounds[m, f]:bounds[m, f + 1]] of the counts in family f."""

    hashes: Keys
    labels: Integers
    arrivals: Integers
    """How often the text has come as a new example."""
    lexicon: Singles
    vectors: Vectors
    bounds: Integers
    rows: Rows


class Sample:
    def __init__(self, dimensions: int = 0) -> None:
        self.offered = np.zeros(MAX_CLASSES, np.int64)
        """The labels of each class that the sample was drawn from."""
        self._threshold, self._size = _RANKS, 0
        self._index = build_index(np.zeros(1, np.uint64), MOST_MEMBERS)
        room = MOST_MEMBERS + 1
        self._room = Members(
            np.zeros(room, np.uint64),
            np.zeros(room, np.int64),
            np.zeros(room, np.int64),
            np.zeros((room, LEXICON_FIGURES), np.float32),
            np.zeros((room, dimensions), np.int8),
            np.zeros((room, FAMILIES + 1), np.int64),
            np.zeros(MOST_FEATURES + _LONGEST_MEMBER, np.uint32),
        )

    def __len__(self) -> int:
        return self._size

    @property
    def is_full(self) -> bool:
        """Whether it has had to turn texts away."""
        return self._threshold < _RANKS

    @property
    def members(self) -> Members:
        columns: Any = self._room[:-1]
        features = self._room.bounds[self._size - 1, -1] if self._size else 0
        return Members._make(
            [*(column[: self._size] for column in columns), self._room.rows[:features]]
        )

    def offer(
        self,
        features: Features,
        rows: Rows,
        lesson: Lesson,
        span: range,
        classes: int,
        seems_picked: Flags,
    ) -> None:
        """Of labels that seem picked as mistakes, few get in: they argue against the votes."""
        self.offered += np.bincount(lesson.labels[span.start : span.stop], minlength=MAX_CLASSES)
        # More classes make each member dearer, and a fit must stay short.
        share = 2 * LANES / (padded(classes) + LANES)
        most = int(share * MOST_MEMBERS), int(share * MOST_FEATURES)
        start = span.start
        while start < span.stop:
            start, self._size, is_full = _offer(
                self._room, self._index, self._size, self._threshold, most,
                features, rows, lesson, seems_picked, start, span.stop,
            )  # fmt: skip
            if is_full:
                self._thin(*(limit * 3 // 4 for limit in most))

    def follow_pruning(self, kept: Flags) -> None:
        """A feature that was dropped takes the empty row."""
        rows = self.members.rows
        rows[:] = np.insert(np.cumsum(kept, dtype=np.uint32) * kept, 0, 0)[rows]

    def state(self) -> dict[str, Any]:
        members = self.members._asdict()
        members["sizes"] = np.diff(members.pop("bounds"))
        if not self._room.vectors.size:
            del members["vectors"]
        kept = {name: column.copy() for name, column in members.items()}
        return kept | {"offered": self.offered.copy(), "threshold": self._threshold}

    @classmethod
    def from_state(
        cls, state: Mapping[str, Any], features: int, classes: int, dimensions: int = 0
    ) -> Self:
        """Kernels do not check their bounds, so this raises ValueError for whatever is outside."""
        labels, sizes, rows = state["labels"], state["sizes"], state["rows"]
        vectors = state["vectors"] if dimensions else np.zeros((len(labels), 0), np.int8)
        is_sound = (
            sizes.shape == (len(labels), FAMILIES)
            and vectors.shape == (len(labels), dimensions)
            and sizes.min(initial=0) >= 0
            and sizes.max(initial=0) <= _LONGEST_MEMBER
            and sizes.sum() == len(rows) <= MOST_FEATURES
            and len(labels) <= MOST_MEMBERS
            and ((rows >= 0) & (rows <= features)).all()
            and ((labels >= 0) & (labels < classes)).all()
            and (abs(state["lexicon"]) < 10).all()
        )
        if not is_sound:
            raise ValueError("sample")
        sample = cls(dimensions)
        sample.offered[:], sample._threshold = state["offered"], int(state["threshold"])
        hashes, arrivals, lexicon = state["hashes"], state["arrivals"], state["lexicon"]
        sample._hold(hashes, labels, arrivals, lexicon, vectors, sizes, rows)
        return sample

    def _thin(self, most_members: int, most_features: int) -> None:
        columns: Any = self.members[:-2]
        bounds, rows = self.members[-2:]
        ranks = (self.members.hashes >> _RANK_SHIFT) % _RANKS
        order, lengths = np.argsort(ranks), bounds[:, -1] - bounds[:, 0]
        fitting = np.searchsorted(np.cumsum(lengths[order]), most_features, "right")
        self._threshold = int(ranks[order[min(int(fitting), most_members)]])
        kept = ranks < self._threshold
        sizes, rows = np.diff(bounds[kept]), rows[np.repeat(kept, lengths)]
        self._hold(*(column[kept] for column in columns), sizes, rows)

    def _hold(self, *columns: Any) -> None:
        """Takes the columns of `Members`, with each family's size in place of the bounds."""
        *others, sizes, rows = columns
        ends = np.cumsum(sizes).reshape(sizes.shape)
        bounds = np.hstack([ends[:, :1] - sizes[:, :1], ends])
        rooms: Any = self._room
        for room, column in zip(rooms, (*others, bounds, rows), strict=True):
            room[: len(column)] = column
        self._size = len(bounds)
        hashes = np.insert(self.members.hashes, 0, 0)
        self._index = build_index(hashes, MOST_MEMBERS - self._size)


@brief_kernel
def _offer(
    room: Members,
    index: Keys,
    size: int,
    threshold: int,
    most: tuple[int, int],
    features: Features,
    rows: Rows,
    lesson: Lesson,
    seems_picked: Flags,
    start: int,
    stop: int,
) -> tuple[int, int, bool]:
    """Gives the next text to offer, the members, and whether the last one was too many."""
    bounds = features.bounds
    for text in range(start, stop):
        key = _hash_of_text(features, text)
        is_chosen = np.int64(key >> _RANK_SHIFT) % _RANKS < threshold
        if not is_chosen or bounds[text, -1] - bounds[text, 0] > _LONGEST_MEMBER:
            continue
        slot = slot_of(index, key)
        if index[slot, 0] == 0:
            if seems_picked[text] and np.int64(key >> _RANK_SHIFT) % _ONE_PICKED_IN:
                continue
            _append(room, size, features, rows, text)
            for dimension in range(room.vectors.shape[1]):
                room.vectors[size, dimension] = lesson.vectors[text, dimension]
            room.hashes[size], room.arrivals[size] = key, 0
            size += 1
            index[slot, 0], index[slot, 1] = key, size
        member = np.int64(index[slot, 1]) - 1
        room.labels[member] = lesson.labels[text]
        room.arrivals[member] += lesson.old_labels[text] < 0 or room.arrivals[member] == 0
        if size > most[0] or room.bounds[size - 1, -1] > most[1]:
            return text + 1, size, True
    return stop, size, False


@step
def _hash_of_text(features: Features, text: int) -> np.uint64:
    """Of its words but RT, so that a retweet finds the original's place."""
    words, retweet = np.uint64(0), word_key(_RT, False)
    for at in range(features.bounds[text, WORDS], features.bounds[text, WORDS + 1]):
        key = features.keys[np.uint64(at)]
        words += extend(key, 0) * np.uint64(key != retweet)
    return extend(extend(EMPTY, words), 0) | np.uint64(1)


@step
def _append(room: Members, member: int, features: Features, rows: Rows, text: int) -> None:
    bounds = features.bounds
    first = room.bounds[member - 1, -1] if member else 0
    for family in range(FAMILIES + 1):
        room.bounds[member, family] = first + bounds[text, family] - bounds[text, 0]
    for at in range(bounds[text, -1] - bounds[text, 0]):
        room.rows[np.uint64(first + at)] = rows[np.uint64(bounds[text, 0] + at)]
    # Words have spellings, so in their own order they would be the text.
    _sort(room.rows[first : room.bounds[member, WORDS + 1]])
    valences = features.valences[features.firsts[text] : features.firsts[text + 1]]
    summarise_lexicon(valences, room.lexicon, member)


@step
def _sort(rows: Rows) -> None:
    """Shell sort, which compiles in a fraction of the time that numba's own takes."""
    gap = len(rows)
    while gap > 1:
        gap = 1 if gap < 40 else gap // 3
        for last in range(gap, len(rows)):
            row, at = rows[last], last
            while at >= gap and rows[at - gap] > row:
                rows[at] = rows[at - gap]
                at -= gap
            rows[at] = row
