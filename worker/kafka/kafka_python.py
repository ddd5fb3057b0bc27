"""The kafka-python adapter."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from operator import attrgetter
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.errors import KafkaError
from kafka.partitioner import DefaultPartitioner, murmur2
from kafka.structs import OffsetAndMetadata

from worker.kafka import base
from worker.kafka.base import (
    SEND_SECONDS,
    TIMEOUT_SECONDS,
    ConsumerRecords,
    KafkaFailureError,
    Outgoing,
    Partition,
    failure_for,
)
from worker.kafka.kafka_python_config import for_kafka_python
from worker.kafka.kafka_python_patches import (
    PollBudget,
    forgive_header_names,
    look_again_before_resting,
    remember_group_topics,
)
from worker.kafka.properties import Properties
from worker.kafka.timeouts import close_quietly, with_timeout

_TIMEOUT_MS = int(TIMEOUT_SECONDS * 1000)
_JOIN_SECONDS = 5
_POLL_BYTES = 8 << 20
_columns = attrgetter("offset", "timestamp", "key", "value", "headers")


@contextmanager
def failures() -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise failure_for(getattr(error, "errno", None), str(error)) from error
    except OSError as error:
        raise KafkaFailureError(str(error) or type(error).__name__) from error


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's I/O loop, where nothing may block."""

    def __init__(self, reader: base.Consumer, consumer: KafkaConsumer) -> None:
        self._reader = reader
        self._coordinator = consumer._coordinator

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        # A rejoin caused by new metadata is forgotten for good if a poll ends in the middle of it.
        # The Java client sets this flag itself (KAFKA-9815); here there is no public way to.
        self._coordinator.request_rejoin()
        self._reader.reassigned(None)

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._reader.reassigned(sorted(Partition(*partition) for partition in assigned))


class KafkaPythonConsumer(base.Consumer):
    @failures()
    def __init__(self, properties: Properties, group: str, in_group: bool) -> None:
        super().__init__()
        forgive_header_names()
        self._consumer = KafkaConsumer(
            **for_kafka_python(properties),
            group_id=group if in_group else None,
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="earliest" if in_group else "none",
            # The round-robin one crashes while members differ in their topics.
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=int(properties["session.timeout.ms"]),
            heartbeat_interval_ms=int(properties["heartbeat.interval.ms"]),
            max_poll_interval_ms=int(properties["max.poll.interval.ms"]),
            client_rack=properties.get("client.rack", ""),
            fetch_max_bytes=int(properties.get("fetch.max.bytes", 16 << 20)),
            metrics_enabled=False,
        )
        remember_group_topics(self._consumer)
        look_again_before_resting(self._consumer)
        self._budget = PollBudget(self._consumer)

    @failures()
    def subscribe(self, topics: Sequence[str]) -> None:
        self._consumer.subscribe(list(topics), listener=_Listener(self, self._consumer))
        # A leader that has not heard of the topics yet would assign nothing, and rebalance again.
        with_timeout(self._consumer.bootstrap, _TIMEOUT_MS, refresh=True)

    @failures()
    def assign_all(self, offsets: Mapping[Partition, int]) -> None:
        self._consumer.assign([TopicPartition(*partition) for partition in offsets])
        self.reassigned(list(offsets))
        for partition, offset in offsets.items():
            self.seek(partition, offset)

    @failures()
    def poll(self, limit: int, seconds: float) -> list[ConsumerRecords]:
        self._budget.bytes_left = _POLL_BYTES
        polled = self._consumer.poll(seconds * 1000, limit)
        # A join that completes between two polls is thrown away, so stay inside one.
        deadline = time.monotonic() + _JOIN_SECONDS
        while self.assignment is None and time.monotonic() < deadline:
            polled = self._consumer.poll(500, limit)
        return [
            ConsumerRecords(Partition(*partition), *zip(*map(_columns, records), strict=True))
            for partition, records in polled.items()
        ]

    def group_metadata(self) -> object:
        group_metadata = self._consumer.group_metadata()
        # An evicted member reports generation -1, which the broker would accept unfenced.
        if group_metadata.generation_id < 0:
            raise KafkaFailureError("this worker was evicted from its consumer group")
        return group_metadata

    @failures()
    def commits(self, partitions: Sequence[Partition]) -> dict[Partition, base.Commit]:
        fetch = partial(self._consumer.committed, metadata=True, timeout_ms=_TIMEOUT_MS)
        return {
            partition: base.Commit(found.offset, found.metadata or "")
            for partition in partitions
            if (found := fetch(TopicPartition(*partition)))
        }

    @failures()
    def position(self, partition: Partition) -> int:
        position = self._consumer.position(TopicPartition(*partition), _TIMEOUT_MS)
        return -1 if position is None else int(position)

    def seek(self, partition: Partition, offset: int) -> None:
        self._consumer.seek(TopicPartition(*partition), offset)

    def pause(self, partition: Partition) -> None:
        self._consumer.pause(TopicPartition(*partition))

    def resume(self, partition: Partition) -> None:
        self._consumer.resume(TopicPartition(*partition))

    def close(self) -> None:
        close_quietly(self._consumer.close, autocommit=False, timeout_ms=2_000)


