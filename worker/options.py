"""The options of the commands that talk to Kafka, declared once."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from model_store.errors import TallybirdError

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def parse_duration(text: str) -> float:
    """In seconds.

    >>> parse_duration("12h")
    43200.0
    """
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?)([smhd])", str(text).strip())
    if not match:
        raise ValueError(f"{text!r} is not a duration such as 30d, 12h, 5m or 90s")
    return float(match[1]) * _UNIT_SECONDS[match[2]]


def parse_moment(text: str) -> int:
    """A time, or a duration such as 30d before now, in milliseconds since the epoch."""
    with suppress(ValueError):
        return round((time.time() - parse_duration(text)) * 1000)
    with suppress(ValueError):
        if not text.isdecimal():
            moment = datetime.fromisoformat(text)
            return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    raise TallybirdError(
        f"cannot read {text!r}; write an age, as in 30d or 12h, or a time, as in 2027-01-02"
    )


def _require_one_role_each(names: list[str], options: str) -> None:
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
            raise TallybirdError(
                f"{name!r} cannot name a topic; use letters, digits, '.', '_' and '-'"
            )
        if names.count(name) > 1:
            raise TallybirdError(
                f"the topic {name} has two roles, so the worker would read what it writes; "
                f"give {options} a topic each"
            )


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
        _require_one_role_each(self.names, "--input, --output, --journal and --dead-letters")
        if not self.input or self.partitions < 1:
            raise TallybirdError("at least one --input, with at least one partition, is needed")

    @property
    def names(self) -> list[str]:
        return [*set(self.input), self.output, self.journal_topic, self.dead_letter_topic]

    @property
    def review_group(self) -> str:
        return f"{self.group}-review"

    @property
    def journal_topic(self) -> str:
        return self.journal or f"{self.group}.journal"

    @property
    def dead_letter_topic(self) -> str:
        return self.dead_letters or f"{self.group}.dead-letters"


@dataclass(frozen=True, kw_only=True)
class Serving:
    """Where a worker begins, and what it writes and exposes."""

    start: Annotated[
        Literal["earliest", "latest"],
        "Where a new group begins to read: at the oldest message, or at the next to arrive.",
    ] = "earliest"
    snapshot_every: Annotated[float, "Seconds between snapshots of a model that has changed."] = (
        60.0
    )
    http: Annotated[str, "The address of /metrics, /healthz, /readyz and the status page."] = (
        "127.0.0.1:9877"
    )

    def __post_init__(self) -> None:
        if not self.snapshot_every > 0:
            raise TallybirdError("--snapshot-every must be a number of seconds above 0")


@dataclass(frozen=True, kw_only=True)
class Labelling:
    """Verdicts and review."""

    verdict_window: Annotated[
        float,
        "How far back a verdict, which is an id and a label, finds its tweet.",
        {"type": parse_duration, "default": "7d", "metavar": "DURATION"},
    ] = parse_duration("7d")
    review_below: Annotated[
        tuple[str, ...],
        "Send predictions less sure than this to people, for one class or all; repeatable.",
        {"metavar": "[CLASS=]CONFIDENCE"},
    ] = ()
    audit_rate: Annotated[float, "Send this random share of all tweets to people."] = 0.0
    review_topic: Annotated[
        str | None, "The topic of tweets for people to label. Default: GROUP.review."
    ] = None

    def __post_init__(self) -> None:
        if not 0 <= self.audit_rate <= 1:
            raise TallybirdError("--audit-rate is a share from 0 to 1, such as 0.02")
        if self.verdict_window < 1:
            raise TallybirdError("--verdict-window must be at least 1s")
        self.thresholds()

    @property
    def wants_reviews(self) -> bool:
        return bool(self.review_below or self.audit_rate)

    def thresholds(self) -> dict[str | None, float]:
        """By class, and under None for any other."""
        thresholds: dict[str | None, float] = {}
        for given in self.review_below:
            name, _, number = given.rpartition("=")
            if not re.fullmatch(r"0?\.[0-9]+|0|1(\.0*)?", number.strip()):
                raise TallybirdError(
                    f"--review-below {given} needs a confidence from 0 to 1, as in 0.75 or "
                    "Negative=0.75"
                )
            thresholds[name.strip() or None] = float(number)
        return thresholds

    def topic(self, topics: Topics) -> str:
        name = self.review_topic or f"{topics.group}.review"
        _require_one_role_each([name, *topics.names], "--review-topic and the others")
        return name
