"""Ridge regression from vectors to classes, solved from exact sums.

With x a vector less the mean of all, and y_c 1 for its class c and otherwise 0:

    shift_c(x) = xᵀ (Σ xxᵀ + λI)⁻¹ Σ x·y_c      how far x moves class c's chance from its share

These are the directions of a shrunk linear discriminant. Every product that goes through BLAS is of
whole numbers that a double holds exactly, so no processor or batch changes a bit of the result.
"""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Doubles, Integers, Vectors
from model_store.kernels.simd import padded
from model_store.scoring.optimiser import invert

# What one example weighs in the sums, so that halving loses next to nothing of it.
UNIT = 1024
_PRECISION = 2.0**24
# Near copies are left out as if they were exact ones, which must not remove more than is there.
_MOST_LEVERAGE = 0.9


class Moments(NamedTuple):
    """Of vectors that end in an added 1, so that last columns count the examples."""

    sums: Integers
    """A row for each class."""
    scatter: Integers
    """The sum of every vector's outer product with itself. No label changes it."""

    def learn(self, vectors: Vectors, labels: Integers, old_labels: Integers) -> None:
        """A correction moves its vector from one class to the other."""
        rows, columns = with_ones(vectors), np.arange(len(self.sums))[:, np.newaxis]
        moves, new = (labels == columns) * 1.0 - (old_labels == columns), rows[old_labels < 0]
        self.sums[:] += UNIT * (moves @ rows).astype(np.int64)
        self.scatter[:] += UNIT * (new.T @ new).astype(np.int64)

    @property
    def examples(self) -> float:
        return float(self.scatter[-1, -1] / UNIT)

    @property
    def sizes(self) -> Doubles:
        """A correction may take back an example that was halved since."""
        return np.maximum(self.sums[:, -1] / UNIT, 0)

    @property
    def mean(self) -> Doubles:
        return np.asarray(self.scatter[-1, :-1] / max(self.scatter[-1, -1], 1))


class Ridge:
    def __init__(self, moments: Moments, penalty: float) -> None:
        """λ is `penalty` times the vectors' mean squared distance from their mean."""
        mean, size = moments.mean, len(moments.mean)
        self._mean, self._examples = mean, max(moments.examples, 1)
        matrix = np.eye(padded(size))
        spread = moments.scatter[:-1, :-1] / UNIT - moments.examples * np.outer(mean, mean)
        ridge = penalty * max(np.trace(spread) / self._examples, size)
        matrix[:size, :size] += spread / ridge
        invert(matrix)
        self._inverse = matrix[:size, :size] / ridge
        centred = (moments.sums[:, :-1] - np.outer(moments.sums[:, -1], mean)) / UNIT
        self.directions = through(mean, np.einsum("cd,ed->ce", centred, self._inverse))
        """A row for each class: `project` gives the shifts."""

    def leverages(self, vectors: Vectors) -> Doubles:
        """How much of its own label each vector gets back."""
        turned = project(vectors, through(self._mean, self._inverse))
        return np.asarray(np.einsum("nd,nd->n", turned, vectors - self._mean) + 1 / self._examples)


def chances_without(chances: Doubles, leverages: Doubles, copies: Integers) -> Doubles:
    """The fitted chances had the `copies` not been learned: (ŷ − h·Σy) / (1 − h·copies)."""
    count = copies.sum(axis=1)
    each = np.minimum(leverages, _MOST_LEVERAGE / count)
    return np.asarray((chances - each[:, np.newaxis] * copies) / (1 - each * count)[:, np.newaxis])


def through(origin: Doubles, directions: Doubles) -> Doubles:
    """The directions with a last column by which `origin` is projected to 0."""
    return np.column_stack([directions, -np.einsum("cd,d->c", directions, origin)])


def project(vectors: Vectors, directions: Doubles) -> Doubles:
    slopes, offsets = directions[:, :-1], directions[:, -1]
    scales = _PRECISION / np.maximum(abs(slopes).max(axis=1), 1e-30)
    whole = np.rint(slopes * scales[:, np.newaxis])
    return np.asarray(vectors.astype(np.float64) @ whole.T / scales + offsets)


def with_ones(vectors: Vectors) -> Doubles:
    return np.column_stack([vectors, np.ones(len(vectors))])
