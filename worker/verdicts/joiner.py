"""Turns verdicts into examples or dead letters, and never makes the worker's loop wait."""

import heapq
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from model_store.errors import TallybirdError
from worker.journal.records import Labelled
from worker.kafka.base import Commit, ConsumerRecords, Partition
from worker.messages.any_shape import Post
from worker.messages.refusals import RefusalError
from worker.monitoring.monitor import WaitingVerdicts
from worker.verdicts.finder import Finder, Waiting
from worker.verdicts.queue import VerdictQueue
from worker.verdicts.verdict import (
    Finding,
    Match,
    Tweet,
    Verdict,
    as_examples,
    example_at,
    is_outdated,
    verdicts_in,
)

_WAITING_BYTES = 48 << 20
_MESSAGES_A_REREAD = 100_000
# Each search costs a few round trips, however little it finds.
_SEARCH_EVERY_SECONDS = 0.5
_RETRY_SECONDS = 3.0
# More could make a transaction outlast its timeout, every time.
_LETTERS_A_TURN = 2_000
# This many, in the batch and behind it, are a backlog.
_BUSY_MESSAGES = 5_000
# On a backlog, the pause after a search as a multiple of the time that it took.
_REST = 2

log = logging.getLogger(__name__)


@dataclass
class Settled:
    """What one turn of the loop must append and commit."""

    commits: dict[Partition, Commit]
    examples: Labelled | None = None
    """The verdicts that were joined, and then the batch's own examples."""
    refused: list[tuple[ConsumerRecords, RefusalError]] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)


class _Results(NamedTuple):
    findings: Mapping[Partition, list[Finding]]
    reread: Mapping[Partition, tuple[list[Verdict], int]]


