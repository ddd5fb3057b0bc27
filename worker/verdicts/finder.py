"""The slow half of the join, which reads the index and the topics beside the worker's loop."""

import logging
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, takewhile
from pathlib import Path

from worker.kafka.base import KafkaFailureError, Partition
from worker.kafka.cluster import Cluster
from worker.messages.decoder import Decoder
from worker.messages.refusals import Code, RefusalError
from worker.options import Connection, Topics
from worker.verdicts import indexer
from worker.verdicts.horizon import Horizon
from worker.verdicts.index import Index, Location, is_damage
from worker.verdicts.topic_reader import TopicReader
from worker.verdicts.verdict import (
    Finding,
    Sent,
    Tweet,
    Verdict,
    example_at,
    examples_in,
    match,
    verdicts_in,
)

_MOST_CHARACTERS = 32 << 20

log = logging.getLogger(__name__)

Waiting = Mapping[Partition, Sequence[Verdict]]


@dataclass
class Finder:
    """Opens nothing until it is used. Use it from one thread, and close it after a failure."""

    connection: Connection
    topics: Topics
    decoder: Decoder
    store: Path
    window_seconds: float

    def __post_init__(self) -> None:
        self.stopping = threading.Event()
        self._opened = ExitStack()
        self._index: Index | None = None

    def close(self) -> None:
        self._opened.close()
        self._close_index()
        for name in ("_reader", "_horizon"):
            vars(self).pop(name, None)

    def find(self, waiting: Waiting) -> dict[Partition, list[Finding]]:
        """For each partition, what became of its verdicts, up to the first that must wait on."""
        self._horizon.advance(min(verdicts[0].seen for verdicts in waiting.values()))
        try:
            ready, locations = self._locate(waiting)
        except sqlite3.Error as error:
            if self._index and is_damage(error):
                self._index.discard()
            raise
        # The index knows no sizes, so very long texts are met with fewer verdicts at a time.
        while (tweets := self._tweets(ready, locations)) is None:
            partition, verdicts = max(ready.items(), key=lambda each: len(each[1]))
            ready = {partition: verdicts[: max(1, len(verdicts) // 2)]}

        def findings(verdicts: Sequence[Verdict]) -> Iterator[Finding]:
            for verdict in verdicts:
                if not (finding := self._judge(verdict, tweets, locations[verdict.id])):
                    return
                yield finding

        return {partition: list(findings(verdicts)) for partition, verdicts in ready.items()}

    def reread(
        self, unread: Mapping[Partition, range], room: int
    ) -> dict[Partition, tuple[list[Verdict], int]]:
        """The verdicts in each range, about `room` bytes at most, and the offset they reach."""
        found: dict[Partition, list[Verdict]] = {partition: [] for partition in unread}
        reached = {partition: offsets.stop for partition, offsets in unread.items()}
        sizes = dict.fromkeys(unread, 0)
        for partition, start in self._reader.cluster.starts(list(unread)).items():
            if unread[partition].start < start:
                log.error("Retention deleted verdicts that waited in %s", partition)
        for records in self._reader.read({each: [unread[each]] for each in unread}):
            partition = records.partition
            _, posts = self.decoder.decode_with_verdicts(records.values, records.headers)
            for verdict in verdicts_in([records], posts, time.time()):
                if sizes[partition] > room:
                    reached[partition] = min(reached[partition], verdict.sent.offset)
                if verdict.sent.offset < reached[partition]:
                    found[partition].append(verdict)
                    sizes[partition] += verdict.size
        return {partition: (found[partition], reached[partition]) for partition in unread}

    @cached_property
    def _reader(self) -> TopicReader:
        cluster = self._opened.enter_context(Cluster(self.connection, self.topics.group))
        return self._opened.enter_context(closing(TopicReader(cluster, self.stopping)))

    @cached_property
    def _horizon(self) -> Horizon:
        return Horizon(self._reader, self.topics.input)

    @property
    def _journal(self) -> Partition:
        return Partition(self.topics.journal_topic, 0)

    def _close_index(self) -> None:
        if self._index:
            self._index.close()
        self._index = None

    def _current_index(self) -> Index:
        names = [self.topics.output, self.topics.journal_topic]
        topics = self._reader.cluster.topics(names)
        if missing := set(names) - topics.keys():
            raise KafkaFailureError(f"the topic {missing.pop()} does not exist")
        identity = " ".join(f"{name} {topics[name].id.hex()}" for name in names)
        if self._index and not self._index.is_still(identity):
            self._close_index()
        index = self._index or Index(self.store, identity, int(self.window_seconds * 1000))
        self._index, outputs = index, topics[self.topics.output].partitions
        indexer.catch_up(index, self._reader, outputs, self._journal, self.decoder.document)
        return index

    def _locate(self, waiting: Waiting) -> tuple[Waiting, Mapping[str, list[Location]]]:
        """Leaves out the first verdict of a partition that must wait, and all that follow it."""
        index = self._current_index()
        locations = self._ours(index, [verdicts[0] for verdicts in waiting.values()])

        def is_ready(verdict: Verdict) -> bool:
            is_known = locations[verdict.id] or verdict.post.text
            return bool(is_known) or self._horizon.has_passed(verdict.seen)

        moving = {each: verdicts for each, verdicts in waiting.items() if is_ready(verdicts[0])}
        locations = self._ours(index, chain(*moving.values()))
        return {each: list(takewhile(is_ready, moving[each])) for each in moving}, locations

    def _ours(self, index: Index, verdicts: Iterable[Verdict]) -> dict[str, list[Location]]:
        """Another group may write to the same output, about tweets that are not ours to learn."""
        topics = {*self.topics.input, self.topics.journal_topic}
        return {
            identity: [each for each in locations if each.partition.topic in topics]
            for identity, locations in index.find(verdict.id for verdict in verdicts).items()
        }

    def _tweets(
        self, ready: Waiting, locations: Mapping[str, list[Location]]
    ) -> dict[str, list[Tweet]] | None:
        """By id. None if several verdicts' texts together would take too much memory."""
        ids = {verdict.id for verdict in chain(*ready.values())}
        tweets, characters = defaultdict(list), 0
        for identity, tweet in self._fetch({each: locations[each] for each in ids}):
            tweets[identity].append(tweet)
            characters += len(tweet.text)
            if characters > _MOST_CHARACTERS and len(ids) > 1:
                return None
        return tweets

    def _fetch(self, wanted: Mapping[str, list[Location]]) -> Iterator[tuple[str, Tweet]]:
        """A message counts only if it has the id, which no hash or offset can promise."""
        places = {(each.partition, each.offset): each for each in chain(*wanted.values())}
        for records in self._reader.fetch(places):
            if records.partition == self._journal:
                for record in filter(None, map(examples_in, records.values)):
                    for row, identity in enumerate(record.ids):
                        if identity and identity in wanted:
                            yield identity, example_at(record, row)
                continue
            for offset, time_ms, _, value, headers in zip(*records[1:], strict=True):
                post, place = self.decoder.post(value, headers), places[records.partition, offset]
                if post and post.id and place in wanted.get(post.id, ()):
                    sent = Sent(records.partition, offset, time_ms)
                    tweet = Tweet(sent, post.text, post.group, post.remembered)
                    yield post.id, tweet._replace(served=place.served, review=place.review)

    def _judge(
        self, verdict: Verdict, tweets: Mapping[str, list[Tweet]], locations: list[Location]
    ) -> Finding | None:
        try:
            self.decoder.as_label(verdict.post.label)
        except RefusalError as refusal:
            return refusal
        if found := match(verdict, tweets.get(verdict.id, ())):
            return found
        if classified := [each for each in locations if each.partition != self._journal]:
            partition, offset, *_ = classified[0]
            problem = (
                f"the tweet was classified, but its text has left {partition}/{offset}; send the "
                "label with its text, and keep the input for as long as --verdict-window"
            )
            return RefusalError(Code.TWEET_EXPIRED, problem)
        if self._horizon.has_passed(verdict.seen):
            problem = (
                "no tweet with this id was classified or learned within --verdict-window; if the "
                "message has a text of its own, name that field with --text-field"
            )
            return RefusalError(Code.UNKNOWN_ID, problem)
        return None
