"""Tells when a tweet that is not in the index will not turn up in it either."""

import time
from collections.abc import Sequence
from contextlib import closing

from worker.kafka.base import Commit, Partition
from worker.verdicts.queue import VerdictQueue
from worker.verdicts.topic_reader import TopicReader

PATIENCE_SECONDS = 10.0
"""How much later than its verdict a tweet may be sent."""


class Horizon:
    """A time up to which the whole group has dealt with its input, bar the verdicts.

    No verdict holds a worker back, so this is always reached, whoever else is waiting.
    """

    def __init__(self, reader: TopicReader, inputs: Sequence[str]) -> None:
        self._reader = reader
        self._inputs = inputs
        self._reached = 0.0
        self._aim: tuple[float, dict[Partition, int]] | None = None

    def has_passed(self, seen: float) -> bool:
        """Whether a verdict that has waited since then has waited long enough."""
        return seen + PATIENCE_SECONDS <= self._reached

    def advance(self, seen: float) -> None:
        """Try to pass this time. The index must catch up afterwards."""
        now = time.time()
        if self.has_passed(seen) or now < seen + PATIENCE_SECONDS:
            return
        if self._aim is None:
            self._aim = now, self._reader.cluster.ends(self._reader.partitions(self._inputs))
        aimed_at, ends = self._aim
        if not self._is_any_unread(ends):
            self._reached, self._aim = aimed_at, None

    def _is_any_unread(self, ends: dict[Partition, int]) -> bool:
        """Offsets alone cannot tell: a partition may end in transaction markers."""
        commits = self._reader.consumer.commits(list(ends))
        unread = {
            each: [range(VerdictQueue.resumed(commits.get(each, Commit(0, "")), 0, 0).read, end)]
            for each, end in ends.items()
        }
        with closing(self._reader.read(unread)) as polled:
            return any(records.offsets[0] < ends[records.partition] for records in polled)
