"""How often each feature was seen in each class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Flags, Integers, Rows, aligned_zeros
from model_store.kernels.compiler import kernel, step
from model_store.kernels.simd import LANES, load, padded, total

Counts = NDArray[np.int32]

_MAX_COUNT = 2**31 - 1


class Tally(NamedTuple):
    counts: Counts
    """A row for each feature after the empty row 0; a column for each class, then padding."""
    examples: Integers
    """The examples in each class."""
    totals: Integers
    """The sum of each class's counts over the features in use."""
    in_use: Integers
    """One number: the features whose counts add up to at least `min_count`."""
    min_count: int


def tally_of(counts: Counts, examples: Integers, min_count: int) -> Tally:
    """A tally with a copy of `counts`, which has a row a feature and a column a known class."""
    table = aligned_zeros((len(counts) + 1, padded(len(examples))), np.int32)
    table[1:, : counts.shape[1]] = counts
    totals, in_use = np.zeros(len(examples), np.int64), np.zeros(1, np.int64)
    tally = Tally(table, examples.copy(), totals, in_use, min_count)
    keep_only(tally, np.ones(len(counts), np.bool_))
    return tally


@kernel
def keep_only(tally: Tally, kept: Flags) -> None:
    """Close up the kept features' rows in place, and add up the totals afresh."""
    counts, totals, width = tally.counts, tally.totals, tally.counts.shape[1]
    totals[:] = 0
    size = in_use = 0
    for feature in range(len(kept)):
        if kept[feature]:
            size += 1
            for column in range(width):
                counts[size, column] = counts[feature + 1, column]
            if row_sum(counts, size, width) >= tally.min_count:
                in_use += 1
                for column in range(len(totals)):
                    totals[column] += counts[size, column]
    tally.in_use[0] = in_use
    for row in range(size + 1, len(kept) + 1):
        for column in range(width):
            counts[row, column] = 0


def row_sums(counts: Counts) -> Integers:
    return np.einsum("fc->f", counts, dtype=np.int64)  # type: ignore[no-any-return]


def with_room(tally: Tally, size: int, features: int, classes: int) -> Tally:
    """The same tally of `size` features, able to hold `features` and `classes`."""
    rows, width = tally.counts.shape
    if features >= rows or classes > width:
        table = aligned_zeros((4 * features + 1, padded(classes)), np.int32)
        table[: size + 1, :width] = tally.counts[: size + 1]
        tally = tally._replace(counts=table)
    if more := classes - len(tally.examples):
        examples, totals = np.pad(tally.examples, (0, more)), np.pad(tally.totals, (0, more))
        tally = tally._replace(examples=examples, totals=totals)
    return tally


@step
def count_example(tally: Tally, rows: Rows, label: int) -> None:
    counts, totals, min_count = tally.counts, tally.totals, np.float32(tally.min_count)
    tally.examples[label] += 1
    column, added, newly_used = np.uint64(label), 0, 0
    for at in range(len(rows)):
        row = rows[at]
        seen = row_sum(counts, row, counts.shape[1]) + np.float32(1)
        grows = counts[row, column] < _MAX_COUNT
        counts[row, column] += grows
        added += grows & (seen >= min_count)
        newly_used += seen == min_count
        if min_count > 1 and seen == min_count:
            for other in range(len(totals)):
                totals[other] += counts[row, other] - (other == label)
    totals[label] += added
    tally.in_use[0] += newly_used


@step
def take_back(tally: Tally, rows: Rows, label: int, copies: int) -> None:
    """Pruning or forgetting may have taken a count already, so none goes below 0."""
    counts, totals, min_count = tally.counts, tally.totals, np.float32(tally.min_count)
    tally.examples[label] = max(tally.examples[label] - copies, 0)
    column, removed, disused = np.uint64(label), 0, 0
    for at in range(len(rows)):
        row = rows[at]
        seen, taken = row_sum(counts, row, counts.shape[1]), min(counts[row, column], copies)
        counts[row, column] -= taken
        removed += taken * int(seen >= min_count)
        falls_out = (seen >= min_count) & (seen - taken < min_count)
        disused += int(falls_out)
        if min_count > 1 and falls_out:
            for other in range(len(totals)):
                totals[other] -= counts[row, other]
    totals[label] -= removed
    tally.in_use[0] -= disused


@step
def row_sum(counts: Counts, row: int, width: int) -> float:
    """Exact up to 2**24, which is above any minimum count."""
    sums, block = load(counts, row, 0), LANES
    while block < width:
        sums += load(counts, row, block)
        block += LANES
    return total(sums)  # type: ignore[no-any-return]
