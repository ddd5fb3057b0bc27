"""Step 1: the group's input, merged across partitions by time."""

import logging
import time
from collections.abc import Callable, Mapping

import numpy as np

from worker.kafka.base import (
    PREFETCH_MESSAGES,
    TIMEOUT_SECONDS,
    Commit,
    Consumer,
    KafkaFailureError,
    Partition,
)
from worker.kafka.cluster import MAX_RECORD_BYTES, Cluster
from worker.stream.batch import Batch
from worker.stream.partition_buffer import PartitionBuffer

# Large enough to make a transaction's cost small. Much larger takes a worker past 400 MB.
BATCH_MESSAGES = 16_000
BATCH_BYTES = 16 << 20
# On a slow link a full batch would outlast its transaction every time, so batches follow the pace.
_BATCH_SECONDS = 2.0
_FIRST_BATCH_MESSAGES = 1000
_WAITING_MESSAGES = 50_000
_WAITING_BYTES = 4 * BATCH_BYTES
_PREFETCH_BYTES = 256 << 20
_POLL_SECONDS = 0.25
_COLLECT_SECONDS = 0.5
_IDLE_MEASURE_SECONDS = 1.0

log = logging.getLogger(__name__)


class Intake:
    """Hands on a message only when no assigned partition can still hold an older one.

    Clients fetch a backlog in large pieces, partition by partition, which would let tweets run
    ahead of the labels that were sent before them.
    """

    def __init__(
        self,
        cluster: Cluster,
        consumer: Consumer,
        topic_ids: Mapping[str, bytes],
        journal: Partition,
        on_expired: Callable[[int], None],
        on_assigned: Callable[[Mapping[Partition, Commit]], Mapping[Partition, int]],
    ) -> None:
        """`on_assigned` is told the group's offsets, and answers where reading goes on."""
        self._cluster = cluster
        self._consumer = consumer
        self._topic_ids = topic_ids
        self._journal = journal
        self._journal_end = 0
        self._on_expired = on_expired
        self._on_assigned = on_assigned
        self._buffers: dict[Partition, PartitionBuffer] = {}
        self._group_metadata: object = None
        self._rebalances = 0
        self._rebalanced = time.monotonic()
        self._ends_measured = 0.0
        self._has_more = False
        """Whether another batch as large as the last is due, with no need to fetch."""
        self._limit = _FIRST_BATCH_MESSAGES
        self._message_bytes = 0
        """The mean size of the messages last fetched; 0 before the first."""

    @property
    def lag(self) -> int:
        return sum(buffer.lag for buffer in self._buffers.values())

    @property
    def has_joined(self) -> bool:
        return self._group_metadata is not None

    def poll(self) -> Batch:
        if self._has_more:
            self.keep_alive()
        else:
            self._collect()
        for buffer in self._buffers.values():
            buffer.advance_watermark()
        if self._waiting() or time.monotonic() - self._ends_measured > _IDLE_MEASURE_SECONDS:
            self._measure_ends()
        self._report_expired()
        polled = [buffer.take(count) for buffer, count in self._due() if count]
        self._throttle()
        offsets = {
            records.partition: self._buffers[records.partition].next_offset for records in polled
        }
        return Batch(polled, offsets, self._topic_ids, self._group_metadata, self._journal_end)

    def pace(self, batch: Batch, seconds: float) -> None:
        """Size the next batch by how long this one took."""
        affordable = int(len(batch) * _BATCH_SECONDS / seconds)
        self._limit = min(max(affordable, _FIRST_BATCH_MESSAGES), BATCH_MESSAGES)

    def keep_alive(self) -> None:
        self._fetch(1, 0)

    def still_owns(self, batch: Batch) -> bool:
        return batch.group_metadata is self._group_metadata

    def _waiting(self) -> int:
        return sum(map(len, self._buffers.values()))

    def _waiting_bytes(self) -> int:
        return sum(buffer.bytes for buffer in self._buffers.values())

    def _collect(self) -> None:
        """Fetch up to a batch. Once some has come, wait only for what is known to follow."""
        self._resume_empty()
        wanted, most_bytes = BATCH_MESSAGES, self._waiting_bytes() + BATCH_BYTES
        seconds = 0.02 if self._waiting() else _POLL_SECONDS
        deadline = time.monotonic() + _COLLECT_SECONDS
        while count := self._fetch(wanted, seconds):
            wanted -= count
            if wanted <= 0 or self._waiting_bytes() >= most_bytes or time.monotonic() > deadline:
                return
            expects_more = any(buffer.expects_more for buffer in self._buffers.values())
            seconds = _POLL_SECONDS if expects_more else 0

    def _fetch(self, limit: int, seconds: float) -> int:
        affordable = 1 + BATCH_BYTES // (self._message_bytes or MAX_RECORD_BYTES)
        polled = self._consumer.poll(min(limit, affordable), seconds)
        if self._rebalances != self._consumer.rebalances:
            self._start_over()
            return 0
        if self._consumer.assignment is None:
            self._require_timely_join()
        count = size = 0
        for records in polled:
            buffer = self._buffers[records.partition]
            if records.offsets[0] < buffer.position:
                raise KafkaFailureError(f"the offsets of {records.partition} went backwards")
            count += len(records.offsets)
            size += buffer.add(records)
        if count:
            self._message_bytes = 1 + size // count
        return count

    def _require_timely_join(self) -> None:
        """A client that has lost track of its join goes on polling as if the input were idle."""
        waited = time.monotonic() - self._rebalanced
        if waited > self._cluster.longest_rebalance_seconds + TIMEOUT_SECONDS:
            raise KafkaFailureError(f"could not join the consumer group in {waited:.0f} s")

    def _start_over(self) -> None:
        """After a rebalance, drop all that was fetched and resume from the committed offsets."""
        self._rebalances, self._rebalanced = self._consumer.rebalances, time.monotonic()
        self._buffers, self._group_metadata, self._has_more = {}, None, False
        if (partitions := self._consumer.assignment) is None:
            self._on_assigned({})
            return
        log.info("Assigned %s", ", ".join(map(str, partitions)) or "no partitions")
        self._group_metadata = self._consumer.group_metadata()
        committed = self._consumer.commits(partitions)
        starts, ends = self._cluster.starts(partitions), self._cluster.ends(partitions)
        positions = self._on_assigned({p: Commit(at, "") for p, at in starts.items()} | committed)
        for partition, start in starts.items():
            buffer = self._buffers[partition] = PartitionBuffer(
                partition, positions[partition], ends[partition]
            )
            if buffer.position > ends[partition]:
                log.warning("%s ends before the group's offset; reading it anew", partition)
                buffer.position = start
            buffer.skip_to(start)
            self._consumer.resume(partition)
            self._consumer.seek(partition, buffer.position)

    def _report_expired(self) -> None:
        """Of the offsets that brought no message, those below a partition's start were deleted."""
        if partitions := [partition for partition, each in self._buffers.items() if each.gaps]:
            for partition, start in self._cluster.starts(partitions).items():
                gaps = self._buffers[partition].gaps
                if count := sum(len(range(gap.start, min(gap.stop, start))) for gap in gaps):
                    log.error("%d offsets of %s expired before they were read", count, partition)
                    self._on_expired(count)
                gaps.clear()

    def _measure_ends(self) -> None:
        """Measure the ends, and check that what was fetched came from the topics we know."""
        found = self._cluster.topics(self._topic_ids)
        for name, identity in self._topic_ids.items():
            if name not in found or found[name].id != identity:
                raise KafkaFailureError(f"the topic {name} was deleted or recreated")
        ends = self._cluster.ends([self._journal, *self._buffers])
        self._journal_end, self._ends_measured = ends[self._journal], time.monotonic()
        newest = max((buffer.watermark for buffer in self._buffers.values()), default=-1)
        for partition, buffer in self._buffers.items():
            if buffer.position < ends[partition] and not buffer.paused:
                # Transaction markers and aborted messages take offsets but are never delivered.
                buffer.skip_to(self._consumer.position(partition))
            buffer.observe_end(ends[partition], newest)

    def _due(self) -> list[tuple[PartitionBuffer, int]]:
        """How many messages each buffer hands on: the oldest, up to the lowest watermark."""
        buffers = [buffer for buffer in self._buffers.values() if len(buffer)]
        self._has_more = False
        if not buffers:
            return []
        watermarks = np.concatenate([buffer.watermarks for buffer in buffers])
        order = np.argsort(watermarks, kind="stable")
        slowest = [buffer.watermark for buffer in self._buffers.values() if buffer.holds_back]
        due = int(np.count_nonzero(watermarks <= min(slowest))) if slowest else len(watermarks)
        owners = np.repeat(np.arange(len(buffers)), list(map(len, buffers)))
        owners = owners[order[: min(due, self._limit)]]
        sizes = np.array([buffer.bytes / len(buffer) for buffer in buffers])[owners]
        count = min(len(sizes), int(np.searchsorted(np.cumsum(sizes), BATCH_BYTES)) + 1)
        self._has_more = due >= 2 * count > 0
        counts = np.bincount(owners[:count], minlength=len(buffers)).tolist()
        return list(zip(buffers, counts, strict=True))

    def _throttle(self) -> None:
        """While too much is waiting, fetch only for the buffers that have run dry."""
        is_overweight = self._waiting_bytes() > _WAITING_BYTES
        is_full = is_overweight or self._waiting() > _WAITING_MESSAGES
        # Huge messages are fetched only during a poll, which can weigh them.
        may_prefetch = self._message_bytes * min(self.lag, PREFETCH_MESSAGES) <= _PREFETCH_BYTES
        for buffer in self._buffers.values():
            if not buffer.paused and (not may_prefetch or (is_full and len(buffer))):
                self._consumer.pause(buffer.partition)
                buffer.paused = True
            if is_overweight:
                # Or each of a hundred partitions would keep a batch of its own.
                buffer.shrink_to(_WAITING_BYTES // len(self._buffers))
        if may_prefetch:
            self._resume_empty()

    def _resume_empty(self) -> None:
        for partition, buffer in self._buffers.items():
            if buffer.paused and not len(buffer):
                self._consumer.resume(partition)
                self._consumer.seek(partition, buffer.position)
                buffer.paused = False
