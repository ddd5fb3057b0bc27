"""Reading back what Kafka still holds, on clients that the worker's loop does not use."""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError

from worker.kafka.base import ConsumerRecords, Partition
from worker.kafka.cluster import Cluster
from worker.kafka.scan import scan


class TopicReader:
    """Raises `CancelledError` soon after `stopping` is set."""

    def __init__(self, cluster: Cluster, stopping: threading.Event) -> None:
        self.cluster = cluster
        # It never subscribes, so it can read the group's offsets without being a member.
        self.consumer = cluster.consumer(in_group=True)
        self._stopping = stopping

    def close(self) -> None:
        self.consumer.close()

    def partitions(self, topics: Collection[str]) -> list[Partition]:
        return [each for topic in self.cluster.topics(topics).values() for each in topic.partitions]

    def read(self, wanted: Mapping[Partition, Sequence[range]]) -> Generator[ConsumerRecords]:
        """As `scan`, leaving out whatever has been deleted."""
        if not wanted:
            return
        topics = {partition.topic for partition in wanted}
        held = [partition for partition in self.partitions(topics) if partition in wanted]
        starts, ends = self.cluster.starts(held), self.cluster.high_watermarks(held)
        ranges = {
            each: [range(max(r.start, starts[each]), min(r.stop, ends[each])) for r in wanted[each]]
            for each in held
        }
        yield from scan(self.consumer, ranges, self._require_running)

    def fetch(self, places: Iterable[tuple[Partition, int]]) -> Iterator[ConsumerRecords]:
        """Only the messages at these offsets."""
        offsets = defaultdict(list)
        for partition, offset in sorted(set(places)):
            offsets[partition].append(offset)
        wanted = {each: [range(at, at + 1) for at in offsets[each]] for each in offsets}
        for records in self.read(wanted):
            among, polled = offsets[records.partition], records.offsets
            near = among[bisect_left(among, polled[0]) : bisect_left(among, polled[-1] + 1)]
            rows = [row for at in near if polled[row := bisect_left(polled, at)] == at]
            if rows:
                columns: list[list] = [[each[row] for row in rows] for each in records[1:]]  # type: ignore[type-arg]
                yield ConsumerRecords(records.partition, *columns)

    def _require_running(self) -> None:
        if self._stopping.is_set():
            raise CancelledError
