"""What a running worker does with messages."""

import csv
import gzip
import json
import sys
import time
from collections import Counter
from contextlib import closing

import msgpack
import pytest
from kafka import KafkaProducer

from tests.pipeline import labelled, unlabelled
from tests.support import free_port, shared, wait_until

CORONA = "data/corona/Corona_NLP_{}.csv"
A_MILLISECOND_A_TWEET = """
import time
from worker.cli import main
from worker.messages.encoder import Encoder
encode = Encoder.encode
Encoder.encode = lambda self, rows, *rest: time.sleep(len(rows) / 1000) or encode(self, rows, *rest)
main()
"""
SLOW_WORKER = sys.executable, "-c", A_MILLISECOND_A_TWEET


def corona_accuracy(pipeline):
    with shared(CORONA.format("test")).open(encoding="utf-8", newline="") as file:
        truth = [row["Sentiment"] for row in csv.DictReader(file)]
    predictions = pipeline.predictions(len(truth))
    rows = sorted((int(each["id"].rpartition(":")[2]), each["label"]) for each in predictions)
    assert len(rows) == 3798
    return sum(label == right for (_, label), right in zip(rows, truth, strict=True))


def test_the_published_baseline_is_met_through_kafka(each_pipeline):
    each_pipeline.start("--preset", "classic")
    each_pipeline.command("send", shared(CORONA.format("train")))
    each_pipeline.command("send", shared(CORONA.format("test")), "--unlabelled")
    assert corona_accuracy(each_pipeline) == 1877


@pytest.mark.parametrize("labels_apart", [False, True])
def test_on_a_backlog_tweets_wait_for_older_labels(each_pipeline, labels_apart):
    pipeline = each_pipeline
    labels = f"{pipeline.group}.labels" if labels_apart else pipeline.input
    pipeline.command("send", shared(CORONA.format("train")), "--topic", labels)
    pipeline.command("send", shared(CORONA.format("test")), "--unlabelled")
    pipeline.launch("--preset", "classic", "--input", pipeline.input, "--input", labels)
    assert corona_accuracy(pipeline) == 1877


def test_a_backlog_too_large_to_hold_still_keeps_its_order(each_pipeline):
    pipeline, labels = each_pipeline, f"{each_pipeline.group}.labels"
    pipeline.create(labels)
    pipeline.create(pipeline.input, 3)
    examples = [each | {"padding": "x" * 200} for each in labelled(80_000)]
    pipeline.produce(examples, labels, timestamp=int(time.time() * 1000) - 1000)
    pipeline.produce(unlabelled(160_000))
    worker = pipeline.start("--input", pipeline.input, "--input", labels)
    wait_until(lambda: worker.metric("tallybird_messages_total") == 240_000, seconds=200)
    predictions = pipeline.predictions(160_000)
    assert len({each["id"] for each in predictions}) == len(predictions) == 160_000
    assert {each["model"] for each in predictions} == {80_000}
    assert worker.metric("tallybird_kafka_failures_total") == 0


def test_predictions_and_dead_letters_keep_what_came_with_the_message(each_pipeline):
    pipeline, now = each_pipeline, int(time.time() * 1000) - 60_000
    pipeline.create(pipeline.input)
    pipeline.produce(labelled(3))
    tweets = [{"id": "1", "text": "lovely", "lang": "en"}, b'{"text": "cut', b'{"text": "awful"}']
    pipeline.produce(
        tweets,
        key=b"key",
        headers=[("trace", b"7"), ("apicurio.value.encoding", b"JSON")],
        timestamp=now,
    )
    pipeline.produce([b'{"id": 9, "text": "no key"}', None, b"\xff\xfe\x01"])
    worker = pipeline.start("--keep", "lang")

    outputs = {
        json.loads(m.value())["source"][-1]: m for m in pipeline.wait_for(pipeline.output, 3)
    }
    assert [(outputs[n].key(), outputs[n].headers()) for n in sorted(outputs)] == [
        (b"key", [("trace", b"7")]),
        (b"key", [("trace", b"7")]),
        (b"9", None),
    ]
    first = json.loads(outputs["3"].value())
    assert (first["id"], first["label"], first["model"], first["lang"]) == ("1", "good", 3, "en")
    letter, _ = pipeline.wait_for(pipeline.dead_letters, 2)
    headers = dict(letter.headers())
    assert (letter.key(), letter.value()) == (b"key", tweets[1])
    assert int(headers["tallybird.timestamp"]) == now < letter.timestamp()[1]
    assert (headers["trace"], headers["apicurio.value.encoding"]) == (b"7", b"JSON")
    assert headers["tallybird.source"].decode() == f"{pipeline.input}/0/4"
    assert b"JSON" in headers["tallybird.error.message"]
    assert headers["tallybird.error"]
    for outcome, count in {"labelled": 3, "classified": 3, "skipped": 1, "dead_letter": 2}.items():
        assert worker.metric("tallybird_messages_total", outcome=outcome) == count


