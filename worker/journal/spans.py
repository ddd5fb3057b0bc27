"""Sets of whole numbers that take memory for each run, not for each member."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Spans(Struct, dict=True, array_like=True):
    """
    >>> (Spans.between(1, 9) - Spans.of([np.array([4, 5, 9])])).runs
    ((1, 3), (6, 8))
    """

    runs: tuple[tuple[int, int], ...] = ()
    """The first and last of each run, in order."""

    @classmethod
    def between(cls, first: int, last: int) -> Self:
        return cls(((first, last),) if first <= last else ())

    @classmethod
    def of(cls, pieces: Iterable[Numbers]) -> Self:
        """The numbers must rise throughout."""
        runs: list[tuple[int, int]] = []
        for numbers in filter(len, pieces):
            gaps = np.flatnonzero(np.diff(numbers) > 1)
            firsts, lasts = numbers[np.append(0, gaps + 1)], numbers[np.append(gaps, -1)]
            if runs and runs[-1][1] + 1 >= firsts[0]:
                firsts[0] = runs.pop()[0]
            runs += zip(firsts.tolist(), lasts.tolist(), strict=True)
        return cls(tuple(runs))

    def __len__(self) -> int:
        return int((self._edges[1::2] - self._edges[::2]).sum())

    def covers(self, numbers: Numbers) -> Flags:
        return np.equal(np.searchsorted(self._edges, numbers, "right") % 2, 1)

    def last(self, count: int) -> Self:
        """The `count` highest members."""
        runs: list[tuple[int, int]] = []
        for first, last in reversed(self.runs):
            if count <= 0:
                break
            runs.append((max(first, last - count + 1), last))
            count -= last - first + 1
        return type(self)(tuple(reversed(runs)))

    def __or__(self, other: Self) -> Self:
        return self._combined(other, np.logical_or)

    def __and__(self, other: Self) -> Self:
        return self._combined(other, np.logical_and)

    def __sub__(self, other: Self) -> Self:
        return self._combined(other, np.greater)

    def _combined(self, other: Self, keeps: Callable[[Flags, Flags], Flags]) -> Self:
        edges = np.union1d(self._edges, other._edges)
        edges = edges[np.diff(keeps(self.covers(edges), other.covers(edges)), prepend=False)]
        return type(self)(tuple(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True)))

    @cached_property
    def _edges(self) -> Numbers:
        """Where each run begins, and where the gap after it does."""
        edges = np.array(self.runs, np.int64).reshape(-1)
        edges[1::2] += 1
        return edges
