"""One contract for both clients, against the real broker."""

import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import psutil
import pytest
from confluent_kafka import Consumer, KafkaException, Producer, murmur2
from kafka.coordinator.assignors.range import RangePartitionAssignor

from tests.support import wait_until
from worker.kafka import kafka_python, librdkafka
from worker.kafka import timeouts as time_limits
from worker.kafka.base import (
    InvalidRecordError,
    KafkaFailureError,
    Outgoing,
    Partition,
    RecordTooLargeError,
)
from worker.kafka.cluster import Cluster
from worker.options import Connection
from worker.stream import intake


@pytest.fixture
def timeouts():
    return ""


@pytest.fixture
def kafka(pipeline, client, tmp_path, timeouts):
    """Clients that are closed afterwards."""
    pipeline.create(pipeline.input)
    pipeline.create(pipeline.output)
    config = tmp_path / "kafka.properties"
    config.write_text(timeouts)
    connection = Connection(brokers=pipeline.address, client=client, kafka_config=config)
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(connection, pipeline.group))

        def member(*other_topics):
            reader = stack.enter_context(closing(cluster.consumer(in_group=True)))
            reader.subscribe([pipeline.input, *other_topics])
            return reader

        def reader_at(offset):
            reader = stack.enter_context(closing(cluster.consumer()))
            reader.assign(Partition(pipeline.input, 0), offset)
            return reader

        yield SimpleNamespace(
            cluster=cluster,
            member=member,
            reader_at=reader_at,
            writer=lambda identity=None, max_bytes=1_000_000: stack.enter_context(
                closing(cluster.producer(max_bytes, identity))
            ),
            partition=Partition(pipeline.input, 0),
        )


@contextmanager
def short_timeouts():
    with pytest.MonkeyPatch.context() as patch:
        for module in (kafka_python, librdkafka, time_limits, intake):
            patch.setattr(module, "TIMEOUT_SECONDS", 2)
        patch.setattr(kafka_python, "_TIMEOUT_MS", 2000)
        patch.setattr(librdkafka, "SEND_SECONDS", 2)
        yield


def joined(reader):
    def is_assigned():
        reader.poll(1, 0)
        return reader.assignment is not None

    wait_until(is_assigned)
    return reader


def values(reader, count):
    found = []

    def enough():
        found.extend(value for run in reader.poll(100, 0.05) for value in run.values)
        return len(found) >= count

    wait_until(enough)
    return found


def new_intake(kafka, pipeline):
    ids = {name: found.id for name, found in kafka.cluster.topics([pipeline.input]).items()}
    journal = Partition(pipeline.output, 0)

    def positions(commits):
        return {partition: commit.offset for partition, commit in commits.items()}

    return intake.Intake(kafka.cluster, kafka.member(), ids, journal, pytest.fail, positions)


def members(pipeline):
    return (
        pipeline.admin.describe_consumer_groups([pipeline.group])[pipeline.group].result().members
    )


def output(pipeline, *payloads):
    return [Outgoing(pipeline.output, [None] * len(payloads), payloads)]


def test_messages_keep_their_key_headers_and_time(kafka, pipeline):
    headers = [("trace", b"1"), ("trace", b"2")]
    now = int(time.time() * 1000) - 5
    kafka.writer().send(Outgoing(pipeline.input, [b"k"], [b"v"], [headers], [now]))
    reader = kafka.reader_at(0)
    (run,) = wait_until(lambda: reader.poll(10, 0.1))
    assert [column[0] for column in run[1:]] == [0, now, b"k", b"v", headers]


def test_a_null_header_value_can_be_sent(kafka, pipeline):
    kafka.writer().send(Outgoing(pipeline.input, [None], [b""], [[("empty", None)]]))
    ((name, value),) = pipeline.read(pipeline.input)[0].headers()
    assert (name, value or b"") == ("empty", b"")


def test_keys_go_where_the_java_client_would_put_them(kafka, pipeline):
    topic, keys = f"{pipeline.group}.wide", [b"key%d" % n for n in range(50)]
    pipeline.create(topic, 7)
    kafka.writer().send(Outgoing(topic, keys, keys))
    placed = {message.key(): message.partition() for message in pipeline.read(topic)}
    assert placed == {key: murmur2(key, 7) for key in keys}


def test_appending_returns_consecutive_offsets(kafka):
    writer = kafka.writer()
    assert [writer.append(kafka.partition, b"x" * size) for size in (1, 900_000, 1)] == [0, 1, 2]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_every_compression_codec_is_read(kafka, pipeline, codec):
    payloads = [b"the same words again " * 50] * 20
    pipeline.produce(payloads, config={"compression.type": codec})
    assert values(kafka.reader_at(0), 20) == payloads


