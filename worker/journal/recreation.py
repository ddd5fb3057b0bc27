"""Telling a recreated input from its namesake, on a broker that gives topics no id."""

from collections.abc import Iterator
from contextlib import closing

from worker.journal.cursor import Cursor
from worker.journal.records import Labelled, ResetMark
from worker.kafka.base import Partition
from worker.kafka.cluster import Cluster
from worker.kafka.scan import scan


def stale_marks(cluster: Cluster, cursor: Cursor, labelled: Labelled) -> Iterator[ResetMark]:
    """Resets for the marks that would drop these examples as replays, although they are new."""
    for index, source in enumerate(labelled.sources):
        if any(source.topic_id) or index not in labelled.source_indexes:
            continue
        mark, time = cursor.mark_of(source)
        is_below = labelled.offsets[labelled.source_indexes.index(index)] <= mark
        if is_below and _is_gone(cluster, Partition(source.topic, source.partition), mark, time):
            yield ResetMark(source, (mark, time))


def _is_gone(cluster: Cluster, partition: Partition, offset: int, time: int | None) -> bool:
    """Whether the partition ends before the marked message, or has another in its place."""
    if cluster.high_watermarks([partition])[partition] <= offset:
        return True
    with closing(cluster.consumer()) as consumer:
        times = {
            at: found
            for records in scan(consumer, {partition: [range(offset, offset + 1)]})
            for at, found in zip(records.offsets, records.times, strict=True)
        }
    if offset in times:
        return time is not None and times[offset] != time
    # Only compaction takes a single message; otherwise a transaction's marker is in its place.
    return "compact" not in cluster.topic_config(partition.topic).get("cleanup.policy", "compact")
