"""What the output and dead-letter topics demand of a record."""

from collections.abc import Sequence

from worker.kafka.base import InvalidRecordError, KafkaRefusedError, RecordTooLargeError
from worker.kafka.cluster import MAX_RECORD_BYTES, Cluster

# Below this a dead letter would hold little but its own headers.
_FEWEST_BYTES = 4_000


class RecordLimits:
    """Read from the topics' settings or, where this user may not see them, learned by refusal."""

    def __init__(self, topics: Sequence[str]) -> None:
        self.max_bytes = MAX_RECORD_BYTES
        self.needs_key: set[str] = set()
        """The compacted topics, which refuse a record with no key."""
        self._topics = topics
        self._refusal: KafkaRefusedError | None = None

    def refused(self, refusal: KafkaRefusedError) -> None:
        self._refusal = refusal

    def refresh(self, cluster: Cluster) -> None:
        """Call with each new producer."""
        configs = {topic: cluster.topic_config(topic) for topic in self._topics}
        refusal, self._refusal = self._refusal, None
        for topic, config in configs.items():
            if "compact" in config.get("cleanup.policy", "") or (
                not config and isinstance(refusal, InvalidRecordError)
            ):
                self.needs_key.add(topic)
        stated = cluster.max_bytes(*self._topics)
        if all(configs.values()):
            self.max_bytes = stated
        else:
            if isinstance(refusal, RecordTooLargeError):
                self.max_bytes = max(self.max_bytes // 2, _FEWEST_BYTES)
            self.max_bytes = min(self.max_bytes, stated)
