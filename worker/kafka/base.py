"""What the worker needs from a Kafka client. Adapters translate and hold no logic."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from model_store.errors import TallybirdError

Headers = list[tuple[str, bytes | None]]

# The longest that any one call to Kafka may block.
TIMEOUT_SECONDS = 20.0


class KafkaFailureError(TallybirdError):
    """Kafka failed or refused. The clients involved must be replaced, never reused."""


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

    def reassigned(self, assignment: list[Partition] | None) -> None:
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
        """Wait up to `seconds` for a first message, then take what has arrived."""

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
        """Write messages; return once all are acknowledged."""

    @abstractmethod
    def commit(
        self,
        outputs: Iterable[Outgoing],
        offsets: Mapping[Partition, int],
        group_metadata: object,
        metadata: Mapping[Partition, str] = {},
    ) -> None:
        """Write outputs and input offsets in one transaction, which may commit and still raise."""

    @abstractmethod
    def close(self) -> None:
        """Drop whatever is unsent. Never raises."""
