"""The kinds of array that kernels pass around."""

import math

import numpy as np
from numpy.typing import NDArray

Letters = NDArray[np.uint32]
Keys = NDArray[np.uint64]
Rows = NDArray[np.uint32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Vectors = NDArray[np.int8]
"""A row for each text. Without an encoder there are no columns."""


_CACHE_LINE = 64


def aligned_zeros[Number: np.generic](
    shape: tuple[int, ...], dtype: type[Number]
) -> NDArray[Number]:
    """No eight values that are loaded together straddle two cache lines.

    Pages that are never written take no memory.
    """
    size = math.prod(shape)
    cells = np.zeros(size + _CACHE_LINE, dtype)
    skip = -cells.ctypes.data % _CACHE_LINE // cells.itemsize
    return cells[skip : skip + size].reshape(shape)