def test_aborted_messages_are_unseen_and_markers_leave_no_lag(kafka, pipeline):
    producer = pipeline.producer(**{"transactional.id": pipeline.group})
    producer.init_transactions()
    for payload in (b"aborted", b"kept", b"aborted too"):
        producer.begin_transaction()
        producer.produce(pipeline.input, payload)
        producer.flush()
        producer.commit_transaction() if payload == b"kept" else producer.abort_transaction()
    reader = kafka.reader_at(0)
    assert values(reader, 1) == [b"kept"]
    wait_until(lambda: reader.poll(10, 0.05) or reader.position(kafka.partition) == 6)
    assert (
        reader.position(kafka.partition) == kafka.cluster.ends([kafka.partition])[kafka.partition]
    )
    assert len(pipeline.read(pipeline.input, "read_uncommitted")) == 3


def test_a_new_group_starts_at_the_earliest_offset_and_never_commits_alone(kafka, pipeline):
    pipeline.produce([b"early"])
    reader = kafka.member()
    assert values(reader, 1) == [b"early"]
    reader.close()
    assert kafka.member().committed([kafka.partition]) == {}


def test_a_groups_offsets_can_be_set_only_while_it_has_no_member(kafka):
    assert kafka.cluster.set_group_offsets({kafka.partition: 0})
    reader = joined(kafka.member())
    assert not kafka.cluster.set_group_offsets({kafka.partition: 7})
    assert reader.committed([kafka.partition]) == {kafka.partition: 0}


def test_outside_a_group_an_offset_out_of_range_is_a_failure(kafka, pipeline):
    pipeline.produce([b"gone", b"kept"])
    pipeline.truncate(pipeline.input, 1)
    with pytest.raises(KafkaFailureError):
        values(kafka.reader_at(0), 1)


def test_outputs_and_offsets_commit_together(kafka, pipeline):
    reader = joined(kafka.member())
    writer = kafka.writer(pipeline.group)
    writer.commit(output(pipeline, b"a", b"b"), {kafka.partition: 2}, reader.group_metadata())
    assert reader.committed([kafka.partition]) == {kafka.partition: 2}
    assert [message.value() for message in pipeline.wait_for(pipeline.output, 2)] == [b"a", b"b"]


@pytest.mark.parametrize("timeouts", ["session.timeout.ms=2000\nmax.poll.interval.ms=2000"])
def test_a_member_evicted_for_a_slow_poll_cannot_commit(kafka, pipeline):
    reader, writer = joined(kafka.member()), kafka.writer(pipeline.group)
    polled_under = reader.group_metadata()
    wait_until(lambda: not members(pipeline))
    for group_metadata in (lambda: polled_under, reader.group_metadata):
        with pytest.raises(KafkaFailureError):
            writer.commit(output(pipeline, b"zombie"), {kafka.partition: 1}, group_metadata())
        writer = kafka.writer(pipeline.group)
    assert pipeline.read(pipeline.output, "read_uncommitted")
    assert pipeline.read(pipeline.output) == []


def test_a_batch_from_before_a_rebalance_cannot_commit(kafka, pipeline):
    first = joined(kafka.member())
    polled_under, rebalances = first.group_metadata(), first.rebalances
    second, has_rebalanced = kafka.member(), threading.Event()
    # A join may take several rounds, through which both members must poll, as two workers do.
    with ThreadPoolExecutor() as pool:
        polling = pool.submit(wait_until, lambda: second.poll(1, 0) or has_rebalanced.is_set())
        wait_until(lambda: joined(first).rebalances > rebalances)
        has_rebalanced.set()
        polling.result()
    with pytest.raises(KafkaFailureError):
        kafka.writer(pipeline.group).commit([], {kafka.partition: 1}, polled_under)


def test_a_refused_send_fails_the_transaction_and_its_offsets_stay_out(kafka, pipeline):
    small = f"{pipeline.group}.small"
    pipeline.create(small, config={"max.message.bytes": "1000"})
    reader = joined(kafka.member())
    too_large = [*output(pipeline, b"lost"), Outgoing(small, [None], [b"x" * 5000])]
    with pytest.raises(RecordTooLargeError):
        kafka.writer(pipeline.group).commit(
            too_large, {kafka.partition: 9}, reader.group_metadata()
        )
    other = Partition(pipeline.output, 0)
    reader.poll(1, 0)
    kafka.writer(pipeline.group).commit(
        output(pipeline, b"next"), {other: 1}, reader.group_metadata()
    )
    assert reader.committed([kafka.partition, other]) == {other: 1}
    assert [message.value() for message in pipeline.wait_for(pipeline.output, 1)] == [b"next"]


