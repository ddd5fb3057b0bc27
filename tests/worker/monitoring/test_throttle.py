import asyncio
import threading
from functools import partial
from types import SimpleNamespace

import pytest

from worker.monitoring.throttle import BUSY_SHARE, Throttle


def throttle_of(busy):
    return Throttle(SimpleNamespace(busy=busy, predicts_at_once=True))


def test_a_flood_on_one_endpoint_does_not_queue_ahead_of_another():
    throttle, done, all_queued = throttle_of(busy=False), [], threading.Event()

    def work(path):
        all_queued.wait()
        done.append(path)

    async def flood():
        paths = ["/explain"] * 50 + ["/metrics"]
        answers = asyncio.gather(*(throttle.run(p, partial(work, p), False) for p in paths))
        await asyncio.sleep(0)
        all_queued.set()
        await answers

    asyncio.run(flood())
    assert done.index("/metrics") == 1


@pytest.mark.parametrize("is_small", [True, False])
@pytest.mark.parametrize(("busy", "share"), [(True, BUSY_SHARE), (False, 1)])
def test_requests_rest_only_while_messages_flow(monkeypatch, busy, share, is_small):
    clock = SimpleNamespace(wall=0.0, processor=0.0)
    times = SimpleNamespace(monotonic=lambda: clock.wall, thread_time=lambda: clock.processor)
    monkeypatch.setattr("worker.monitoring.throttle.time", times)
    throttle = throttle_of(busy)

    def work():
        clock.wall += 0.001
        clock.processor += 0.001

    async def sleep(seconds):
        clock.wall += seconds

    async def flood():
        for _ in range(200):
            await throttle.run("/predict", work, is_small)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    asyncio.run(flood())
    assert clock.processor / clock.wall == pytest.approx(share, abs=0.01)
