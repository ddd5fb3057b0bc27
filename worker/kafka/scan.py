"""Reading chosen ranges of several partitions at once."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence

from worker.kafka.base import (
    TIMEOUT_SECONDS,
    Consumer,
    ConsumerRecords,
    KafkaFailureError,
    Partition,
)

_MESSAGES_A_POLL = 10_000
# A seek throws away what was fetched ahead, which costs more than reading past this many.
_WORTH_A_SEEK = 3_000


def scan(
    consumer: Consumer,
    wanted: Mapping[Partition, Sequence[range]],
    on_poll: Callable[[], None] = lambda: None,
) -> Iterator[ConsumerRecords]:
    """Every committed message in these rising ranges, with some of those between and after them.

    The ranges must lie below the partitions' ends. `on_poll` may raise to end a long scan.
    """
    left = {each: deque(filter(None, ranges)) for each, ranges in wanted.items() if any(ranges)}
    if not left:
        return
    positions = {partition: ranges[0].start for partition, ranges in left.items()}
    consumer.assign_all(positions)
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while left:
            on_poll()
            if time.monotonic() > deadline:
                raise KafkaFailureError(f"timed out reading {', '.join(map(str, left))}")
            polled = [each for each in consumer.poll(_MESSAGES_A_POLL, 0.05) if each[0] in left]
            yield from polled
            # Only the consumer's position shows that it has passed transaction markers.
            reached = {records.partition: records.offsets[-1] + 1 for records in polled}
            for partition, offset in (reached or {p: consumer.position(p) for p in left}).items():
                if offset <= positions[partition]:
                    continue
                positions[partition], ranges = offset, left[partition]
                deadline = time.monotonic() + TIMEOUT_SECONDS
                while ranges and ranges[0].stop <= offset:
                    ranges.popleft()
                if not ranges:
                    del left[partition]
                    consumer.pause(partition)
                elif ranges[0].start > offset + _WORTH_A_SEEK:
                    positions[partition] = ranges[0].start
                    consumer.seek(partition, ranges[0].start)
    finally:
        for partition in positions.keys() - left.keys():
            consumer.resume(partition)
        consumer.assign_all({})
