"""What the worker needs from a Kafka client. Adapters translate and hold no logic."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from threading import Event
from typing import Any, NamedTuple

from model_store.errors import TallybirdError

Headers = list[tuple[str, bytes | None]]

# The longest that any one call to Kafka may block.
TIMEOUT_SECONDS = 20.0
# A broker that takes longer over one request is hung up on, so that another can be asked in time.
REQUEST_SECONDS = 5.0
# But `send` has no offsets to resume from, so it outwaits any failover.
SEND_SECONDS = 120.0
# How soon a client finds that a frozen broker's partitions have moved.
METADATA_SECONDS = 3.0
# librdkafka weighs its queue by the values alone, so only a count holds back large headers.
PREFETCH_MESSAGES = 2000


class KafkaFailureError(TallybirdError):
    """Kafka failed or refused. The clients involved must be replaced, never reused."""


class KafkaRefusedError(KafkaFailureError):
    """Asking again in the same way will not help."""


class InvalidRecordError(KafkaRefusedError):
    """The broker's check of a record failed, as that of a compacted topic does with no key."""


class RecordTooLargeError(KafkaRefusedError):
    pass


# By the error codes of Kafka's protocol, which both clients pass on.
_REFUSALS: dict[int | None, type[KafkaRefusedError]] = {
    **dict.fromkeys([10, 18], RecordTooLargeError),
    87: InvalidRecordError,
    **dict.fromkeys([29, 30, 31, 33, 53, 58], KafkaRefusedError),  # Permissions and logins.
    **dict.fromkeys([23, 26, 50], KafkaRefusedError),  # The group's protocol, and timeouts.
    **dict.fromkeys([17, 32, 44], KafkaRefusedError),  # A topic's name, a timestamp, a policy.
    **dict.fromkeys([35, 43, 76], KafkaRefusedError),  # What the broker does not support.
}


def failure_for(code: int | None, message: str) -> KafkaFailureError:
    return _REFUSALS.get(code, KafkaFailureError)(message)


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}"


class ConsumerRecords(NamedTuple):
    """Consecutive committed messages of one partition, as columns."""

    partition: Partition
    offsets: Sequence[int]
    times: Sequence[int]
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    headers: Sequence[Headers | None]

    def size(self) -> int:
        """The bytes in the keys, values and headers."""
        header_parts: Iterable[Any] = chain.from_iterable(chain(*filter(None, self.headers)))
        return sum(map(len, filter(None, chain(self.keys, self.values, header_parts))))


class Outgoing(NamedTuple):
    """Messages for one topic, as columns. Without `times` they are stamped as they are sent."""

    topic: str
    keys: Sequence[bytes | None]
    values: Sequence[bytes]
    headers: Sequence[Headers | None] | None = None
    times: Sequence[int] | None = None


class Commit(NamedTuple):
    """A group's offset in one partition, and the text that Kafka keeps beside it."""

    offset: int
    metadata: str


class Consumer(ABC):
    """A `read_committed` consumer that never commits by itself.

    In a group it starts at the earliest offset; outside one, an offset out of range is a failure.
    """

    def __init__(self) -> None:
        self.assignment: list[Partition] | None = None
        """None while the group rebalances."""
        self.rebalances = 0
        """Rises with each change of `assignment`; what was polled before it is void."""
        self.may_rebalance: Event | None = None
        """While it is clear, a poll waits before it gives up the assignment. None if it cannot."""

    def reassigned(self, assignment: list[Partition] | None) -> None:
        if self.may_rebalance:
            self.may_rebalance.wait()
        self.assignment = assignment
        self.rebalances += 1

    @abstractmethod
    def subscribe(self, topics: Sequence[str]) -> None: ...

    def assign(self, partition: Partition, offset: int) -> None:
        self.assign_all({partition: offset})

    @abstractmethod
    def assign_all(self, offsets: Mapping[Partition, int]) -> None:
        """Read these partitions from these offsets, in place of any others."""

    @abstractmethod
    def poll(self, limit: int, seconds: float) -> list[ConsumerRecords]:
        """Wait up to `seconds` for a first message, then take some of what has arrived.

        However well the messages compress, neither a poll nor the prefetch takes much memory.
        """

    @abstractmethod
    def group_metadata(self) -> object:
        """The group generation, for `Producer.commit` to fence with."""

    def committed(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        return {partition: offset for partition, (offset, _) in self.commits(partitions).items()}

    @abstractmethod
    def commits(self, partitions: Sequence[Partition]) -> dict[Partition, Commit]:
        """The group's offsets, once no transaction on them is open. Omits those with none."""

    @abstractmethod
    def position(self, partition: Partition) -> int:
        """The next offset to read, past any transaction markers. Negative if not yet known."""

    @abstractmethod
    def seek(self, partition: Partition, offset: int) -> None: ...

    @abstractmethod
    def pause(self, partition: Partition) -> None: ...

    @abstractmethod
    def resume(self, partition: Partition) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Leave the group. Never raises."""


class Producer(ABC):
    """An idempotent producer that hashes keys with murmur2, as the Java client does.

    Creating one with a transactional id aborts whatever that id had left open.
    """

    @abstractmethod
    def append(self, partition: Partition, value: bytes) -> int:
        """Write one record outside any transaction; return its offset once acknowledged."""

    @abstractmethod
    def send(self, messages: Outgoing) -> None:
        """Write messages; return once all are acknowledged, within `SEND_SECONDS`."""

    @abstractmethod
    def commit(
        self,
        outputs: Iterable[Outgoing],
        offsets: Mapping[Partition, int],
        group_metadata: object,
        metadata: Mapping[Partition, str] = {},
    ) -> None:
        """Write outputs and any offsets in one transaction, which may commit and still raise."""

    @abstractmethod
    def close(self) -> None:
        """Drop whatever is unsent. Never raises."""
