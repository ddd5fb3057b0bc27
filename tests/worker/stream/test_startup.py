"""What a worker makes of the store and the journal that it finds."""

import json
import shutil
import sys
import time

import msgpack
import pytest
from confluent_kafka import Consumer, TopicPartition

from tests.pipeline import labelled, unlabelled
from worker.journal.records import Labelled, Source
from worker.journal.topic import Journal
from worker.kafka.cluster import Cluster
from worker.options import Connection


def learn_into(pipeline, store, messages, *options):
    file = pipeline.folder / "examples.jsonl"
    file.write_text("".join(json.dumps(message) + "\n" for message in messages))
    pipeline.command("learn", file, "--store", store, *options)


def serve(pipeline, messages, version, *options):
    """Run a worker until it has learned these messages."""
    worker = pipeline.start(*options)
    pipeline.produce(messages)
    worker.wait_version(version)
    worker.stop()
    return worker


def rewind(pipeline):
    consumer = Consumer(pipeline.config | {"group.id": pipeline.group})
    consumer.commit(offsets=[TopicPartition(pipeline.input, 0, 0)], asynchronous=False)
    consumer.close()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_new_journal_adopts_a_model_from_learn(pipeline):
    learn_into(pipeline, "store", labelled(60), "--preset", "plain")
    shutil.copytree(pipeline.folder / "store", pipeline.folder / "copy")
    assert "Adopting" in serve(pipeline, labelled(30, start=60), 91).log
    digest = pipeline.learned_digest(labelled(90), "--preset", "plain")
    for store in ("empty", "copy"):
        pipeline.start(store=store).stop()
        assert pipeline.inspect(store)["digest"] == digest


def test_workers_that_race_to_begin_a_journal_agree(pipeline):
    workers = [pipeline.launch(store=store) for store in "abc"]
    for worker in workers:
        worker.wait_ready()
    pipeline.produce(labelled(30))
    for worker in workers:
        worker.wait_version(30)
        worker.stop()
    assert len({pipeline.inspect(store)["digest"] for store in "abc"}) == 1


def test_a_lost_journal_stops_the_worker_until_a_snapshot_is_restored(pipeline):
    serve(pipeline, labelled(30), 30)
    pipeline.delete(pipeline.journal)
    for store in ("store", "empty"):
        message = pipeline.launch(store=store).failure()
        assert "lost" in message
        assert "restore" in message
    pipeline.command("restore", "store")
    serve(pipeline, labelled(30, start=30), 61)
    assert pipeline.inspect()["digest"] == pipeline.learned_digest(labelled(60))


def test_a_journal_deleted_under_a_worker_leaves_a_snapshot(pipeline):
    worker = pipeline.start()
    pipeline.produce(labelled(30))
    worker.wait_version(30)
    pipeline.delete(pipeline.journal)
    assert "restore" in worker.failure()
    assert pipeline.inspect()["version"] == 30


def test_a_store_from_elsewhere_is_refused_and_untouched(pipeline):
    serve(pipeline, labelled(3), 3)
    learn_into(pipeline, "other", labelled(9))
    before = contents(pipeline.folder / "other")
    message = pipeline.launch(store="other").failure()
    assert "restore" in message
    assert "--store" in message
    assert contents(pipeline.folder / "other") == before


def test_the_journals_settings_rule(pipeline):
    serve(pipeline, labelled(3), 3, "--preset", "plain", "--alpha", 0.5)
    assert "alpha is 0.5, not 2.0" in pipeline.launch("--alpha", 2, store="b").failure()
    pipeline.start(store="c").stop()
    assert pipeline.inspect("c")["settings"]["alpha"] == 0.5


def test_a_recreated_input_is_learned_by_a_running_worker(each_pipeline):
    pipeline = each_pipeline
    pipeline.create(pipeline.input)
    worker = pipeline.start()
    pipeline.produce(labelled(60))
    worker.wait_version(60)
    pipeline.delete(pipeline.input)
    pipeline.create(pipeline.input, exist_ok=True)
    pipeline.produce(labelled(30, start=60))
    worker.wait_version(90)
    worker.stop()
    assert pipeline.inspect()["digest"] == pipeline.learned_digest(labelled(90))


def test_resetting_the_offsets_teaches_nothing_twice(pipeline):
    pipeline.create(pipeline.input)
    anonymous = [{"text": each["text"], "label": each["label"]} for each in labelled(30)]
    serve(pipeline, anonymous, 30)
    rewind(pipeline)
    pipeline.produce(unlabelled(1))
    worker = pipeline.start()
    assert pipeline.predictions(1)[0]["model"] == 30
    assert worker.metric("tallybird_messages_total", outcome="labelled") == 30