class Joiner:
    """A verdict waits in a queue while the rest of its partition goes ahead.

    The group's offset stays at the oldest such verdict, and its metadata says how far the partition
    was read. The finder looks verdicts up on another thread, one search at a time.
    """

    def __init__(self, finder: Finder, topic_ids: Mapping[str, bytes]) -> None:
        self._trouble: str | None = None
        self._finder = finder
        self._topic_ids = topic_ids
        self._thread = ThreadPoolExecutor(1, "verdicts")
        self._queues: dict[Partition, VerdictQueue] = {}
        self._room = _WAITING_BYTES
        self._search: Future[_Results] | None = None
        self._search_began = self._next_search = self._rested = 0.0
        self._learned_meanwhile: dict[str | None, Tweet | None] = {}
        """For each id in the last search, the latest label that the search may have missed."""

    @property
    def waiting(self) -> WaitingVerdicts:
        held = [queue.waiting for queue in self._queues.values() if queue.waiting]
        longest = max((time.time() - verdicts[0].seen for verdicts in held), default=0)
        return WaitingVerdicts(sum(map(len, held)), longest, self._trouble)

    def resume(self, commits: Mapping[Partition, Commit]) -> dict[Partition, int]:
        """Start over from the group's offsets; return where each partition's reading goes on."""
        self._search, self._room = None, _WAITING_BYTES // max(1, len(commits))
        self._queues = {
            partition: VerdictQueue.resumed(commit, self._room, time.time())
            for partition, commit in commits.items()
        }
        return {partition: queue.read for partition, queue in self._queues.items()}

    def advance(
        self,
        polled: Sequence[ConsumerRecords],
        next_offsets: Mapping[Partition, int],
        verdicts: Mapping[int, Post],
        examples: Labelled | None,
        lag: int,
    ) -> Settled:
        """Settle what was found, and take in a batch. The last turn must have been committed."""
        before = {partition: queue.commit() for partition, queue in self._queues.items() if queue}
        self._collect()
        settled = self._settle()
        # Before the batch is added, as the index cannot hold its tweets yet.
        self._search_if_due(lag + sum(len(each.offsets) for each in polled) >= _BUSY_MESSAGES)
        if settled.examples and examples:
            examples = Labelled.joined([settled.examples, examples])
        settled.examples = examples or settled.examples
        if settled.examples:
            self._note_learned(settled.examples)

        for partition, offsets, *_ in polled:
            if offsets[0] < self._queues[partition].read:  # It is being read anew.
                self._queues[partition] = VerdictQueue(self._room, offsets[0])
                self._search = None
            self._queues[partition].read = next_offsets[partition]
        for verdict in verdicts_in(polled, verdicts, time.time()):
            self._queues[verdict.sent.partition].add(verdict)

        for partition in {*before, *next_offsets}:
            if (commit := self._queues[partition].commit()) != before.get(partition):
                settled.commits[partition] = commit
        return settled

    def close(self) -> None:
        self._finder.stopping.set()
        self._thread.submit(self._finder.close)
        self._thread.shutdown()

    def _collect(self) -> None:
        if not (self._search and self._search.done()):
            return
        search, self._search = self._search, None
        self._rested = time.monotonic() + _REST * (time.monotonic() - self._search_began)
        try:
            findings, reread = search.result()
        except (TallybirdError, sqlite3.Error, OSError) as error:
            cause = "" if isinstance(error, TallybirdError) else "the index in the store failed: "
            if self._trouble != (trouble := f"{cause}{error}"):
                log.warning("Verdicts wait, because %s", trouble)
            self._trouble, self._next_search = trouble, time.monotonic() + _RETRY_SECONDS
            return
        self._trouble = None
        for partition, found in findings.items():
            self._queues[partition].findings += found
        for partition, (verdicts, until) in reread.items():
            self._queues[partition].refill(verdicts, until)
        if reread:
            self._next_search = 0

    def _settle(self) -> Settled:
        settled, by_partition = Settled({}), []
        for queue in self._queues.values():
            matched, refused = queue.settle(1 + _LETTERS_A_TURN // len(self._queues))
            joined = [(v, found.tweet) for v, found in matched if not self._is_outdated(v, found)]
            by_partition.append(joined)
            settled.refused += [(verdict.message(), refusal) for verdict, refusal in refused]
            settled.outcomes.update(refusal.code.value for _, refusal in refused)
            settled.outcomes.update(joined=len(joined), outdated=len(matched) - len(joined))
        if in_order := list(heapq.merge(*by_partition, key=lambda pair: pair[0].sent.time)):
            settled.examples = as_examples(in_order, self._topic_ids)
        return settled

    def _is_outdated(self, verdict: Verdict, found: Match) -> bool:
        labels = filter(None, [*found.labels, self._learned_meanwhile.get(verdict.id)])
        return is_outdated(verdict, found.tweet, labels)

    def _note_learned(self, record: Labelled) -> None:
        searched = self._learned_meanwhile
        if searched and not searched.keys().isdisjoint(record.ids):
            for row, identity in enumerate(record.ids):
                if identity in searched:
                    searched[identity] = example_at(record, row)

    def _search_if_due(self, is_busy: bool) -> None:
        """A search may read the whole input, so on a backlog they are kept few and large."""
        queues = {partition: queue for partition, queue in self._queues.items() if queue}
        if self._search or any(queue.findings for queue in queues.values()):
            return
        self._learned_meanwhile = {}
        if not queues:
            self._trouble = None
        if not queues or time.monotonic() < self._next_search:
            return
        if is_busy and time.monotonic() < self._rested:
            return
        waiting = {each: list(queue.waiting) for each, queue in queues.items() if queue.waiting}
        unread = {
            partition: queue.unread[:_MESSAGES_A_REREAD]
            for partition, queue in queues.items()
            if queue.unread and queue.room >= self._room // 2
        }
        self._learned_meanwhile = {each.id: None for each in chain(*waiting.values())}
        self._search_began = time.monotonic()
        self._next_search = self._search_began + _SEARCH_EVERY_SECONDS
        self._search = self._thread.submit(self._run, waiting, unread, self._room // 2)

    def _run(self, waiting: Waiting, unread: Mapping[Partition, range], room: int) -> _Results:
        try:
            findings = self._finder.find(waiting) if waiting else {}
            return _Results(findings, self._finder.reread(unread, room) if unread else {})
        except Exception:
            self._finder.close()
            raise
