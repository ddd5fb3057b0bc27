"""The messages of one turn of the loop."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeVar, cast

import numpy as np

from worker.journal.records import Labelled, Source
from worker.kafka.base import Partition, Run
from worker.messages.rows import Rows

T = TypeVar("T")


def pick(column: list[T], rows: Rows) -> list[T]:
    """The entries of a batch's column that belong to these rows."""
    if isinstance(positions := rows.positions, range):
        return column[positions.start : positions.stop]
    return list(map(column.__getitem__, positions))


class Batch:
    """Columns over several partitions, with the group generation under which they were polled."""

    def __init__(
        self,
        runs: Sequence[Run],
        next_offsets: Mapping[Partition, int],
        topic_ids: Mapping[str, bytes],
        membership: object,
    ) -> None:
        self.next_offsets = next_offsets
        self.membership = membership
        self.keys = list(chain.from_iterable(run.keys for run in runs))
        self.values = list(chain.from_iterable(run.values for run in runs))
        self.headers = list(chain.from_iterable(run.headers for run in runs))
        self.times = np.fromiter(chain.from_iterable(run.times for run in runs), np.int64)
        self.has_headers = any(self.headers)
        self._runs = runs
        self._topic_ids = topic_ids

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def sources(self) -> list[str]:
        """TOPIC/PARTITION/OFFSET for each message."""
        sources: list[str] = []
        for run in self._runs:
            prefix = f"{run.partition}/"
            sources += [f"{prefix}{offset}" for offset in run.offsets]
        return sources

    def labelled(self, rows: Rows) -> Labelled:
        """These rows as a journal record: by time, but never out of order within a partition."""
        runs, positions = self._runs, np.array(rows.positions)
        lengths = [len(run.offsets) for run in runs]
        offsets = np.fromiter(chain.from_iterable(run.offsets for run in runs), np.int64)
        record = Labelled(
            [Source(topic, self._topic_ids[topic], number) for (topic, number), *_ in runs],
            np.repeat(np.arange(len(runs)), lengths)[positions].tolist(),
            offsets[positions].tolist(),
            self.times[positions].tolist(),
            rows.ids,
            rows.texts,
            cast("list[str]", rows.labels),
            rows.groups,
        )
        by_run = np.split(self.times, np.cumsum(lengths)[:-1])
        clocks = np.concatenate([np.maximum.accumulate(times) for times in by_run])
        return record.take(np.argsort(clocks[positions], kind="stable").tolist())
