"""A seeded mix of every kind of message, sent in the background while faults strike."""

import json
import random
import threading
import time

from tests.faults.checker import source

LABELS = ("good", "bad", "fine")
# The harness's own clients must get over a frozen broker sooner than the workers do.
ALERT = {
    "socket.timeout.ms": 3000,
    "topic.metadata.refresh.interval.ms": 1000,
    "metadata.max.age.ms": 900_000,
    "reconnect.backoff.max.ms": 500,
}


def messages(count, seed):
    """Keys and values. Most labels have no id, so only the high-water mark stops their replay."""
    chance = random.Random(seed)
    identified, tweets = [], []
    for number in range(count):
        label = chance.choice(LABELS)
        words = [f"w{int(chance.paretovariate(0.6)) % 20_000}" for _ in range(8)]
        text, kind = " ".join([*words, label]), chance.random()
        if kind < 0.15:
            message = {"text": text, "label": label}
        elif kind < 0.22:
            message = {"id": f"l{number}", "text": text, "label": label}
            identified.append(message)
        elif kind < 0.24 and identified:
            message = chance.choice(identified) | {"label": label}
        elif kind < 0.25:
            yield str(number), chance.choice([None, b'{"text": "cut of'])
            continue
        else:
            message = {"id": f"u{number}", "text": text}
            tweets.append(message["id"])
            if kind < 0.29:
                # Mostly on a recent tweet, which may have one already; also on this one, or none.
                judged = chance.choice([*chance.choices(tweets[-500:], k=8), tweets[-1], "nobody"])
                yield (
                    f"verdict:{judged}",
                    json.dumps({"id": judged, "label": chance.choice(LABELS)}),
                )
        yield message.get("id", str(number)), json.dumps(message)


class Feeder(threading.Thread):
    """Trickles until told how far to go, so that every fault meets traffic and a burst."""

    def __init__(self, pipeline, count, seed):
        super().__init__(daemon=True)
        self.target = 0
        self.sent = 0
        self._count = count
        self._pipeline = pipeline
        self._messages = messages(10 * count, seed)
        self._finishing = threading.Event()

    def run(self):
        producer = self._pipeline.producer(**ALERT | {"queue.buffering.max.messages": 0})
        while not self._finishing.wait(0.5) or self.sent < self._count:
            for _ in range(min(10_000, max(30, self.target - self.sent))):
                key, value = next(self._messages)
                producer.produce(self._pipeline.input, value, key)
                self.sent += 1
            producer.poll(0)
        producer.flush()

    def finish(self):
        self.target = self._count
        self._finishing.set()
        self.join()


class Observer(threading.Thread):
    """Notes when each prediction can first be read."""

    def __init__(self, pipeline):
        super().__init__(daemon=True)
        self._pipeline = pipeline
        self._began = time.time()
        self._seen = {}
        self._finishing = threading.Event()

    def run(self):
        consumer = self._pipeline.consumer(
            self._pipeline.output, **ALERT | {"fetch.wait.max.ms": 200}
        )
        while not self._finishing.is_set():
            for message in consumer.consume(10_000, 0.2):
                if not message.error():
                    self._seen[json.loads(message.value())["source"]] = time.time()
        consumer.close()

    def finish(self):
        """The longest time from a tweet's arrival at the broker to that, start-up left out."""
        self._finishing.set()
        self.join()
        waits = (
            self._seen[place] - max(message.timestamp()[1] / 1000, self._began)
            for message in self._pipeline.read(self._pipeline.input)
            if (place := source(message)) in self._seen
        )
        return round(max(waits), 1)