def test_oversized_and_null_laden_messages_do_not_stop_the_worker(each_pipeline):
    pipeline, large = each_pipeline, {"message.max.bytes": 5_000_000}
    pipeline.create(pipeline.input, config={"max.message.bytes": "5000000"})
    pipeline.produce([b"{" + b"x" * 3_000_000], config=large)
    pipeline.produce(unlabelled(1), config=large, headers=[("huge", b"x" * 2_000_000)])
    pipeline.produce([b"{", *unlabelled(1, start=1)], headers=[("null", None)])
    worker = pipeline.start("--output-format", "msgpack")
    (prediction,) = pipeline.wait_for(pipeline.output, 1)
    expected = {"id": "u1", "label": None, "confidence": None, "model": 0}
    assert expected.items() <= msgpack.unpackb(prediction.value()).items()
    letters = [dict(each.headers()) for each in pipeline.wait_for(pipeline.dead_letters, 3)]
    assert letters[0]["tallybird.truncated"] == b"3000001"
    assert ["tallybird.truncated" in each for each in letters] == [True, True, False]

    pipeline.produce(labelled(3))
    pipeline.produce(unlabelled(1, start=2), config=large, headers=[("huge", b"x" * 2_000_000)])
    pipeline.produce(unlabelled(1, start=3))
    wait_until(lambda: worker.metric("tallybird_messages_total") == 9)
    assert worker.metric("tallybird_predictions_total") == 1


def test_labels_in_aborted_transactions_are_never_learned(each_pipeline):
    pipeline = each_pipeline
    worker = pipeline.start()
    producer = pipeline.producer(**{"transactional.id": f"upstream-{pipeline.group}"})
    producer.init_transactions()
    for messages, ending in [(labelled(30), "commit"), (labelled(30, start=30), "abort")]:
        producer.begin_transaction()
        for message in messages:
            producer.produce(pipeline.input, json.dumps(message), message["id"])
        producer.flush()
        getattr(producer, f"{ending}_transaction")()
    pipeline.produce(unlabelled(1))
    assert pipeline.predictions(1)[0]["model"] == 30
    wait_until(lambda: worker.metric("tallybird_input_lag_messages") == 0)
    worker.stop()
    assert pipeline.inspect()["digest"] == pipeline.learned_digest(labelled(30))


def test_a_worker_idle_past_its_timeouts_goes_on(each_pipeline, tmp_path):
    config = tmp_path / "kafka.properties"
    config.write_text("session.timeout.ms=2000\ntransaction.timeout.ms=2000\n")
    worker = each_pipeline.start("--kafka-config", config)
    each_pipeline.produce(unlabelled(1))
    each_pipeline.predictions(1)
    idle_since = time.monotonic()
    wait_until(lambda: time.monotonic() - idle_since > 4)
    each_pipeline.produce(unlabelled(1, start=1))
    assert len(each_pipeline.predictions(2)) == 2
    assert worker.metric("tallybird_kafka_failures_total") == 0
    assert worker.log.count("Assigned") == 1


def test_input_that_expired_unread_is_reported(each_pipeline):
    pipeline = each_pipeline
    pipeline.create(pipeline.input)
    pipeline.produce(unlabelled(1))
    worker = pipeline.start()
    pipeline.predictions(1)
    worker.stop()
    pipeline.produce(unlabelled(10, start=1))
    pipeline.truncate(pipeline.input, 8)
    worker = pipeline.start()
    assert len(pipeline.predictions(4)) == 4
    assert f"7 offsets of {pipeline.input}/0 expired" in worker.log
    assert worker.metric("tallybird_expired_messages_total") == 7


def test_start_latest_skips_only_what_came_before_the_group(each_pipeline):
    pipeline = each_pipeline
    pipeline.create(pipeline.input, 3)
    pipeline.produce([*labelled(9), *unlabelled(20)])
    pipeline.start("--start", "latest").stop()
    pipeline.produce(unlabelled(20, start=20))
    pipeline.start("--start", "latest")
    found = {(each["id"], each["model"]) for each in pipeline.predictions(20)}
    assert found == {(f"u{number}", 0) for number in range(20, 40)}


def test_a_worker_without_partitions_follows_the_journal(pipeline):
    pipeline.create(pipeline.input)
    workers = [pipeline.launch(store=store) for store in "ab"]
    pipeline.produce(labelled(300))
    for worker in workers:
        worker.wait_version(300)
    for worker in workers:
        worker.stop()
    digest = pipeline.learned_digest(labelled(300))
    assert [pipeline.inspect(store)["digest"] for store in "ab"] == [digest, digest]


def test_an_unreachable_broker_is_named(each_pipeline):
    address = f"127.0.0.1:{free_port()}"
    assert address in each_pipeline.launch("--brokers", address).failure()


