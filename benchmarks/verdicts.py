"""What verdicts cost a worker: python -m benchmarks.verdicts

One worker drains a backlog with no verdicts, and one in which every hundredth message is a verdict
on any of the tweets before it. The clock runs until the last offset is committed, which is after
the last verdict is learned. Then the index is deleted, and one more verdict has it rebuilt.
"""

import argparse
import random
import shutil
import time
from itertools import cycle, islice

import psutil
from confluent_kafka import Consumer

from benchmarks.datasets import load
from benchmarks.traffic import corona_model, kafka
from tests.pipeline import CLIENTS
from tests.support import wait_until


def messages(count, verdict_share):
    chance, tweets = random.Random(0), 0
    for text, label in islice(cycle(load("corona").spliced(min(count, 500_000))), count):
        if tweets and chance.random() < verdict_share:
            yield {"id": f"tweet-{chance.randrange(tweets)}", "label": label}
        else:
            yield {"id": f"tweet-{tweets}", "text": text}
            tweets += 1


def drain(pipeline, count):
    """A running worker, and its wall and CPU seconds."""
    worker = pipeline.start()
    process, partitions = psutil.Process(worker.process.pid), pipeline.partitions(pipeline.input)
    group = Consumer(
        pipeline.config | {"group.id": pipeline.group, "isolation.level": "read_uncommitted"}
    )
    wait_until(lambda: worker.metric("tallybird_messages_total"))
    started, cpu = time.monotonic(), sum(process.cpu_times()[:2])
    wait_until(lambda: sum(each.offset for each in group.committed(partitions, 30)) == count, 3600)
    group.close()
    return worker, time.monotonic() - started, sum(process.cpu_times()[:2]) - cpu


def peak_megabytes(worker):
    with open(f"/proc/{worker.process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1000


def rebuild(pipeline, worker):
    index = worker.store / "verdict-index"
    megabytes = sum(file.stat().st_size for file in index.iterdir()) / 1e6
    before = worker.metric("tallybird_verdicts_total")
    shutil.rmtree(index)
    pipeline.produce([{"id": "tweet-0", "label": "Neutral"}])
    started = time.monotonic()
    wait_until(lambda: worker.metric("tallybird_verdicts_total") > before, 3600)
    return f"index {megabytes:.0f} MB, rebuilt in {time.monotonic() - started:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_500_000)
    parser.add_argument("--client", choices=CLIENTS, default="librdkafka")
    parser.add_argument("--shares", type=float, nargs="+", default=[0, 0.01])
    options = parser.parse_args()
    model = corona_model()
    with kafka() as new_pipeline:
        for share in options.shares:
            with new_pipeline(options.client, model) as pipeline:
                pipeline.create(pipeline.input, 6)
                pipeline.produce(messages(options.messages, share))
                worker, seconds, cpu = drain(pipeline, options.messages)
                assert not worker.metric("tallybird_messages_total", outcome="dead_letter")
                index = rebuild(pipeline, worker) if share else "no index"
                print(
                    f"{share:.0%} verdicts: {options.messages / seconds:,.0f} messages a second, "
                    f"{cpu / options.messages * 1e6:.1f} µs of the worker's CPU each, "
                    f"peak {peak_megabytes(worker):.0f} MB; {index}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
