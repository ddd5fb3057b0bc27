"""Online Newton steps, in the form of a Kalman filter.

Votes are strongly correlated, so plain gradient steps would need many passes. The covariance of the
weights turns each gradient into a step that lands near the best fit so far.
"""

import numpy as np

from model_store.kernels.arrays import Singles
from model_store.kernels.compiler import step
from model_store.kernels.lanes import LANES, load, spread, store, total


@step
def direction(covariance: Singles, inputs: Singles, size: int, out: Singles) -> float:
    """Set out = covariance · inputs, and give inputs · out. Vectors are tables of one row."""
    product = 0.0
    for row in range(size):
        sums = spread(0)
        for block in range(0, size, LANES):
            sums += load(covariance, row, block) * load(inputs, 0, block)
        out[0, row] = total(sums)
        product += out[0, row] * inputs[0, row]
    return max(product, 0.0)


@step
def tighten(
    covariance: Singles, toward: Singles, size: int, gain: float, prior: float, leak: float
) -> None:
    """Subtract gain · toward · towardᵀ, and leak back to the prior so that learning never stops."""
    kept = np.float32(1 - leak)
    for row in range(size):
        for block in range(0, size, LANES):
            known = load(toward, 0, block) * toward[0, row] * gain
            store(covariance, row, block, (load(covariance, row, block) - known) * kept)
        covariance[row, row] += leak * prior
