import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support import wait_until
from worker.kafka.base import Commit, ConsumerRecords, Partition
from worker.messages.any_shape import Post
from worker.verdicts import joiner as joining

PARTITION = Partition("tweets", 0)


@pytest.mark.parametrize(("lag", "searches_again"), [(0, True), (1_000_000, False)])
def test_a_short_batch_in_a_backlog_does_not_end_the_rest(monkeypatch, lag, searches_again):
    clock, began = SimpleNamespace(monotonic=lambda: now, time=lambda: now), []
    monkeypatch.setattr(joining, "time", clock)
    finder = SimpleNamespace(
        find=lambda _: began.append(now) or {}, close=lambda: None, stopping=threading.Event()
    )
    verdict = Post("1", "", "good", None, None, is_verdict=True)
    records = ConsumerRecords(PARTITION, [0], [0], [None], [b"{}"], [None])
    now = 0
    with closing(joining.Joiner(finder, {})) as joiner:
        joiner.resume({PARTITION: Commit(0, "")})
        joiner.advance([records], {PARTITION: 1}, {0: verdict}, None, lag)
        joiner.advance([], {}, {}, None, lag)
        wait_until(joiner._search.done)
        now = 10
        joiner.advance([], {}, {}, None, lag)
    assert began == ([0, 10] if searches_again else [0])
