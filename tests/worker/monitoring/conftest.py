import pytest

from tests.worker.monitoring.served import Served
from worker.monitoring.server import serve


@pytest.fixture
def served():
    running = Served()
    with serve("127.0.0.1:0", running.monitor) as running.url:
        yield running
