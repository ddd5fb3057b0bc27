"""Names for the kinds of array that kernels pass around."""

import numpy as np
from numpy.typing import NDArray

Letters = NDArray[np.uint32]
Keys = NDArray[np.uint64]
Rows = NDArray[np.uint32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
