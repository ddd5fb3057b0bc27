import time
from dataclasses import replace

import pytest

from tests.worker.monitoring.served import Served
from worker.monitoring.monitor import Pulse
from worker.monitoring.status import status_of
from worker.options import Topics


def status_after(seconds_ago_and_messages, **counts):
    served, now = Served(), time.time()
    served.commit(**counts)
    pulses = [Pulse(now - ago, *totals, 0) for ago, *totals in seconds_ago_and_messages]
    return status_of(replace(served.monitor.read(), pulses=pulses), Topics())


def test_a_loop_that_stands_still_shows_no_throughput():
    status = status_after([(32, 0, 0), (31, 500, 0), (30, 1000, 0)], classified=1000)

    assert status["per_second"] == 0
    assert [each["per_second"] for each in status["traffic"]] == pytest.approx([500, 500, 0, 0])


def test_dead_letters_are_judged_on_the_latest_messages():
    broken = status_after([(90, 9000, 0), (60, 9200, 200)], classified=9000, dead_letters=200)
    mended = status_after([(90, 9000, 9000), (60, 9200, 9000)], classified=200, dead_letters=9000)

    assert (broken["dead_letter_share"], mended["dead_letter_share"]) == (1, 0)
    assert status_after([])["dead_letter_share"] == 0
