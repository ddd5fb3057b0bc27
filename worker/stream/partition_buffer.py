"""One assigned input partition: what has been fetched from it but not yet handed on."""

import time
from typing import Any

import numpy as np

from worker.kafka.base import ConsumerRecords, Partition

# A partition that stops moving must not hold the others back for long.
_PATIENCE_SECONDS = 5.0


class PartitionBuffer:
    def __init__(self, partition: Partition, position: int) -> None:
        self.partition = partition
        self.position = position
        """The next offset to fetch."""
        self.end = position
        self.paused = False
        self.watermark = -1
        """No message still to be fetched is taken to be older than this."""
        self.watermarks = np.zeros(0, np.int64)
        """The watermark at each waiting message. Unlike producers' times, it never falls."""
        self.sizes = np.zeros(0, np.int64)
        self._columns: list[list[Any]] = [[] for _ in ConsumerRecords._fields[1:]]
        self._moved = time.monotonic()

    def __len__(self) -> int:
        return len(self.watermarks)

    @property
    def lag(self) -> int:
        return len(self) + max(0, self.end - self.position)

    @property
    def next_offset(self) -> int:
        """Past all that was handed on, and any transaction markers known to follow it."""
        offsets = self._columns[0]
        return int(offsets[0]) if offsets else self.position

    @property
    def holds_back(self) -> bool:
        """Whether older messages than other buffers hold may still come from here."""
        return self.position < self.end and time.monotonic() - self._moved < _PATIENCE_SECONDS

    def add(self, records: ConsumerRecords) -> None:
        for column, values in zip(self._columns, records[1:], strict=True):
            column += values
        # One message from the future must not make all that follow it look new.
        times = np.clip(
            np.array(records.times), self.watermark, max(self.watermark, int(time.time() * 1000))
        )
        self.watermarks = np.concatenate([self.watermarks, np.maximum.accumulate(times)])
        sizes = map(len, [value or b"" for value in records.values])
        self.sizes = np.concatenate([self.sizes, np.fromiter(sizes, np.int64, len(records.values))])
        self.watermark = int(self.watermarks[-1])
        self.position = records.offsets[-1] + 1
        self._moved = time.monotonic()

    def observe_end(self, end: int, newest: int) -> None:
        """`newest` is the latest watermark in any buffer, all fetched before `end` was measured."""
        if self.position >= self.end or self.paused:
            self._moved = time.monotonic()
        self.end = end
        if self.position >= end:
            self.watermark = max(self.watermark, newest)

    def take(self, count: int) -> ConsumerRecords:
        records = ConsumerRecords(self.partition, *(column[:count] for column in self._columns))
        for column in self._columns:
            del column[:count]
        self.watermarks, self.sizes = self.watermarks[count:], self.sizes[count:]
        return records
