"""A verdict, the tweets that it may refer to, and the rule that chooses among them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from typing import Any, NamedTuple

from worker.journal.records import Copy, Labelled, Source, decode
from worker.kafka.base import ConsumerRecords, Headers, Partition
from worker.messages.any_shape import Post
from worker.messages.refusals import RefusalError

# What Python needs for a verdict besides the bytes of its message.
_OBJECT_BYTES = 600


class Sent(NamedTuple):
    """Where and when a message entered the input."""

    partition: Partition
    offset: int
    time: int

    def is_after(self, other: Sent) -> bool:
        if self.partition == other.partition:
            return self.offset > other.offset
        return self.time > other.time


class Tweet(NamedTuple):
    """One message with a verdict's id, which was either classified or learned."""

    sent: Sent
    text: str
    group: str | None = None
    remembered: dict[str, str] | None = None
    label: str | None = None
    served: str | None = None
    review: str | None = None
    is_verdict: bool = False


@dataclass(slots=True)
class Verdict:
    sent: Sent
    post: Post
    """Its text is empty, unless a review message came back whole."""
    key: bytes | None
    value: bytes
    headers: Headers | None
    seen: float
    """The Unix time since which it has waited."""

    @property
    def id(self) -> str:
        return self.post.id or ""

    @property
    def size(self) -> int:
        headers = sum(len(name) + len(value or b"") for name, value in self.headers or ())
        return _OBJECT_BYTES + 2 * len(self.value) + len(self.key or b"") + headers

    def message(self) -> ConsumerRecords:
        partition, offset, time = self.sent
        return ConsumerRecords(
            partition, [offset], [time], [self.key], [self.value], [self.headers]
        )


class Match(NamedTuple):
    tweet: Tweet
    labels: Sequence[Tweet] = ()
    """The examples with its id."""


Finding = Match | RefusalError


def verdicts_in(
    polled: Sequence[ConsumerRecords], posts: Mapping[int, Post], seen: float
) -> Iterator[Verdict]:
    """`posts` are keyed by their position among all the polled messages."""
    starts = [0, *accumulate(len(records.offsets) for records in polled)]
    for position, post in posts.items():
        which = bisect_right(starts, position) - 1
        records, row = polled[which], position - starts[which]
        sent = Sent(records.partition, records.offsets[row], records.times[row])
        value = records.values[row] or b""
        yield Verdict(sent, post, records.keys[row], value, records.headers[row], seen)


def verdict_key(identity: str) -> str:
    """Not the bare id: on a compacted topic, that would replace the tweet."""
    return f"verdict:{identity}"


def examples_in(journal_message: bytes | None) -> Labelled | None:
    record = decode(journal_message)
    if isinstance(record, Copy):  # What `erase` kept of the records that it deleted.
        return record.examples
    return record if isinstance(record, Labelled) else None


def example_at(record: Labelled, row: int) -> Tweet:
    source = record.sources[record.source_indexes[row]]
    return Tweet(
        Sent(Partition(source.topic, source.partition), record.offsets[row], record.times[row]),
        record.texts[row],
        record.groups[row] if record.groups else None,
        record.remembered[row] if record.remembered else None,
        record.labels[row],
        is_verdict=source.verdicts,
    )


def match(verdict: Verdict, tweets: Iterable[Tweet]) -> Match | None:
    """The latest tweet that was sent before the verdict or, if it overtook them all, the first."""
    own_text = verdict.post.text
    known = [tweet for tweet in tweets if own_text in ("", tweet.text)]
    if not known:
        return Match(Tweet(verdict.sent, own_text)) if own_text else None
    known.sort(key=lambda tweet: (tweet.sent.time, tweet.sent.offset))
    earlier = [tweet for tweet in known if not tweet.sent.is_after(verdict.sent)]
    # An earlier verdict repeats a text at a later time, which does not make that text the latest.
    text = min([*reversed(earlier), *known], key=attrgetter("is_verdict")).text
    # An example holds the same text, but only a prediction knows what was served.
    copies = [tweet for tweet in [*reversed(earlier), *known] if tweet.text == text]
    chosen = next((tweet for tweet in copies if tweet.label is None), copies[0])
    return Match(chosen, [tweet for tweet in known if tweet.label])


def is_outdated(verdict: Verdict, tweet: Tweet, labels: Iterable[Tweet]) -> bool:
    """Whether, while the verdict waited, a different label that was sent after it was learned.

    The tweet's own label does not count: a verdict that overtook its tweet still corrects it.
    """
    return any(
        each.text == tweet.text
        and each.label != verdict.post.label
        and each.sent != tweet.sent
        and each.sent.is_after(verdict.sent)
        for each in labels
    )


def as_examples(
    joined: Sequence[tuple[Verdict, Tweet]], topic_ids: Mapping[str, bytes]
) -> Labelled:
    """A journal record. Where both a verdict and its tweet have a field, the verdict's counts."""
    partitions = sorted({verdict.sent.partition for verdict, _ in joined})
    numbers = {partition: number for number, partition in enumerate(partitions)}

    def optional(column: list[Any]) -> list[Any] | None:
        return column if any(column) else None

    return Labelled(
        [Source(topic, topic_ids[topic], number, verdicts=True) for topic, number in partitions],
        [numbers[verdict.sent.partition] for verdict, _ in joined],
        [verdict.sent.offset for verdict, _ in joined],
        [verdict.sent.time for verdict, _ in joined],
        [verdict.id for verdict, _ in joined],
        [tweet.text for _, tweet in joined],
        [verdict.post.label or "" for verdict, _ in joined],
        optional([verdict.post.group or tweet.group for verdict, tweet in joined]),
        served=optional([tweet.served for _, tweet in joined]),
        reviews=optional([verdict.post.review or tweet.review for verdict, tweet in joined]),
        remembered=optional(
            [(t.remembered or {}) | (v.post.remembered or {}) or None for v, t in joined]
        ),
    )
