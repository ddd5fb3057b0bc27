"""A journal with no broker, whose every write can be interrupted, and workers that follow it."""

import json
from typing import NamedTuple

from model_store.data import Examples
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import decode, encode
from worker.journal.export import export
from worker.journal.rebuild import Change, rebuild
from worker.journal.records import Labelled, Source
from worker.journal.replica import Replica
from worker.journal.restore import begin_empty, restore
from worker.journal.selection import Range, Where
from worker.journal.topic import Journal, OvertakenError
from worker.kafka.base import ConsumerRecords, KafkaFailureError
from worker.kafka.cluster import Topic
from worker.stream.follower import Follower

SOURCE = Source("tweets", b"an input's topic", 0)


class Log:
    """The cluster, its producer and the one partition."""

    group = "group"

    def __init__(self):
        self.values, self.first, self.segment_bytes = [], 0, 1000
        self.before_write = lambda: None

    def topics(self, names):
        return {name: Topic(b"a journal's topic", [], []) for name in names}

    def topic_config(self, name):
        return {"segment.bytes": self.segment_bytes}

    def alter_topic(self, name, setting, value):
        return False

    def max_bytes(self, name):
        return 60_000

    def starts(self, partitions):
        return dict.fromkeys(partitions, self.first)

    def ends(self, partitions):
        return dict.fromkeys(partitions, len(self.values))

    def delete_records(self, partition, before):
        self.before_write()
        self.first = max(self.first, before)

    def append(self, partition, value):
        self.before_write()
        self.values.append(value)
        return len(self.values) - 1

    def producer(self, max_bytes):
        return self

    def consumer(self):
        return LogReader(self)

    def holds(self, word):
        return any(word.encode() in value for value in self.values[self.first :])


class LogReader:
    def __init__(self, log):
        self._log = log

    def assign(self, partition, offset):
        self._partition, self._next = partition, offset

    seek = assign

    def poll(self, limit, seconds):
        if self._next < self._log.first:
            raise KafkaFailureError("out of range")
        offsets = range(self._next, min(self._next + limit, len(self._log.values)))
        self._next = offsets.stop
        values = self._log.values[offsets.start : offsets.stop]
        return [ConsumerRecords(self._partition, offsets, (), (), values, ())]

    def position(self, partition):
        return self._next

    def close(self):
        pass


class Example(NamedTuple):
    id: str | None
    text: str
    label: str
    author: str = "ann"
    time: int = 5000


def examples(count, start=0, word="", **fields):
    words = {"good": "lovely kind", "bad": "awful rude", "fine": "plain usual"}
    labels = [*words] * (start + count)
    return [
        Example(f"e{n}", f"{words[labels[n]]} word{n % 23} {word}", labels[n])._replace(**fields)
        for n in range(start, start + count)
    ]


def learned(standing, **settings):
    model = Model(Settings(lexicon="none", **settings))
    model.learn(
        Examples(*([getattr(e, name) for e in standing] for name in ("text", "label", "id")))
    )
    return model


class Group:
    """One running worker, and the commands."""

    def __init__(self, store, log=None):
        self.store, self.log, self._sent = store, log or Log(), 0
        self.journal = Journal(self.log, "journal", create=False)
        if not self.log.values:
            begin_empty(self.journal, learned([]))
        self.worker = Replica.at_beginning(self.journal)

    def follower(self):
        """Caught up, after starting again wherever a real worker would."""
        while True:
            try:
                follower = Follower(self.journal, self.worker, lambda lag: None)
                follower.catch_up(self.journal.end(), {}, lambda: None)
                return follower
            except OvertakenError:
                continue

    def record(self, batch):
        ids, texts, labels, authors, times = map(list, zip(*batch, strict=True))
        offsets = list(range(self._sent, self._sent + len(batch)))
        self._sent += len(batch)
        remembered = [{"author": author} for author in authors]
        indexes = [0] * len(batch)
        return Labelled(
            [SOURCE], indexes, offsets, times, ids, texts, labels, remembered=remembered
        )

    def send(self, batch):
        self.follower().append(self.record(batch))
        return batch

    def snapshot(self):
        self.follower()
        return decode(encode(self.worker.capture()))

    def rebuild(self, skip=(), unskip=(), journal_only=False, **given):
        def choices(texts):
            return [(Where if "=" in text else Range).parse(text) for text in texts]

        change = Change(given, choices(skip), choices(unskip), journal_only)
        return rebuild(self.journal, change, self.store)

    def restore(self, snapshot):
        return restore(self.journal, snapshot, self.store)

    def promote(self, **change):
        return self.restore(self.rebuild(**change).snapshot)

    def exported(self, *where):
        lines = b"".join(export(self.journal, Range.parse(".."), list(map(Where.parse, where))))
        return list(map(json.loads, lines.splitlines()))

    def assert_model_is(self, standing, **settings):
        """On the running worker, on a new one, and as a rebuild would make it."""
        self.follower()
        new = Replica.at_beginning(self.journal).catch_up(self.journal)
        assert encode(new.capture()) == encode(self.worker.capture())
        expected = learned(standing, **settings).digest()
        assert new.model.digest() == expected
        assert self.rebuild().snapshot.model.digest() == expected
