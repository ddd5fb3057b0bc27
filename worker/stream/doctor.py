"""Checks that a worker could run here. They create no topic and write no message."""

import shlex
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from model_store.errors import TallybirdError
from worker.journal.topic import REQUIRED_CONFIG, Journal, journal_faults
from worker.kafka.base import TIMEOUT_SECONDS, ConsumerRecords, Partition
from worker.kafka.cluster import Cluster, Topic
from worker.kafka.timeouts import with_retries
from worker.messages.decoder import Decoder
from worker.messages.fields import Fields
from worker.options import Labelling, Topics

if TYPE_CHECKING:
    from worker.registry.schemas import Registry

_SAMPLE_MESSAGES = 20
_WRITE = ("Write", "DescribeConfigs")


class Finding(NamedTuple):
    subject: str
    is_fine: bool
    detail: str


class _Need(NamedTuple):
    topic: str
    partitions: int
    operations: tuple[str, ...]
    config: tuple[tuple[str, str], ...] = ()
    for_verdicts: tuple[str, ...] = ()
    """Without these a worker runs, but verdicts wait."""


def _needs(topics: Topics, labelling: Labelling) -> list[_Need]:
    reviews = [labelling.topic(topics)] if labelling.wants_reviews else []
    return [
        *(_Need(name, topics.partitions, ("Read",)) for name in topics.input),
        _Need(topics.output, topics.partitions, _WRITE, for_verdicts=("Read",)),
        *(_Need(name, topics.partitions, _WRITE) for name in reviews),
        _Need(topics.dead_letter_topic, 1, _WRITE),
        _Need(topics.journal_topic, 1, ("Read", *_WRITE), tuple(REQUIRED_CONFIG.items())),
    ]


def examine(
    cluster: Cluster,
    topics: Topics,
    labelling: Labelling,
    fields: Fields,
    registry: Registry | None,
) -> Iterator[Finding]:
    needs = _needs(topics, labelling)
    yield Finding("connection", True, f"{cluster.address}, with {cluster.client}")
    checks: dict[str, Callable[[], str]] = {
        f"topic {need.topic}": partial(_check_topic, cluster, need) for need in needs
    }
    checks["journal"] = partial(_check_journal, cluster, topics.journal_topic)
    checks[f"group {topics.group}"] = partial(_check_group, cluster, topics)
    checks["transactions"] = partial(_check_transactions, cluster)
    if registry:
        checks["schema registry"] = registry.check
    decoder = Decoder(fields, schemas=registry)
    for name in topics.input:
        checks[f"messages in {name}"] = partial(_check_messages, cluster, name, decoder)
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check())
        except TallybirdError as error:
            yield Finding(subject, False, str(error))


def administrator_commands(cluster: Cluster, topics: Topics, labelling: Labelling) -> Iterator[str]:
    """Shell lines that create every topic and grant every permission that a worker needs."""
    needs = _needs(topics, labelling)
    create = ["kafka-topics.sh", *_connection(cluster), "--create", "--if-not-exists"]
    for need in needs:
        config = [f"--config={name}={value}" for name, value in need.config]
        yield shlex.join(
            [*create, f"--topic={need.topic}", f"--partitions={need.partitions}", *config]
        )
    on_topics = {need.topic: (*need.for_verdicts, *need.operations) for need in needs}
    yield from _grants(cluster, cluster.user, on_topics, topics.group)


def reviewer_commands(cluster: Cluster, topics: Topics, labelling: Labelling) -> Iterator[str]:
    """A skipped tweet is written back to the review topic, and a label to an input."""
    on_topics: dict[str, Sequence[str]] = {labelling.topic(topics): ("Read", *_WRITE)}
    on_topics |= dict.fromkeys(topics.input, ("Write",))
    return _grants(cluster, "REVIEWER", on_topics, topics.review_group)


