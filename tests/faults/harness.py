"""Groups of workers, one for each client, on one Kafka. Every fault strikes all the groups."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller

# Short timeouts, so that a fault takes seconds. The guarantees do not depend on them.
BROKER_OVERRIDES = {
    "group.min.session.timeout.ms": "1000",
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": "500",
}
UNPLANNED = "did not go as planned"


class Harness:
    def __init__(self, kafka, groups, seed):
        self.groups = groups
        self.chance = random.Random(seed)
        self.kafka = kafka
        self.broker_faults = {"broker restart": self.restart_broker}
        if hasattr(kafka, "nodes"):
            self.broker_faults = kafka.faults(self.choose_topic)
        self.names = [*self.broker_faults, *groups[0].faults]

    def plan(self, count):
        """Round after round of every kind of fault, each in a seeded order."""
        names = self.names
        rounds = (self.chance.sample(names, len(names)) for _ in range(count // len(names) + 1))
        return [name for each in rounds for name in each][:count]

    def run(self, plan, messages, report=lambda line: None, seconds=float("inf"), pause=0):
        """The faults that struck within `seconds`, and each group's summary and broken promises."""
        for group in self.groups:
            group.start(messages)
        struck, deadline = Counter(), time.monotonic() + seconds
        for number, name in enumerate(plan, start=1):
            if time.monotonic() > deadline:
                break
            report(f"{time.strftime('%T')} {number}/{len(plan)} {name}")
            for group in self.groups:
                group.feeder.target = messages * number // len(plan)
            try:
                self.strike(name)
            except AssertionError as error:
                # What became of the messages is still worth knowing.
                report(f"Fault {number} did not go as planned: {error}")
                struck[UNPLANNED] += 1
            else:
                struck[name] += 1
            time.sleep(pause)
        return struck, self.in_each_group("finish")

    def strike(self, name):
        if name in self.broker_faults:
            self.broker_faults[name]()
        else:
            self.in_each_group("strike", name)

    def in_each_group(self, method, *arguments):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(methodcaller(method, *arguments), self.groups))

    def choose_topic(self):
        pipeline = self.chance.choice(self.groups).pipeline
        return self.chance.choice([pipeline.input, pipeline.output, pipeline.journal])

    def restart_broker(self):
        self.kafka.stop(abruptly=self.chance.random() < 0.5)
        self.kafka.start()
