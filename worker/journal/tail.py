"""Reading the journal forwards, on one connection."""

import time
from collections import deque
from collections.abc import Iterator

from worker.journal import records
from worker.journal.records import Entry
from worker.kafka.base import TIMEOUT_SECONDS, KafkaFailureError, Partition
from worker.kafka.cluster import Cluster

_RECORDS_A_POLL = 16


class Tail:
    def __init__(self, cluster: Cluster, partition: Partition, start: int) -> None:
        self._partition = partition
        self._consumer = cluster.consumer()
        self._consumer.assign(partition, start)
        self._fetched: deque[tuple[int, bytes | None]] = deque()
        self._position = start

    def read(self, start: int, end: int) -> Iterator[Entry]:
        """The records from `start` up to `end`. `start` never falls from one call to the next."""
        if self._position + _RECORDS_A_POLL < start < end:
            self._consumer.seek(self._partition, start)
            self._position = start
        while start < end and (self._fetched or self._fetch(end)):
            offset, value = self._fetched[0]
            if offset >= end:
                return
            self._fetched.popleft()
            if offset >= start:
                yield offset, records.decode(value)

    def close(self) -> None:
        self._consumer.close()

    def _fetch(self, end: int) -> bool:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._position < end and not self._fetched:
            if time.monotonic() > deadline:
                raise KafkaFailureError(f"timed out reading the journal {self._partition.topic}")
            for run in self._consumer.poll(_RECORDS_A_POLL, 0.2):
                self._fetched.extend(zip(run.offsets, run.values, strict=True))
            self._position = max(self._position, self._consumer.position(self._partition))
        return bool(self._fetched)
