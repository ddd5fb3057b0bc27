"""Verdicts through real workers, judged from the topics alone."""

import json
import random
import shutil
from collections import Counter

import pytest

from tests.pipeline import Pipeline, labelled, unlabelled
from tests.support import wait_until

WORDS = {"good": "lovely kind staff", "bad": "awful rude queue", "fine": "plain usual day"}


def total(workers, name, **labels):
    return sum(worker.metric(f"tallybird_{name}", **labels) or 0 for worker in workers)


def errors(letters):
    return {
        json.loads(letter.value())["id"]: dict(letter.headers())["tallybird.error"].decode()
        for letter in letters
    }


def backlog(chance):
    """Tweets, and verdicts that follow theirs closely, come before them, or have none."""
    tweets, verdicts, truth = [], [], {}
    for number in range(6000):
        label = chance.choice(list(WORDS))
        words = WORDS[label if chance.random() < 0.7 else chance.choice(list(WORDS))]
        tweet = {"id": f"t{number}", "text": f"{words} word{number % 211}"}
        if chance.random() < 0.1:
            tweet["label"] = chance.choice(list(WORDS))
            truth[tweet["id"]] = tweet
        tweets.append((number, tweet))
        if chance.random() < 0.3:
            due = number + chance.choice([0.5, 20, -2000])
            verdicts.append((due, {"id": tweet["id"], "label": label}))
            truth[tweet["id"]] = tweet | {"label": label}
        if number % 300 == 0:
            verdicts.append((number, {"id": f"nobody{number}", "label": label}))
    return tweets, verdicts, list(truth.values())


@pytest.mark.parametrize(("topics", "client"), [(1, "kafka-python"), (2, "librdkafka")])
def test_three_workers_join_a_backlog_however_it_is_keyed(broker, tmp_path, topics, client):
    chance = random.Random(topics)
    tweets, verdicts, joined = backlog(chance)
    with Pipeline(broker.address, tmp_path, client) as pipeline:
        inputs = [pipeline.input, f"{pipeline.group}.verdicts"][:topics]
        for topic, partitions in zip(inputs, (6, 4), strict=False):
            pipeline.create(topic, partitions)
        producer = pipeline.producer()
        for _, message in sorted(tweets + verdicts, key=lambda pair: pair[0]):
            topic = inputs[0 if "text" in message else -1]
            producer.produce(topic, json.dumps(message), key=str(chance.random()))
        assert producer.flush(60) == 0
        options = [f"--input={topic}" for topic in inputs] + ["--audit-rate=0.2"]
        workers = [pipeline.launch(*options, store=f"store{n}") for n in range(3)]
        for worker in workers:
            worker.wait_ready()
        wait_until(lambda: total(workers, "verdicts_total") == len(verdicts), seconds=180)

        strays = [verdict["id"] for _, verdict in verdicts if "nobody" in verdict["id"]]
        letters = pipeline.wait_for(pipeline.dead_letters, len(strays))
        assert (len(letters), errors(letters)) == (len(strays), dict.fromkeys(strays, "unknown_id"))
        first = {tweet["id"]: tweet["label"] for _, tweet in tweets if "label" in tweet}
        predictions = pipeline.predictions(len(tweets) - len(first))
        assert len(predictions) == len(tweets) - len(first)
        labels = {verdict["id"]: verdict["label"] for _, verdict in verdicts}
        second = Counter(first[each] == labels[each] for each in first.keys() & labels.keys())
        judged = [each for each in predictions if each["id"] in labels and each["label"]]
        samples = {"all": judged, "audit": [each for each in judged if "review" in each]}
        for worker in workers:
            worker.wait_version(len(joined) + second[False])
            wait_until(lambda w=worker: w.metric("tallybird_repeats_total") == second[True])
            assert worker.metric("tallybird_corrections_total") == second[False]
            for sample, scored in samples.items():
                accuracy = sum(each["label"] == labels[each["id"]] for each in scored) / len(scored)
                found = worker.metric("tallybird_served_accuracy_ratio", sample=sample)
                assert found == pytest.approx(accuracy)
        for worker in workers:
            worker.stop()
        digests = {pipeline.inspect(worker.store)["digest"] for worker in workers}
        assert digests == {pipeline.learned_digest(joined)}


