"""A seeded mix of every kind of message, sent in the background while faults strike."""

import json
import random
import threading

LABELS = ("good", "bad", "fine")


def messages(count, seed):
    """Keys and values. Most labels have no id, so only the high-water mark stops their replay."""
    chance = random.Random(seed)
    identified = []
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
        producer = self._pipeline.producer(**{"queue.buffering.max.messages": 0})
        while not self._finishing.wait(0.05) or self.sent < self._count:
            for _ in range(min(1000, max(10, self.target - self.sent))):
                key, value = next(self._messages)
                producer.produce(self._pipeline.input, value, key)
                self.sent += 1
            producer.poll(0)
        producer.flush()

    def finish(self):
        self.target = self._count
        self._finishing.set()
        self.join()
