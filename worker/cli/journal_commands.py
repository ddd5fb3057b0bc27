"""The commands that read the journal or change the model through it."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument, get_current_context
from click.core import ParameterSource

from model_store.errors import TallybirdError
from worker.cli.command import command
from worker.cli.parameters import PATH, option
from worker.cli.shared_options import GivenSettings, Storage
from worker.options import Connection, Topics, parse_moment
from worker.registry.access import RegistryAccess
from worker.terminal import note, printable

if TYPE_CHECKING:
    from worker.journal.restore import Restored
    from worker.journal.topic import Journal
    from worker.kafka.cluster import Cluster

# Options given in these ways must be repeated in a command that is printed for the user to run.
_NOT_INHERITED = (ParameterSource.COMMANDLINE, ParameterSource.DEFAULT_MAP)


@contextmanager
def _opened(connection: Connection, topics: Topics, *, create: bool = False) -> Iterator[Journal]:
    from worker.journal.topic import Journal
    from worker.kafka.cluster import Cluster

    with (
        Cluster(connection, topics.group) as cluster,
        Journal(cluster, topics.journal_topic, create=create) as opened,
    ):
        yield opened


def _where[Function: Callable[..., object]](
    spelling: str, help: str
) -> Callable[[Function], Function]:
    return option(spelling, help, multiple=True, free_text=True, metavar="FIELD=VALUE")


def _restore_command(path: Path, topics: Topics) -> str:
    """With those of this command's options that say which journal is meant."""
    context, words = get_current_context(), ["tallybird", "restore", str(path)]
    given = {"group": topics.group, "journal": topics.journal} | vars(context.params["connection"])
    for name, value in (given | {"store": context.params["storage"].store}).items():
        if context.get_parameter_source(name) in _NOT_INHERITED:
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)


def _tell_undo(restored: Restored, topics: Topics) -> None:
    if restored.skipped_since:
        note(f"It goes without {restored.skipped_since:,} examples that were skipped since.")
    if restored.replaced:
        undo = _restore_command(restored.replaced, topics)
        print(printable(f"To undo this, with no label lost: {undo}"))


@command
@option("--range", "Only these examples: FROM..TO, in versions or times.", default="..")
@_where("--where", "Only those with this value of a remembered field; repeatable.")
def journal(connection: Connection, topics: Topics, range: str, where: tuple[str, ...]) -> None:
    """Export the labelled examples as JSON Lines.

    Each line has the model's version after the example, its time, source and outcome, and
    `skipped` if the model in service leaves it out.
    """
    from worker.journal.export import export
    from worker.journal.selection import Range, Where

    within, conditions = Range.parse(range), list(map(Where.parse, where))
    with _opened(connection, topics) as opened:
        written = sum(map(sys.stdout.buffer.write, export(opened, within, conditions)))
    if where and not written:
        note("No example matches. Workers store only the fields that `run --remember` names.")


@command
@option("--skip", "Leave out FROM..TO, in versions or times, or one; repeatable.", multiple=True)
@_where("--skip-where", "Leave out those with this value of a remembered field; repeatable.")
@option("--unskip", "Take back a range that was left out before.", multiple=True)
@_where("--unskip-where", "Take back those with this value of a remembered field.")
@option("--journal-only", "Leave out counts whose examples the journal lacks.", is_flag=True)
@option("--promote", "Put the result in service on every worker.", is_flag=True)
def rebuild(
    connection: Connection,
    topics: Topics,
    storage: Storage,
    given: GivenSettings,
    skip: tuple[str, ...],
    skip_where: tuple[str, ...],
    unskip: tuple[str, ...],
    unskip_where: tuple[str, ...],
    journal_only: bool,
    promote: bool,
) -> None:
    """Fold the journal again, with other settings or examples left out.

    Workers keep running. What was left out before stays out, and --label-map adds to the map in
    service. The result is compared with the model in service, and saved in --store or, if that
    holds another model, in its subfolder `rebuilt`.
    """
    from worker.journal import rebuild as folding
    from worker.journal import restore as restoring
    from worker.journal.selection import Range, Where
    from worker.reports.journal_changes import show_effect

    change = folding.Change(
        given,
        [*map(Range.parse, skip), *map(Where.parse, skip_where)],
        [*map(Range.parse, unskip), *map(Where.parse, unskip_where)],
        journal_only,
    )
    with _opened(connection, topics) as opened:
        rebuilt = folding.rebuild(opened, change, storage.store)
        path, doubts = rebuilt.path, rebuilt.effect.doubts
        print(
            f"Rebuilt from {rebuilt.examples:,} examples, leaving out {rebuilt.skipped:,}: {path}\n"
        )
        show_effect(rebuilt.effect)
        if path.parent != storage.store:
            note(f"{storage.store} keeps the model that it held; this one is in {path.parent}.")
        to_promote = f"run `{_restore_command(path, topics)}`"
        if promote and doubts:
            raise TallybirdError(f"not promoted: {doubts[0]}. If you meant that, {to_promote}")
        if not promote:
            for doubt in doubts:
                note(f"Note that {doubt}.")
            note(f"Not in service; to put it there, {to_promote}.")
        elif restored := restoring.restore(
            opened, rebuilt.snapshot, storage.store, rebuilt.serving
        ):
            print("\nPromoted. Labels that arrived meanwhile are replayed onto it.")
            _tell_undo(restored, topics)


