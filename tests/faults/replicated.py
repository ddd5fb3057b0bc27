"""Three brokers with replication 3, and the faults that strike them."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from tests.support import wait_until
from worker.local.broker import Broker, new_cluster_id

REPLICATED = {
    "default.replication.factor": "3",
    "min.insync.replicas": "2",
    "offsets.topic.replication.factor": "3",
    "transaction.state.log.replication.factor": "3",
    "transaction.state.log.min.isr": "2",
    "replica.fetch.wait.max.ms": "2000",
    "controlled.shutdown.enable": "true",
    "broker.session.timeout.ms": "9000",
    # Or the brokers that were struck last would never lead again.
    "leader.imbalance.check.interval.seconds": "20",
}
QUICK_FAILOVER = {"broker.session.timeout.ms": "6000", "broker.heartbeat.interval.ms": "1000"}
# Each of these has one partition, whose leader coordinates every group or every transaction.
COORDINATORS = {
    "group coordinator": "__consumer_offsets",
    "transaction coordinator": "__transaction_state",
}


class Node(Broker):
    def _fence_last_broker(self):
        """The other two controllers do that."""

    def _logs(self, phrase, seconds):
        """On a busy machine an election and a catch-up take far longer than a lone start."""
        return super()._logs(phrase, 4 * seconds)


class ReplicatedKafka:
    def __init__(self, folder, overrides):
        settings = [REPLICATED | overrides | {"node.id": str(number)} for number in range(3)]
        self.nodes = [Node(folder / f"node-{n}", overrides=each) for n, each in enumerate(settings)]
        voters = ",".join(f"{n}@{node.controller_address}" for n, node in enumerate(self.nodes))
        cluster_id = new_cluster_id()
        for node, each in zip(self.nodes, settings, strict=True):
            node.cluster_id, each["controller.quorum.voters"] = cluster_id, voters
        self.address = ",".join(node.address for node in self.nodes)

    def __enter__(self):
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Node.start, self.nodes))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.stop(abruptly=True)

    def faults(self, choose_topic):
        """By name. A leader is that of the first partition of `choose_topic()`."""
        roles = {"leader": choose_topic}
        roles |= {role: partial(str, topic) for role, topic in COORDINATORS.items()}
        return {
            f"{action.__name__} the {role}": lambda act=action, topic=topic: act(topic())
            for action in (self.kill, self.freeze)
            for role, topic in roles.items()
        } | {"rolling restart": self.roll}

    def kill(self, topic):
        node = self.leader(topic)
        node.stop(abruptly=True)
        node.start()

    def freeze(self, topic, meanwhile=lambda: time.sleep(1)):
        """Until it has lost the lead, so that it wakes up believing that it still has it."""
        node = self.leader(topic)
        others = [each for each in self.nodes if each is not node]
        node.process.send_signal(signal.SIGSTOP)
        try:
            meanwhile()
            wait_until(lambda: self.leader_seen_by(others[0], topic) in others)
        finally:
            node.process.send_signal(signal.SIGCONT)

    def roll(self):
        for node in self.nodes:
            self.wait_in_sync()
            node.stop()
            node.start()

    def leader(self, topic):
        self.wait_in_sync()
        return wait_until(lambda: self.leader_seen_by(self.nodes[0], topic))

    def leader_seen_by(self, node, topic):
        found = self.topics_seen_by(node).get(topic)
        number = found.partitions[0].leader if found and found.partitions else -1
        return self.nodes[number] if number >= 0 else None

    def wait_in_sync(self):
        """One fault at a time: with two brokers down, Kafka itself promises nothing."""

        def is_in_sync(node):
            topics = self.topics_seen_by(node).values()
            partitions = [each for topic in topics for each in topic.partitions.values()]
            return partitions and all(len(each.isrs) == 3 for each in partitions)

        wait_until(lambda: all(map(is_in_sync, self.nodes)), seconds=300)

    def topics_seen_by(self, node):
        time.sleep(0.3)
        with suppress(KafkaException):
            admin = AdminClient({"bootstrap.servers": node.address, "log_level": 0})
            return admin.list_topics(timeout=2).topics
        return {}
