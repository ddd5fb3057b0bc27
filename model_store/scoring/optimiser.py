"""Minimising a convex loss by preconditioned L-BFGS.

Nothing here goes through BLAS, whose sums depend on the processor and on its number of threads.
"""

from collections.abc import Callable

import numpy as np

from model_store.kernels.arrays import Doubles, Singles
from model_store.kernels.compiler import brief_kernel, kernel
from model_store.kernels.simd import LANES, blocks, load, load_doubles, store

_MOST_EVALUATIONS = 50
_REMEMBERED_STEPS = 8
_ROWS_AT_ONCE = 16
_SUFFICIENT_DECREASE = 1e-4


def minimise(
    loss_and_gradient: Callable[[Doubles], tuple[float, Doubles]],
    precondition: Callable[[Doubles], Doubles],
    start: Doubles,
    tolerance: float,
) -> Doubles:
    """Step until the next promises to gain less than `tolerance`. The loss never rises."""
    point, (loss, gradient) = start, loss_and_gradient(start)
    history: list[tuple[Doubles, Doubles, float]] = []
    step = -precondition(gradient)
    for _ in range(_MOST_EVALUATIONS):
        slope = dot(gradient, step)
        if not slope < -tolerance:
            break
        new_loss, new_gradient = loss_and_gradient(point + step)
        if not new_loss <= loss + _SUFFICIENT_DECREASE * slope:
            step = step / 3
            continue
        change = new_gradient - gradient
        if (curvature := dot(step, change)) > 0:
            history = [*history[1 - _REMEMBERED_STEPS :], (step, change, curvature)]
        point, loss, gradient = point + step, new_loss, new_gradient
        step = -_newton_step(gradient, history, precondition)
    return point


def _newton_step(
    gradient: Doubles,
    history: list[tuple[Doubles, Doubles, float]],
    precondition: Callable[[Doubles], Doubles],
) -> Doubles:
    """The two-loop recursion: the inverse curvature that the steps have shown, times `gradient`."""
    amounts = []
    for step, change, curvature in reversed(history):
        amounts.append(dot(step, gradient) / curvature)
        gradient = gradient - amounts[-1] * change
    direction = precondition(gradient)
    for step, change, curvature in history:
        direction += (amounts.pop() - dot(change, direction) / curvature) * step
    return direction


@brief_kernel
def dot(first: Doubles, second: Doubles) -> float:
    product = 0.0
    for at in range(len(first)):
        product += first[at] * second[at]
    return product


@kernel
def inverse_curvature(inputs: Singles, scale: float, variances: Doubles) -> Doubles:
    """(scale · inputsᵀ inputs + diag(1 / variances))⁻¹.

    The inputs must be a whole number of registers wide.
    """
    size = len(variances)
    gram, matrix = np.zeros((size, size), np.float32), np.empty((size, size))
    for top in range(0, len(inputs), _ROWS_AT_ONCE):
        for down in range(size):
            for block in range(down - down % LANES, size, LANES):
                sums = load(gram, down, block)
                for row in range(top, min(top + _ROWS_AT_ONCE, len(inputs))):
                    sums += load(inputs, row, block) * inputs[np.uint64(row), np.uint64(down)]
                store(gram, down, block, sums)
    for down in range(size):
        for across in range(size):
            matrix[down, across] = scale * gram[min(down, across), max(down, across)]
        # Also outweighs the rounding of the sums, which could leave the matrix indefinite.
        matrix[down, down] += 1 / variances[down] + 1e-5 * matrix[down, down]
    invert(matrix)
    return matrix


@kernel
def invert(matrix: Doubles) -> None:
    """Gauss-Jordan elimination in place, of a positive definite matrix of whole registers."""
    size = len(matrix)
    scaled = np.empty((1, size))
    for pivot in range(size):
        divisor, matrix[pivot, pivot] = matrix[pivot, pivot], 1.0
        for block in blocks(matrix):
            store(scaled, 0, block, load_doubles(matrix, pivot, block) / divisor)
        for down in range(size):
            factor, matrix[down, pivot] = matrix[down, pivot], 0.0
            for block in blocks(matrix):
                line = load_doubles(scaled, 0, block)
                rest = line if down == pivot else load_doubles(matrix, down, block) - line * factor
                store(matrix, down, block, rest)