@command
@argument("snapshot", type=PATH)
def restore(snapshot: Path, connection: Connection, topics: Topics, storage: Storage) -> None:
    """Put a snapshot in service on every worker.

    SNAPSHOT is a file, or a folder for its newest. Labels that the snapshot has not learned are
    set aside, not deleted, and those skipped since stay out. The model that it replaces is kept
    in the subfolder `replaced` of --store; restoring that undoes this.
    """
    from model_store.snapshots.store import load
    from worker.journal import restore as restoring

    loaded = load(snapshot)
    with _opened(connection, topics, create=True) as opened:
        restored = restoring.restore(opened, loaded, storage.store)
    done = f"Restored version {loaded.model.version:,} to {topics.journal_topic}"
    if restored is None:
        print(f"{done}, a new journal. No worker uses it yet; if one should, check --group.")
    else:
        print(f"{done}; that sets aside {restored.set_aside:,} later labels.")
        _tell_undo(restored, topics)


@command
@option("--id", "Erase the examples with this id; repeatable.", multiple=True, free_text=True)
@option("--ids", "Erase those whose ids are in this file, one a line.", type=PATH)
@_where("--where", "Erase those with this value of a remembered field; repeatable.")
@option(
    "--containing",
    "Erase those whose text contains this, in any letter case; repeatable.",
    multiple=True,
    free_text=True,
)
@option("--deleted", "Erase those for which the input topics hold a delete notice.", is_flag=True)
@option("--id-field", "With --deleted, the id's column in a row that Debezium deleted.")
@option("--text-before", "Drop older text and keep its counts: an age such as 30d, or a time.")
@option("--review-topic", "The review topic, to report its retention. Default: GROUP.review.")
@option("--yes", "Do it. Without this, only say what would be done.", is_flag=True)
def erase(
    connection: Connection,
    topics: Topics,
    storage: Storage,
    registry: RegistryAccess,
    id: tuple[str, ...],
    ids: Path | None,
    where: tuple[str, ...],
    containing: tuple[str, ...],
    deleted: bool,
    id_field: str | None,
    text_before: str | None,
    review_topic: str | None,
    yes: bool,
) -> None:
    """Erase examples from the model, the journal and the stores.

    An example goes if it meets any one condition. Workers keep running. If this is interrupted,
    nothing else is lost; run it again. It cannot be undone.
    """
    from worker.journal import erase as erasing
    from worker.journal.notices import deleted_ids
    from worker.journal.selection import Where
    from worker.reports.journal_changes import show_erasure

    if not (id or ids or where or containing or deleted or text_before):
        raise TallybirdError(
            "say what to erase: --id, --ids, --where, --containing, --deleted or --text-before"
        )
    # An unset shell variable must not match every example.
    if not all(each.strip() for each in (*id, *containing)):
        raise TallybirdError("--id and --containing cannot be empty")
    conditions = list(map(Where.parse, where))
    before = parse_moment(text_before) if text_before else None
    named = [*id, *(_lines_of(ids) if ids else ())]
    with _opened(connection, topics) as opened:
        cluster = opened.cluster
        named += deleted_ids(cluster, topics.input, id_field, registry.open()) if deleted else ()
        criteria = erasing.Criteria(named, conditions, containing, before)
        if yes:
            erasure = erasing.erase(opened, criteria, storage.store)
        else:
            erasure = erasing.preview(opened, criteria)
        review = review_topic or f"{topics.group}.review"
        others = [*topics.input, topics.output, review, topics.dead_letter_topic]
        show_erasure(erasure, criteria, dict(_configs(cluster, others)), done=yes)
    if not yes:
        note("Nothing was changed; add --yes to do it.")


def _lines_of(file: Path) -> list[str]:
    try:
        return list(filter(None, map(str.strip, file.read_text("utf-8-sig").splitlines())))
    except UnicodeDecodeError as error:
        raise TallybirdError(f"{file} is not UTF-8 text ({error}); save it so") from error


def _configs(cluster: Cluster, names: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Of the topics that exist. Whoever erases need not be allowed to see the others."""
    for name in names:
        try:
            if cluster.topics([name]):
                yield name, cluster.topic_config(name)
        except TallybirdError:
            yield name, {}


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
        for source in Source.both(name, found.id, int(number)):
            opened.append(ResetMark(source))
    print(f"Reset the mark of {partition}.")


@command
def claim_journal(connection: Connection, topics: Topics) -> None:
    """Hand a journal over to this --group.

    A journal belongs to the first group that uses it. That group's workers stop.
    """
    from worker.journal.records import Claim

    with _opened(connection, topics) as opened:
        if opened.beginning() is None:
            raise TallybirdError(f"the journal {opened.name} is empty; it belongs to no group")
        opened.append(Claim(topics.group, takes_over=True))
    print(f"The journal {topics.journal_topic} now belongs to the group {topics.group}.")
