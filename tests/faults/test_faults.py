"""The short fault run. Between them the two clients meet every kind of fault."""

import pytest

from tests.faults.harness import BROKER_OVERRIDES, Harness
from tests.pipeline import CLIENTS, Pipeline
from worker.local.broker import Broker


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """One of its own, since it is restarted."""
    with Broker(tmp_path_factory.mktemp("kafka"), overrides=BROKER_OVERRIDES) as running:
        yield running


def test_nothing_is_lost_or_doubled_through_faults(broker, each_pipeline, client):
    harness = Harness(broker, each_pipeline, seed=1)
    plan = harness.plan(len(harness.faults))[CLIENTS.index(client) :: 2]
    summary, broken = harness.run([*plan, "kill when sent"], messages=30_000)
    assert broken == []
    assert summary["aborted predictions"] > 0


@pytest.mark.parametrize(
    ("guard", "fault", "complaint"),
    [("mark", "kill when appended", "accounts for"), ("fencing", "stall", "predictions doubled")],
)
def test_the_checker_fails_without_a_guard(broker, tmp_path, guard, fault, complaint):
    with Pipeline(broker.address, tmp_path) as pipeline:
        _, broken = Harness(broker, pipeline, 1, guard).run([fault], messages=5_000)
    assert complaint in "\n".join(broken)
