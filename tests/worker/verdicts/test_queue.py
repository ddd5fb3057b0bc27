import random

import pytest

from worker.kafka.base import Commit
from worker.messages.refusals import Code, RefusalError
from worker.verdicts.queue import VerdictQueue
from worker.verdicts.verdict import Match

UNKNOWN = RefusalError(Code.UNKNOWN_ID, "")
FOUND = Match(None)


@pytest.mark.parametrize("seed", range(30))
def test_each_verdict_is_learned_or_refused_once_through_crashes(verdict_at, seed, monkeypatch):
    """Against a journal with a high-water mark, while tweets turn up at any moment."""
    chance = random.Random(seed)
    monkeypatch.setattr("worker.verdicts.queue._FOLLOWING_BYTES", chance.choice([0, 3000, 10**6]))
    offsets = sorted(chance.sample(range(600), 200))
    turns_up = {offset: chance.choice([0, chance.randrange(300), 10**9]) for offset in offsets}
    room = chance.choice([1, 5_000, 10**6])
    committed, mark, learned, letters = Commit(0, ""), -1, [], []
    queue = VerdictQueue.resumed(committed, room, 0)

    for turn in range(10**4):
        if committed == (600, ""):
            break
        if not queue.findings:
            searched = list(queue.waiting)[: chance.randrange(30)]
            queue.findings += [
                FOUND if turns_up[v.sent.offset] <= turn else UNKNOWN for v in searched
            ]
        if unread := queue.unread[: chance.randrange(1, 80)]:
            queue.refill([verdict_at(at) for at in offsets if at in unread], unread.stop)
        matched, refused = queue.settle(chance.randrange(1, 20))
        polled = range(queue.read, min(600, queue.read + chance.randrange(40)))
        queue.read = polled.stop
        for offset in (at for at in offsets if at in polled):
            queue.add(verdict_at(offset))
        for verdict, _ in matched:
            if verdict.sent.offset > mark:
                learned.append(mark := verdict.sent.offset)
        has_crashed = chance.random() < 0.2
        if not has_crashed:
            committed = queue.commit()
            letters += [verdict.sent.offset for verdict, _ in refused]
        if has_crashed or chance.random() < 0.1:
            queue = VerdictQueue.resumed(committed, room, 0)

    assert committed == (600, "")
    assert sorted(learned + letters) == offsets


def test_under_traffic_a_new_owner_stops_reading_twice(verdict_at):
    queue = VerdictQueue.resumed(Commit(0, '{"offset": 0, "read": 10, "refused": []}'), 10**6, 99)
    searched, queue.read = queue.unread, 20
    queue.add(verdict_at(15))
    queue.refill([verdict_at(0, time=1)], searched.stop)
    assert not queue.unread
    assert [(each.sent.offset, each.seen) for each in queue.waiting] == [(0, 99), (15, 0)]


def test_the_metadata_fits_what_a_broker_keeps(verdict_at):
    queue = VerdictQueue(10**9, read=10**13)
    for number in range(5000):
        queue.add(verdict_at(10**12 + number))
        queue.findings.append(FOUND if number % 2 else UNKNOWN)
    settled = 0
    while queue:
        settled += sum(map(len, queue.settle(1000)))
        assert len(queue.commit().metadata) <= 4096
    assert settled == 5000


@pytest.mark.parametrize(
    "metadata", ["", "a note", '{"offset": 50, "read": 99, "refused": []}', '{"read": 99}']
)
def test_other_metadata_leaves_the_offset_as_it_is(metadata):
    queue = VerdictQueue.resumed(Commit(7, metadata), 1000, 0)
    assert (queue.read, bool(queue)) == (7, False)
