"""Three real workers under traffic, and the faults that strike them."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from functools import partial

from confluent_kafka import Consumer, KafkaException

from tests.faults.checker import check
from tests.faults.saboteur import STEPS
from tests.faults.workload import Feeder, Observer
from tests.support import ROOT, wait_until

# Short, so that a fault takes seconds. Any shorter, and a busy machine evicts sound workers.
TIMEOUTS = "session.timeout.ms=4000\nmax.poll.interval.ms=8000\ntransaction.timeout.ms=6000\n"
STALL_SECONDS = 12
# One worker has a store of its own and two share one.
STORES = ("own", "shared", "shared")
# Root would write to a read-only folder.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
SABOTEUR = [*UNPRIVILEGED, sys.executable, "-m", "tests.faults.saboteur"]


class Group:
    def __init__(self, pipeline, seed, without_guard="", timeouts=TIMEOUTS):
        self.pipeline, self.seed = pipeline, seed
        self.chance = random.Random(seed)
        self.tripwire = pipeline.folder / "tripwire"
        (pipeline.folder / "kafka.properties").write_text(timeouts)
        pipeline.environment |= {
            "PYTHONPATH": str(ROOT),
            "TALLYBIRD_KAFKA_CONFIG": str(pipeline.folder / "kafka.properties"),
            "TALLYBIRD_SNAPSHOT_EVERY": "3",
            "TRIPWIRE": str(self.tripwire),
            "STALL_SECONDS": str(STALL_SECONDS),
            "WITHOUT_GUARD": without_guard,
        }
        self.workers, self.exits = [], []
        self.asleep_until = defaultdict(float)
        self.faults = {
            "kill": self.kill,
            **{f"kill when {step}": partial(self.kill_at, step) for step in STEPS},
            "freeze": self.freeze,
            "freeze in a transaction": partial(self.freeze, "offsets-sent"),
            "stall": partial(self.stall, "classified"),
            "stall before appending": partial(self.stall, "polled"),
            "leave and join": self.leave,
            "deleted store": self.delete_store,
            "deleted index": self.delete_index,
            "cut-off snapshot": partial(self.damage, lambda data, at: data[:at]),
            "bit-flipped snapshot": partial(self.damage, flip_bit),
            "full disk": self.fill_disk,
            "read-only disk": self.protect_disk,
            "interrupted restore": self.interrupt_restore,
        }

    def start(self, messages):
        self.pipeline.create(self.pipeline.input, 6, {"message.timestamp.type": "LogAppendTime"})
        # One first, or on a new machine each would compile the kernels.
        self.workers = [self.launch(STORES[0]).wait_ready(), *map(self.launch, STORES[1:])]
        self.feeder = Feeder(self.pipeline, messages, self.seed)
        self.feeder.start()
        for worker in self.workers:
            worker.wait_ready()
        self.observer = Observer(self.pipeline)
        self.observer.start()

    def strike(self, name):
        """The victim may still be down, frozen or stalled when the next fault strikes another."""
        victim = self.chance.choice(wait_until(self.sound_workers, seconds=300))
        try:
            self.faults[name](victim)
        finally:
            if not victim.running:
                self.workers[self.workers.index(victim)] = self.launch(victim.store.name)

    def sound_workers(self):
        for place, worker in enumerate(self.workers):
            if not worker.running:
                self.exits.append(f"a worker ended by itself: {worker.log.splitlines()[-1]}")
                self.workers[place] = self.launch(worker.store.name)
        awake = [each for each in self.workers if self.asleep_until[each] < time.monotonic()]
        return [each for each in awake if each.get("/readyz")]

    def finish(self):
        """The checker's summary, and the promises that were broken."""
        wait_until(lambda: len(self.sound_workers()) == len(STORES), seconds=300)
        self.feeder.finish()
        stores = self.drain()
        summary, broken = check(self.pipeline, stores)
        return summary | {"longest wait, s": self.observer.finish()}, broken + self.exits

    def launch(self, store):
        return self.pipeline.launch(store=store, program=SABOTEUR)

    def drain(self):
        """Wait for the input's end, stop the workers, and return a copy of each one's model."""
        pipeline = self.pipeline
        consumer = Consumer(pipeline.config | {"group.id": pipeline.group})
        partitions = pipeline.partitions(pipeline.input)
        ends = [consumer.get_watermark_offsets(each, 30)[1] for each in partitions]

        def is_drained():
            try:
                return [each.offset for each in consumer.committed(partitions, 10)] == ends
            except KafkaException:
                return False

        wait_until(is_drained, seconds=600)
        consumer.close()
        version = partial(type(self.workers[0]).metric, name="tallybird_model_version")
        wait_until(lambda: len({version(worker.wait_ready()) for worker in self.workers}) == 1)
        stores = []
        for number, worker in enumerate(self.workers):
            worker.stop()
            stores.append(shutil.copytree(worker.store, pipeline.folder / f"final-{number}").name)
        return stores

    def trip(self, victim, action, step):
        self.tripwire.write_text(f"{action} {step}")
        victim.process.send_signal(signal.SIGUSR1)
        try:
            wait_until(lambda: not self.tripwire.exists(), seconds=180)
        except AssertionError:
            victim.process.send_signal(signal.SIGUSR2)
            wait_until(lambda: "most recent call first" in victim.log)
            raise AssertionError(f"the worker is stuck:\n{victim.log}") from None

    def kill(self, victim):
        time.sleep(self.chance.uniform(0, 1))
        victim.kill()

    def kill_at(self, step, victim):
        self.trip(victim, "kill", step)
        victim.process.wait()

    def freeze(self, *arguments):
        *step, victim = arguments
        if step:
            self.trip(victim, "freeze", *step)
        else:
            time.sleep(self.chance.uniform(0, 1))
            victim.process.send_signal(signal.SIGSTOP)
        seconds = STALL_SECONDS * self.chance.uniform(0.4, 1)
        self.asleep_until[victim] = time.monotonic() + seconds + 0.5
        threading.Timer(seconds, victim.process.send_signal, [signal.SIGCONT]).start()

    def stall(self, step, victim):
        self.trip(victim, "stall", step)
        self.asleep_until[victim] = time.monotonic() + STALL_SECONDS

    def leave(self, victim):
        victim.stop()

    def delete_store(self, victim):
        victim.kill()
        shutil.rmtree(victim.store, ignore_errors=True)

    def delete_index(self, victim):
        """From under the running worker."""
        wait_until((victim.store / "verdict-index").exists)
        shutil.rmtree(victim.store / "verdict-index", ignore_errors=True)

    def newest_snapshot(self, victim):
        return max(wait_until(lambda: list(victim.store.glob("*.msgpack"))))

    def damage(self, spoil, victim):
        self.newest_snapshot(victim)
        victim.kill()
        path = self.newest_snapshot(victim)
        data = path.read_bytes()
        path.write_bytes(spoil(data, self.chance.randrange(len(data) or 1)))

    def await_snapshot_failure(self, victim):
        failures = partial(victim.metric, "tallybird_snapshot_failures_total")
        before = failures() or 0
        wait_until(lambda: (failures() or 0) > before)

    def fill_disk(self, victim):
        """Writes fail part of the way through a file, as they do on a full disk."""
        _, unlimited = resource.prlimit(victim.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(victim.process.pid, resource.RLIMIT_FSIZE, (1000, unlimited))
        self.await_snapshot_failure(victim)
        resource.prlimit(victim.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))

    def protect_disk(self, victim):
        self.newest_snapshot(victim)
        victim.store.chmod(0o555)
        self.await_snapshot_failure(victim)
        victim.store.chmod(0o755)

    def interrupt_restore(self, victim):
        self.newest_snapshot(victim)
        self.tripwire.write_text("kill chunk")
        command = [*SABOTEUR, "restore", victim.store]
        ended = subprocess.run(command, env=self.pipeline.environment | {"ARMED": "1"})
        assert ended.returncode == -signal.SIGKILL


def flip_bit(data, at):
    return data[:at] + bytes(byte ^ 4 for byte in data[at : at + 1]) + data[at + 1 :]