def test_an_input_that_ends_below_its_mark_stops_the_worker_until_it_is_reset(pipeline):
    pipeline.create(pipeline.input)
    serve(pipeline, labelled(3), 3)
    # As after an unclean election: the journal has an example from an offset that is now gone.
    with Cluster(Connection(brokers=pipeline.address)) as cluster:
        source = Source(pipeline.input, cluster.topics([pipeline.input])[pipeline.input].id, 0)
        with Journal(cluster, pipeline.journal, create=False) as journal:
            journal.append(Labelled([source], [0], [50], [0], [None], ["gone"], ["good"]))
    assert f"reset-mark {pipeline.input}/0" in pipeline.launch().failure()
    pipeline.command("reset-mark", f"{pipeline.input}/0")
    serve(pipeline, labelled(3, start=3), 7)


def test_a_journal_without_its_beginning_needs_a_snapshot_that_covers_the_gap(pipeline):
    serve(pipeline, labelled(30), 30)
    pipeline.truncate(pipeline.journal, 3)
    assert "has lost its records before offset 3" in pipeline.launch(store="empty").failure()
    serve(pipeline, labelled(30, start=30), 60)


def test_a_damaged_snapshot_is_reported_and_the_model_is_whole(pipeline):
    serve(pipeline, labelled(30), 30)
    serve(pipeline, labelled(30, start=30), 60)
    newest = max((pipeline.folder / "store").glob("*.msgpack"))
    newest.write_bytes(newest.read_bytes()[:-10])
    worker = pipeline.start()
    assert newest.name in worker.log
    assert worker.metric("tallybird_model_version") == 60


@pytest.mark.parametrize(
    ("partitions", "config", "complaint"),
    [(2, {"retention.ms": "-1"}, "2 partitions"), (1, {}, "retention.ms is 604800000")],
)
def test_an_unsafe_journal_topic_is_refused(pipeline, partitions, config, complaint):
    pipeline.create(pipeline.journal, partitions, config)
    assert complaint in pipeline.launch().failure()
    assert complaint in pipeline.command("doctor", check=False).stdout


def test_a_stray_message_is_passed_over_but_a_newer_record_stops_the_worker(pipeline):
    worker = pipeline.start()
    pipeline.produce([b"sent here by mistake"], pipeline.journal)
    pipeline.produce(labelled(3))
    worker.wait_version(3)
    pipeline.produce([msgpack.packb(["tallybird", 99, {}])], pipeline.journal)
    assert "version 99" in worker.failure()


def test_two_groups_share_neither_a_store_nor_a_journal(pipeline):
    first = pipeline.start()
    other = ("--group", f"{pipeline.group}-other")
    assert "another group is using the store" in pipeline.launch(*other).failure()
    pipeline.produce(labelled(3))
    first.wait_version(3)
    shared = (*other, "--journal", pipeline.journal)
    assert (
        f"belongs to the group {pipeline.group}," in pipeline.launch(*shared, store="b").failure()
    )
    assert not list((pipeline.folder / "b").glob("*.msgpack"))
    pipeline.command("claim-journal", *shared)
    assert "-other, and two groups" in first.failure()
    assert pipeline.start(*shared, store="b").metric("tallybird_model_version") == 3


# The real command line, on a broker that seems to be from before Kafka 2.8.
WITHOUT_TOPIC_IDS = """
from worker.cli import main
from worker.kafka.cluster import Cluster

topics = Cluster.topics
Cluster.topics = lambda *given: {
    name: topic._replace(id=bytes(16)) for name, topic in topics(*given).items()
}
main()
"""


def test_without_topic_ids_a_recreated_input_is_learned_and_a_replay_is_not(pipeline):
    anonymous = [{"text": each["text"], "label": each["label"]} for each in labelled(100)]
    sent = 0
    # Longer than the one before, then shorter, and with older timestamps.
    for count, seconds_ago in [(30, 0), (50, 500), (20, 1000)]:
        if sent:
            pipeline.delete(pipeline.input)
        pipeline.create(pipeline.input)
        moment = round((time.time() - seconds_ago) * 1000)
        pipeline.produce(anonymous[sent : sent + count], timestamp=moment)
        worker = pipeline.start(program=(sys.executable, "-c", WITHOUT_TOPIC_IDS))
        worker.wait_version(sent := sent + count)
        worker.stop()
    rewind(pipeline)
    pipeline.produce(unlabelled(1))
    pipeline.start(program=(sys.executable, "-c", WITHOUT_TOPIC_IDS))
    assert pipeline.predictions(1)[0]["model"] == 100
