"""What a user could write instead of the worker. Each runs until it is killed.

python -m benchmarks.stream_peers NAME BROKERS GROUP INPUT OUTPUT
"""

import os
import sys
import tempfile

import orjson

from benchmarks.datasets import Tweets, load
from benchmarks.peers import FastText, River, VowpalWabbit

BATCH = 4000


def confluent_loop(process, brokers, group, source, target, batch=BATCH):
    """At least once, with no transactions. `process` turns messages into keys and values."""
    from confluent_kafka import Consumer, Producer

    consumer = Consumer(
        {
            "bootstrap.servers": brokers,
            "group.id": group,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,
        }
    )
    producer = Producer({"bootstrap.servers": brokers, "queue.buffering.max.messages": 0})
    consumer.subscribe([source])
    while True:
        if messages := consumer.consume(batch, 0.1):
            for key, value in process(messages):
                producer.produce(target, value, key)
            producer.poll(0)
            consumer.commit(asynchronous=True)


def librdkafka_copy(*where):
    confluent_loop(lambda messages: [(each.key(), each.value()) for each in messages], *where)


def kafka_python_copy(brokers, group, source, target):
    from kafka import KafkaConsumer, KafkaProducer

    common = {"bootstrap_servers": brokers, "metrics_enabled": False}
    consumer = KafkaConsumer(
        source, group_id=group, auto_offset_reset="earliest", enable_auto_commit=False, **common
    )
    producer = KafkaProducer(batch_size=250_000, linger_ms=50, **common)
    while True:
        # With short polls it can lose every attempt to join the group.
        for records in consumer.poll(5000, BATCH).values():
            for record in records:
                producer.send(target, record.value, record.key)
        consumer.commit_async()


def model_loop(model, *where, learned=None, batch=BATCH, parse=orjson.loads):
    def process(messages):
        tweets = [parse(message.value()) for message in messages]
        if examples := [tweet for tweet in tweets if tweet.get("label")]:
            texts, labels = ([each[field] for each in examples] for field in ("text", "label"))
            model.learn(Tweets(texts, labels))
            tweets = [tweet for tweet in tweets if not tweet.get("label")]
        labels = model.classify([tweet["text"] for tweet in tweets])
        for tweet, label in zip(tweets, labels, strict=True):
            yield tweet["id"], orjson.dumps({"id": tweet["id"], "label": label})

    model.learn(learned or load("corona"))
    confluent_loop(process, *where, batch)


def fasttext_loop(*where):
    model_loop(FastText(), *where)


def fasttext_avro_loop(*where):
    from confluent_kafka.schema_registry import SchemaRegistryClient
    from confluent_kafka.schema_registry.avro import AvroDeserializer

    registry = SchemaRegistryClient({"url": os.environ["TALLYBIRD_SCHEMA_REGISTRY"]})
    model_loop(FastText(), *where, parse=AvroDeserializer(registry))


def vowpal_wabbit_loop(*where):
    model_loop(VowpalWabbit(set(load("corona").labels)), *where)


def sentence_transformer_loop(*where):
    from benchmarks.encoder import ENGLISH, EncoderWithRegression, sentence_transformer

    model = EncoderWithRegression(sentence_transformer(ENGLISH).encode)
    model_loop(model, *where, learned=load("airline")[:100], batch=1000)


def quix_river(brokers, group, source, target):
    from quixstreams import Application

    model = River()
    model.learn(load("corona"))

    def process(tweet):
        if "label" in tweet:
            model.test_then_train(Tweets([tweet["text"]], [tweet["label"]]))
            return []
        return [{"id": tweet["id"], "label": model.classify([tweet["text"]])[0]}]

    app = Application(
        brokers,
        consumer_group=group,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=1,
        state_dir=tempfile.mkdtemp(),
    )
    app.dataframe(app.topic(source)).apply(process, expand=True).to_topic(app.topic(target))
    app.run()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
