from importlib.util import find_spec

import pytest

from tests.pipeline import CLIENTS, Pipeline
from tests.support import unavailable
from worker.local.broker import Broker

SLOW_FIXTURES = {"broker", "browser", "encoder"}
SLOW_FILES = (
    "tests/faults/",
    "tests/model_store/test_public_data.py",
    "tests/monitoring/",
    "tests/test_compose.py",
    "tests/test_install.py",
    "tests/worker/demo/test_session.py",
    "tests/worker/kafka/test_managed.py",
    "tests/worker/local/",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or item.nodeid.startswith(SLOW_FILES):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    # Short sessions keep the tests of eviction short.
    overrides = {"group.min.session.timeout.ms": "1000"}
    with Broker(tmp_path_factory.mktemp("kafka"), overrides=overrides) as running:
        yield running


@pytest.fixture(scope="session")
def encoder():
    """The name of a small real one, which is downloaded and converted by now."""
    if not find_spec("sentence_transformers"):
        unavailable("needs the encoder extra")
    from model_store.encoder.sentence_encoder import load

    load(name := "sentence-transformers/all-MiniLM-L6-v2")
    return name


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