def test_an_output_that_is_also_an_input_is_refused(pipeline):
    assert "two roles" in pipeline.launch("--output", pipeline.input).failure()
    assert not pipeline.partitions(pipeline.input)


def test_a_label_that_is_kept_from_an_unlabelled_send_reaches_the_prediction(pipeline, tmp_path):
    (tmp_path / "test.csv").write_text("text,mood\nlovely staff,good\n")
    options = ["--label-field", "mood", "--keep", "mood"]
    pipeline.start(*options)
    pipeline.command("send", "test.csv", "--unlabelled", *options)
    [prediction] = pipeline.predictions(1)
    assert (prediction["input_mood"], prediction["model"]) == ("good", 0)


def test_send_sends_nothing_if_a_file_starts_broken(pipeline, tmp_path):
    pipeline.create(pipeline.input)
    (tmp_path / "sound.csv").write_text("text\na\nb\n")
    (tmp_path / "broken.csv").write_text("no,such,columns\n1,2,3\n")
    failure = pipeline.command("send", "sound.csv", "broken.csv", check=False).stderr
    assert "broken.csv" in failure
    assert pipeline.read(pipeline.input) == []


def test_send_says_how_far_it_came_before_a_file_broke_off(pipeline, tmp_path):
    lines = "".join(json.dumps(each) + "\n" for each in labelled(50_000))
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(lines.encode())[:-1000])
    failure = pipeline.command("send", "cut.jsonl.gz", check=False).stderr
    sent = len(pipeline.read(pipeline.input))
    assert f"after sending {sent:,} messages: cut.jsonl.gz" in failure


def test_send_keeps_to_its_rate(pipeline, tmp_path):
    file = tmp_path / "tweets.jsonl"
    file.write_text("".join(json.dumps(each) + "\n" for each in labelled(101)))
    pipeline.command("send", file, "--rate", 100)
    times = [message.timestamp()[1] for message in pipeline.read(pipeline.input)]
    assert len(times) == 101
    assert max(times) - min(times) >= 950


def test_an_expired_commit_marker_is_no_lost_message(each_pipeline):
    pipeline = each_pipeline
    pipeline.create(pipeline.input)
    producer = pipeline.producer(**{"transactional.id": f"upstream-{pipeline.group}"})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(pipeline.input, b"a tweet")
    producer.commit_transaction()
    worker = pipeline.start()
    pipeline.predictions(1)
    worker.stop()
    pipeline.truncate(pipeline.input, 2)
    worker = pipeline.start()
    pipeline.produce(unlabelled(1))
    pipeline.predictions(2)
    assert worker.metric("tallybird_expired_messages_total") == 0


def test_on_a_slow_link_batches_shrink_to_fit_their_transactions(pipeline):
    pipeline.create(pipeline.input)
    pipeline.create(pipeline.output)
    pipeline.produce(unlabelled(6000))
    pipeline.start(program=SLOW_WORKER)
    offsets = [each.offset() for each in pipeline.wait_for(pipeline.output, 6000)]
    # Each transaction's marker takes an offset, so its messages are one unbroken run.
    sizes = Counter(offset - count for count, offset in enumerate(offsets))
    assert max(sizes.values()) <= 2000


def test_a_worker_that_reads_ahead_commits_before_it_lets_the_group_rebalance(pipeline):
    pipeline.create(pipeline.input, 6)
    pipeline.produce(unlabelled(100_000))
    slow = pipeline.start(program=SLOW_WORKER)
    wait_until(lambda: slow.metric("tallybird_messages_total"))
    for _ in range(2):
        assigned = slow.log.count("Assigned")
        other = pipeline.launch(store="other", program=SLOW_WORKER)
        wait_until(lambda before=assigned: slow.log.count("Assigned") > before)
        other.wait_ready().stop()
    assert slow.metric("tallybird_kafka_failures_total") == 0
    slow.stop()
    pipeline.start()
    predictions = pipeline.predictions(100_000)
    assert len({each["id"] for each in predictions}) == len(predictions) == 100_000


@pytest.mark.parametrize(
    ("client", "left"), [("librdkafka", None), ("kafka-python", [("caf\ufffd", b"7")])]
)
def test_a_header_name_that_is_not_utf8_touches_only_that_messages_headers(pipeline, client, left):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    pipeline.create(pipeline.input)
    with closing(KafkaProducer(bootstrap_servers=pipeline.address)) as producer:
        for name in ("trace", Latin1("café"), "trace"):
            producer.send(pipeline.input, b"a tweet", b"key", [(name, b"7")]).get(30)
    pipeline.start("--client", client)
    headers = [each.headers() for each in pipeline.wait_for(pipeline.output, 3)]
    assert headers == [[("trace", b"7")], left, [("trace", b"7")]]
