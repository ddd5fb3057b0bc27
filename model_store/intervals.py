"""Confidence intervals for a share and for a mean."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]

FEWEST_VALUES = 5
# Student's t at 97.5% as a series in 1 / degrees of freedom; within 0.1% from four degrees on.
_STUDENT_T = np.polynomial.Polynomial([1.95996, 2.37227, 2.82250, 2.55585, 1.58953])


def wilson(right: int, total: int, risk: float = 0.05) -> Interval:
    """Wilson's score interval, which misses the true share about `risk` of the time."""
    z = NormalDist().inv_cdf(1 - risk / 2)
    centre = right + z * z / 2
    reach = z * math.sqrt(right * (total - right) / total + z * z / 4)
    return max(0, (centre - reach) / (total + z * z)), min(1, (centre + reach) / (total + z * z))


def mean_interval(values: NDArray[np.float64]) -> Interval | None:
    """Student's 95% interval, unless there are too few values to judge their spread."""
    if len(values) < FEWEST_VALUES:
        return None
    reach = _STUDENT_T(1 / (len(values) - 1)) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - reach), float(values.mean() + reach)
