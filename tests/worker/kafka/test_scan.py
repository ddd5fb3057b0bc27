"""Reading ranges, and the metadata of commits, with both clients."""

from contextlib import closing

import pytest

from tests.support import wait_until
from worker.kafka.base import Outgoing, Partition
from worker.kafka.cluster import Cluster
from worker.kafka.scan import scan
from worker.options import Connection


@pytest.fixture
def cluster(pipeline, client):
    pipeline.create(pipeline.input, 2)
    with Cluster(Connection(brokers=pipeline.address, client=client), pipeline.group) as connected:
        yield connected


def test_one_consumer_scans_again_and_again_past_gaps_and_markers(pipeline, cluster):
    long, short = Partition(pipeline.input, 0), Partition(pipeline.input, 1)
    pipeline.produce([b"x" * 100] * 40_000, partition=0)
    producer = pipeline.producer(**{"transactional.id": pipeline.group})
    producer.init_transactions()
    for finish in (producer.commit_transaction, producer.abort_transaction):
        producer.begin_transaction()
        producer.produce(pipeline.input, b"y", partition=1)
        producer.flush()
        finish()
    wait_until(lambda: cluster.ends([short])[short] == 4)

    with closing(cluster.consumer(in_group=True)) as consumer:

        def read(wanted):
            return {(each[0], offset) for each in scan(consumer, wanted) for offset in each.offsets}

        for _ in range(5):
            found = read({long: [range(3, 5), range(39_000, 39_001)], short: [range(4)]})
            assert found >= {(long, 3), (long, 4), (long, 39_000), (short, 0)}
            assert (long, 38_000) not in found
            assert read({short: [range(4)]}) == {(short, 0)}
            assert read({short: [range(1, 4)], long: [range(0)]}) == set()


def test_a_commit_keeps_its_metadata(pipeline, cluster):
    first, second = Partition(pipeline.input, 0), Partition(pipeline.input, 1)
    with (
        closing(cluster.consumer(in_group=True)) as member,
        closing(cluster.consumer(in_group=True)) as outsider,
        closing(cluster.producer(100_000, pipeline.group)) as producer,
    ):
        member.subscribe([pipeline.input])
        wait_until(lambda: member.poll(1, 0.1) or member.assignment)
        outputs = [Outgoing(pipeline.input, [b"key"], [b"value"])]
        for offset, note in enumerate(["a note", ""]):
            offsets = {first: offset, second: 0}
            producer.commit(outputs, offsets, member.group_metadata(), {first: note})
            assert outsider.commits([first, second]) == {first: (offset, note), second: (0, "")}


def test_a_search_by_time_skips_nothing_after_records_were_deleted(pipeline, cluster):
    topic = f"{pipeline.group}.rolled"
    pipeline.create(topic, 1, {"segment.bytes": str(1 << 20)})
    for _ in range(3):
        pipeline.produce([b"x" * 600_000], topic)
    for start in range(3):
        pipeline.truncate(topic, start)
        assert cluster.offsets_at([Partition(topic, 0)], 1) == {Partition(topic, 0): start}
