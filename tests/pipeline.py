"""Real workers on a real broker, watched from outside with none of the worker's code."""

import json
import os
import signal
import subprocess
import urllib.request
import uuid

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from prometheus_client.parser import text_string_to_metric_families

from tests.support import TALLYBIRD, free_port, wait_until

CLIENTS = ("kafka-python", "librdkafka")


class WorkerProcess:
    def __init__(self, command, environment, store, log_file):
        self.store = store
        self.url = f"http://127.0.0.1:{free_port()}"
        self._log_file = log_file
        options = ["--store", str(store), "--http", self.url.removeprefix("http://")]
        with log_file.open("ab") as output:
            self.process = subprocess.Popen(
                [*command, *options], env=environment, stdout=output, stderr=subprocess.STDOUT
            )

    @property
    def log(self):
        return self._log_file.read_text()

    @property
    def running(self):
        return self.process.poll() is None

    def get(self, path):
        """The body, or None unless the answer is 200."""
        try:
            with urllib.request.urlopen(self.url + path, timeout=10) as response:
                return response.read().decode()
        except OSError:
            return None

    def metric(self, name, **labels):
        """The sum of the matching samples; None if there are none."""
        assert self.running, self.log
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics") or "")
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def wait_ready(self):
        # The first start on a machine also compiles the kernels.
        wait_until(lambda: not self.running or self.get("/readyz"), seconds=300)
        assert self.running, self.log
        return self

    def wait_version(self, version):
        wait_until(lambda: (self.metric("tallybird_model_version") or 0) >= version)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(90) == 0, self.log

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def failure(self):
        """The one line with which the worker gave up."""
        assert self.process.wait(90) != 0, self.log
        assert "Traceback" not in self.log, self.log
        return self.log.splitlines()[-1]


class Pipeline:
    """A group with topics of its own. Commands find them through TALLYBIRD_* variables."""

    def __init__(self, address, folder, client="auto"):
        self.address, self.folder = address, folder
        self.group = f"t{uuid.uuid4().hex[:8]}"
        self.input, self.output = f"{self.group}.in", f"{self.group}.out"
        self.journal, self.dead_letters = f"{self.group}.journal", f"{self.group}.dead-letters"
        self.environment = os.environ | {
            "TALLYBIRD_BROKERS": address,
            "TALLYBIRD_CLIENT": client,
            "TALLYBIRD_GROUP": self.group,
            "TALLYBIRD_INPUT": self.input,
            "TALLYBIRD_TOPIC": self.input,
            "TALLYBIRD_OUTPUT": self.output,
        }
        self.config = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self.config)
        self.workers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def launch(self, *options, store="store", program=(TALLYBIRD,)):
        log_file = self.folder / f"worker-{len(self.workers)}.log"
        command = [*program, "run", *map(str, options)]
        self.workers.append(WorkerProcess(command, self.environment, self.folder / store, log_file))
        return self.workers[-1]

    def start(self, *options, **keywords):
        return self.launch(*options, **keywords).wait_ready()

    def command(self, *arguments, check=True):
        result = subprocess.run(
            [TALLYBIRD, *map(str, arguments)],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == 0 or not check, result.stderr
        return result

    def inspect(self, store="store"):
        return json.loads(self.command("inspect", "--json", "--store", store).stdout)

    def learned_digest(self, messages, *options):
        """The digest that `learn` gives these labelled messages, with no broker."""
        name = uuid.uuid4().hex
        file = self.folder / f"{name}.jsonl"
        file.write_text("".join(json.dumps(message) + "\n" for message in messages))
        self.command("learn", file, "--store", name, *options)
        return self.inspect(name)["digest"]

    def create(self, topic, partitions=1, config=None, exist_ok=False):
        (created,) = self.admin.create_topics(
            [NewTopic(topic, partitions, config=config or {})]
        ).values()
        assert exist_ok or created.exception() is None
        wait_until(lambda: self.partitions(topic))

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: not self.partitions(topic))

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=30).topics.get(topic)
        return [TopicPartition(topic, number) for number in found.partitions] if found else []

    def truncate(self, topic, before):
        """Delete the start of partition 0, as retention would."""
        (deleted,) = self.admin.delete_records([TopicPartition(topic, 0, before)]).values()
        deleted.result()

    def producer(self, **config):
        return Producer(self.config | {"enable.idempotence": True} | config)

    def produce(self, messages, topic=None, config=None, **options):
        """Send dicts as JSON under their id, and anything else as it is."""
        producer = self.producer(**{"queue.buffering.max.messages": 0} | (config or {}))
        errors = []
        for message in messages:
            is_dict = isinstance(message, dict)
            producer.produce(
                topic or self.input,
                json.dumps(message) if is_dict else message,
                on_delivery=lambda error, _: error and errors.append(error),
                **{"key": message.get("id") if is_dict else None} | options,
            )
        assert producer.flush(120) == 0
        assert not errors

    def consumer(self, topic, isolation="read_committed", **config):
        consumer = Consumer(
            self.config
            | {
                "group.id": "observer",
                "enable.auto.commit": False,
                "isolation.level": isolation,
                "fetch.wait.max.ms": 20,
                "fetch.queue.backoff.ms": 10,
            }
            | config
        )
        partitions = wait_until(lambda: self.partitions(topic))
        consumer.assign(
            [TopicPartition(topic, each.partition, OFFSET_BEGINNING) for each in partitions]
        )
        return consumer

    def read(self, topic, isolation="read_committed"):
        """Every message that the topic holds now."""
        consumer = self.consumer(topic, isolation, **{"enable.partition.eof": True})
        messages, unfinished = [], {each.partition for each in self.partitions(topic)}
        while unfinished:
            for message in consumer.consume(10_000, 0.05):
                if message.error() is None:
                    messages.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
        consumer.close()
        return messages

    def wait_for(self, topic, count):
        return wait_until(lambda: len(found := self.read(topic)) >= count and found)

    def predictions(self, count):
        """All predictions, once there are at least `count`."""
        return [json.loads(message.value()) for message in self.wait_for(self.output, count)]


def labelled(count, start=0):
    words = {"good": "lovely kind staff", "bad": "awful rude queue", "fine": "plain usual day"}
    labels = list(words)
    return [
        {"id": f"l{n}", "text": f"{words[labels[n % 3]]} word{n % 97}", "label": labels[n % 3]}
        for n in range(start, start + count)
    ]


def unlabelled(count, start=0):
    return [{"id": f"u{n}", "text": f"lovely staff word{n}"} for n in range(start, start + count)]
