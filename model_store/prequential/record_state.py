"""A structured record as plain numbers and arrays under the names of its fields, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def fields_of(records: NDArray[Any]) -> Any:
    """Of an array of one record. Arrays are copied, less the zeros at their ends."""
    if records.dtype.names:
        return {name: fields_of(records[name]) for name in records.dtype.names}
    if records.ndim == 1:
        return records.item()
    used = (slice(places.max(initial=-1) + 1) for places in np.nonzero(records[0]))
    return records[0][tuple(used)].copy()


def fill(records: NDArray[Any], stored: Any) -> None:
    """Fields that are not stored stay 0, and those that are no longer known are passed over."""
    if records.dtype.names:
        if not isinstance(stored, Mapping):
            raise TypeError("a record is not a map")
        for name in stored.keys() & set(records.dtype.names):
            fill(records[name], stored[name])
    else:
        place: Any = (0, *map(slice, np.shape(stored)))
        records[place] = stored
