import pytest

from tests.pipeline import CLIENTS, Pipeline
from worker.local.broker import Broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    # Short sessions keep the tests of eviction short.
    overrides = {"group.min.session.timeout.ms": "1000"}
    with Broker(tmp_path_factory.mktemp("kafka"), overrides=overrides) as running:
        yield running


@pytest.fixture
def pipeline(broker, tmp_path):
    with Pipeline(broker.address, tmp_path) as fresh:
        yield fresh


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def each_pipeline(broker, tmp_path, client):
    """`pipeline`, once with each Kafka client."""
    with Pipeline(broker.address, tmp_path, client) as fresh:
        yield fresh
