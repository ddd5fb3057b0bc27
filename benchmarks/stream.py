"""Kafka to Kafka, beside the peers, on one real broker: python -m benchmarks.stream

Each contender drains the same backlog. Its rate is the slope of its group's committed offsets,
from the first commit on, so start-up is left out. Rounds alternate between the contenders.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from confluent_kafka import Consumer, KafkaException

from benchmarks.traffic import corona_model, kafka, messages
from tests.support import wait_until
from tests.worker.registry.apicurio import Apicurio

QUIX_PYTHON = Path(sys.prefix) / "quix" / "bin" / "python"
LONGEST_SECONDS = 8
# The client, the input's format and its share of labelled messages, and the peers to compare with.
RACES = {
    ("librdkafka", "JSON", 0.0): ["fasttext_loop", "librdkafka_copy"],
    ("librdkafka", "JSON", 0.1): ["vowpal_wabbit_loop", "quix_river"],
    ("librdkafka", "JSON", 1.0): ["vowpal_wabbit_loop", "quix_river"],
    ("librdkafka", "Avro", 0.0): ["fasttext_avro_loop"],
    ("kafka-python", "JSON", 0.0): ["kafka_python_copy"],
}


def drain_rate(pipeline, source, count):
    consumer = Consumer(
        pipeline.config | {"group.id": pipeline.group, "isolation.level": "read_uncommitted"}
    )
    partitions = pipeline.partitions(source)

    def progress():
        with suppress(KafkaException):  # A new broker is still electing the group's coordinator.
            return sum(max(0, each.offset) for each in consumer.committed(partitions, 30))
        return 0

    first = last = (wait_until(progress, seconds=120), time.monotonic())
    while last[0] < count and last[1] - first[1] < LONGEST_SECONDS:
        last = (
            wait_until(lambda done=last[0]: (now := progress()) > done and now),
            time.monotonic(),
        )
    consumer.close()
    return (last[0] - first[0]) / (last[1] - first[1])


def race(pipeline, contender, source, count):
    pipeline.create(pipeline.output, 6)
    if contender == "tallybird":
        process = pipeline.launch("--input", source).process
    else:
        python = QUIX_PYTHON if contender == "quix_river" else sys.executable
        where = [pipeline.address, pipeline.group, source, pipeline.output]
        command = [python, "-m", "benchmarks.stream_peers", contender, *where]
        process = subprocess.Popen(command, env=pipeline.environment, stderr=subprocess.DEVNULL)
    try:
        return drain_rate(pipeline, source, count)
    finally:
        process.kill()
        process.wait()
        pipeline.delete(pipeline.output)


@contextmanager
def backlog(feed, format, tweets):
    """Fills the feed's input, and gives the variables that a reader of it needs."""
    feed.create(feed.input, 6)
    if format == "JSON":
        feed.produce(tweets)
        yield {}
        return
    registry = Apicurio(Path(tempfile.mkdtemp(dir=feed.folder)))
    registry.start()
    try:
        write = registry.avro(feed.input)
        feed.produce(write(each)[0] for each in tweets)
        yield {"TALLYBIRD_SCHEMA_REGISTRY": registry.url}
    finally:
        registry.stop()


def print_race(title, rates):
    ours = rates.pop("tallybird")
    for name, theirs in rates.items():
        ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
        print(
            f"| {title} | {statistics.median(ours):,.0f} | {name} "
            f"| {statistics.median(theirs):,.0f} | {statistics.median(ratios):.2f} "
            f"({min(ratios):.2f}–{max(ratios):.2f}) |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_500_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    model, count = corona_model(), options.messages
    print("| client | input | labelled | Tallybird /s | peer | peer /s | ratio (range) |")
    print("| --- " * 7 + "|")
    with kafka() as new_pipeline:
        for (client, format, share), peers in RACES.items():
            feed, rates = new_pipeline(), {name: [] for name in ["tallybird", *peers]}
            with backlog(feed, format, messages(count, share)) as variables:
                # Kafka is slow until Java has compiled it, and while it writes the backlog to disk.
                for name in ["tallybird", *list(rates) * options.rounds]:
                    pipeline = new_pipeline(client, model if name == "tallybird" else None)
                    pipeline.environment |= variables
                    rates[name].append(race(pipeline, name, feed.input, count))
            del rates["tallybird"][0]
            print_race(f"{client} | {format} | {share:.0%}", rates)


if __name__ == "__main__":
    main()