def test_a_waiting_verdict_holds_up_no_tweet_and_outlives_its_worker(pipeline):
    pipeline.create(pipeline.input, 1)
    options = ["--output-format=msgpack", "--slice-by=lang"]
    worker = pipeline.start(*options)
    pipeline.produce([*labelled(3), *unlabelled(3)])
    pipeline.wait_for(pipeline.output, 3)
    assert not (worker.store / "verdict-index").exists()

    late = {"id": "late", "text": "it overtook me", "lang": "cy"}
    pipeline.produce([{"id": "late", "label": "bad"}, {"id": "u0", "label": "good"}])
    pipeline.produce(unlabelled(5, start=3))
    pipeline.wait_for(pipeline.output, 8)
    worker.kill()
    shutil.rmtree(worker.store, ignore_errors=True)
    pipeline.produce([late, {"id": "u0", "text": "lovely staff word0", "label": "fine"}])

    worker = pipeline.start(*options)
    wait_until(lambda: worker.metric("tallybird_verdicts_total") == 2)
    assert worker.metric("tallybird_verdicts_total", outcome="outdated") == 1
    assert worker.metric("tallybird_slice_labels", slice="cy") == 1

    shutil.rmtree(worker.store / "verdict-index")
    pipeline.produce([{"id": "u1", "label": "good"}])
    worker.wait_version(6)
    worker.stop()
    assert len(pipeline.read(pipeline.output)) == 9
    assert pipeline.read(pipeline.dead_letters) == []
    expected = [*labelled(3), late | {"label": "bad"}]
    expected += [
        each | {"label": label} for each, label in zip(unlabelled(2), ("fine", "good"), strict=True)
    ]
    assert pipeline.inspect()["digest"] == pipeline.learned_digest(expected)


def test_a_verdict_that_cannot_be_joined_says_why(pipeline):
    pipeline.create(pipeline.input, 1)
    pipeline.create(pipeline.output, 1)
    tweets = [{"id": name, "text": f"the {name} one"} for name in ("expired", "old", "kept")]
    pipeline.produce(tweets)
    worker = pipeline.start("--classes=good,bad")
    pipeline.predictions(3)
    worker.stop()
    predictions = pipeline.predictions(3)
    pipeline.delete(pipeline.output)
    pipeline.create(pipeline.output, 1, {"retention.ms": "-1"})
    pipeline.produce(predictions[1:2], pipeline.output, timestamp=1)
    pipeline.produce([b"\xff", b"{}", None, predictions[0], predictions[2]], pipeline.output)
    of_another_group = {"id": "old", "label": None, "source": f"{pipeline.dead_letters}/0/0"}
    pipeline.produce([of_another_group], pipeline.output)
    pipeline.truncate(pipeline.input, 1)

    producer = pipeline.producer(**{"transactional.id": pipeline.group})
    producer.init_transactions()
    producer.begin_transaction()  # Its marker ends the input, where no offset is ever committed.
    for tweet in tweets:
        producer.produce(pipeline.input, json.dumps({"id": tweet["id"], "label": "good"}))
    producer.produce(
        pipeline.input, json.dumps({"id": "typo", "text": "x", "label": "god", "review": "audit"})
    )
    producer.commit_transaction()
    worker = pipeline.start("--verdict-window=1h")
    worker.wait_version(1)
    letters = pipeline.wait_for(pipeline.dead_letters, 3)
    assert errors(letters) == {
        "expired": "tweet_expired",
        "old": "unknown_id",
        "typo": "unknown_label",
    }


def test_tweets_go_on_while_the_index_cannot_be_written(pipeline):
    pipeline.create(pipeline.input, 1)
    obstacle = pipeline.folder / "store" / "verdict-index"
    obstacle.parent.mkdir()
    obstacle.touch()
    worker = pipeline.start()
    pipeline.produce([*unlabelled(1), {"id": "u0", "label": "good"}])
    wait_until(lambda: worker.metric("tallybird_verdict_lookup_failing"))
    assert "Verdicts wait, because the index in the store failed" in worker.log
    pipeline.produce(unlabelled(1, start=1))
    pipeline.predictions(2)
    obstacle.unlink()
    worker.wait_version(1)
    wait_until(lambda: worker.metric("tallybird_verdict_lookup_failing") == 0)


def test_a_late_verdict_brings_no_erased_tweet_back(pipeline):
    pipeline.create(pipeline.input, 1)
    worker = pipeline.start("--remember=author", "--remember=annotator")
    ids = "one", "tweets, May.csv:2"
    tweets = [{"id": name, "text": f"zebra {name}", "author": "ann"} for name in ids]
    pipeline.produce([*labelled(3), *tweets, {"id": "one", "label": "bad", "annotator": "bo"}])
    worker.wait_version(4)
    assert "zebra one" in pipeline.command("journal", "--where=annotator=bo").stdout
    pipeline.command("erase", "--where=author=ann", "--yes")
    pipeline.command("erase", f"--id={ids[1]}", "--yes")
    wait_until(lambda: not (worker.store / "verdict-index").exists())

    pipeline.produce([{"id": name, "label": "fine"} for name in (*ids, "l0")])
    wait_until(lambda: worker.metric("tallybird_corrections_total"))
    worker.stop()
    assert not any(b"zebra" in record.value() for record in pipeline.read(pipeline.journal))
    standing = [labelled(1)[0] | {"label": "fine"}, *labelled(2, start=1)]
    assert pipeline.inspect()["digest"] == pipeline.learned_digest(standing)
