"""The journal as a Kafka topic: one partition, kept for ever."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cached_property
from typing import Self

from model_store.errors import TallybirdError
from worker.journal import records
from worker.journal.cursor import Cursor
from worker.journal.records import Blob, Chunk, Entry, Labelled, Record, Restore
from worker.journal.tail import Tail
from worker.kafka.base import Partition, Producer
from worker.kafka.cluster import Cluster, Topic

REQUIRED_CONFIG = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
# The longest example that the decoder lets through must fit in one record.
_MIN_RECORD_BYTES = 500_000
_FRAMING_BYTES = 10_000


def journal_faults(topic: Topic, config: Mapping[str, str]) -> list[str]:
    """What would make this topic lose or reorder examples."""
    if not config:
        return ["its retention cannot be checked without the DescribeConfigs permission"]
    faults = [
        f"{name} is {config.get(name)}, not {value}"
        for name, value in REQUIRED_CONFIG.items()
        if config.get(name) != value
    ]
    if int(config.get("max.message.bytes", _MIN_RECORD_BYTES)) < _MIN_RECORD_BYTES:
        faults.append(f"max.message.bytes is below {_MIN_RECORD_BYTES}")
    if len(topic.partitions) != 1:
        faults.append(f"it has {len(topic.partitions)} partitions, not 1")
    return faults


class Journal:
    """With `create`, a missing topic is made and an existing one is checked before any write."""

    def __init__(self, cluster: Cluster, name: str, *, create: bool) -> None:
        self.name = name
        self.partition = Partition(name, 0)
        self._cluster = cluster
        self._open_producer: Producer | None = None
        if create:
            topic = cluster.ensure_topic(name, 1, REQUIRED_CONFIG)
            if faults := journal_faults(topic, cluster.topic_config(name)):
                raise TallybirdError(
                    f"the journal {name} is unsafe: {'; '.join(faults)}. Change the topic, or "
                    "name another with --journal"
                )
        elif found := cluster.topics([name]):
            topic = found[name]
        else:
            raise TallybirdError(f"there is no journal {name}; check --group or --journal")
        self.topic_id = topic.id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._open_producer:
            self._open_producer.close()

    def start(self) -> int:
        return self._cluster.starts([self.partition])[self.partition]

    def end(self) -> int:
        return self._cluster.ends([self.partition])[self.partition]

    def tail(self, start: int) -> Tail:
        return Tail(self._cluster, self.partition, start)

    def read(self, start: int, end: int | None = None) -> Iterator[Entry]:
        """The records from `start` up to `end`, by default the present end."""
        self._require_from(start)
        with closing(self.tail(start)) as tail:
            yield from tail.read(start, self.end() if end is None else end)

    def beginning(self) -> tuple[int, Restore] | None:
        """The record that began the journal, with its offset. None while the journal is new."""
        for offset, record in self.read(0):
            if isinstance(record, Restore) and record.begins:
                return offset, record
            if not isinstance(record, Chunk):
                raise TallybirdError(
                    f"the topic {self.name} holds messages but is no Tallybird journal; "
                    "name another with --journal"
                )
        return None

    def led_to(self, cursor: Cursor) -> bool:
        """Whether the cursor is this journal's. Raises if it is, but the fold could not go on."""
        end = self.end()
        if cursor.began_at < self.start():
            is_own = cursor.topic_id == self.topic_id
        else:
            first = self.read(cursor.began_at, min(end, cursor.began_at + 1))
            is_own = [getattr(record, "begins", None) for _, record in first] == [cursor.journal]
        if is_own and cursor.position > end:
            raise TallybirdError(
                f"the journal {self.name} ends at offset {end}, before the snapshot's "
                f"{cursor.position}: it has lost records. `tallybird restore` the snapshot on a "
                "new --journal"
            )
        if is_own:
            self._require_from(cursor.position)
        return is_own

    def append(self, record: Record) -> int:
        return self._producer.append(self.partition, records.encode(record))

    def append_examples(self, labelled: Labelled) -> Iterator[tuple[int, Labelled]]:
        """Each record is acknowledged before the next is sent, so a failure leaves no gap."""
        for record, value in records.pack(labelled, self._max_bytes - _FRAMING_BYTES):
            yield self._producer.append(self.partition, value), record

    def append_blob(self, data: bytes) -> Blob:
        identity, size = uuid.uuid4().hex, self._max_bytes - _FRAMING_BYTES
        offsets = [
            self.append(Chunk(identity, index, data[start : start + size]))
            for index, start in enumerate(range(0, len(data), size))
        ]
        checksum = hashlib.sha256(data).digest()
        return Blob(identity, offsets[0], offsets[-1] + 1, len(offsets), checksum)

    def read_blob(self, blob: Blob) -> bytes:
        chunks = {
            record.index: record.data
            for _, record in self.read(blob.start, blob.end)
            if isinstance(record, Chunk) and record.blob == blob.id
        }
        data = b"".join(chunks[index] for index in sorted(chunks))
        if len(chunks) != blob.count or hashlib.sha256(data).digest() != blob.sha256:
            raise TallybirdError(
                f"the snapshot at offset {blob.start} of the journal {self.name} is damaged; "
                "`tallybird restore` a snapshot on a new --journal"
            )
        return data

    def _require_from(self, offset: int) -> None:
        if offset < (first := self.start()):
            raise TallybirdError(
                f"the journal {self.name} has lost its records before offset {first}, and no "
                "snapshot here covers them; use a --store that does, or `tallybird restore` one "
                "on a new --journal"
            )

    @cached_property
    def _max_bytes(self) -> int:
        return self._cluster.max_bytes(self.name)

    @property
    def _producer(self) -> Producer:
        self._open_producer = self._open_producer or self._cluster.producer(self._max_bytes)
        return self._open_producer
