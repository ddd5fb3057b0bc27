"""Choosing examples as users do: by a range of versions or times, or by a remembered field."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple, Self

import numpy as np

from model_store.data import Outcome
from model_store.errors import TallybirdError
from worker.journal.history import Folded, applied
from worker.journal.lineage import Skips
from worker.journal.records import Labelled
from worker.journal.spans import Flags, Numbers, Spans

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
        if len(ends) == 1 and ends[0]:
            ends *= 2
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

    def covers(self, folded: Folded) -> Flags:
        values = np.array(folded.examples.times) if self.of_times else folded.versions
        flags = (self.first <= values) & (values <= self.last)
        # The repeats and rejections that follow an example share its version.
        is_one_version = self.first == self.last and not self.of_times
        return flags & applied(folded.outcomes) if is_one_version else flags


class Where(NamedTuple):
    field: str
    value: str
    text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        field, _, value = (part.strip() for part in text.partition("="))
        if not field or not value:
            raise TallybirdError(f"cannot read {text!r}; write FIELD=VALUE, as in author=ann")
        return cls(field, value, text)

    def matches(self, examples: Labelled) -> Flags:
        if examples.remembered is None:
            return np.zeros(len(examples), bool)
        field, value, _ = self
        return np.array(
            [each is not None and each.get(field) == value for each in examples.remembered]
        )

    def covers(self, folded: Folded) -> Flags:
        return self.matches(folded.examples)


def matching_any(conditions: Iterable[Where], examples: Labelled) -> Flags:
    flags = np.zeros(len(examples), bool)
    for condition in conditions:
        flags |= condition.matches(examples)
    return flags


class Selection:
    """The chosen examples. A range also takes the repeats that a rebuild would learn instead."""

    def __init__(self, choice: Range | Where) -> None:
        self.choice = choice
        self._numbers: list[Numbers] = []
        self._versions: list[Numbers] = []
        self._keys: set[int] = set()

    @property
    def skips(self) -> Skips:
        return Skips(Spans.of(self._numbers), Spans.of(self._versions))

    def extend(self, folded: Folded) -> None:
        flags = self.choice.covers(folded)
        if isinstance(self.choice, Range):
            self._add_repeats(folded, flags)
        self._numbers.append(folded.numbers[flags])
        self._versions.append(folded.versions[flags & applied(folded.outcomes)])

    def _add_repeats(self, folded: Folded, flags: Flags) -> None:
        examples, outcomes = folded.examples, folded.outcomes
        is_known = np.isin(outcomes, (Outcome.REPEAT, Outcome.CORRECTED))
        for row in np.flatnonzero(flags | is_known).tolist():
            key = hash((examples.ids[row], examples.texts[row]))
            if outcomes[row] == Outcome.REPEAT:
                flags[row] |= key in self._keys
            elif flags[row]:
                self._keys.add(key)
            else:
                self._keys.discard(key)


def _milliseconds(text: str) -> int:
    if text.isdecimal():
        raise ValueError("a version beside a time")
    moment = datetime.fromisoformat(text)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
