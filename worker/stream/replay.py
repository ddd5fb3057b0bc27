"""Sends dead letters back to the topics that they came from, each once.

A letter and the receipt for it are written in one transaction. Receipts have a topic of their own:
a group's offset could not say which letters a filter passed over, and would expire.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import msgspec

from model_store.errors import TallybirdError
from worker.journal.topic import REQUIRED_CONFIG
from worker.kafka.base import Consumer, Headers, Outgoing, Partition
from worker.kafka.cluster import Cluster, Topic
from worker.kafka.scan import scan
from worker.messages.refusals import RefusalError
from worker.messages.rewriter import Rewriter
from worker.options import Topics
from worker.stream.outlet import record_size

_LETTERS_A_TRANSACTION = 2000
_BYTES_A_TRANSACTION = 4 * 2**20
_MARGIN_BYTES = 1000
_OUR_HEADERS = "tallybird."


class Letter(NamedTuple):
    offset: int
    time: int
    key: bytes | None
    value: bytes | None
    headers: Headers | None

    @property
    def topic(self) -> str:
        return self.header("source").partition("/")[0]

    @property
    def own_headers(self) -> Headers:
        return [pair for pair in self.headers or () if not pair[0].startswith(_OUR_HEADERS)]

    @property
    def size(self) -> int:
        return record_size(self.key, self.value or b"", self.own_headers)

    def header(self, name: str) -> str:
        """The last of that name, which is the one that a worker added."""
        return (dict(self.headers or ()).get(_OUR_HEADERS + name) or b"").decode(errors="replace")


class Receipt(msgspec.Struct):
    """Letters that were sent back. A recreated topic has another id, or else later times."""

    topic_id: bytes
    partition: int
    offsets: list[int]
    latest_time: int


@dataclass
class ReplaySummary:
    sent: Counter[str] = field(default_factory=Counter)
    """By topic."""
    sent_before: int = 0
    left: Counter[str] = field(default_factory=Counter)
    """By cause."""


class Replay:
    """`errors` are the codes to send back; none means all."""

    def __init__(
        self,
        cluster: Cluster,
        topics: Topics,
        errors: Sequence[str],
        since_ms: int | None,
        rewrite: Rewriter | None,
    ) -> None:
        self.summary = ReplaySummary()
        self._cluster = cluster
        self._topics = topics
        self._errors = errors
        self._since_ms = since_ms
        self._rewrite = rewrite
        self._room_in = cache(self._find_room)

    def run(self) -> None:
        """Letters that arrive meanwhile, such as those that fail again, wait for the next run."""
        cluster, name = self._cluster, self._topics.dead_letter_topic
        if not (letters := cluster.topics([name]).get(name)):
            raise TallybirdError(f"there is no topic {name}; check --group or --dead-letters")
        receipts_name = f"{name}.replayed"
        receipts = cluster.ensure_topic(receipts_name, 1, REQUIRED_CONFIG)
        # Every run has the same id: a second one stops the first, and only then reads receipts.
        producer = cluster.producer(cluster.max_bytes(), f"{self._topics.group}-replay")
        with closing(producer), closing(cluster.consumer()) as consumer:
            sent = self._sent_before(consumer, receipts, letters)
            for partition, polled in self._read(consumer, letters):
                number = partition.partition
                for chunk in _chunks(self._ready(polled, sent[number])):
                    offsets = [letter.offset for letter in chunk]
                    receipt = Receipt(letters.id, number, offsets, max(each.time for each in chunk))
                    written = Outgoing(receipts_name, [None], [msgspec.json.encode(receipt)])
                    producer.commit([*_by_topic(chunk), written], {}, None)
                    self.summary.sent.update(letter.topic for letter in chunk)

    def _read(self, consumer: Consumer, topic: Topic) -> Iterator[tuple[Partition, list[Letter]]]:
        starts, ends = self._cluster.starts(topic.partitions), self._cluster.ends(topic.partitions)
        wanted = {each: [range(starts[each], ends[each])] for each in topic.partitions}
        for partition, *columns in scan(consumer, wanted):
            found = map(Letter, *columns, strict=True)
            yield partition, [letter for letter in found if letter.offset < ends[partition]]

    def _sent_before(
        self, consumer: Consumer, receipts: Topic, letters: Topic
    ) -> dict[int, dict[int, int]]:
        """By partition and offset, the latest time that the letter which was sent can have had."""
        sent: dict[int, dict[int, int]] = defaultdict(dict)
        for partition, records in self._read(consumer, receipts):
            for record in records:
                try:
                    receipt = msgspec.json.decode(record.value or b"", type=Receipt)
                except ValueError:
                    raise TallybirdError(
                        f"{partition.topic} holds messages that `replay` did not write"
                    ) from None
                if receipt.topic_id == letters.id:
                    sent[receipt.partition] |= dict.fromkeys(receipt.offsets, receipt.latest_time)
        return sent

    def _ready(self, letters: list[Letter], sent: dict[int, int]) -> Iterator[Letter]:
        for letter in letters:
            is_early = self._since_ms is not None and letter.time < self._since_ms
            if is_early or (self._errors and letter.header("error") not in self._errors):
                continue
            if letter.offset in sent and letter.time <= sent[letter.offset]:
                self.summary.sent_before += 1
            elif isinstance(outcome := self._as_message(letter), Letter):
                yield outcome
            else:
                self.summary.left[outcome] += 1

    def _as_message(self, letter: Letter) -> Letter | str:
        """The letter as it is to be sent, or else why it stays."""
        if letter.header("truncated"):
            return "cut to fit the dead-letter topic"
        if not (room := self._room_in(letter.topic)):
            return "from no topic that exists"
        if self._rewrite:
            try:
                value, headers = self._rewrite(letter.value or b"", letter.headers or [])
            except RefusalError as refusal:
                return f"unreadable with these options ({refusal.code})"
            letter = letter._replace(value=value, headers=headers)
        return letter if letter.size <= room else "too large for the input topic"

    def _find_room(self, topic: str) -> int:
        exists = re.fullmatch(r"[\w.-]+", topic, re.ASCII) and self._cluster.topics([topic])
        return self._cluster.max_bytes(topic) - _MARGIN_BYTES if exists else 0


def _chunks(letters: Iterator[Letter]) -> Iterator[list[Letter]]:
    """As many as one transaction writes in good time."""
    chunk: list[Letter] = []
    size = 0
    for letter in letters:
        chunk.append(letter)
        size += letter.size
        if len(chunk) == _LETTERS_A_TRANSACTION or size > _BYTES_A_TRANSACTION:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _by_topic(letters: list[Letter]) -> Iterator[Outgoing]:
    for topic, group in groupby(letters, attrgetter("topic")):
        parts = [(each.key, each.value or b"", each.own_headers) for each in group]
        yield Outgoing(topic, *zip(*parts, strict=True))
