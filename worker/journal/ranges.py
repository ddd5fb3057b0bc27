"""Ranges of examples as users write them: FROM..TO, in versions or in times."""

import math
import re
from datetime import UTC, datetime
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from model_store.data import Outcome
from model_store.errors import TallybirdError
from worker.journal.replica import Folded

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_MILLISECONDS = 86_400_000


class Range(NamedTuple):
    """Both ends are included, and either may be left open. A date stands for its whole day."""

    first: float
    last: float
    of_times: bool
    text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        ends = [end.strip() for end in text.split("..")]
        of_times = not all(end.isdecimal() for end in ends if end)
        try:
            first, last = ((_milliseconds if of_times else int)(e) if e else None for e in ends)
        except ValueError:
            raise TallybirdError(
                f"cannot read the range {text!r}; write two versions, as in 1001..6000, or two "
                "times, as in 2027-01-02T09:00Z..2027-01-02T09:30Z"
            ) from None
        if last is not None and _DATE.fullmatch(ends[1]):
            last += _DAY_MILLISECONDS - 1
        parsed = cls(
            -math.inf if first is None else first,
            math.inf if last is None else last,
            of_times,
            text,
        )
        if parsed.first > parsed.last:
            raise TallybirdError(f"the range {text!r} ends before it starts; swap its ends")
        return parsed

    def covers(self, folded: Folded) -> NDArray[np.bool_]:
        values = np.array(folded.examples.times) if self.of_times else folded.versions()
        return (self.first <= values) & (values <= self.last)


class Selection:
    """The examples in a range, and later repeats that a rebuild would learn in their place."""

    def __init__(self, within: Range) -> None:
        self._within = within
        self._flags = bytearray()
        self._keys: set[int] = set()

    @property
    def flags(self) -> NDArray[np.bool_]:
        return np.frombuffer(self._flags, bool)

    def extend(self, folded: Folded) -> None:
        flags, (examples, outcomes, _) = self._within.covers(folded), folded
        is_known = np.isin(outcomes, (Outcome.REPEAT, Outcome.CORRECTED))
        for row in np.flatnonzero(flags | is_known).tolist():
            key = hash((examples.ids[row], examples.texts[row]))
            if outcomes[row] == Outcome.REPEAT:
                flags[row] |= key in self._keys
            elif flags[row]:
                self._keys.add(key)
            else:
                self._keys.discard(key)
        self._flags.extend(flags.tobytes())


def _milliseconds(text: str) -> int:
    if text.isdecimal():
        raise ValueError("a version beside a time")
    moment = datetime.fromisoformat(text)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