class _Partitioner(DefaultPartitioner):  # type: ignore[misc]
    """The default choice, without sorting the partitions again for every key."""

    def partition(self, topic: str, key: bytes | None, *rest: Any) -> Any:
        if key is None:
            return super().partition(topic, key, *rest)
        *_, cluster = rest
        return (murmur2(key) & 0x7FFFFFFF) % len(cluster.partitions_for_topic(topic))


class KafkaPythonProducer(base.Producer):
    @failures()
    def __init__(
        self, properties: Properties, max_bytes: int, transactional_id: str | None
    ) -> None:
        compression = properties.get("compression.type", "none")
        self._producer = KafkaProducer(
            **for_kafka_python(properties),
            transactional_id=transactional_id,
            transaction_timeout_ms=int(properties["transaction.timeout.ms"]),
            enable_idempotence=True,
            partitioner=_Partitioner(),
            compression_type=None if compression == "none" else compression,
            max_request_size=max_bytes,
            batch_size=max_bytes // 4,
            # Every write ends in a flush; lingering until then only makes the batches fuller.
            linger_ms=500,
            # The sender can sleep this long between two steps of a transaction.
            retry_backoff_ms=5,
            max_block_ms=_TIMEOUT_MS,
            delivery_timeout_ms=_TIMEOUT_MS if transactional_id else int(SEND_SECONDS * 1000),
            metrics_enabled=False,
        )
        if transactional_id:
            try:
                with_timeout(self._producer.init_transactions)
            except KafkaError, KafkaFailureError:
                self.close()
                raise

    @failures()
    def append(self, partition: Partition, value: bytes) -> int:
        sent = self._producer.send(partition.topic, value, partition=partition.partition)
        self._producer.flush(TIMEOUT_SECONDS)
        return int(sent.get(TIMEOUT_SECONDS).offset)

    @failures()
    def send(self, messages: Outgoing) -> None:
        self._deliver([messages], SEND_SECONDS)

    @failures()
    def commit(
        self,
        outputs: Iterable[Outgoing],
        offsets: Mapping[Partition, int],
        group_metadata: object,
        metadata: Mapping[Partition, str] = {},
    ) -> None:
        positions = {
            TopicPartition(*partition): OffsetAndMetadata(offset, metadata.get(partition, ""))
            for partition, offset in offsets.items()
        }
        self._producer.begin_transaction()
        try:
            self._deliver(outputs, TIMEOUT_SECONDS)
            if positions:
                with_timeout(self._producer.send_offsets_to_transaction, positions, group_metadata)
            with_timeout(self._producer.commit_transaction)
        except KafkaError as error:
            # Once a transaction has failed, each call raises a general error in place of the cause.
            cause = self._producer._transaction_manager.last_error
            raise (cause if isinstance(cause, KafkaError) else error) from None

    def close(self) -> None:
        close_quietly(self._producer.close, timeout=0)

    def _deliver(self, outputs: Iterable[Outgoing], seconds: float) -> None:
        results: list[Any] = []
        for topic, keys, values, headers, times in outputs:
            # kafka-python cannot write a null header value.
            filled = [[(name, v or b"") for name, v in pairs or ()] for pairs in headers or ()]
            optional = filled or repeat(None), repeat(None), times or repeat(None)
            results += map(self._producer.send, repeat(topic), values, keys, *optional)
        self._producer.flush(seconds)
        # flush() only logs a failed send, and the transaction would stay committable.
        for result in results:
            if not result.succeeded():
                result.get(TIMEOUT_SECONDS)


CONSUMER, PRODUCER = KafkaPythonConsumer, KafkaPythonProducer
