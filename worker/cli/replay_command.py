"""The command that sends dead letters back."""

from click import Choice

from worker.cli.command import command
from worker.cli.parameters import option
from worker.messages.fields import Fields
from worker.messages.refusals import Code
from worker.options import Connection, Topics, parse_moment
from worker.registry.access import RegistryAccess


@command
@option(
    "--error",
    "Only letters with this code, such as no_text; repeatable.",
    type=Choice([code.value for code in Code]),
    metavar="CODE",
    multiple=True,
)
@option("--since", "Only letters written since: an age, such as 12h, or a time.", metavar="WHEN")
def replay(
    connection: Connection,
    topics: Topics,
    fields: Fields,
    access: RegistryAccess,
    error: tuple[str, ...],
    since: str | None,
) -> None:
    """Send dead letters back to the topics that they came from, each once.

    They go back unchanged, unless --text-field, --label-field or --id-field says where they keep
    those: then they go back as JSON, with the usual names added. Letters that cannot be read in
    that way stay for a later replay.
    """
    from worker.kafka.cluster import Cluster
    from worker.messages.rewriter import Rewriter
    from worker.stream.replay import Replay

    since_ms = parse_moment(since) if since else None
    renames = fields.text_field or fields.label_field or fields.id_field
    rewrite = Rewriter(fields, access.open()) if renames else None
    with Cluster(connection, topics.group) as cluster:
        run = Replay(cluster, topics, error, since_ms, rewrite)
        try:
            run.run()
        finally:
            if run.summary.sent:
                sent = (f"{count:,} to {topic}" for topic, count in run.summary.sent.items())
                print(f"Replayed {', '.join(sent)}.")
    summary = run.summary
    if not summary.sent:
        print("Replayed 0.")
    if summary.sent_before:
        print(f"Passed over {summary.sent_before:,} that were replayed before.")
    for cause, count in summary.left.most_common():
        print(f"Left {count:,}: {cause}.")
