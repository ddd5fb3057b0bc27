"""The short fault run: both clients meet every kind of fault, on three brokers."""

import json
import subprocess
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.faults.group import Group
from tests.faults.harness import BROKER_OVERRIDES, Harness
from tests.faults.replicated import QUICK_FAILOVER, ReplicatedKafka
from tests.pipeline import CLIENTS, Pipeline, labelled
from tests.support import TALLYBIRD, wait_until


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    overrides = BROKER_OVERRIDES | QUICK_FAILOVER
    with ReplicatedKafka(tmp_path_factory.mktemp("kafka"), overrides) as running:
        yield running


@pytest.fixture
def pipelines(kafka, tmp_path_factory):
    with ExitStack() as stack:
        yield [
            stack.enter_context(Pipeline(kafka.address, tmp_path_factory.mktemp(client), client))
            for client in CLIENTS
        ]


@pytest.mark.timeout(1800)
def test_nothing_is_lost_or_doubled_through_faults(kafka, pipelines):
    harness = Harness(kafka, [Group(pipeline, seed=1) for pipeline in pipelines], seed=1)
    plan = harness.plan(len(harness.names))
    struck, verdicts = harness.run(plan, messages=20_000, report=print)
    assert struck == Counter(plan)
    assert [broken for _, broken in verdicts] == [[], []]
    assert all(summary["aborted predictions"] for summary, _ in verdicts)


def test_a_frozen_broker_stops_neither_a_start_nor_a_send(kafka, pipelines):
    topic, sends, workers = pipelines[0].input, [], []
    file = pipelines[0].folder / "tweets.jsonl"
    file.write_text("".join(json.dumps(each) + "\n" for each in labelled(300)))
    for pipeline in pipelines:
        pipeline.create(pipeline.input, 6)
        command = [TALLYBIRD, "send", file, "--rate", "20"]
        sends.append(subprocess.Popen(command, env=pipeline.environment))
    for pipeline in pipelines:
        pipeline.wait_for(pipeline.input, 1)

    def start_and_finish():
        workers.extend(pipeline.launch() for pipeline in pipelines)
        for worker in workers:
            wait_until(lambda worker=worker: not worker.running or "Connected" in worker.log)
        assert [send.wait(300) for send in sends] == [0, 0]

    kafka.freeze(topic, meanwhile=start_and_finish)
    for pipeline, worker in zip(pipelines, workers, strict=True):
        worker.wait_ready().wait_version(300)
        assert len(pipeline.read(pipeline.input)) == 300


@pytest.mark.parametrize(
    ("guard", "fault", "complaint"),
    [("mark", "kill when appended", "accounts for"), ("fencing", "stall", "predictions doubled")],
)
def test_the_checker_fails_without_a_guard(kafka, tmp_path, guard, fault, complaint):
    with Pipeline(kafka.address, tmp_path) as pipeline:
        harness = Harness(kafka, [Group(pipeline, 1, guard)], 1)
        _, [(_, broken)] = harness.run([fault], messages=5_000)
    assert complaint in "\n".join(broken)
