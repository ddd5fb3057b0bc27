"""Latency, restarts, footprint and growth of a real worker: python -m benchmarks.operations"""

import argparse
import json
import threading
import time

import numpy as np
import psutil

from benchmarks.traffic import corona_model, kafka, messages, write_messages
from model_store.settings import Settings
from tests.faults.group import SABOTEUR
from tests.pipeline import CLIENTS, unlabelled
from tests.support import wait_until

RATE = 5000
WARM_UP_SECONDS, LATENCY_SECONDS = 3, 20


def timed(action, *arguments, **keywords):
    start = time.monotonic()
    action(*arguments, **keywords)
    return time.monotonic() - start


def send_steadily(pipeline, count):
    """Each id is the time at which its message was due, so a slow sender hides nothing."""
    producer, prepared = pipeline.producer(**{"linger.ms": 1}), list(messages(count, 0.1))
    start = time.monotonic()
    for number, message in enumerate(prepared):
        due = start + number / RATE
        if number % 10 == 0:
            time.sleep(max(0, due + 10 / RATE - time.monotonic()))
            producer.poll(0)
        producer.produce(pipeline.input, json.dumps(message | {"id": repr(due)}), str(number))
    producer.flush()


def latencies(pipeline, *options):
    """Milliseconds from a message's sending until a `read_committed` reader has its prediction."""
    worker = pipeline.start(*options)
    wait_until(lambda: "Assigned" in worker.log)
    consumer, waits = pipeline.consumer(pipeline.output), []
    count = RATE * (WARM_UP_SECONDS + LATENCY_SECONDS)
    expected = sum("label" not in message for message in messages(count, 0.1))
    sender = threading.Thread(target=send_steadily, args=(pipeline, count))
    sender.start()
    while len(waits) < expected:
        arrived, now = consumer.consume(10_000, 0.003), time.monotonic()
        waits += [now - float(json.loads(message.value())["id"]) for message in arrived]
    consumer.close()
    median, high = 1000 * np.percentile(waits[RATE * WARM_UP_SECONDS :], [50, 99])
    snapshots = worker.metric("tallybird_snapshot_duration_seconds_count")
    return f"p50 {median:.0f} ms, p99 {high:.0f} ms, {snapshots:.0f} snapshots"


def footprint(pipeline):
    worker = pipeline.start()
    pipeline.produce(messages(300_000, 0.1))
    wait_until(lambda: worker.metric("tallybird_messages_total") == 300_000)
    process = psutil.Process(worker.process.pid)
    megabytes = process.memory_info().rss / 2**20
    return f"{megabytes:.0f} MB; then idle, {process.cpu_percent(10):.1f}% of a core"


def recovery(pipeline):
    """Kill one of two workers inside a transaction; time until readers have every prediction."""
    tripwire = pipeline.folder / "tripwire"
    tripwire.write_text("kill offsets-sent")
    pipeline.environment |= {"TRIPWIRE": str(tripwire), "ARMED": "1"}
    victim, survivor = pipeline.start(program=SABOTEUR), pipeline.start(store="second")
    wait_until(lambda: "Assigned" in survivor.log)
    pipeline.produce(unlabelled(1000))
    victim.process.wait()
    return f"{timed(pipeline.wait_for, pipeline.output, 1000):.1f} s"


def growth(pipeline, labels):
    file = write_messages(pipeline.folder / "labels.jsonl", labels, 1)
    seconds = {"send": timed(pipeline.command, "send", file)}
    worker = pipeline.start()
    wait_until(lambda: worker.metric("tallybird_model_version") == labels, seconds=600)
    seconds["scrape"] = min(timed(worker.get, "/metrics") for _ in range(5))
    worker.stop()
    seconds["cold start"] = timed(pipeline.start, store="empty")
    seconds["rebuild"] = timed(pipeline.command, "rebuild", "--skip", "1..1000")
    return ", ".join(f"{name} {each:.3g} s" for name, each in seconds.items())


def replay(pipeline, letters):
    worker = pipeline.start()
    pipeline.produce({"id": each["id"], "body": each["text"]} for each in messages(letters, 0))
    wait_until(lambda: worker.metric("tallybird_messages_total") == letters, seconds=600)
    worker.stop()
    return f"{timed(pipeline.command, 'replay', '--text-field', 'body'):.1f} s"


def restart(pipeline):
    pipeline.start().stop()
    return f"{timed(pipeline.start):.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=5_000_000)
    labels = parser.parse_args().labels
    corona, at_cap = corona_model(), corona_model(0.98 * Settings.max_features)
    with kafka() as new_pipeline:

        def report(title, measure, *arguments, client="librdkafka", model=None):
            with new_pipeline(client, model) as pipeline:
                print(f"| {title} | {client} | {measure(pipeline, *arguments)} |", flush=True)

        print("| measure | client | result |\n| --- | --- | --- |")
        for client in CLIENTS:
            report("memory", footprint, client=client, model=corona)
            report("latency", latencies, client=client, model=corona)
            snapshots = ("--snapshot-every", 3)
            report("latency at the cap", latencies, *snapshots, client=client, model=at_cap)
            report("predictions after SIGKILL", recovery, client=client)
        report("restart, a million features", restart, model=corona_model(1_000_000))
        for count in (labels // 10, labels):
            report(f"{count:,} labels", growth, count)
            report(f"replay of {count // 10:,} dead letters", replay, count // 10)


if __name__ == "__main__":
    main()
