"""The commands that read the journal or change the model through it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument

from model_store.errors import TallybirdError
from worker.cli.command import command
from worker.cli.parameters import PATH, option
from worker.cli.shared_options import GivenSettings, Storage
from worker.options import Connection, Topics
from worker.terminal import note

if TYPE_CHECKING:
    from worker.journal.topic import Journal


@contextmanager
def _opened(connection: Connection, topics: Topics, *, create: bool = False) -> Iterator["Journal"]:
    from worker.journal.topic import Journal
    from worker.kafka.cluster import Cluster

    with (
        Cluster(connection, topics.group) as cluster,
        Journal(cluster, topics.journal_topic, create=create) as opened,
    ):
        yield opened


@command
@option("--range", "Only these examples: FROM..TO, in versions or times.", default="..")
def journal(connection: Connection, topics: Topics, range: str) -> None:
    """Export the labelled examples as JSON Lines.

    Each line has the model's version after the example, its time, source and outcome.
    """
    from worker.journal.export import export
    from worker.journal.ranges import Range

    within = Range.parse(range)
    with _opened(connection, topics) as opened:
        sys.stdout.buffer.writelines(export(opened, within))


@command
@option("--skip", "Leave out FROM..TO, in versions or times; repeatable.", multiple=True)
@option("--unskip", "Take back a range that was left out before.", multiple=True)
@option("--journal-only", "Leave out a model that was imported from files.", is_flag=True)
@option("--promote", "Put the result in service on every worker.", is_flag=True)
def rebuild(
    connection: Connection,
    topics: Topics,
    storage: Storage,
    given: GivenSettings,
    skip: tuple[str, ...],
    unskip: tuple[str, ...],
    journal_only: bool,
    promote: bool,
) -> None:
    """Fold the journal again, with other settings or a range left out.

    Workers keep running. Ranges left out before stay out. The result is saved in --store or,
    if that holds another model, in its subfolder `rebuilt`.
    """
    from worker.journal import rebuild as folding
    from worker.journal import restore as restoring
    from worker.journal.ranges import Range

    ranges = list(map(Range.parse, skip)), list(map(Range.parse, unskip))
    with _opened(connection, topics) as opened:
        snapshot, examples, skipped = folding.rebuild(opened, given, *ranges, journal_only)
        path = folding.save(snapshot, storage.store)
        print(f"Rebuilt from {examples:,} examples, leaving out {skipped:,}: {path}")
        if path.parent != storage.store:
            note(f"{storage.store} keeps the model that it held; this one is in {path.parent}.")
        if promote:
            restoring.restore(opened, snapshot)
            print("Promoted. Labels that arrived meanwhile are replayed onto it.")
        else:
            note(f"Not in service; to put it there, run `tallybird restore {path}`.")


@command
@argument("snapshot", type=PATH)
def restore(snapshot: Path, connection: Connection, topics: Topics) -> None:
    """Put a snapshot in service on every worker.

    SNAPSHOT is a file, or a folder for its newest. Labels that the snapshot has not learned are
    set aside, not deleted: `rebuild --unskip` takes them back or, if the snapshot is not from this
    journal, `rebuild --journal-only`.
    """
    from model_store.snapshots.store import load
    from worker.journal import restore as restoring

    loaded = load(snapshot)
    with _opened(connection, topics, create=True) as opened:
        set_aside = restoring.restore(opened, loaded)
    restored = f"Restored version {loaded.model.version:,} to {topics.journal_topic}"
    if set_aside is None:
        print(f"{restored}, a new journal. No worker uses it yet; if one should, check --group.")
    else:
        print(f"{restored}; that sets aside {set_aside:,} later labels.")


@command
@argument("partition")
def reset_mark(partition: str, connection: Connection, topics: Topics) -> None:
    """Learn again from an input whose offsets went backwards.

    PARTITION is TOPIC/NUMBER. Use it only when a worker asks for it.
    """
    from worker.journal.records import ResetMark, Source
    from worker.kafka.cluster import Cluster

    name, _, number = partition.rpartition("/")
    with Cluster(connection, topics.group) as cluster:
        found = cluster.topics([name]).get(name) if name else None
    if found is None or partition not in map(str, found.partitions):
        raise TallybirdError(f"there is no partition {partition}; write TOPIC/NUMBER")
    with _opened(connection, topics) as opened:
        opened.append(ResetMark(Source(name, found.id, int(number))))
    print(f"Reset the mark of {partition}.")