def test_a_record_with_no_key_is_invalid_on_a_compacted_topic(kafka, pipeline):
    compacted = f"{pipeline.group}.compacted"
    pipeline.create(compacted, config={"cleanup.policy": "compact"})
    keyless, member = [Outgoing(compacted, [None], [b"x"])], joined(kafka.member())
    with pytest.raises(InvalidRecordError):
        kafka.writer(pipeline.group).commit(keyless, {kafka.partition: 1}, member.group_metadata())


def test_a_refusal_that_comes_while_more_is_being_sent_keeps_its_cause(kafka, pipeline):
    compacted = f"{pipeline.group}.compacted"
    pipeline.create(compacted, config={"cleanup.policy": "compact"})

    def until_refused():
        yield Outgoing(compacted, [None], [b"x"])
        for _ in range(3000):
            yield from output(pipeline, b"more")
            time.sleep(0.01)
        pytest.fail("the refusal never stopped the sending")

    with pytest.raises(InvalidRecordError):
        kafka.writer(pipeline.group).commit(until_refused(), {}, None)


@pytest.mark.parametrize("client", ["kafka-python"])
def test_position_zero_is_known(kafka):
    assert kafka.reader_at(0).position(kafka.partition) == 0


def test_a_refused_send_outside_a_transaction_is_a_failure(kafka, pipeline):
    small = f"{pipeline.group}.small"
    pipeline.create(small, config={"max.message.bytes": "1000"})
    with pytest.raises(KafkaFailureError):
        kafka.writer().send(Outgoing(small, [None], [b"x" * 5000]))


def test_seeking_and_resuming_neither_skip_nor_repeat(kafka, pipeline):
    payloads = [b"%d" % n for n in range(300)]
    pipeline.produce(payloads)
    reader = kafka.member()
    values(reader, 300)
    reader.pause(kafka.partition)
    reader.resume(kafka.partition)
    reader.seek(kafka.partition, 100)
    assert reader.position(kafka.partition) <= 100
    assert values(reader, 200) == payloads[100:]


def test_a_recreated_topic_has_a_new_id(kafka, pipeline):
    before = kafka.cluster.topics([pipeline.input])[pipeline.input].id
    pipeline.delete(pipeline.input)
    assert kafka.cluster.topics([pipeline.input]) == {}
    pipeline.create(pipeline.input)
    after = kafka.cluster.topics([pipeline.input])[pipeline.input].id
    assert len(after) == 16
    assert after != before


def test_no_client_creates_a_topic_by_accident(kafka, pipeline):
    with short_timeouts(), pytest.raises(KafkaFailureError):
        kafka.writer().send(Outgoing(f"{pipeline.group}.typo", [None], [b"x"]))
    assert not pipeline.partitions(f"{pipeline.group}.typo")


@pytest.mark.parametrize("timeouts", ["transaction.timeout.ms=4000"])
@pytest.mark.parametrize("payloads", [(), (b"expires",)], ids=["offsets", "send"])
def test_a_commit_to_a_frozen_broker_fails_in_time(kafka, pipeline, broker, payloads):
    group_metadata, writer = joined(kafka.member()).group_metadata(), kafka.writer(pipeline.group)
    writer.commit(output(pipeline, b"first"), {kafka.partition: 1}, group_metadata)
    broker.process.send_signal(signal.SIGSTOP)
    try:
        with short_timeouts(), pytest.raises(KafkaFailureError):
            writer.commit(output(pipeline, *payloads), {kafka.partition: 2}, group_metadata)
    finally:
        broker.process.send_signal(signal.SIGCONT)
    kafka.writer(pipeline.group)
    assert kafka.member().committed([kafka.partition]) == {kafka.partition: 1}


