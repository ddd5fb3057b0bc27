"""Erasing one author under traffic, and cutting old text: python -m benchmarks.erasure"""

import argparse
import json
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from benchmarks.traffic import kafka, messages
from tests.pipeline import CLIENTS
from tests.support import TALLYBIRD, wait_until

AUTHORS = 1000
SENT_AT_ONCE = 100_000


def cost(pipeline, *arguments):
    """Wall-clock time, CPU time and peak memory of one command."""
    start = time.monotonic()
    command = [TALLYBIRD, *arguments]
    child = subprocess.Popen(
        command, env=pipeline.environment, cwd=pipeline.folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    seconds, busy = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s | {busy:.1f} s | {usage.ru_maxrss / 1024:.0f} MB"


def longest_pause(pipeline, is_done):
    """Send a tweet and a label 20 times a second; give the longest wait between predictions."""
    consumer, producer = pipeline.consumer(pipeline.output), pipeline.producer()
    while consumer.consume(10_000, 0.5):
        pass
    arrivals = [time.monotonic()]
    while not is_done.is_set() or time.monotonic() - arrivals[-1] > 0.1:
        producer.produce(pipeline.input, json.dumps({"text": "a tweet"}))
        producer.produce(pipeline.input, json.dumps({"text": "a label", "label": "Neutral"}))
        if consumer.consume(10_000, 0.05):
            arrivals.append(time.monotonic())
    consumer.close()
    return np.diff(arrivals).max()


def measure(pipeline, labels):
    worker = pipeline.start("--remember", "author")
    stream = (each | {"author": n % AUTHORS} for n, each in enumerate(messages(labels, 1)))
    for start in range(0, labels, SENT_AT_ONCE):
        if start <= labels // 10:
            a_tenth_ago = datetime.now(UTC).isoformat()
        pipeline.produce(islice(stream, SENT_AT_ONCE))
    wait_until(lambda: worker.metric("tallybird_model_version") == labels, seconds=1800)
    for options in [("--where", "author=7"), ("--text-before", a_tenth_ago)]:
        is_done = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            pause = thread.submit(longest_pause, pipeline, is_done)
            try:
                figures = cost(pipeline, "erase", *options, "--yes")
            finally:
                is_done.set()
        yield f"{options[0]} | {figures} | {pause.result():.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=1_000_000)
    parser.add_argument("--client", choices=CLIENTS, default="librdkafka")
    given = parser.parse_args()
    print("| labels | erase | time | CPU | memory | longest pause |" + "\n" + "| --- " * 6 + "|")
    with kafka() as new_pipeline, new_pipeline(given.client) as pipeline:
        for row in measure(pipeline, given.labels):
            print(f"| {given.labels:,} | {row} |", flush=True)


if __name__ == "__main__":
    main()
