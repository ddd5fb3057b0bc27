"""One Kafka cluster: its topics and offsets, and consumers and producers from the chosen client."""

import importlib
import importlib.util
import logging
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from logging.handlers import BufferingHandler
from typing import NamedTuple, Self

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from model_store.errors import TallybirdError
from worker.kafka.base import (
    TIMEOUT_SECONDS,
    Consumer,
    KafkaFailureError,
    KafkaRefusedError,
    Partition,
    Producer,
    failure_for,
)
from worker.kafka.kafka_python import failures
from worker.kafka.kafka_python_config import for_kafka_python, token_provider
from worker.kafka.properties import Properties, read_properties
from worker.kafka.timeouts import close_quietly, succeeds_within, with_retries, with_timeout
from worker.options import Connection, Topics

# Kafka's default for max.message.bytes, less a little; never exceeded, even where allowed.
MAX_RECORD_BYTES = 1_000_000
_PING_SECONDS = 2.0


class UnreachableError(KafkaFailureError):
    """No broker accepted a connection."""


class Topic(NamedTuple):
    id: bytes
    partitions: list[Partition]
    permissions: list[str]
    """What this user may do with it, such as READ and WRITE."""


def choose_client(connection: Connection) -> str:
    installed = importlib.util.find_spec("confluent_kafka") is not None
    if connection.client == "auto":
        return "librdkafka" if installed else "kafka-python"
    if connection.client == "librdkafka" and not installed:
        raise TallybirdError(
            'librdkafka is not installed; install the extra with pip install ".[fast]", '
            "or use --client kafka-python"
        )
    return connection.client


def retried[**P, T](call: Callable[P, T]) -> Callable[P, T]:
    return with_retries(failures()(call))


def _connect(properties: Properties) -> KafkaAdminClient:
    if tokens := token_provider(properties):
        tokens.renew()
    # kafka-python reports any failed bootstrap as a timeout; the cause is only in its log.
    logger, causes = logging.getLogger("kafka.net"), BufferingHandler(capacity=1000)
    logger.setLevel(logging.ERROR)
    logger.propagate, logger.handlers = False, [causes]
    try:
        return KafkaAdminClient(**for_kafka_python(properties))
    except (errors.KafkaError, OSError, ValueError) as error:
        logged = [record.getMessage() for record in causes.buffer] or [str(error)]
        # A broker hangs up after refusing a login, and either may be logged first.
        cause = next((line for line in logged if "Authentication" in line), logged[0])
        cure = "--kafka-config, or start a local one with `tallybird broker`"
        if "sasl.password" in properties:
            cure = "the login (sasl.username, sasl.password) in --kafka-config"
        elif tokens:
            cure = "that the brokers accept the token endpoint's tokens"
        raise (KafkaRefusedError if "Authentication" in cause else UnreachableError)(
            f"cannot connect to Kafka at {properties['bootstrap.servers']} ({cause}); check "
            f"--brokers and {cure}"
        ) from error
    finally:
        logger.setLevel(logging.NOTSET)
        logger.propagate, logger.handlers = True, []


