"""Deciding, from the store and the journal, which model a worker starts from."""

import logging
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import Snapshot
from worker.journal.cursor import Cursor
from worker.journal.lineage import Origin
from worker.journal.records import Source
from worker.journal.replica import Replica
from worker.journal.restore import begin_empty, import_snapshot, provenance
from worker.journal.survey import Survey
from worker.journal.topic import Journal
from worker.kafka.cluster import Cluster, Topic
from worker.options import Topics

log = logging.getLogger(__name__)


def ensure_topics(cluster: Cluster, topics: Topics) -> dict[str, Topic]:
    """Create what is missing, bar the journal; return the inputs."""
    cluster.ensure_topic(topics.output, topics.partitions)
    cluster.ensure_topic(topics.dead_letter_topic, 1)
    return {name: cluster.ensure_topic(name, topics.partitions) for name in topics.input}


def first_replica(
    journal: Journal,
    stored: Snapshot | None,
    given: Mapping[str, Any],
    cluster: Cluster,
    inputs: Mapping[str, Topic],
) -> Replica:
    """The stored model if it is a prefix of this journal, else the journal's first."""
    origin = Origin.of(stored.origin) if stored else None
    if not (origin and journal.led_to(origin.cursor)):
        if not journal.beginning():
            _begin(journal, stored, given, cluster, inputs)
        if stored and provenance(stored) not in Survey.of(journal).cursor.imports:
            raise TallybirdError(
                f"the store holds a model that did not come from the journal {journal.name}; put "
                "it in service with `tallybird restore`, or name another folder with --store"
            )
    replica = Replica.resumed(journal, stored)
    if stored and origin and not stored.is_current and replica.model is not stored.model:
        log.info("The stored model is an earlier release's, so the journal is folded again")
    return replica


def _begin(
    journal: Journal,
    stored: Snapshot | None,
    given: Mapping[str, Any],
    cluster: Cluster,
    inputs: Mapping[str, Topic],
) -> None:
    """Give a new journal its first model. Of workers that race to, the first to append wins."""
    with closing(cluster.consumer(in_group=True)) as consumer:
        has_read = consumer.committed([p for topic in inputs.values() for p in topic.partitions])
    # The offsets may be those of a worker that has begun the journal since it was last read.
    if journal.beginning():
        return
    if has_read or (stored and stored.origin):
        witness = "its group has committed offsets" if has_read else "the store had one"
        raise TallybirdError(
            f"the journal {journal.name} is new, but {witness}: the journal was lost. Put a "
            "snapshot back with `tallybird restore`, or start afresh with a new --group and --store"
        )
    if stored:
        stored.model.settings.require(given, "The model in the store")
        log.info("Adopting the model in the store, at version %d", stored.model.version)
        import_snapshot(journal, stored, begins=True)
    else:
        begin_empty(journal, Model(Settings.from_preset(**given)))


def require_settings_among(had: list[Settings], given: Mapping[str, Any], journal: Journal) -> None:
    if all(settings.differences(given) for settings in had):
        raise TallybirdError(
            f"in the journal {journal.name}, {'; '.join(had[-1].differences(given))}. Leave that "
            "option out, or change the model with `tallybird rebuild --promote`"
        )


def require_marks_below_ends(cursor: Cursor, cluster: Cluster, inputs: Mapping[str, Topic]) -> None:
    """Labels that arrived at offsets below a mark would be dropped as replays.

    A topic with no id may simply have been created again, which the follower sees to.
    """
    for topic in (topic for topic in inputs.values() if any(topic.id)):
        for partition, end in cluster.ends(topic.partitions).items():
            sources = Source.both(partition.topic, topic.id, partition.partition)
            mark = max(cursor.marks.get(source, -1) for source in sources)
            if end <= mark:
                raise TallybirdError(
                    f"{partition} ends at offset {end}, but labels up to offset {mark} were "
                    f"learned from it: it has lost messages. Run `tallybird reset-mark {partition}`"
                )
