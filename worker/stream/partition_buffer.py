"""One assigned input partition: what has been fetched from it but not yet handed on."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worker.kafka.base import ConsumerRecords, Partition

# A partition that stops moving must not hold the others back for long.
_PATIENCE_SECONDS = 5.0


class PartitionBuffer:
    def __init__(self, partition: Partition, position: int, end: int) -> None:
        self.partition = partition
        self.position = position
        """The next offset to fetch."""
        self.end = end
        self.paused = False
        self.watermark = -1
        """No message still to be fetched is taken to be older than this."""
        self.watermarks: NDArray[np.int64] = np.zeros(0, np.int64)
        """The watermark at each waiting message. Unlike producers' times, it never falls."""
        self.bytes = 0
        self.gaps: list[range] = []
        """Offsets that were passed with no message."""
        self._columns: list[list[Any]] = [[] for _ in ConsumerRecords._fields[1:]]
        self._offsets, self._times, *_ = self._columns
        self._moved = time.monotonic()

    def __len__(self) -> int:
        return len(self._offsets)

    @property
    def lag(self) -> int:
        return len(self) + max(0, self.end - self.position)

    @property
    def next_offset(self) -> int:
        """Past all that was handed on, and any transaction markers known to follow it."""
        return int(self._offsets[0]) if self._offsets else self.position

    @property
    def holds_back(self) -> bool:
        """Whether older messages than other buffers hold may still come from here."""
        return self.position < self.end and time.monotonic() - self._moved < _PATIENCE_SECONDS

    @property
    def expects_more(self) -> bool:
        """Whether a fetch is worth waiting for. A single offset is often a transaction marker."""
        return not self.paused and self.position + 1 < self.end and self.holds_back

    def skip_to(self, offset: int) -> None:
        if offset > self.position:
            self.gaps.append(range(self.position, offset))
            self.position = offset

    def add(self, records: ConsumerRecords) -> int:
        """The bytes added."""
        self.skip_to(records.offsets[0])
        for column, values in zip(self._columns, records[1:], strict=True):
            column += values
        self.bytes += (size := records.size())
        self.position = records.offsets[-1] + 1
        self._moved = time.monotonic()
        return size

    def advance_watermark(self) -> None:
        """Over the messages added since the last call."""
        if times := self._times[len(self.watermarks) :]:
            # One message from the future must not make all that follow it look new.
            now = max(self.watermark, int(time.time() * 1000))
            rising = np.maximum.accumulate(np.clip(np.array(times), self.watermark, now))
            self.watermarks = np.concatenate([self.watermarks, rising])
            self.watermark = int(rising[-1])

    def observe_end(self, end: int, newest: int) -> None:
        """`newest` is the highest watermark of all, and was fetched before `end` was measured."""
        if self.position >= self.end or self.paused:
            self._moved = time.monotonic()
        self.end = end
        if self.position >= end:
            self.watermark = max(self.watermark, newest)

    def take(self, count: int) -> ConsumerRecords:
        self.watermarks = self.watermarks[count:]
        return self._remove(slice(count))

    def shrink_to(self, size: int) -> None:
        """Drop the newest messages, to fetch them again later. The oldest always stays."""
        while self.bytes > size and len(self) > 1:
            count = max(1, len(self) * size // self.bytes)
            self.position = self._remove(slice(count, None)).offsets[0]
            self.watermarks = self.watermarks[:count]
            self.watermark = int(self.watermarks[-1])

    def _remove(self, span: slice) -> ConsumerRecords:
        records = ConsumerRecords(self.partition, *(column[span] for column in self._columns))
        for column in self._columns:
            del column[span]
        # Weigh whichever part is the smaller.
        if len(self) < len(records.offsets):
            self.bytes = ConsumerRecords(self.partition, *self._columns).size()
        else:
            self.bytes -= records.size()
        return records