class Cluster:
    """Metadata always goes through kafka-python, on a connection that no long fetch blocks."""

    def __init__(self, connection: Connection, group: str = Topics.group) -> None:
        self.group = group
        self.client = choose_client(connection)
        self._adapter = importlib.import_module(f"worker.kafka.{self.client.replace('-', '_')}")
        self._properties = read_properties(connection.kafka_config, connection.brokers)
        self.address = self._properties["bootstrap.servers"]
        self.user = self._properties.get("sasl.username", "NAME")
        self.is_secured = self._properties["security.protocol"] != "PLAINTEXT"
        self.longest_rebalance_seconds = int(self._properties["max.poll.interval.ms"]) / 1000
        self._admin = _connect(self._properties)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_quietly(self._admin.close)

    def consumer(self, *, in_group: bool = False) -> Consumer:
        consumer: Consumer = self._adapter.CONSUMER(self._properties, self.group, in_group)
        return consumer

    def producer(self, max_bytes: int, transactional_id: str | None = None) -> Producer:
        producer: Producer = self._adapter.PRODUCER(self._properties, max_bytes, transactional_id)
        return producer

    def answers(self) -> bool:
        """Whether a broker answers promptly. Any thread may ask."""
        return succeeds_within(_PING_SECONDS, self._admin.describe_topics, [])

    @retried
    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        """Those of the named topics that exist."""
        found = {}
        for topic in with_timeout(self._admin.describe_topics, list(names)):
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                numbers = sorted(each["partition_index"] for each in topic["partitions"])
                identity = uuid.UUID(str(topic.get("topic_id") or uuid.UUID(int=0))).bytes
                found[name] = Topic(
                    identity,
                    [Partition(name, number) for number in numbers],
                    topic.get("authorized_operations") or [],
                )
            elif error is not errors.UnknownTopicOrPartitionError:
                cause = f"cannot use topic {name} ({error.__name__}); run `tallybird doctor`"
                raise failure_for(error.errno, cause)
        return found

    @retried
    def ensure_topic(
        self, name: str, partitions: int, config: Mapping[str, str] | None = None
    ) -> Topic:
        """The topic, created with the cluster's replication factor if it is missing."""
        if not (found := self.topics([name])):
            if refusal := self._create(name, partitions, config):
                raise KafkaRefusedError(
                    f"topic {name} does not exist and cannot be created ({refusal}); "
                    "`tallybird doctor` prints what an administrator must create and grant"
                )
            with_timeout(self._admin.wait_for_topics, [name], int(TIMEOUT_SECONDS * 1000))
            if not (found := self.topics([name])):
                raise KafkaFailureError(f"not every broker knows the topic {name} yet")
        return found[name]

    @retried
    def may_create(self, name: str) -> bool:
        return not self._create(name, 1, None, validate_only=True)

    def _create(
        self, name: str, partitions: int, config: Mapping[str, str] | None, **options: bool
    ) -> str | None:
        """The name of the error, if the cluster will not do it."""
        wanted = {name: {"num_partitions": partitions, "configs": config or {}}}
        try:
            with_timeout(self._admin.create_topics, wanted, **options)
        except errors.TopicAlreadyExistsError:
            pass
        except errors.BrokerResponseError as error:
            # There are too few brokers for the replicas while one of them is down.
            if error.retriable or isinstance(error, errors.InvalidReplicationFactorError):
                cause = type(error).__name__
                raise KafkaFailureError(f"cannot create the topic {name} ({cause})") from error
            return type(error).__name__
        return None

    @retried
    def topic_config(self, name: str) -> dict[str, str]:
        """Empty if this user may not read it."""
        found = with_timeout(
            self._admin.describe_configs, [ConfigResource("TOPIC", name)], config_filter="all"
        )
        config = {key: entry["value"] for key, entry in found["topic"][name].items()}
        # kafka-python drops the error, which may be that this broker has yet to hear of the topic.
        topic = None if config else self.topics([name]).get(name)
        if topic and "DESCRIBE_CONFIGS" in topic.permissions:
            raise KafkaFailureError(f"the broker gave no settings for the topic {name}")
        return config

    @retried
    def set_group_offsets(self, offsets: Mapping[Partition, int]) -> bool:
        """False if the group has members, whose offsets the broker lets nobody else change."""
        wanted = {TopicPartition(*each): OffsetAndMetadata(at) for each, at in offsets.items()}
        outcomes = set(with_timeout(self._admin.alter_group_offsets, self.group, wanted).values())
        for error in outcomes - {errors.NoError, errors.UnknownMemberIdError}:
            raise error()
        return errors.UnknownMemberIdError not in outcomes

    @retried
    def alter_topic(self, name: str, setting: str, value: str) -> bool:
        """False if the cluster, or this user's permissions, do not allow it."""
        resource = ConfigResource("TOPIC", name, {setting: value})
        results = with_timeout(self._admin.alter_configs, [resource], raise_on_unknown=False)
        return bool(results["topic"][name] == "OK")

    @retried
    def delete_records(self, partition: Partition, before: int) -> None:
        with_timeout(self._admin.delete_records, {TopicPartition(*partition): before})

    def max_bytes(self, *topics: str) -> int:
        """The size of the largest record that all these topics accept."""
        limits = (self.topic_config(topic).get("max.message.bytes") for topic in topics)
        return min([MAX_RECORD_BYTES, *(int(limit) for limit in limits if limit)])

    def starts(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST)

    def ends(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        """The position of a `read_committed` consumer that has read everything."""
        return self._offsets(partitions, OffsetSpec.LATEST)

    def high_watermarks(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        """The ends, with the messages of transactions that are still open."""
        return self._offsets(partitions, OffsetSpec.LATEST, "read_uncommitted")

    def offsets_at(self, partitions: Sequence[Partition], time_ms: int) -> dict[Partition, int]:
        """An offset from which every message of this time or later follows; older ones may too.

        A broker finds none, wrongly, while it keeps a segment whose records were all deleted.
        """
        starts, found = self.starts(partitions), self._offsets(partitions, max(0, time_ms))
        return {each: max(starts[each], offset) for each, offset in found.items()}

    @retried
    def _offsets(
        self,
        partitions: Sequence[Partition],
        spec: OffsetSpec | int,
        isolation: str = "read_committed",
    ) -> dict[Partition, int]:
        wanted = {TopicPartition(*partition): spec for partition in partitions}
        found = with_timeout(self._admin.list_partition_offsets, wanted, isolation)
        return {Partition(*key): each.offset for key, each in found.items()}
