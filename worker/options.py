"""The options of the commands that talk to Kafka, declared once."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from model_store.errors import TallybirdError


@dataclass(frozen=True, kw_only=True)
class Connection:
    """How to reach Kafka."""

    brokers: str | None = None
    """Bootstrap servers, with commas between. Default: --kafka-config's, or localhost:9092."""
    client: Literal["auto", "kafka-python", "librdkafka"] = "auto"
    """The Kafka client; auto takes librdkafka when it is installed."""
    kafka_config: Path | None = None
    """A file of TLS, SASL and timeout properties under librdkafka's names."""


@dataclass(frozen=True, kw_only=True)
class Topics:
    """The consumer group and its topics."""

    input: tuple[str, ...] = ("tweets",)
    """A topic to read; repeatable. Messages with a label are learned, the others classified."""
    output: str = "predictions"
    """The topic for predictions."""
    group: str = "tallybird"
    """The consumer group. Its workers share one model."""
    journal: str | None = None
    """The topic that keeps every labelled example. Default: GROUP.journal."""
    dead_letters: str | None = None
    """The topic for messages that cannot be read. Default: GROUP.dead-letters."""
    partitions: int = 6
    """Partitions of an input or output topic that has to be created."""

    def __post_init__(self) -> None:
        names = [*set(self.input), self.output, self.journal_topic, self.dead_letter_topic]
        for name in names:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
                raise TallybirdError(
                    f"{name!r} cannot name a topic; use letters, digits, '.', '_' and '-'"
                )
            if names.count(name) > 1:
                raise TallybirdError(
                    f"the topic {name} has two roles, so the worker would read what it writes; "
                    "give --input, --output, --journal and --dead-letters a topic each"
                )
        if not self.input or self.partitions < 1:
            raise TallybirdError("at least one --input, with at least one partition, is needed")

    @property
    def journal_topic(self) -> str:
        return self.journal or f"{self.group}.journal"

    @property
    def dead_letter_topic(self) -> str:
        return self.dead_letters or f"{self.group}.dead-letters"


@dataclass(frozen=True, kw_only=True)
class Serving:
    """What a running worker writes and exposes."""

    snapshot_every: float = 60.0
    """Seconds between snapshots of a model that has changed."""
    http: str = "127.0.0.1:9877"
    """The address of /metrics, /healthz, /readyz and the status page."""

    def __post_init__(self) -> None:
        if not self.snapshot_every > 0:
            raise TallybirdError("--snapshot-every must be a number of seconds above 0")
