"""The librdkafka adapter, through confluent-kafka."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby, repeat
from operator import itemgetter
from threading import Event
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from worker.kafka import base
from worker.kafka.base import (
    METADATA_SECONDS,
    PREFETCH_MESSAGES,
    REQUEST_SECONDS,
    SEND_SECONDS,
    TIMEOUT_SECONDS,
    ConsumerRecords,
    KafkaFailureError,
    Outgoing,
    Partition,
    failure_for,
)
from worker.kafka.properties import Properties
from worker.kafka.timeouts import NoAnswerError, close_quietly, with_retries, with_timeout
from worker.mapping import map_past_failures

_CONSUMER_ONLY = (
    "session.timeout.ms",
    "heartbeat.interval.ms",
    "max.poll.interval.ms",
    "fetch.max.bytes",
    "queued.min.messages",
)
_PRODUCER_ONLY = ("transaction.timeout.ms", "compression.type")
_ANY_PARTITION = -1
_LEAVE_SECONDS = 2.0
# librdkafka unpacks a whole fetch at once, where zstd can turn each kB into megabytes.
_PREFETCH = {"fetch.max.bytes": "65536", "queued.min.messages": str(PREFETCH_MESSAGES)}
_POLL_MESSAGES = 1000


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise failure_for(error.args[0].code(), error.args[0].str()) from error


def _config(properties: Properties, without: Sequence[str]) -> dict[str, Any]:
    config = {name: value for name, value in properties.items() if name not in without}
    if config.get("sasl.mechanism") == "OAUTHBEARER":
        config["sasl.oauthbearer.method"] = "oidc"
    return config | {
        "allow.auto.create.topics": False,
        "reconnect.backoff.max.ms": 1_000,
        "topic.metadata.refresh.interval.ms": int(METADATA_SECONDS * 1000),
        # The default of three refreshes would forget every topic during a short outage.
        "metadata.max.age.ms": 900_000,
        "socket.connection.setup.timeout.ms": int(REQUEST_SECONDS * 1000),
        "socket.nagle.disable": True,
        "enable.metrics.push": False,
        "logger": logging.getLogger("kafka.librdkafka"),
    }


def _columns(messages: list[Any]) -> ConsumerRecords:
    def column(accessor: Any) -> list[Any]:
        return list(map(accessor, messages))

    # A name that is not UTF-8 fails, and asking that message a second time would crash Python.
    headers, _ = map_past_failures(
        Message.headers, messages, (SystemError, UnicodeDecodeError), None
    )
    return ConsumerRecords(
        Partition(messages[0].topic(), messages[0].partition()),
        column(Message.offset),
        list(map(itemgetter(1), map(Message.timestamp, messages))),
        column(Message.key),
        column(Message.value),
        headers,
    )


class LibrdkafkaConsumer(base.Consumer):
    @_failures()
    def __init__(self, properties: Properties, group: str, in_group: bool) -> None:
        super().__init__()
        self.may_rebalance = Event()
        self.may_rebalance.set()
        self._consumer = Consumer(
            _PREFETCH
            | _config(properties, without=_PRODUCER_ONLY)
            | {
                # Required even outside the group, and checked against the user's permissions.
                "group.id": group,
                "group.protocol": "classic",
                "partition.assignment.strategy": "range",
                "isolation.level": "read_committed",
                "enable.auto.commit": False,
                "enable.auto.offset.store": False,
                "auto.offset.reset": "earliest" if in_group else "error",
                "check.crcs": True,
                "fetch.wait.max.ms": 100,
                "socket.timeout.ms": int(REQUEST_SECONDS * 1000),
                # Only a floor for fetch.max.bytes: a larger batch still comes, by itself.
                "message.max.bytes": 1000,
                "fetch.queue.backoff.ms": 1,
                "queued.max.messages.kbytes": 16 << 10,
            }
        )

    @_failures()
    def subscribe(self, topics: Sequence[str]) -> None:
        self._consumer.subscribe(
            list(topics),
            on_assign=lambda _, given: self.reassigned(
                sorted(Partition(each.topic, each.partition) for each in given)
            ),
            on_revoke=lambda *_: self.reassigned(None),
        )

    @_failures()
    def assign_all(self, offsets: Mapping[Partition, int]) -> None:
        self._consumer.assign([TopicPartition(*each, offset) for each, offset in offsets.items()])
        self.reassigned(list(offsets))

    @_failures()
    def poll(self, limit: int, seconds: float) -> list[ConsumerRecords]:
        # consume() would wait for all `limit` messages, so it only collects what has arrived.
        first = self._consumer.poll(seconds)
        if first is None:
            return []
        messages = [first, *self._consumer.consume(min(limit, _POLL_MESSAGES) - 1, 0)]
        if error := next(filter(None, map(Message.error, messages)), None):
            raise KafkaException(error)
        polled, start = [], 0
        sources = zip(map(Message.partition, messages), map(Message.topic, messages), strict=True)
        for _, alike in groupby(sources):
            end = start + len(list(alike))
            polled.append(_columns(messages[start:end]))
            start = end
        return polled

    @_failures()
    def group_metadata(self) -> object:
        return self._consumer.consumer_group_metadata()

    @with_retries  # A new cluster answers "not coordinator" at first.
    @_failures()
    def commits(self, partitions: Sequence[Partition]) -> dict[Partition, base.Commit]:
        wanted = [TopicPartition(*partition) for partition in partitions]
        offsets = {}
        for found in (
            with_timeout(self._consumer.committed, wanted, TIMEOUT_SECONDS) if wanted else ()
        ):
            if found.error:
                raise KafkaException(found.error)
            if found.offset >= 0:
                commit = base.Commit(found.offset, found.metadata or "")
                offsets[Partition(found.topic, found.partition)] = commit
        return offsets

    @_failures()
    def position(self, partition: Partition) -> int:
        return self._consumer.position([TopicPartition(*partition)])[0].offset

    @_failures()
    def seek(self, partition: Partition, offset: int) -> None:
        try:
            self._consumer.seek(TopicPartition(*partition, offset))
        except KafkaException as error:
            # A partition that is not being fetched yet will start at the committed offset anyway.
            if error.args[0].code() != KafkaError._STATE:
                raise

    @_failures()
    def pause(self, partition: Partition) -> None:
        self._consumer.pause([TopicPartition(*partition)])

    @_failures()
    def resume(self, partition: Partition) -> None:
        self._consumer.resume([TopicPartition(*partition)])

    def close(self) -> None:
        close_quietly(self._leave)

    def _leave(self) -> None:
        """Not by `Consumer.close`, whose last rebalance callback can hang holding the GIL.

        That is librdkafka's issue 4041. Dropping the consumer frees it with no callback.
        """
        consumer = self._consumer
        del self._consumer
        if consumer.memberid():
            consumer.unsubscribe()
            deadline = time.monotonic() + _LEAVE_SECONDS
            while consumer.memberid() and time.monotonic() < deadline:
                consumer.poll(0.01)
            # Nothing reports when the request to leave has gone out.
            consumer.poll(0.1)


class LibrdkafkaProducer(base.Producer):
    @_failures()
    def __init__(
        self, properties: Properties, max_bytes: int, transactional_id: str | None
    ) -> None:
        config = _config(properties, without=_CONSUMER_ONLY) | {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",
            "message.max.bytes": max_bytes,
            "batch.size": max_bytes // 2,
            # Every write ends in a flush, which bounds the queue and cuts lingering short.
            "linger.ms": 100,
            "queue.buffering.max.messages": 0,
        }
        if transactional_id:
            config["transactional.id"] = transactional_id
        else:
            config["message.timeout.ms"] = int(SEND_SECONDS * 1000)
            config["socket.timeout.ms"] = int(REQUEST_SECONDS * 1000)
        self._producer = Producer(config)
        self._is_stuck = False
        if transactional_id:
            self._transact(self._producer.init_transactions)

    @_failures()
    def append(self, partition: Partition, value: bytes) -> int:
        reports: list[Any] = []
        self._producer.produce(
            partition.topic,
            value,
            partition=partition.partition,
            on_delivery=lambda *report: reports.extend(report),
        )
        self._flush(TIMEOUT_SECONDS)
        error, message = reports
        if error:
            raise KafkaException(error)
        return int(message.offset())

    @_failures()
    def send(self, messages: Outgoing) -> None:
        reports: list[KafkaError | None] = []
        self._produce(messages, lambda error, _: reports.append(error))
        self._flush(SEND_SECONDS)
        if error := next(filter(None, reports), None):
            raise KafkaException(error)

    @_failures()
    def commit(
        self,
        outputs: Iterable[Outgoing],
        offsets: Mapping[Partition, int],
        group_metadata: object,
        metadata: Mapping[Partition, str] = {},
    ) -> None:
        positions = [
            TopicPartition(*partition, offset, metadata.get(partition, ""))
            for partition, offset in offsets.items()
        ]
        self._producer.begin_transaction()
        try:
            for messages in outputs:
                # No delivery reports: librdkafka refuses to commit after a failed send.
                self._produce(messages, None)
        except KafkaException as error:
            if error.args[0].code() == KafkaError._STATE:  # The transaction has already failed.
                self._producer.begin_transaction()  # Unlike `produce`, this raises the cause.
            raise
        self._flush(TIMEOUT_SECONDS)
        if positions:
            self._transact(self._producer.send_offsets_to_transaction, positions, group_metadata)
        self._transact(self._producer.commit_transaction)

    def close(self) -> None:
        self._producer.purge(blocking=False)
        if not self._is_stuck:  # Closing would free it under the call that is still running.
            close_quietly(self._producer.close)

    def _transact(self, step: Callable[..., object], *arguments: Any) -> None:
        """After a broker restart a step can outlast its timeout for ever: librdkafka issue 5456."""
        try:
            with_timeout(step, *arguments, TIMEOUT_SECONDS)
        except NoAnswerError:
            self._is_stuck = True
            raise

    def _produce(self, messages: Outgoing, on_delivery: Any) -> None:
        produce: Any = self._producer.produce
        columns: list[Iterable[Any]] = [repeat(messages.topic), messages.values, messages.keys]
        if on_delivery or messages.times or messages.headers:
            columns += [repeat(_ANY_PARTITION), repeat(on_delivery), repeat(None)]
            columns += [messages.times or repeat(0), messages.headers or repeat(None)]
        deque(map(produce, *columns, strict=False), maxlen=0)

    def _flush(self, seconds: float) -> None:
        if unsent := self._producer.flush(seconds + 1):
            raise KafkaFailureError(f"{unsent} messages were not acknowledged in time")


CONSUMER, PRODUCER = LibrdkafkaConsumer, LibrdkafkaProducer