def _grants(
    cluster: Cluster, user: str, on_topics: Mapping[str, Sequence[str]], group: str
) -> Iterator[str]:
    grant = ["kafka-acls.sh", *_connection(cluster), "--add", f"--allow-principal=User:{user}"]
    for topic, operations in on_topics.items():
        yield shlex.join([*grant, *map("--operation={}".format, operations), f"--topic={topic}"])
    yield shlex.join([*grant, "--operation=Read", f"--group={group}"])
    prefixed = [f"--transactional-id={group}-", "--resource-pattern-type=prefixed"]
    yield shlex.join([*grant, "--operation=Write", *prefixed])


def _connection(cluster: Cluster) -> list[str]:
    """Kafka's scripts take the administrator's own login, under the Java client's names."""
    login = ["--command-config=admin.properties"] if cluster.is_secured else []
    return [f"--bootstrap-server={cluster.address}", *login]


def _existing(cluster: Cluster, name: str) -> Topic:
    if found := cluster.topics([name]):
        return found[name]
    raise TallybirdError(f"{name} does not exist")


def _check_topic(cluster: Cluster, need: _Need) -> str:
    if not cluster.topics([need.topic]) and cluster.may_create(need.topic):
        return "missing; a worker will create it"
    topic = _existing(cluster, need.topic)
    granted = {permission.replace("_", "") for permission in topic.permissions}
    if granted and (lacking := [each for each in need.operations if each.upper() not in granted]):
        raise TallybirdError(f"this user lacks {' and '.join(lacking)}")
    lacking = [each for each in need.for_verdicts if granted and each.upper() not in granted]
    caution = f"; verdicts will wait, as this user lacks {' and '.join(lacking)}" * bool(lacking)
    return f"partitions: {len(topic.partitions)}{caution}"


def _check_journal(cluster: Cluster, name: str) -> str:
    if not (found := cluster.topics([name])):
        return "not begun yet"
    if faults := journal_faults(found[name], cluster.topic_config(name)):
        raise TallybirdError("; ".join(faults))
    journal = Journal(cluster, name, create=False)
    beginning = journal.beginning()
    return f"{beginning[1].begins}, {journal.end()} records" if beginning else "not begun yet"


def _check_group(cluster: Cluster, topics: Topics) -> str:
    with closing(cluster.consumer(in_group=True)) as consumer:
        consumer.committed([Partition(topics.input[0], 0)])
    return "its offsets can be read"


@with_retries
def _check_transactions(cluster: Cluster) -> str:
    cluster.producer(cluster.max_bytes(), f"{cluster.group}-doctor-{uuid.uuid4()}").close()
    return "available"


def _check_messages(cluster: Cluster, name: str, decoder: Decoder) -> str:
    found = cluster.topics([name])
    sample = _latest_records(cluster, found[name]) if found else []
    values = [value for records in sample for value in records.values]
    if not values:
        return "none yet"
    headers = [pairs for records in sample for pairs in records.headers]
    decoded, verdicts = decoder.decode_with_verdicts(values, headers)
    examples, tweets = decoded.rows.split()
    summary = (
        f"of the last {len(values)}, {len(examples)} labelled, {len(tweets)} to classify, "
        f"{decoded.skipped} to skip, {len(decoded.failures)} unreadable"
    )
    if verdicts:
        summary += f", {len(verdicts)} with an id and a label but no text, taken as verdicts"
    if decoded.failures:
        summary += f" ({decoded.failures[0].message})"
        if not (decoded.rows or verdicts):
            raise TallybirdError(summary)
    return summary


def _latest_records(cluster: Cluster, topic: Topic) -> list[ConsumerRecords]:
    """A few messages from the end of the fullest partition."""
    starts, ends = cluster.starts(topic.partitions), cluster.ends(topic.partitions)
    partition = max(topic.partitions, key=lambda each: ends[each] - starts[each])
    sample: list[ConsumerRecords] = []
    if ends[partition] > starts[partition]:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with closing(cluster.consumer()) as consumer:
            consumer.assign(partition, max(starts[partition], ends[partition] - _SAMPLE_MESSAGES))
            while consumer.position(partition) < ends[partition] and time.monotonic() < deadline:
                sample += consumer.poll(_SAMPLE_MESSAGES, 0.2)
    return sample
