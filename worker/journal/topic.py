"""The journal as a Kafka topic: one partition, from which only `erase` deletes."""

import hashlib
import logging
import random
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import cached_property
from typing import Self

from model_store.errors import TallybirdError
from worker.journal import records
from worker.journal.cursor import Cursor
from worker.journal.records import (
    Begin,
    Blob,
    Checkpoint,
    Chunk,
    Copy,
    Entry,
    Labelled,
    Padding,
    Record,
    Restore,
)
from worker.journal.tail import Tail
from worker.kafka.base import KafkaFailureError, Partition, Producer
from worker.kafka.cluster import Cluster, Topic

REQUIRED_CONFIG = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
# The longest example that the decoder lets through must fit in one record.
_MIN_RECORD_BYTES = 500_000
_FRAMING_BYTES = 10_000
_ATTEMPTS, _WIDEST_BACKOFF = 12, 16

log = logging.getLogger(__name__)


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


class OvertakenError(KafkaFailureError):
    """An `erase` or a restore got ahead of this reader, which can start again."""

    def __init__(self, name: str) -> None:
        super().__init__(f"another command changed the journal {name} meanwhile; try again")


def persistently[T](attempt: Callable[[], T]) -> T:
    """Commands that run at once void each other's work, so each backs off, as on Ethernet."""
    longest = 1.0
    for losses in range(1, _ATTEMPTS):
        started = time.monotonic()
        with suppress(OvertakenError):
            return attempt()
        longest = max(longest, time.monotonic() - started)
        _back_off(random.uniform(0, longest * min(2**losses, _WIDEST_BACKOFF)))
    return attempt()


def _back_off(seconds: float) -> None:
    log.info("The journal changed meanwhile; trying again in %.0f s", seconds)
    time.sleep(seconds)


class Journal:
    """With `create`, a missing topic is made and an existing one is checked before any write."""

    def __init__(self, cluster: Cluster, name: str, *, create: bool) -> None:
        self.name = name
        self.partition = Partition(name, 0)
        self.cluster = cluster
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
        self.topic_id, self.permissions = topic.id, topic.permissions

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._open_producer:
            self._open_producer.close()

    def start(self) -> int:
        return self.cluster.starts([self.partition])[self.partition]

    def end(self) -> int:
        return self.cluster.ends([self.partition])[self.partition]

    def tail(self, start: int) -> Tail:
        return Tail(self.cluster, self.partition, start)

    def read(self, start: int, end: int | None = None) -> Iterator[Entry]:
        """The records from `start` up to `end`, by default the present end."""
        self._require_from(start)
        try:
            with closing(self.tail(start)) as tail:
                yield from tail.read(start, self.end() if end is None else end)
        except KafkaFailureError:
            self._require_from(start)
            raise

    def beginning(self) -> tuple[int, Begin | Restore | Checkpoint] | None:
        """The record from which a fold can start, with its offset. None while there is none."""
        if start := self.start():
            return self._first_checkpoint(start)
        for offset, record in self.read(0):
            if isinstance(record, Begin | Restore) and record.begins:
                return offset, record
            if not isinstance(record, Chunk):
                raise TallybirdError(
                    f"the topic {self.name} holds messages but is no Tallybird journal; "
                    "name another with --journal"
                )
        return None

    def first_record(self, began_at: int) -> tuple[int, Begin | Restore]:
        record = self._record_at(began_at)
        assert isinstance(record, Begin | Restore)
        return began_at, record

    def holds_history(self, cursor: Cursor) -> bool:
        """False if records were deleted that no checkpoint stands in for."""
        return self.start() <= (cursor.checkpoint.position if cursor.checkpoint else 0)

    def led_to(self, cursor: Cursor) -> bool:
        """Whether the cursor is this journal's. Raises if it is, but lies beyond the end."""
        start, end = self.start(), self.end()
        witness = max(start, cursor.began_at)
        match self._record_at(witness) if witness < end else None:
            case Padding(journal=identity) | Begin(begins=identity) | Restore(begins=str(identity)):
                is_own = identity == cursor.journal
            case _:
                is_own = cursor.began_at < start and cursor.topic_id == self.topic_id
        if is_own and cursor.position > end:
            raise TallybirdError(
                f"the journal {self.name} ends at offset {end}, before the snapshot's "
                f"{cursor.position}: it has lost records. `tallybird restore` the snapshot on a "
                "new --journal"
            )
        return is_own

    def append(self, record: Record) -> int:
        return self._producer.append(self.partition, records.encode(record))

    def append_examples[Kind: (Labelled, Copy)](self, examples: Kind) -> Iterator[tuple[int, Kind]]:
        """Each record is acknowledged before the next is sent, so a failure leaves no gap."""
        for record, value in records.pack(examples, self.record_bytes):
            yield self._producer.append(self.partition, value), record

    def append_blob(self, data: bytes) -> Blob:
        identity, size = uuid.uuid4().hex, self.record_bytes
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

    @property
    def record_bytes(self) -> int:
        """How much one record can hold."""
        return self._max_bytes - _FRAMING_BYTES

    def _record_at(self, offset: int) -> Record | None:
        return dict(self.read(offset, offset + 1)).get(offset)

    def _first_checkpoint(self, start: int) -> tuple[int, Checkpoint]:
        for offset, record in self.read(start):
            if isinstance(record, Checkpoint) and record.position >= start:
                return offset, record
        raise TallybirdError(
            f"the journal {self.name} has lost its records before offset {start}, and no "
            "snapshot here covers them; use a --store that does, or `tallybird restore` one "
            "on a new --journal"
        )

    def _require_from(self, offset: int) -> None:
        if offset < (start := self.start()):
            self._first_checkpoint(start)
            raise OvertakenError(self.name)

    @cached_property
    def _max_bytes(self) -> int:
        return self.cluster.max_bytes(self.name)

    @property
    def _producer(self) -> Producer:
        self._open_producer = self._open_producer or self.cluster.producer(self._max_bytes)
        return self._open_producer
