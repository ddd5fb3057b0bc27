"""A broker, a worker and a feeder on free ports and in a temporary folder, shown live."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from model_store.errors import TallybirdError
from worker.demo.feed import feed
from worker.demo.synthetic import synthetic_rows
from worker.demo.view import Prediction, Scene, watching
from worker.demo.worker_process import DemoWorker
from worker.files.reader import read_rows
from worker.kafka.base import Consumer, Outgoing
from worker.kafka.cluster import Cluster
from worker.local.broker import Broker
from worker.messages.fields import Fields
from worker.messages.rows import Rows
from worker.options import Connection, Topics

logger = logging.getLogger(__name__)

FRAME_SECONDS = 0.25
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_demo(files: Sequence[Path], seconds: float, rate: float, fields: Fields) -> None:
    """Play the files, or else the synthetic stream. Whatever ends it, its processes end too."""
    batches = _file_rows(files, fields) if files else synthetic_rows(int(seconds * rate))
    title = ", ".join(file.name for file in files) or "a synthetic stream; topics shift halfway"
    _on_stop_signals(_interrupt)
    with ExitStack() as stack:
        try:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="tallybird-demo-")))
            broker = Broker(folder / "kafka", shielded=True)
            stack.callback(broker.stop, abruptly=True)
            broker.start()
            logger.info(
                "Kafka is at %s. Starting the worker; its first run compiles", broker.address
            )
            worker = stack.enter_context(DemoWorker(broker.address, folder, fields))
            scene = Scene(title, seconds, worker.url, worker.status())
            cluster = stack.enter_context(Cluster(Connection(brokers=broker.address)))
            _play(cluster, worker, batches, rate, scene)
        finally:
            _on_stop_signals(signal.SIG_IGN)  # Nothing may cut the clean-up short.


def _file_rows(files: Sequence[Path], fields: Fields) -> Iterator[Rows]:
    """Reads the first rows at once, so that a wrong file is refused before Kafka starts."""
    batches = read_rows(files, fields, need_labels=False)
    if (first := next(batches, None)) is None:
        raise TallybirdError("there are no rows to play; name another file, or none")
    return chain([first], batches)


def _play(
    cluster: Cluster, worker: DemoWorker, batches: Iterable[Rows], rate: float, scene: Scene
) -> None:
    [topic] = Topics.input
    [output] = cluster.ensure_topic(Topics.output, 1).partitions
    producer = cluster.producer(cluster.max_bytes(topic))
    stopping = threading.Event()
    with (
        ThreadPoolExecutor(1) as pool,
        closing(cluster.consumer()) as consumer,
        closing(cluster.producer(cluster.max_bytes(topic))) as reviewer,
        watching(scene) as show,
    ):
        consumer.assign(output, 0)
        try:
            feeding = pool.submit(feed, producer, topic, batches, rate, stopping)
            started = time.monotonic()
            while scene.elapsed < scene.seconds:
                time.sleep(FRAME_SECONDS)
                if feeding.done():
                    feeding.result()
                predictions = _predictions(consumer)
                reviewer.send(_verdicts(topic, predictions))
                scene.update(time.monotonic() - started, worker.status(), predictions)
                show()
        finally:
            stopping.set()


def _predictions(consumer: Consumer) -> list[Prediction]:
    values = (value for run in consumer.poll(100_000, 0.01) for value in run.values if value)
    return [msgspec.json.decode(value, type=Prediction) for value in values]


def _verdicts(topic: str, predictions: list[Prediction]) -> Outgoing:
    """Stands in for people: the label that was held back answers each request for a review."""
    asked = [each for each in predictions if each.review and each.answer and each.id]
    values = [msgspec.json.encode({"id": each.id, "label": each.answer}) for each in asked]
    return Outgoing(topic, [None] * len(values), values)


def _interrupt(number: int, _: object) -> None:
    _on_stop_signals(signal.SIG_IGN)
    sys.exit(128 + number)


def _on_stop_signals(handler: signal._HANDLER) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, handler)
