"""The options of the commands that talk to Kafka, declared once."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from model_store.errors import TallybirdError


@dataclass(frozen=True, kw_only=True)
class Connection:
    """How to reach Kafka."""

    brokers: Annotated[
        str | None,
        "Bootstrap servers, with commas between. Default: --kafka-config's, or localhost:9092.",
    ] = None
    client: Annotated[
        Literal["auto", "kafka-python", "librdkafka"],
        "The Kafka client; auto takes librdkafka when it is installed.",
    ] = "auto"
    kafka_config: Annotated[
        Path | None, "A file of TLS, SASL and timeout properties under librdkafka's names."
    ] = None


@dataclass(frozen=True, kw_only=True)
class Topics:
    """The consumer group and its topics."""

    input: Annotated[
        tuple[str, ...],
        "A topic to read; repeatable. Messages with a label are learned, the others classified.",
    ] = ("tweets",)
    output: Annotated[str, "The topic for predictions."] = "predictions"
    group: Annotated[str, "The consumer group. Its workers share one model."] = "tallybird"
    journal: Annotated[
        str | None, "The topic that keeps every labelled example. Default: GROUP.journal."
    ] = None
    dead_letters: Annotated[
        str | None, "The topic for messages that cannot be read. Default: GROUP.dead-letters."
    ] = None
    partitions: Annotated[int, "Partitions of an input or output topic that has to be created."] = 6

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

    snapshot_every: Annotated[float, "Seconds between snapshots of a model that has changed."] = (
        60.0
    )
    http: Annotated[str, "The address of /metrics, /healthz, /readyz and the status page."] = (
        "127.0.0.1:9877"
    )

    def __post_init__(self) -> None:
        if not self.snapshot_every > 0:
            raise TallybirdError("--snapshot-every must be a number of seconds above 0")
