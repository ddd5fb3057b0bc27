"""The messages of one turn of the loop."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import cast

import numpy as np

from worker.journal.records import Labelled, Source
from worker.kafka.base import ConsumerRecords, Partition
from worker.messages.rows import Rows


class Batch:
    """Columns over several partitions, with the group generation under which they were polled."""

    def __init__(
        self,
        polled: Sequence[ConsumerRecords],
        next_offsets: Mapping[Partition, int],
        topic_ids: Mapping[str, bytes],
        group_metadata: object,
        journal_end: int = 0,
    ) -> None:
        self.next_offsets = next_offsets
        self.group_metadata = group_metadata
        self.journal_end = journal_end
        """Measured after these messages were fetched."""
        self.keys = list(chain.from_iterable(records.keys for records in polled))
        self.values = list(chain.from_iterable(records.values for records in polled))
        self.headers = list(chain.from_iterable(records.headers for records in polled))
        self.times = np.fromiter(chain.from_iterable(records.times for records in polled), np.int64)
        self.has_headers = any(self.headers)
        self.polled = polled
        self._topic_ids = topic_ids

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def sources(self) -> list[str]:
        """TOPIC/PARTITION/OFFSET for each message."""
        sources: list[str] = []
        for records in self.polled:
            prefix = f"{records.partition}/"
            sources += [f"{prefix}{offset}" for offset in records.offsets]
        return sources

    def labelled(self, rows: Rows) -> Labelled:
        """These rows as a journal record: by time, but never out of order within a partition."""
        polled, positions = self.polled, np.array(rows.positions)
        lengths = [len(records.offsets) for records in polled]
        offsets = np.fromiter(chain.from_iterable(records.offsets for records in polled), np.int64)
        record = Labelled(
            [Source(topic, self._topic_ids[topic], number) for (topic, number), *_ in polled],
            np.repeat(np.arange(len(polled)), lengths)[positions].tolist(),
            offsets[positions].tolist(),
            self.times[positions].tolist(),
            rows.ids,
            rows.texts,
            cast("list[str]", rows.labels),
            rows.groups,
            remembered=cast("list[dict[str, str] | None] | None", rows.remembered),
        )
        record.reviews = rows.reviews
        by_partition = np.split(self.times, np.cumsum(lengths)[:-1])
        watermarks = np.concatenate([np.maximum.accumulate(times) for times in by_partition])
        return record.take(np.argsort(watermarks[positions], kind="stable").tolist())
