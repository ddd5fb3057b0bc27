"""Online Newton steps, in the form of a Kalman filter.

Votes are strongly correlated, so plain gradient steps would need many passes. The covariance of the
weights turns each gradient into a step that lands near the best fit so far.
"""

import numpy as np

from model_store.kernels.arrays import Singles
from model_store.kernels.compiler import step
from model_store.kernels.simd import LANES, Lanes, load, spread, store, total

Four = tuple[float, float, float, float]


@step
def four_from(vector: Singles, at: int) -> Four:
    return vector[0, at], vector[0, at + 1], vector[0, at + 2], vector[0, at + 3]


@step
def weighted_rows(table: Singles, row: int, block: int, weights: Four) -> Lanes:
    """Four rows, added in pairs so that few additions wait for another."""
    upper = load(table, row, block) * weights[0] + load(table, row + 1, block) * weights[1]
    lower = load(table, row + 2, block) * weights[2] + load(table, row + 3, block) * weights[3]
    return upper + lower


@step
def direction(covariance: Singles, inputs: Singles, size: int, out: Singles) -> float:
    """Set out = covariance · inputs, and give inputs · out. Vectors are tables of one row."""
    for block in range(0, size, LANES):
        store(out, 0, block, spread(0))
    # The covariance is symmetric, so the product is a weighted sum of its rows: four at a time.
    for row in range(0, size, 4):
        weights = four_from(inputs, row)
        for block in range(0, size, LANES):
            sums = weighted_rows(covariance, row, block, weights)
            store(out, 0, block, load(out, 0, block) + sums)
    products = spread(0)
    for block in range(0, size, LANES):
        products += load(out, 0, block) * load(inputs, 0, block)
    return max(float(total(products)), 0.0)


@step
def tighten(
    covariance: Singles, toward: Singles, size: int, gain: float, prior: float, leak: float
) -> None:
    """Subtract gain · toward · towardᵀ, and leak back to the prior so that learning never stops."""
    kept = np.float32(1 - leak)
    for row in range(size):
        along = spread(toward[0, row])
        for block in range(0, size, LANES):
            known = load(toward, 0, block) * along * gain
            store(covariance, row, block, (load(covariance, row, block) - known) * kept)
        covariance[row, row] += leak * prior
