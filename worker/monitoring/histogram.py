"""A histogram that takes a whole batch at once; prometheus-client's takes one value a call."""

import numpy as np
from numpy.typing import NDArray
from prometheus_client.utils import floatToGoString

BOUNDS_SECONDS = np.array(
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 10, 60, 600, np.inf]
)


class Histogram:
    def __init__(self) -> None:
        self._counts = np.zeros(len(BOUNDS_SECONDS), np.int64)
        self.sum = 0.0

    def observe(self, seconds: NDArray[np.float64]) -> None:
        buckets = BOUNDS_SECONDS.searchsorted(seconds)
        self._counts += np.bincount(buckets, minlength=len(BOUNDS_SECONDS))
        self.sum += float(seconds.sum())

    def buckets(self) -> list[tuple[str, float]]:
        """Each upper bound, and how many values were at or below it."""
        bounds = map(floatToGoString, BOUNDS_SECONDS)
        return list(zip(bounds, self._counts.cumsum().tolist(), strict=True))