@pytest.mark.parametrize("client", ["librdkafka"])
def test_a_step_that_ignores_its_timeout_is_left_behind_and_fenced(kafka, pipeline, monkeypatch):
    released, late_outcome = threading.Event(), Future()

    class Hanging(Producer):
        def send_offsets_to_transaction(self, *arguments):
            released.wait()
            try:
                late_outcome.set_result(super().send_offsets_to_transaction(*arguments))
            except KafkaException as error:
                late_outcome.set_exception(error)

    group_metadata = joined(kafka.member()).group_metadata()
    with monkeypatch.context() as patch:
        patch.setattr(librdkafka, "Producer", Hanging)
        stuck = kafka.writer(pipeline.group)
    with short_timeouts(), pytest.raises(KafkaFailureError, match="no answer"):
        stuck.commit(output(pipeline, b"aborted"), {kafka.partition: 9}, group_metadata)
    stuck.close()
    kafka.writer(pipeline.group).commit(
        output(pipeline, b"kept"), {kafka.partition: 1}, group_metadata
    )
    released.set()
    assert "fenced" in str(late_outcome.exception(30))
    assert [each.value() for each in pipeline.wait_for(pipeline.output, 1)] == [b"kept"]
    assert kafka.member().committed([kafka.partition]) == {kafka.partition: 1}


def test_a_member_joins_at_the_first_try_though_its_polls_are_short_and_far_apart(kafka):
    assert joined(kafka.member()).assignment == [kafka.partition]


@pytest.mark.parametrize("client", ["kafka-python"])
def test_a_rejoin_for_new_partitions_survives_the_end_of_a_poll(kafka, pipeline, monkeypatch):
    late = Partition(f"{pipeline.group}.late", 0)
    reader = joined(kafka.member(late.topic))
    assign, delays = RangePartitionAssignor.assign, [1.0]

    def outlast_the_poll(_, *arguments):
        time.sleep(delays.pop() if delays else 0)
        return assign(*arguments)

    monkeypatch.setattr(RangePartitionAssignor, "assign", outlast_the_poll)
    pipeline.create(late.topic)
    wait_until(lambda: joined(reader).assignment == [kafka.partition, late])


@pytest.mark.parametrize("client", ["kafka-python"])
def test_a_fetch_that_lands_as_a_poll_begins_is_not_slept_on(kafka, pipeline, monkeypatch):
    pipeline.produce([b"first"])
    reader = kafka.reader_at(0)
    wait_until(lambda: reader.poll(1, 0.1))
    fetcher, naps = reader._consumer._fetcher, []

    def send_once_it_has_landed():
        del fetcher.send_fetches
        pipeline.produce([b"late"])
        fetcher.send_fetches()
        wait_until(lambda: not fetcher.in_flight_fetches())
        return fetcher.send_fetches()

    fetcher.send_fetches = send_once_it_has_landed
    monkeypatch.setattr("kafka.consumer.group.time", SimpleNamespace(sleep=naps.append))
    assert list(reader.poll(1, 30)[0].values) == [b"late"]
    assert naps == []


def test_after_a_rebalance_what_was_not_committed_comes_again(kafka, pipeline):
    topic = f"{pipeline.group}.other"
    pipeline.create(topic)
    pipeline.produce([b"uncommitted"])
    member = new_intake(kafka, pipeline)
    first = wait_until(member.poll)
    config = {"group.id": pipeline.group, "partition.assignment.strategy": "range"}
    newcomer = Consumer(pipeline.config | config)
    newcomer.subscribe([topic])
    again = wait_until(lambda: newcomer.poll(0) or member.poll())
    newcomer.close()
    assert again.values == first.values == [b"uncommitted"]
    assert not member.still_owns(first)


@pytest.mark.parametrize("timeouts", ["session.timeout.ms=2000\nmax.poll.interval.ms=2000"])
def test_a_join_that_never_ends_is_a_failure(kafka, pipeline):
    config = {"group.id": pipeline.group, "partition.assignment.strategy": "range"}
    with closing(Consumer(pipeline.config | config)) as stubborn:
        # The group waits for this member, which will not poll again to give up its partition.
        stubborn.subscribe([pipeline.input], on_revoke=lambda *_: None)
        wait_until(lambda: stubborn.poll(0) or stubborn.assignment())
        member = new_intake(kafka, pipeline)
        with short_timeouts(), pytest.raises(KafkaFailureError, match="could not join"):
            wait_until(member.poll)


@pytest.mark.parametrize("timeouts", ["session.timeout.ms=110000"])
def test_a_closed_member_leaves_without_waiting_for_its_session_to_end(kafka, pipeline):
    threads = psutil.Process().num_threads()
    reader = joined(kafka.member())
    assert members(pipeline)
    reader.close()
    wait_until(lambda: not members(pipeline))
    # The admin client's own connection to the coordinator may add one.
    wait_until(lambda: psutil.Process().num_threads() <= threads + 2)
